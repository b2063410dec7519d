//! The state of the turn part, and what the other parts may read of it.

use std::mem::take;

use jiff::Timestamp;

use super::checkpoints::Checkpoints;
use super::live::Live;
use super::requests::Requests;
use crate::conversation::context::after;
use crate::model::{
    Activity, Actor, Continue, Id, LastTurn, OpenPlan, Progress, ReachedLimit, Request, RunningJob, Session, SessionId,
    Stage, State, Totals, Turn, TurnId, Usage,
};

pub struct Turns {
    pub(super) last_id: TurnId,
    pub(super) slot: Option<Turn>,
    pub(super) live: Live,
    pub(super) requests: Requests,
    pub(super) side_jobs: Vec<RunningJob>,
    /// For `/retry`.
    pub(super) last: Option<LastTurn>,
    /// The latest turns that did not complete, for their buttons and `/continue`.
    pub(super) broken_off: Vec<LastTurn>,
    pub(super) checkpoints: Checkpoints,
    pub(super) limit: Option<ReachedLimit>,
    /// The limit has failed this actor's turn in this very step, and the config says what comes next.
    pub(super) to_continue: Option<(Actor, Continue)>,
    pub(super) limit_warned_until: Option<Timestamp>,
    pub(super) plan: Option<OpenPlan>,
    /// The session that `last` and `broken_off` ran in.
    past_session: Option<SessionId>,
    pub(super) totals: Totals,
    pub(super) steering_explained: bool,
    pub(super) warned_of_shared_folder: Option<Timestamp>,
    pub(super) reports_to_agent: bool,
}

impl Turns {
    pub fn restore(state: &mut State, live: Live) -> Self {
        Self {
            last_id: state.issued.turn,
            slot: state.turn.take(),
            live,
            requests: Requests::restore(state),
            side_jobs: take(&mut state.side_work),
            last: state.last.take(),
            broken_off: take(&mut state.broken_off),
            checkpoints: Checkpoints::restore(state),
            limit: state.limit.take(),
            to_continue: None,
            limit_warned_until: state.limit_warned_until,
            plan: state.plan.take(),
            past_session: state.session.as_ref().map(|session| session.id),
            totals: state.totals,
            steering_explained: state.steering_explained,
            warned_of_shared_folder: state.warned_of_shared_folder,
            reports_to_agent: state.reports_to_agent,
        }
    }

    pub fn save(self, state: &mut State) -> Live {
        self.requests.save(state);
        self.checkpoints.save(state);
        (state.limit, state.limit_warned_until, state.plan) = (self.limit, self.limit_warned_until, self.plan);
        state.side_work = self.side_jobs;
        (state.issued.turn, state.turn, state.last, state.broken_off) =
            (self.last_id, self.slot, self.last, self.broken_off);
        (state.totals, state.steering_explained) = (self.totals, self.steering_explained);
        (state.warned_of_shared_folder, state.reports_to_agent) = (self.warned_of_shared_folder, self.reports_to_agent);
        self.live
    }

    pub fn running(&self) -> Option<&Turn> {
        self.slot.as_ref()
    }

    pub fn is_busy(&self) -> bool {
        self.slot.is_some()
    }

    pub fn is_asking(&self) -> bool {
        !self.requests.open().is_empty()
    }

    pub fn activity(&self) -> Option<Activity> {
        self.running().map(|turn| activity(turn, self.requests.open(), &self.live))
    }

    /// What the running turn has used so far.
    pub fn usage(&self) -> Usage {
        self.live.usage
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The number of a turn that will start once the running one has stopped.
    pub fn promise_id(&mut self) -> TurnId {
        self.last_id.issue()
    }

    /// In a task: whether the agent that started it reports its result, so that the chat is not shown it twice.
    pub fn set_reports_to_agent(&mut self, reports: bool) {
        self.reports_to_agent = reports;
    }

    /// No turn of an earlier session can be run again.
    pub fn follow_session(&mut self, bound: Option<&Session>) {
        let bound = bound.map(|session| session.id);
        if std::mem::replace(&mut self.past_session, bound) != bound {
            (self.last, self.broken_off, self.plan) = (None, Vec::new(), None);
        }
    }
}

pub fn deadline(turn: Option<&Turn>, requests: &[Request], live: &Live) -> Option<Timestamp> {
    match turn.map(|turn| (turn.stage, turn.silence_timeout)) {
        Some((Stage::Finishing { kill_at, .. }, _)) => Some(kill_at),
        // Silence is no fault while the turn waits for a person, for a free process, or on purpose.
        _ if !requests.is_empty() => requests.iter().map(|request| request.lapses_at).min(),
        _ if matches!(live.activity, Activity::WaitingForProcess | Activity::Waiting) => None,
        Some((Stage::Dispatching | Stage::Running, silence_timeout)) => Some(after(live.heard_at?, silence_timeout)),
        None => None,
    }
}

pub fn progress(turn: &Turn, requests: &[Request], live: &Live) -> Progress {
    Progress {
        turn: turn.id,
        activity: activity(turn, requests, live),
        text: live.streamed().into(),
        is_recorded: live.streamed_is_recorded,
    }
}

fn activity(turn: &Turn, requests: &[Request], live: &Live) -> Activity {
    match turn.stage {
        Stage::Finishing { .. } => Activity::Stopping,
        _ if !requests.is_empty() => Activity::WaitingForPerson,
        Stage::Dispatching | Stage::Running => live.activity.clone(),
    }
}
