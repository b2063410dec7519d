//! What a conversation keeps across restarts, as it hands that to the store and the API.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use threadline_channels::Series;

use super::actor::{Actor, Right};
use super::attachment::PendingDownloads;
use super::checkpoint::{Checkpoint, TurnFiles};
use super::desk::FinishedAtDesk;
use super::draft::TurnKind;
use super::forward::Forward;
use super::gauges::ReachedLimit;
use super::ids::{DraftId, EntryId, ForwardId, OutgoingId, RequestId, ScheduleId, SessionId, TaskId, TurnId};
use super::input::Mode;
use super::order::Run;
use super::overrides::Overrides;
use super::provider::{Abilities, Permissions};
use super::request::Request;
use super::session::{Link, Session};
use super::shell::{CommitOffer, RunningCommand};
use super::side_work::RunningJob;
use super::task::Task;
use super::usage::{Totals, Usage};
use super::when::When;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub issued: Issued,
    /// It outlasts the sessions. While it is empty, the chat goes by its session's title.
    pub name: String,
    pub session: Option<Session>,
    /// The turn slot.
    pub turn: Option<Turn>,
    pub requests: Vec<Request>,
    pub side_work: Vec<RunningJob>,
    pub queue: Vec<Queued>,
    pub arriving: Vec<Arrival>,
    pub mailbox: Vec<WaitingMail>,
    pub overrides: Overrides,
    /// The chat itself changed a setting that takes a new session, so the change is no drift.
    pub changed_by_chat: bool,
    /// For `/retry`.
    pub last: Option<LastTurn>,
    /// The latest turns that did not complete, for their buttons and `/continue`.
    pub broken_off: Vec<LastTurn>,
    /// The latest turns, oldest first, for `/undo`.
    pub checkpoints: Vec<Checkpoint>,
    /// Refused drafts that "Queue it" can still take.
    pub refused: Vec<DraftId>,
    /// The runtime's own slash commands.
    pub offered: Vec<String>,
    pub totals: Totals,
    pub steering_explained: bool,
    /// A message in this group needs no mention.
    pub hears_all: bool,
    pub warned_of_shared_folder: Option<Timestamp>,
    pub updated_at: Timestamp,
    pub limit: Option<ReachedLimit>,
    /// The chat has been told that a usage limit is near, and is not told again before then.
    pub limit_warned_until: Option<Timestamp>,
    pub plan: Option<OpenPlan>,
    /// Who has had the terminals' sessions brought here.
    pub away: Option<Actor>,
    pub desk_requests: Vec<Request>,
    pub finished_at_desk: Vec<FinishedAtDesk>,
    pub command: Option<RunningCommand>,
    pub commit: Option<CommitOffer>,
    pub forwards: Vec<Forward>,
    pub schedules: Vec<Schedule>,
    pub tasks: Vec<Task>,
    /// How many turns the results of tasks have started since a person last wrote.
    pub wakes: u32,
    /// This is a task that an agent started, so that agent reports its result.
    pub reports_to_agent: bool,
    pub link: Option<Link>,
    /// A terminal has the bound session, so no turn starts.
    pub attached: bool,
    /// Only the counters are left, so that no number is given out twice.
    pub erased: bool,
}

/// The last id given out, of each kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Issued {
    pub session: SessionId,
    pub turn: TurnId,
    pub draft: DraftId,
    pub request: RequestId,
    pub entry: EntryId,
    pub outgoing: OutgoingId,
    pub forward: ForwardId,
    pub task: TaskId,
    pub schedule: ScheduleId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub id: TurnId,
    pub run: Run,
    pub kind: TurnKind,
    pub stage: Stage,
    pub actor: Actor,
    pub started_at: Timestamp,
    /// The drafts that the model is answering.
    pub inputs: Vec<DraftId>,
    /// The session in whose history `inputs` already stand.
    pub recorded_in: Option<SessionId>,
    /// Ours until the runtime shows that it has consumed them.
    pub steers: Vec<DraftId>,
    // The config as it was at the start, since no edit touches a running turn.
    pub abilities: Abilities,
    pub permissions: Permissions,
    /// Who loosened the chat to `permissions`. The turn keeps that level only while they may.
    pub loosened_by: Option<Actor>,
    pub silence_timeout: SignedDuration,
    /// What an agent has used so far, in case the gateway goes before the turn ends.
    pub used: Usage,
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

#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub draft: DraftId,
    pub held: bool,
    /// The turn promised to it, while the one before is being stopped.
    pub turn: Option<TurnId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub draft: DraftId,
    pub mode: Option<Mode>,
    pub downloads: PendingDownloads,
    pub series: Option<Series>,
    /// More of the series may come until then.
    pub open_until: Option<Timestamp>,
    /// No piece so far has addressed the bot.
    pub overheard: bool,
    /// Its text is a command, which runs once all of it is here.
    pub is_command: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WaitingMail {
    pub draft: DraftId,
    pub trigger_turn: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LastTurn {
    pub id: TurnId,
    pub inputs: Vec<DraftId>,
}

/// A plan that waits to be accepted, until another turn begins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenPlan {
    pub turn: TurnId,
    /// Their next message revises it.
    pub reviser: Option<Actor>,
}

impl State {
    pub fn drafts(&self) -> impl Iterator<Item = DraftId> {
        let in_turn = self.turn.iter().flat_map(|turn| turn.inputs.iter().chain(&turn.steers));
        in_turn
            .chain(self.queue.iter().map(|queued| &queued.draft))
            .chain(self.mailbox.iter().map(|mail| &mail.draft))
            .chain(self.arriving.iter().map(|arrival| &arrival.draft))
            .chain(self.last.iter().chain(&self.broken_off).flat_map(|last| &last.inputs))
            .chain(&self.refused)
            .chain(self.schedules.iter().map(|schedule| &schedule.draft))
            .copied()
    }

    /// Who must keep which right for the chat's settings, grants and side work to last.
    pub fn rights_in_use(&self) -> Vec<(Actor, Right)> {
        let Overrides { workspace, loosenings, .. } = &self.overrides;
        let folder =
            workspace.iter().filter(|folder| folder.restricted).map(|folder| (&folder.by, Right::ChangeFolder));
        let loosening = loosenings.last().map(|loosening| (&loosening.by, Right::Loosen));
        let grants = self.session.iter().flat_map(|session| &session.grants).map(|grant| (&grant.by, Right::Approve));
        let mut rights = Vec::new();
        let side_work = self.side_work.iter().map(|running| (&running.job.owner, Right::Chat));
        let command = self.command.iter().map(|running| (&running.by, Right::ChangeFiles));
        for (actor, right) in folder
            .chain(loosening)
            .chain(grants)
            .chain(side_work)
            .chain(command)
            .filter(|(actor, _)| actor.person_id().is_some())
        {
            rights.extend(Some((actor.clone(), right)).filter(|new| !rights.contains(new)));
        }
        // This is also how a hook finds the chat.
        rights.extend(self.away.clone().map(|by| (by, Right::TerminalSessions)));
        rights
    }

    /// Whether a restart has anything to do here.
    pub fn is_unfinished(&self) -> bool {
        self.turn.is_some()
            || !self.side_work.is_empty()
            || self.attached
            || !self.desk_requests.is_empty()
            || !self.finished_at_desk.is_empty()
            || self.limit.as_ref().is_some_and(|limit| limit.paused_until.is_some())
            || self.command.is_some()
            || self.checkpoints.iter().any(|checkpoint| {
                matches!(checkpoint.files, TurnFiles::Begun(_) | TurnFiles::Changed { restoring: true, .. })
            })
            || !self.forwards.is_empty()
            || !self.schedules.is_empty()
            || !self.arriving.is_empty()
            || self.queue.iter().any(|queued| !queued.held)
            || self.mailbox.iter().any(|mail| mail.trigger_turn)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub number: ScheduleId,
    pub when: When,
    pub draft: DraftId,
    /// It runs only while the chat works there. One of an earlier release runs anywhere.
    pub folder: Option<std::path::PathBuf>,
}
