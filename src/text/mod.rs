//! Turns a notice into words. Every sentence that a person reads in a chat is here.
//!
//! Each is one call of `tr!`, which takes English and Simplified Chinese together, so neither can be left out.

mod admin;
mod changes;
mod commands;
mod controls;
mod desk;
mod files;
pub mod for_model;
mod handoff;
mod labels;
mod notice;
mod push;
mod queue;
mod quotes;
mod requests;
mod rights;
mod schedules;
mod sessions;
mod settings;
mod shell;
mod spelling;
mod status;
mod store;
mod tasks;
mod team;
mod turns;
mod words;

pub use self::notice::is_markdown;
pub use self::quotes::{Quoted, quoted};
pub use self::words::{Words, escape_markdown, speaker};
