//! What a channel hands to the gateway.

use async_trait::async_trait;

use crate::Address;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inbound {
    /// The same on every redelivery, and on nothing else that this channel receives.
    pub key: String,
    pub address: Address,
    pub sender: Person,
    /// The message itself, or the one whose button was pressed.
    pub message_id: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    pub id: String,
    /// The handle without its `@`. People can change it, and others can then take it.
    pub username: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    /// Someone else's words, so never a command.
    Forwarded(String),
    /// A button's data. A client can forge it, so it deserves no more trust than typed text.
    Press(String),
    /// Something that a person meant to send and that is not text.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// Receiving, under this account name.
    Connected(String),
    /// Not receiving. The text says why and what to do, and holds no secret.
    Down(String),
}

/// The gateway takes no more input; what was offered must not be confirmed to the platform.
#[derive(Debug, thiserror::Error)]
#[error("the gateway is shutting down")]
pub struct Closed;

#[async_trait]
pub trait Sink: Send + Sync {
    /// Returns once all of `batch` is on disk.
    async fn accept(&self, batch: Vec<Inbound>) -> Result<(), Closed>;

    fn health(&self, health: Health);
}
