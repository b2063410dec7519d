//! What every platform offers the gateway.

use std::sync::Arc;

use async_trait::async_trait;

use crate::address::Address;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError};
use crate::inbound::{Download, Quote, RemoteFile, Sink};
use crate::outbound::{Abilities, Format, LARGEST_FILE, Message, Pace, Part, SendError, Upload};
use crate::storage::Storage;

/// One bot on one platform.
#[async_trait]
pub trait Channel: Send + Sync {
    /// The gateway calls this once, before anything else. A channel that is only checked gets no storage.
    fn use_storage(&self, _storage: Arc<dyn Storage>) {}

    /// Receives until the future is dropped or the sink closes. Connection trouble goes to [`Sink::health`] and is
    /// retried for ever. The platform is told that a message arrived only after [`Sink::accept`] has returned.
    async fn listen(&self, sink: &dyn Sink);

    /// Verifies and handles one request to the channel's webhook, and returns the body of the reply.
    async fn hook(&self, hook: Hook<'_>, sink: &dyn Sink) -> Result<serde_json::Value, HookError>;

    /// Tries the credentials and the set-up. It changes nothing on the platform, and takes no message.
    async fn check(&self, checkup: Checkup) -> Vec<Finding>;

    /// What keeps a connected bot from working, such as a missing scope, or that it is not in one of `groups`. Each
    /// text says what to do. It is asked again and again, so it must not disturb [`Self::listen`].
    async fn setup_problems(&self, _groups: &[String]) -> Vec<String> {
        Vec::new()
    }

    /// The largest file that can be sent, in bytes.
    fn largest_file(&self) -> usize {
        LARGEST_FILE
    }

    fn abilities(&self) -> Abilities;

    /// Whether the platform offers a message again after [`Sink::accept`] has refused it.
    fn redelivers(&self) -> bool {
        true
    }

    /// How fast the platform lets this bot send to `to`.
    fn pace(&self, to: &Address) -> Pace;

    /// Cuts `text` into parts that the platform accepts one by one. The same text always gives the same parts.
    fn render(&self, text: &str, format: Format) -> Vec<Part>;

    /// Sends one part, and returns the platform's id for it if it has one.
    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<Option<String>, SendError>;

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError>;

    /// Replaces the text and the buttons of a sent message.
    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError>;

    async fn remove_buttons(&self, _to: &Address, _id: &str) -> Result<(), SendError> {
        Ok(())
    }

    /// Takes a live message away, or where that would leave a mark, ends it with `last`.
    async fn retire(&self, to: &Address, id: &str, last: &Message<'_>) -> Result<(), SendError> {
        self.edit(to, id, last).await
    }

    /// Marks a person's message as seen, with 👀 or the platform's nearest reaction.
    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError>;

    /// Shows for a few seconds that the bot is at work.
    async fn typing(&self, _to: &Address) -> Result<(), SendError> {
        Ok(())
    }

    /// `None` if the file is over [`LARGEST_FILE`].
    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError>;

    /// As [`Self::download`], for a platform that names a file only when it hands it over.
    async fn download_named(&self, file: &RemoteFile) -> Result<Download, SendError> {
        Ok(Download { name: file.name.clone(), bytes: self.download(file).await? })
    }

    /// Looks up a quoted message that came as an id alone.
    async fn quoted(&self, _id: &str) -> Result<Quote, SendError> {
        Ok(Quote::default())
    }
}
