//! The transcript.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::Actor;
use super::button::Buttons;
use super::draft::{Fate, Framing};
use super::ids::{CardId, DraftId, EntryId, SessionId, TurnId};
use super::notice::{Body, ChangeNotice, Notice, TurnNotice};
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
    /// The card of a request that this shows, or whose outcome this is.
    pub card: Option<CardId>,
    /// It is the command of a button.
    pub pressed: bool,
    pub exchange: Option<Box<Exchange>>,
    /// What an `openai` server has sent with its answer, and wants back with it.
    pub server_fields: serde_json::Value,
}

/// What a tool call gave. It is stored apart, so that a transcript stays quick to read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    pub at: Timestamp,
    pub text: String,
    /// Its middle is left out.
    pub cut: bool,
}

/// Takes out the turns that stand undone, from entries that are given newest first.
#[derive(Default)]
pub struct UndoneTurns(std::collections::HashMap<TurnId, bool>);

impl UndoneTurns {
    pub fn keeps(&mut self, entry: &Entry) -> bool {
        if let Body::Notice(Notice::Change(ChangeNotice::Undone { turns, redone, .. })) = &entry.body {
            for turn in turns {
                self.0.entry(*turn).or_insert(!redone);
            }
        }
        entry.is_recap() || entry.turn.is_none_or(|turn| self.0.get(&turn) != Some(&true))
    }
}

impl Entry {
    fn is_recap(&self) -> bool {
        self.role == Role::Context && self.input.is_none()
    }
}

/// Takes out what a model server has refused, from entries that are given newest first. The server does not say which
/// input it objects to, so that is all that it had not yet answered.
#[derive(Default)]
pub struct RefusedInputs {
    /// How many refusals have been seen since the last answer.
    refusals: u32,
    /// A tool call has been seen since, so the server had accepted the messages before it.
    called: bool,
}

impl RefusedInputs {
    pub fn without(&mut self, mut entry: Entry) -> Option<Entry> {
        match &entry.body {
            Body::Notice(Notice::Turn(TurnNotice::Failed { failure: Failure::InputRefused { .. }, .. })) => {
                self.refusals += 1
            }
            _ if entry.role == Role::Assistant => *self = Self::default(),
            _ => {}
        }
        // The model must know that a tool has run, or it runs it again. Only a second refusal takes the calls out too.
        if let Some(exchange) = entry.exchange.as_mut().filter(|_| self.refusals == 1) {
            (exchange.result, self.called) = ("[The tool has run. Its result is left out.]".into(), true);
        }

        (self.refusals == 0 || self.refusals == 1 && self.called || entry.is_recap()).then_some(entry)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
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
    /// What the agent had streamed when its turn broke off.
    Unfinished,
    /// A tool call, in a few words.
    Tool,
    Command,
    Notice,
}
