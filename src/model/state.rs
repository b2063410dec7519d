//! What a conversation keeps across restarts. These types are the stored format: a new field needs a default.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use threadline_channels::Series;

use super::actor::Sender;
use super::attachment::PendingDownloads;
use super::draft::TurnKind;
use super::forward::Forward;
use super::ids::{CardId, DraftId, EntryId, ForwardId, OutgoingId, RequestId, ScheduleId, SessionId, TaskId, TurnId};
use super::input::Mode;
use super::order::Run;
use super::overrides::Overrides;
use super::provider::{Abilities, Permissions};
use super::report::Question;
use super::session::{Grants, Session};
use super::task::{Assignment, Task};
use super::tools::Call;
use super::usage::Totals;
use super::when::When;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub issued: Issued,
    pub session: Option<Session>,
    /// The turn slot.
    pub turn: Option<Turn>,
    pub queue: Vec<Queued>,
    pub arriving: Vec<Arrival>,
    pub mailbox: Vec<WaitingMail>,
    pub overrides: Overrides,
    /// The chat itself changed a setting that takes a new session, so the change is no drift.
    pub asked: bool,
    /// For `/retry`.
    pub last: Option<LastTurn>,
    /// The latest turns that did not complete, for their buttons and `/continue`.
    pub broken_off: Vec<LastTurn>,
    /// Refused drafts that "Queue it" can still take.
    pub refused: Vec<DraftId>,
    /// The runtime's own slash commands.
    pub offered: Vec<String>,
    pub totals: Totals,
    pub steering_explained: bool,
    pub warned_of_shared_folder: Option<Timestamp>,
    pub updated_at: Timestamp,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "parcels")]
    pub forwards: Vec<Forward>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<Schedule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
    /// How many turns the results of tasks have started since a person last wrote.
    pub wakes: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// The code that moves the bound session, and until when.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<(String, Timestamp)>,
    /// A terminal has the bound session, so no turn starts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attached: bool,
    /// Only the counters are left, so that no number is given out twice.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

/// The last id given out, of each kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Issued {
    pub session: SessionId,
    pub turn: TurnId,
    pub draft: DraftId,
    pub request: RequestId,
    pub entry: EntryId,
    pub outgoing: OutgoingId,
    #[serde(rename = "parcel")]
    pub forward: ForwardId,
    pub task: TaskId,
    pub schedule: ScheduleId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub run: Run,
    pub task: TurnKind,
    pub stage: Stage,
    pub sender: Sender,
    pub started_at: Timestamp,
    /// The drafts that the model is answering.
    pub inputs: Vec<DraftId>,
    /// The session in whose history `inputs` already stand.
    pub recorded_in: Option<SessionId>,
    /// Ours until the runtime shows that it has consumed them.
    pub steers: Vec<DraftId>,
    pub requests: Vec<Request>,
    // The config as it was at the start, since no edit touches a running turn.
    pub abilities: Abilities,
    pub permissions: Permissions,
    #[serde(rename = "patience")]
    pub silence_timeout: SignedDuration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Nothing has reached the agent.
    Dispatching,
    Running,
    /// Interrupted. With `hold`, steers that were never read join the held queue.
    Finishing {
        kill_at: Timestamp,
        hold: bool,
    },
}

impl Turn {
    pub fn is_stopping(&self) -> bool {
        matches!(self.stage, Stage::Finishing { .. })
    }

    /// Whether its steers have been written to an outside agent.
    pub fn has_sent_steers(&self) -> bool {
        !self.abilities.own_loop && self.stage != Stage::Dispatching
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MailPhase {
    #[default]
    CurrentTurn,
    NextTurn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub draft: DraftId,
    pub held: bool,
    /// The turn promised to it, while the one before is being stopped.
    pub turn: Option<TurnId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub draft: DraftId,
    pub mode: Option<Mode>,
    #[serde(rename = "wants")]
    pub downloads: PendingDownloads,
    pub series: Option<Series>,
    /// More of the series may come until then.
    pub open_until: Option<Timestamp>,
    /// No piece so far has addressed the bot.
    pub overheard: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingMail {
    pub draft: DraftId,
    pub trigger_turn: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastTurn {
    pub id: TurnId,
    pub inputs: Vec<DraftId>,
}

/// An approval or a set of questions, waiting for its own reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub ticket: String,
    pub waits_for: Wanted,
    /// The Markdown of its card.
    pub text: String,
    /// The messages that show it.
    pub cards: Vec<CardId>,
    pub lapses_at: Timestamp,
    /// What the gateway itself does once this is allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// Its card in the admins' chats, and whose turn it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_on: Option<(CardId, Sender)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    /// With what "Always allow" would grant.
    Approval(Grants),
    /// `picked` are the options ticked so far for the question after `answers`.
    Answers { questions: Vec<Question>, answers: Vec<Vec<String>>, picked: Vec<usize> },
}

impl State {
    pub fn drafts(&self) -> impl Iterator<Item = DraftId> {
        let in_turn = self.turn.iter().flat_map(|turn| turn.inputs.iter().chain(&turn.steers));
        in_turn
            .chain(self.queue.iter().map(|queued| &queued.draft))
            .chain(self.mailbox.iter().map(|letter| &letter.draft))
            .chain(self.arriving.iter().map(|arrival| &arrival.draft))
            .chain(self.last.iter().chain(&self.broken_off).flat_map(|last| &last.inputs))
            .chain(&self.refused)
            .chain(self.schedules.iter().map(|schedule| &schedule.draft))
            .copied()
    }

    /// Whether a restart has anything to do here.
    pub fn is_unfinished(&self) -> bool {
        self.turn.is_some()
            || self.attached
            || !self.forwards.is_empty()
            || !self.schedules.is_empty()
            || !self.arriving.is_empty()
            || self.queue.iter().any(|queued| !queued.held)
            || self.mailbox.iter().any(|letter| letter.trigger_turn)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub number: ScheduleId,
    pub when: When,
    pub draft: DraftId,
}
