//! Messages and mail, as they come into a conversation.

use serde::{Deserialize, Serialize};
use threadline_channels::Series;
use utoipa::ToSchema;

use super::actor::Actor;
use super::attachment::{Attachment, PendingDownloads};
use super::draft::{MailOrigin, Settings};
use super::ids::TurnId;
use super::limits::MAX_MESSAGE_CHARS;
use super::strings::clip;

const LONGEST_QUOTE: usize = 4000;

pub fn is_too_long(text: &str) -> bool {
    text.chars().nth(MAX_MESSAGE_CHARS).is_some()
}

pub fn quoted(text: &str) -> Option<String> {
    Some(clip(text.trim(), LONGEST_QUOTE)).filter(|quote| !quote.is_empty())
}

#[derive(Clone, Debug)]
pub struct Input {
    pub text: String,
    pub actor: Actor,
    pub source: Source,
    /// `None` follows the conversation's `on_busy`.
    pub mode: Option<Mode>,
    pub expected_turn: Option<TurnId>,
    pub settings: Settings,
    pub output_schema: Option<serde_json::Value>,
    /// Someone else's words: never a command or an answer.
    pub forwarded: bool,
    /// Several people talk here, so the agent is told who.
    pub in_group: bool,
    /// Said in a group, and not to the bot. It counts only as a command, or as a piece of a message that was.
    pub overheard: bool,
    pub quote: Option<String>,
    pub attachments: Vec<Attachment>,
    pub downloads: PendingDownloads,
    pub series: Option<Series>,
    /// It came by the API, and a person typed it.
    pub by_hand: bool,
    /// Plain text answers an open question.
    pub may_answer: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// The caller reads the receipt, so the chat is not told the verdict.
    Api,
    /// A chat message, by its id.
    Message(String),
    /// A button on the message with this id. Its data is the text that a person could have typed.
    Button(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    StartOrSteer,
    StartIfIdle,
    Steer,
    Queue,
    /// Only `on_busy` selects it.
    #[serde(skip)]
    Interrupt,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub text: String,
    /// Whose rights and budget a turn for it has.
    pub actor: Actor,
    pub origin: MailOrigin,
}

impl Input {
    /// Plain text, as the API would send it.
    pub fn new(actor: Actor, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            actor,
            source: Source::Api,
            mode: None,
            expected_turn: None,
            settings: Settings::default(),
            output_schema: None,
            forwarded: false,
            in_group: false,
            overheard: false,
            quote: None,
            attachments: Vec::new(),
            downloads: PendingDownloads::default(),
            series: None,
            by_hand: false,
            may_answer: true,
        }
    }

    pub fn has_files(&self) -> bool {
        !self.attachments.is_empty() || !self.downloads.files.is_empty()
    }
}
