//! What comes out of a conversation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Attachment, Draft, DraftId, Exchange, Fate, Framing, Job, Order, Receipt, Sender, Session, SessionId, Spent, State,
    Totals, TurnId,
};

#[derive(Default)]
pub struct Step {
    /// One atomic commit.
    pub writes: Vec<Write>,
    /// For the runtime of that kind, after the commit.
    pub orders: Vec<(String, Order)>,
    pub jobs: Vec<Job>,
    /// For whoever sent the event, after the commit.
    pub receipt: Option<Receipt>,
}

#[derive(Clone, Debug)]
pub enum Write {
    State(Box<State>),
    Draft(Draft),
    ForgetDraft(DraftId),
    PastSession(Box<Session>),
    Entry(Entry),
    Outgoing(u64, Outgoing),
    /// The outbox item of that number is no longer set aside.
    Resent(u64),
    Ledger(LedgerRow),
    Spent(Sender, Spent),
    Audit(Audited),
    /// This code leads to the conversation.
    Link(String),
    /// The agent's session of this id belongs to a chat.
    Claim(String),
    /// All that is stored of the conversation so far.
    Erase,
}

/// One line of the audit log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audited {
    pub at: Timestamp,
    pub by: String,
    pub action: String,
    pub detail: String,
    pub conversation: Option<String>,
}

/// One line of the transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    pub role: Role,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<TurnId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<DraftId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<Sender>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buttons: Buttons,
    /// On the notice of a turn that did not complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    #[serde(default, skip_serializing_if = "Framing::is_empty")]
    pub framing: Framing,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fate: Option<Fate>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub markdown: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Box<Exchange>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Written when the prompt goes to the runtime, so the transcript has the order that the model saw.
    User,
    Mail,
    /// Told to the model by the gateway: a recap, a summary, a request for a review.
    Context,
    Assistant,
    /// What the agent said on its way to a tool call.
    Commentary,
    /// A tool call, in a few words.
    Tool,
    Command,
    Notice,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Stopped,
    Failed,
    CutOff,
}

pub(super) const MAX_BUTTON_BYTES: usize = 64;

/// Rows of buttons.
pub type Buttons = Vec<Vec<Button>>;

/// Pressing it is the same as typing `command`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub command: String,
}

impl Button {
    pub fn new(label: impl Into<String>, command: impl Into<String>) -> Self {
        Self { label: label.into(), command: command.into() }
    }
}

/// One item of the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outgoing {
    Post(Post),
    File(Attachment),
    /// Rewrites a card. With no buttons left, for the last time. `fallback` is posted where that cannot be done.
    Revise {
        card: u64,
        markdown: String,
        buttons: Buttons,
        #[serde(default)]
        fallback: Option<String>,
    },
    RemoveButtons {
        message: String,
    },
    /// `fallback` is posted where the reaction is refused.
    React {
        message: String,
        fallback: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Post {
    pub text: String,
    pub markdown: bool,
    pub buttons: Buttons,
    pub reply_to: Option<String>,
    /// Set if the message will be revised.
    pub card: Option<u64>,
    pub silent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LedgerRow {
    pub ended_at: Timestamp,
    pub turn: TurnId,
    pub session: SessionId,
    pub provider: String,
    pub model: String,
    pub sender: Sender,
    pub ending: Ending,
    pub totals: Totals,
}
