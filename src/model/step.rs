//! What comes out of a conversation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::{Actor, Right};
use super::draft::Draft;
use super::entry::{Entry, ToolOutput};
use super::ids::{DraftId, EntryId, OutgoingId, SessionId, TurnId};
use super::job::Job;
use super::order::Order;
use super::outgoing::Outgoing;
use super::receipt::Receipt;
use super::report::Ending;
use super::session::Session;
use super::state::State;
use super::usage::{Spent, Totals};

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
    /// The new value of [`State::rights_in_use`].
    RightsInUse(Vec<(Actor, Right)>),
    Draft(Draft),
    ForgetDraft(DraftId),
    PastSession(Box<Session>),
    Entry(Entry),
    ToolOutput(EntryId, ToolOutput),
    Outgoing(OutgoingId, Outgoing),
    /// The outbox item of that number is no longer set aside.
    Resent(OutgoingId),
    Ledger(LedgerRow),
    Spent(Actor, Spent),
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

#[derive(Clone, Debug, PartialEq)]
pub struct LedgerRow {
    pub ended_at: Timestamp,
    pub turn: TurnId,
    pub session: SessionId,
    pub provider: String,
    pub model: String,
    pub actor: Actor,
    pub ending: Ending,
    pub totals: Totals,
    /// Empty in a row of format 1.
    pub project: String,
    /// The turn was cut off before its model had said what it used.
    pub estimated: bool,
}
