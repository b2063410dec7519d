//! The transcript.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::button::Buttons;
use super::draft::{Fate, Framing};
use super::ids::{DraftId, EntryId, SessionId, TurnId};
use super::notice::{Body, Notice, TurnNotice};
use super::report::{Ending, Failure};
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
    /// What an `openai` server has sent with its answer, and wants back with it.
    pub server_fields: serde_json::Value,
}

/// Finds what a model server has refused, in entries that are given newest first. The server does not say which input
/// it objects to, so that is all that it had not yet answered.
#[derive(Default)]
pub struct RefusedInputs {
    /// The notice of a refusal has been seen in this turn, and no answer before it yet.
    refused_in: Option<Option<TurnId>>,
}

impl RefusedInputs {
    pub fn includes(&mut self, entry: &Entry) -> bool {
        if let Body::Notice(Notice::Turn(TurnNotice::Failed { failure: Failure::InputRefused { .. }, .. })) = entry.body
        {
            self.refused_in = Some(entry.turn);
        }
        self.refused_in
            .take_if(|turn| entry.role == Role::Assistant || entry.role == Role::Tool && entry.turn != *turn);
        self.refused_in.is_some() && entry.role != Role::Context
    }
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
