//! Every sentence that a person reads in a chat.
//!
//! Each is one call of `tr!`, which takes English and Simplified Chinese together, so neither can be left out.

mod admin;
mod background;
mod files;
pub mod for_model;
mod handoff;
mod help;
mod queue;
mod requests;
mod sessions;
mod settings;
mod status;
mod turns;
mod words;

pub use self::requests::Closure;
pub use self::status::Status;
pub use self::words::{Words, escape_markdown};
