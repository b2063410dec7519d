//! What a channel hands to the gateway.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::address::Address;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inbound {
    /// The same on every redelivery, and on nothing else that this channel receives.
    pub key: String,
    pub address: Address,
    pub in_group: bool,
    pub sender: Person,
    /// The message itself, or the one whose button was pressed.
    pub message_id: String,
    pub content: Content,
    pub mentions_bot: bool,
    pub quote: Option<Quote>,
    pub files: Vec<RemoteFile>,
    pub series: Option<Series>,
    /// The id of the message on which its thread was opened.
    pub topic_root: Option<String>,
    /// It has a part of a kind that cannot be read, beside those that can.
    pub unread: bool,
    /// In seconds since 1970, if the platform says.
    pub sent_at: Option<u64>,
}

impl Inbound {
    /// False for talk in a group that the bot does not answer in, which is not worth a write to the disk.
    pub(crate) fn concerns_bot(&self, groups: &[String]) -> bool {
        let is_command = matches!(&self.content, Content::Text(text) if text.starts_with(['/', '!']));
        !self.in_group || self.mentions_bot || is_command || groups.contains(&self.address.chat)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    pub id: String,
    /// The handle without its `@`. People can change it, and others can then take it.
    pub username: Option<String>,
    pub name: String,
}

/// A text is trimmed, and lacks the bot's own mention.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    /// Someone else's words, so never a command.
    Forwarded(String),
    /// The new text of an earlier message.
    Edited(String),
    /// A button's data. A client can forge it, so it deserves no more trust than typed text.
    Press(String),
    /// The chat goes on under this id.
    Moved(String),
    /// The platform kept the message back, because a quota is spent.
    Withheld,
    /// It is encrypted, and the channel has no keys at all.
    Encrypted,
    /// It is encrypted, and its sender's app did not hand over the key.
    KeyMissing,
    /// Something that a person meant to send and that no agent could use.
    #[default]
    Unsupported,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quote {
    pub id: String,
    pub from_bot: bool,
    /// `None` if it has to be looked up.
    pub text: Option<String>,
    pub files: Vec<RemoteFile>,
    /// As [`Inbound::unread`].
    pub unread: bool,
}

/// What could be read of a message.
#[derive(Default)]
pub(crate) struct Reading {
    pub text: String,
    pub files: Vec<RemoteFile>,
    pub unread: bool,
}

impl Reading {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.files.is_empty()
    }

    pub fn into_content(self) -> (Content, Vec<RemoteFile>, bool) {
        let content =
            if self.unread && self.is_empty() { Content::Unsupported } else { Content::Text(self.text.trim().into()) };
        (content, self.files, self.unread)
    }

    pub fn into_quote(self, id: String, from_bot: bool) -> Quote {
        let text = (!self.is_empty()).then(|| self.text.trim().into());
        Quote { id, from_bot, unread: self.unread && text.is_some(), text, files: self.files }
    }
}

/// A file that is still on the platform. The gateway stores this until it has the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemoteFile {
    pub kind: FileKind,
    pub handle: String,
    /// The sender's choice, so no safe file name.
    pub name: Option<String>,
    /// What the platform heard in a voice note.
    pub transcript: Option<String>,
}

impl RemoteFile {
    pub fn new(kind: FileKind, handle: impl Into<String>, name: Option<String>) -> Self {
        Self { kind, handle: handle.into(), name, transcript: None }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Download {
    /// As [`RemoteFile::name`].
    pub name: Option<String>,
    /// `None` if the file is over [`crate::LARGEST_FILE`].
    pub bytes: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileKind {
    Image,
    File,
    Video,
    Voice,
}

/// The person sent one thing, which arrives as several messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Series {
    Album(String),
    /// So long that the client may have cut it. The next piece follows after this separator.
    Paste(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// Receiving, under this account name.
    Connected(String),
    /// Not receiving. The text says why and what to do, and holds no secret.
    Down(String),
}

/// The gateway takes no input just now; what was offered must not be confirmed to the platform.
#[derive(Debug, thiserror::Error)]
#[error("the gateway takes no input just now")]
pub struct Closed;

#[async_trait]
pub trait Sink: Send + Sync {
    /// Returns once all of `batch` is on disk.
    async fn accept(&self, batch: Vec<Inbound>) -> Result<(), Closed>;

    fn health(&self, health: Health);

    /// The groups that the bot answers in.
    fn groups(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether the person with this id may use the bot.
    async fn allows(&self, _person: &str) -> bool {
        false
    }

    /// Something has happened after which [`crate::Channel::setup_problems`] may say something else.
    fn setup_changed(&self) {}
}
