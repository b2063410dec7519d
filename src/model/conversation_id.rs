//! A conversation's name: `<channel>:<chat>[:<topic>]`, and `#<number>` after it for one of its background tasks.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use threadline_channels::Address;

use super::digest::digest;
use super::ids::TaskId;

/// The channel of conversations that live in the gateway alone.
pub const WEB: &str = "web";
/// An admin of one channel has no say on another. The web's has a say on all.
pub fn governs(own: &str, channel: &str) -> bool {
    own == WEB || own == channel
}

const LONGEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ConversationId(Arc<str>);

impl ConversationId {
    pub fn new(channel: &str, Address { chat, topic, .. }: &Address) -> Self {
        // Some platforms' ids hold the separator.
        let chat = chat.replace('%', "%25").replace(':', "%3A").replace('#', "%23");
        match topic {
            Some(topic) => Self(format!("{channel}:{chat}:{topic}").into()),
            None => Self(format!("{channel}:{chat}").into()),
        }
    }

    /// An id as the store has it, which needs no check.
    pub fn stored(id: &str) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn channel(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// A name for a folder or a branch, which a chat shares with its tasks.
    pub fn slug(&self) -> String {
        let root = self.root();
        let readable: String =
            root.0.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        format!("{}-{}", readable.trim_start_matches('-'), &digest(&[root.as_str()])[..8])
    }

    /// For the log, at every level.
    pub fn span(&self) -> tracing::Span {
        tracing::error_span!(parent: None, "conversation", id = self.as_str())
    }

    /// The id without its channel.
    pub fn chat(&self) -> &str {
        self.0.split_once(':').unwrap_or_default().1
    }

    /// Its number, if this is a background task.
    pub fn task(&self) -> Option<TaskId> {
        self.0.rsplit_once('#')?.1.parse().ok().map(TaskId)
    }

    /// The conversation of this chat's background task.
    pub fn of_task(&self, number: TaskId) -> Self {
        Self(format!("{self}#{number}").into())
    }

    /// The chat that a background task belongs to, or else this one.
    pub fn root(&self) -> Self {
        self.task().and(self.0.rsplit_once('#')).map_or_else(|| self.clone(), |(root, _)| Self::stored(root))
    }

    pub fn address(&self) -> Address {
        let mut pieces = self.0.splitn(3, ':').skip(1).map(str::to_owned);
        let chat = pieces.next().unwrap_or_default().replace("%3A", ":").replace("%23", "#").replace("%25", "%");
        Address { chat, topic: pieces.next(), route: None }
    }
}

impl FromStr for ConversationId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().split_once(':') {
            _ if text.len() > LONGEST => Err(format!("a conversation's id has at most {LONGEST} bytes")),
            Some((channel, chat))
                if !channel.is_empty() && !chat.is_empty() && !text.trim().contains(char::is_control) =>
            {
                Ok(Self(format!("{}:{chat}", channel.to_lowercase()).into()))
            }
            _ => Err("a conversation's id is <channel>:<chat>, as telegram:1001 or web:notes".into()),
        }
    }
}

impl fmt::Display for ConversationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
