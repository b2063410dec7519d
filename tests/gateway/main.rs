//! The real binary, between a stand-in Telegram and a scripted model.
//!
//! The tests in `agents` need the pinned agents, so they are ignored unless `tests/run-real` runs them.
#![allow(clippy::unwrap_used)]

mod access;
mod agents;
mod api;
mod background;
mod command_line;
mod config;
mod damage;
mod database;
mod delivery;
mod desk;
mod formats;
mod limits;
mod openai;
mod openai_servers;
mod openapi;
mod overload;
mod page;
mod platforms;
mod processes;
mod projects;
mod rights;
mod secrets;
mod setup;
mod shell;
mod storage;
mod structure;
mod support;
mod team;
mod telegram;
mod unruly_acp;
mod usage_limits;
mod watching;
mod workspace;
