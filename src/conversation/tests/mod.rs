//! The conversation's contract, as scripts that read like chats, and as a seeded simulation.

mod mail;
mod requests;
mod restart;
mod schedules;
mod script;
mod sessions;
mod simulation;
mod submit;
mod world;
