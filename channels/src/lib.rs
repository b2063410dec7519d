//! Chat platforms behind one trait.
//!
//! A channel translates: it parses what arrives, renders what leaves and classifies errors. It knows nothing of
//! sessions, agents or storage, and it never orders, paces or retries a send.

mod backoff;
mod inbound;
mod markdown;
mod net;
mod outbound;
pub mod telegram;

use async_trait::async_trait;

pub use backoff::backoff;
pub use inbound::{Closed, Content, Health, Inbound, Person, Sink};
pub use net::{Proxy, describe_error};
pub use outbound::{Button, Format, Message, Pace, Part, SendError};

/// One place where people talk on a platform.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub chat: String,
    pub topic: Option<String>,
}

/// One bot on one platform. Each sending method makes one request.
#[async_trait]
pub trait Channel: Send + Sync {
    /// Receives until the future is dropped or the sink closes. Connection trouble goes to [`Sink::health`] and is
    /// retried for ever. The platform is told that a message arrived only after [`Sink::accept`] has returned.
    async fn listen(&self, sink: &dyn Sink);

    /// How fast the platform lets this bot send to `to`.
    fn pace(&self, to: &Address) -> Pace;

    /// Cuts `text` into parts that the platform accepts one by one. The same text always gives the same parts.
    fn render(&self, text: &str, format: Format) -> Vec<Part>;

    /// Sends one part and returns the platform's id for it.
    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<String, SendError>;

    /// Replaces the text and the buttons of a sent message.
    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError>;

    async fn remove_buttons(&self, to: &Address, id: &str) -> Result<(), SendError>;

    async fn delete(&self, to: &Address, id: &str) -> Result<(), SendError>;

    /// Marks a person's message as seen, with 👀 or the platform's nearest reaction.
    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError>;

    /// Shows for a few seconds that the bot is at work.
    async fn typing(&self, to: &Address) -> Result<(), SendError>;
}
