//! The transcript.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::button::Buttons;
use super::draft::{Fate, Framing};
use super::ids::{DraftId, EntryId, SessionId, TurnId};
use super::notice::Body;
use super::report::Ending;
use super::tools::Exchange;

/// One line of the transcript.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub seq: EntryId,
    pub at: Timestamp,
    pub role: Role,
    pub body: Body,
    pub session: Option<SessionId>,
    pub turn: Option<TurnId>,
    pub input: Option<DraftId>,
    pub actor: Option<Actor>,
    pub buttons: Buttons,
    /// On the notice of a turn that did not complete.
    pub ending: Option<Ending>,
    pub framing: Framing,
    pub fate: Option<Fate>,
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
