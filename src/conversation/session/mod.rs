//! The bound session, the chat's own settings, and the ways in which a session comes and goes.

pub mod ahead;
mod binding;
pub mod grants;
pub mod handoff;
pub mod models;
pub mod projects;
mod roots;
pub mod search;
mod settings;

pub use self::binding::Sessions;
pub use self::settings::next_provider;
