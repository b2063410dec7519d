//! The conversation's contract, as scripts that read like chats, and as a seeded simulation.

mod commands;
mod limits;
mod mail;
mod requests;
mod restart;
mod rights;
mod schedules;
mod script;
mod sessions;
mod side_work;
mod simulation;
mod submit;
pub mod world;
