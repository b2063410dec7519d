//! `config.toml`, read and checked as a whole.

mod channel;
mod chats;
pub mod editing;
mod general;
mod kubernetes;
mod lists;
mod mistake;
mod operations;
mod provider;
mod providers;
mod reload;
mod secret_places;
mod secrets;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod whole;

pub use self::channel::{Approvers, ChannelConfig, People};
pub use self::general::Transcription;
pub use self::kubernetes::Kubernetes;
pub use self::operations::{Log, Retention};
pub use self::provider::{AcpAgent, Backend, Kind};
pub use self::reload::{Edit, follow};
pub use self::source::{locate, usual_place};
pub use self::whole::{Config, Current};
