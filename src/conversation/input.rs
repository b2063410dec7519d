//! What comes into a conversation, and the verdict that it gets.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use threadline_channels::Series;

use super::{DraftId, OnBusy, PendingDownloads, Permissions, TurnId};

/// The longest message or mail, in characters.
pub const MAX_MESSAGE_CHARS: usize = 100_000;
const LONGEST_QUOTE: usize = 4000;

pub(super) fn is_too_long(text: &str) -> bool {
    text.chars().nth(MAX_MESSAGE_CHARS).is_some()
}

pub(super) fn quoted(text: &str) -> Option<String> {
    Some(crate::text::clip(text.trim(), LONGEST_QUOTE)).filter(|quote| !quote.is_empty())
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub text: String,
    pub sender: Sender,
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
}

/// What goes to the model along with a message's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Framing {
    pub speaker: Option<String>,
    pub forwarded: bool,
    pub quote: Option<String>,
    pub attachments: Vec<Attachment>,
}

impl Framing {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// Safe as a file name.
    pub name: String,
    /// Stored relative to the attachments folder. A runtime is given it whole.
    pub file: std::path::PathBuf,
    pub bytes: u64,
    /// Its media type, if it is a picture that models read.
    pub image: Option<String>,
    /// Where its copy is, for an agent on another machine.
    #[serde(skip)]
    pub remote: Option<std::path::PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The holder of the API token.
    #[default]
    Api,
    Person {
        id: String,
        name: String,
    },
}

impl Sender {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Api => None,
            Self::Person { id, .. } => Some(id),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    /// The caller reads the receipt, so the chat is not told the verdict.
    #[default]
    Api,
    /// A chat message, by its id.
    Message(String),
    /// A button on the message with this id. Its data is the text that a person could have typed.
    Button(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

/// Changes to a chat's lasting settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub workspace: Option<String>,
    pub permissions: Option<Permissions>,
    pub on_busy: Option<OnBusy>,
}

#[derive(Clone, Debug)]
pub struct Mail {
    pub text: String,
    /// Whose rights and budget a turn for it has.
    pub sender: Sender,
    pub from: String,
    pub trigger_turn: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MailOrigin {
    pub from: String,
    pub trigger_turn: bool,
}

/// An input on its way to a runtime. Direct and queued ones take the same path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub id: DraftId,
    pub task: TurnKind,
    pub text: String,
    pub sender: Sender,
    pub mail: Option<MailOrigin>,
    /// These land when the draft starts or steers a turn.
    pub settings: Settings,
    pub output_schema: Option<serde_json::Value>,
    pub captured_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    /// The chat message that it came as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Its text is that of several messages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    #[serde(default, skip_serializing_if = "Framing::is_empty")]
    pub framing: Framing,
}

/// How a message came to its turn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Started,
    Steered,
    Queued,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnKind {
    #[default]
    Regular,
    /// One of the runtime's own slash commands.
    Native,
    Review,
    Compact,
}

impl TurnKind {
    pub fn can_be_steered(self) -> bool {
        match self {
            Self::Regular | Self::Native => true,
            Self::Review | Self::Compact => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub verdict: Verdict,
    /// The turn that the input started or joined.
    pub turn: Option<TurnId>,
    pub input: Option<DraftId>,
    /// The verdict in a sentence, or a command's answer.
    pub reply: Option<String>,
}

impl From<Verdict> for Receipt {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, turn: None, input: None, reply: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Started,
    Steered,
    /// With its place in line, from 1.
    Queued(usize),
    NotSubmitted(Refusal),
    Invalid,
    Command,
    Ignored,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Steered => "steered",
            Self::Queued(_) => "queued",
            Self::NotSubmitted(_) => "not_submitted",
            Self::Command => "command",
            Self::Ignored | Self::Invalid => "ignored",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    NotIdle,
    NoActiveTurn,
    TurnMismatch,
    ActiveTurnNotSteerable,
    RuntimeCannotSteer,
    QueueFull,
    TooLong,
    OverBudget,
}
