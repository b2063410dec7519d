//! One conversation as a pure state machine.
//!
//! An [`Event`] and the time go in. A [`Step`] comes out: writes, and effects that may happen only once those writes
//! are on disk. Nothing here touches a clock, a socket or a file, so tests run the very code that runs after a crash.
//!
//! The state is split among parts, each with private fields. `parts.rs` is the only file that knows them all.

pub mod access;
mod browsing;
mod budget;
mod context;
mod desk;
mod inbox;
mod lookups;
mod output;
mod parts;
mod pictures;
mod schedules;
mod session;
mod shell;
mod submit;
mod tasks;
#[cfg(test)]
pub mod tests;
mod tools;
mod turn;

use jiff::Timestamp;

use self::context::Context;
use self::inbox::Drafts;
use self::lookups::Lookups;
use self::output::Output;
use self::parts::Parts;
pub use self::session::next_provider;
use self::turn::Live;
use crate::model::{
    Controls, DiffJob, DiffRequest, Draft, Event, Found, Lookup, Notice, Policy, Progress, Redacted, State, Step, Write,
};

#[derive(Default)]
pub struct Conversation {
    state: State,
    drafts: Drafts,
    live: Live,
}

/// What a query is answered from, beside the conversation's own state.
pub struct Given<'a> {
    pub now: Timestamp,
    pub policy: &'a Policy<'a>,
    pub found: &'a [(Lookup, Redacted<Found>)],
}

impl Conversation {
    pub fn restore(state: State, drafts: Vec<Draft>) -> Self {
        Self { drafts: Drafts::restore(&state, drafts), state, live: Live::default() }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// An error names the lookups that are needed and are not among `found`. Nothing has changed then: the caller
    /// makes them, and hands the same event in again.
    pub fn handle(
        &mut self,
        now: Timestamp,
        policy: &Policy,
        event: &Redacted<Event>,
        found: &[(Lookup, Redacted<Found>)],
    ) -> Result<Step, Vec<Lookup>> {
        if self.preview(event, now) {
            return Ok(Step::default());
        }
        let mut state = self.state.clone();
        let out = Output::restore(&mut state, policy.id, now);
        let mut cx = Context { now, policy, lookups: Lookups::new(found), out };
        let mut parts = Parts::restore(&mut state, self.drafts.clone(), self.live.clone());
        let receipt = parts.handle(Event::clone(event), &self.state, &mut cx);
        let missing = cx.lookups.into_missing();
        if !missing.is_empty() {
            return Err(missing);
        }

        let mut step = Step { receipt, ..cx.out.save(&mut state) };
        let (mut drafts, mut live) = parts.save(&mut state);
        if matches!(**event, Event::Erase) {
            // The counters stay, so that no number is given out twice.
            state =
                State { issued: state.issued, overrides: state.overrides.cleared(), erased: true, ..State::default() };
            live = Live::default();
        }
        step.writes.extend(drafts.save(&self.drafts, &mut state));
        (self.drafts, self.live) = (drafts, live);
        if state != self.state {
            state.updated_at = now;
            state.erased &= !self.state.erased || state.issued == self.state.issued;
            let rights = state.rights_in_use();
            step.writes.extend((rights != self.state.rights_in_use()).then_some(Write::RightsInUse(rights)));
            step.writes.push(Write::State(Box::new(state.clone())));
            self.state = state;
        }
        Ok(step)
    }

    /// Like [`Self::handle`], these may first need lookups. They change nothing.
    pub fn controls(&self, given: Given) -> Result<Controls, Vec<Lookup>> {
        self.query(given, Parts::controls)
    }

    pub fn projects(&self, given: Given) -> Result<Vec<String>, Vec<Lookup>> {
        self.query(given, Parts::projects)
    }

    pub fn diff_job(&self, given: Given, request: DiffRequest) -> Result<Result<DiffJob, Notice>, Vec<Lookup>> {
        self.query(given, |parts, cx| parts.diff_job(request, cx))
    }

    fn query<T>(
        &self,
        Given { now, policy, found }: Given,
        read: impl FnOnce(&Parts, &Context) -> T,
    ) -> Result<T, Vec<Lookup>> {
        let mut state = self.state.clone();
        let cx =
            Context { now, policy, lookups: Lookups::new(found), out: Output::restore(&mut state, policy.id, now) };
        let answer = read(&Parts::restore(&mut state, self.drafts.clone(), self.live.clone()), &cx);
        let missing = cx.lookups.into_missing();
        if missing.is_empty() { Ok(answer) } else { Err(missing) }
    }

    /// Most reports only feed the running turn's preview, and need no step.
    fn preview(&mut self, event: &Event, now: Timestamp) -> bool {
        let (Event::Report { session, run, report }, Some(turn), Some(bound)) =
            (event, &self.state.turn, &self.state.session)
        else {
            return false;
        };
        turn.run == *run && bound.id == *session && self.live.preview(report, now)
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        let State { arriving, schedules, turn, requests, limit, desk_requests, finished_at_desk, .. } = &self.state;
        (arriving.iter().filter_map(|arrival| arrival.open_until))
            .chain(schedules.iter().map(|schedule| schedule.when.next))
            .chain(limit.as_ref().and_then(|limit| limit.paused_until))
            .chain(desk_requests.iter().map(|request| request.lapses_at))
            .chain(finished_at_desk.iter().map(|finished| finished.lapses_at))
            .chain(turn::deadline(turn.as_ref(), requests, &self.live))
            .min()
    }

    pub fn progress(&self) -> Option<Progress> {
        let running = self.state.turn.as_ref().filter(|turn| !turn.is_stopping())?;
        Some(turn::progress(running, &self.state.requests, &self.live))
    }
}
