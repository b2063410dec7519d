//! One conversation as a pure state machine.
//!
//! An [`Event`] and the time go in. A [`Step`] comes out: writes, and effects that may happen only once those writes
//! are on disk. Nothing here touches a clock, a socket or a file, so tests run the very code that runs after a crash.

mod admission;
mod arrivals;
mod budget;
mod command;
mod forwards;
mod grants;
mod handoff;
mod jobs;
mod local;
mod mail;
mod questions;
mod queue;
mod recovery;
mod reports;
mod requests;
mod schedules;
mod session;
mod settings;
mod tasks;
#[cfg(test)]
pub mod tests;
mod tools;
mod transcript;
mod turn;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

pub use self::world::World;
use crate::model::{
    Activity, Draft, DraftId, Event, Job, MailPhase, Phase, Policy, Progress, Redacted, Stage, State, Step, Turn,
    Usage, Write,
};
use crate::text::Words;

/// How much of the streamed text a preview keeps, in bytes.
const PREVIEW_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Conversation {
    state: State,
    /// Every draft that `state` refers to. Texts are stored apart, so that a long queue makes no commit larger.
    inbox: BTreeMap<DraftId, Draft>,
    live: Live,
}

/// What is known of the running turn and not worth a commit.
#[derive(Default)]
struct Live {
    activity: Activity,
    streamed: String,
    /// The latest text, kept until it is clear whether it is the answer or leads up to a tool call.
    held: Option<(String, Phase)>,
    answered: bool,
    usage: Usage,
    heard_at: Option<Timestamp>,
    mail_phase: MailPhase,
    /// The model's last response called a tool of the gateway's, and how many have so far.
    called: bool,
    steps: u32,
    /// A task's answer, or why it has none.
    last_word: String,
}

/// One event being handled. The rules are methods on it, a file for each subject.
struct Handler<'a> {
    state: &'a mut State,
    inbox: &'a mut BTreeMap<DraftId, Draft>,
    live: &'a mut Live,
    now: Timestamp,
    policy: &'a Policy<'a>,
    words: Words,
    world: &'a dyn World,
    step: Step,
}

impl Conversation {
    pub fn restore(state: State, drafts: Vec<Draft>) -> Self {
        Self { state, inbox: drafts.into_iter().map(|draft| (draft.id, draft)).collect(), live: Live::default() }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn handle(&mut self, now: Timestamp, policy: &Policy<'_>, world: &dyn World, event: Redacted<Event>) -> Step {
        let before = self.state.clone();
        let Self { state, inbox, live } = self;
        let mut handler = Handler {
            state,
            inbox,
            live,
            now,
            policy,
            words: Words { language: policy.language },
            world,
            step: Step::default(),
        };
        match event.into_inner() {
            Event::Input(input) => handler.step.receipt = Some(handler.receive(input)),
            Event::Mail(mail) => handler.step.receipt = Some(handler.receive_mail(mail)),
            Event::Unusable { message, withheld } => {
                handler.reply(Some(message), handler.words.unusable(withheld), Vec::new())
            }
            Event::Edited { message, text } => handler.edit(&message, &text),
            Event::Resend(number, outgoing) => {
                handler.step.writes.push(Write::Resent(number));
                handler.send(outgoing);
            }
            Event::Forwarded(payload) => handler.receive_forward(payload),
            Event::Erase => handler.erase(),
            Event::Attach => handler.step.receipt = Some(handler.attach()),
            Event::JobDone(done) => handler.job_done(done),
            Event::Report { session, run, report } => handler.report(session, run, report),
            Event::Tick => handler.tick(),
            Event::Recover => {
                handler.recover();
                handler.fetch_again();
                handler.forward_again();
                handler.step.jobs.extend(handler.state.attached.then_some(Job::AwaitTerminal));
            }
            Event::Fault => handler.fault(),
        }
        handler.advance();
        handler.admit_arrivals();
        handler.run_due_schedules();
        handler.report_changes(&before);
        let mut step = handler.step;
        if self.state != before {
            self.state.updated_at = now;
            self.state.erased &= !before.erased || self.state.issued == before.issued;
            self.save(&before, &mut step);
        }
        step
    }

    /// Writes the state, and brings the stored drafts in line with those that it refers to.
    fn save(&mut self, before: &State, step: &mut Step) {
        let wanted: BTreeSet<DraftId> = self.state.drafts().collect();
        self.inbox.retain(|id, draft| {
            match (*id > before.issued.draft, wanted.contains(id)) {
                (true, true) => step.writes.push(Write::Draft(draft.clone())),
                (false, false) => step.writes.push(Write::ForgetDraft(*id)),
                (true, false) | (false, true) => {}
            }
            wanted.contains(id)
        });
        step.writes.push(Write::State(Box::new(self.state.clone())));
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        let series = self.state.arriving.iter().filter_map(|arrival| arrival.open_until);
        series
            .chain(self.state.schedules.iter().map(|schedule| schedule.when.next))
            .chain(self.state.turn.as_ref().and_then(|turn| deadline(turn, &self.live)))
            .min()
    }

    pub fn progress(&self) -> Option<Progress> {
        let turn = self.state.turn.as_ref().filter(|turn| !turn.is_stopping())?;
        Some(Progress { turn: turn.id, activity: activity(turn, &self.live), text: self.live.streamed.clone() })
    }
}

fn deadline(turn: &Turn, live: &Live) -> Option<Timestamp> {
    match turn.stage {
        Stage::Finishing { kill_at, .. } => Some(kill_at),
        // Silence is no fault while the turn waits for a person or for a free process.
        _ if !turn.requests.is_empty() => turn.requests.iter().map(|request| request.lapses_at).min(),
        _ if live.activity == Activity::WaitingForProcess => None,
        Stage::Dispatching | Stage::Running => Some(after(live.heard_at?, turn.silence_timeout)),
    }
}

fn activity(turn: &Turn, live: &Live) -> Activity {
    match turn.stage {
        Stage::Finishing { .. } => Activity::Stopping,
        _ if !turn.requests.is_empty() => Activity::WaitingForPerson,
        Stage::Dispatching | Stage::Running => live.activity.clone(),
    }
}

fn after(time: Timestamp, wait: SignedDuration) -> Timestamp {
    time.checked_add(wait).unwrap_or(Timestamp::MAX)
}
