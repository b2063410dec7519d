//! Every accepted input has exactly one fate, and a session changes only for a cause that the chat is told.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::observed::{Check, Observed, marks};
use crate::conversation::tests::world::SECRET;
use crate::model::*;

#[derive(Default)]
pub struct Fates {
    /// For each accepted input's mark, the fates that it has met.
    fates: BTreeMap<String, Vec<&'static str>>,
    /// The marks of turns whose end was announced. That is their fate, unless they were read.
    ended: BTreeSet<String>,
    /// The marks that a person has asked to run again.
    repeated: BTreeSet<String>,
    /// The marks that an outside agent has been given, and so may have acted on.
    executed: BTreeSet<String>,
    /// The marks that opened each conversation's running turn.
    openers: BTreeMap<ConversationId, Vec<String>>,
    /// The turn and session in which each mark was last read.
    read_in: BTreeMap<String, (Option<TurnId>, Option<SessionId>)>,
    schedules: BTreeMap<(ConversationId, ScheduleId), String>,
}

impl Fates {
    fn meet(&mut self, texts: &[String], fate: &'static str) {
        texts.iter().flat_map(|text| marks(text)).for_each(|mark| self.fates.entry(mark).or_default().push(fate));
    }

    fn accept(&mut self, text: &str) {
        marks(text).for_each(|mark| _ = self.fates.entry(mark).or_default());
    }

    pub fn observe(&mut self, seen: &Observed) -> Check {
        let text = seen.input().map(|(_, text)| text).unwrap_or_default();
        if seen.step.receipt.as_ref().is_some_and(|receipt| receipt.input.is_some()) {
            self.accept(&text);
        }
        self.repeated.extend(seen.repeated());
        seen.entries().try_for_each(|entry| self.observe_entry(entry))?;
        self.observe_notices(seen);

        let state = seen.state();
        let drafts = |ids: &[DraftId]| {
            ids.iter().flat_map(|id| marks(&seen.bench.disks[seen.id].drafts[id].text)).collect::<Vec<_>>()
        };
        let running = state.turn.as_ref().map(|turn| drafts(&turn.inputs)).unwrap_or_default();
        let earlier = self.openers.insert(seen.id.clone(), running).unwrap_or_default();
        if seen.entries().any(|entry| entry.ending.is_some()) {
            let last = state.last.iter().flat_map(|last| drafts(&last.inputs));
            self.ended.extend(earlier.into_iter().chain(last).chain(marks(&text)));
        }
        let from_outside = text.contains(SECRET) || matches!(seen.event, Event::Report { .. });
        if from_outside && format!("{:?}", seen.step.writes).contains(SECRET) {
            return Err("a secret was stored".into());
        }
        check_session(seen)
    }

    fn observe_entry(&mut self, entry: &Entry) -> Check {
        if matches!(entry.role, Role::User | Role::Mail) && entry.body.text().starts_with('/') {
            return Err("a command entered the history".into());
        }
        for mark in marks(entry.body.text()).filter(|_| entry.input.is_some()) {
            // A rerun of the gateway's own loop records its input again if the session has changed under it.
            let earlier = self.read_in.insert(mark.clone(), (entry.turn, entry.session));
            if !earlier.is_some_and(|(turn, session)| turn == entry.turn && session != entry.session) {
                self.meet(&[mark], "read");
            }
        }
        Ok(())
    }

    fn observe_notices(&mut self, seen: &Observed) {
        let mut due = Vec::new();
        for notice in seen.notices() {
            match notice {
                Notice::Queue(QueueNotice::Dropped { texts })
                | Notice::Session(SessionNotice::NewSession { dropped: texts, .. })
                | Notice::Rights(RightsNotice::DraftsDropped { texts }) => self.meet(texts, "dropped"),
                Notice::Queue(QueueNotice::SteersInDoubt { texts }) => self.meet(texts, "in doubt"),
                Notice::Turn(TurnNotice::Failed { not_run, .. }) => {
                    self.ended.extend(not_run.iter().flat_map(|text| marks(text)))
                }
                Notice::Task(TaskNotice::TaskStarted { text, .. }) => self.accept(text),
                Notice::Schedule(ScheduleNotice::Scheduled { schedule }) => {
                    self.accept(&schedule.text);
                    self.schedules.insert((seen.id.clone(), schedule.number), schedule.text.clone());
                }
                Notice::Schedule(ScheduleNotice::ScheduleCancelled { number, .. }) => {
                    self.meet(&[self.schedules[&(seen.id.clone(), *number)].clone()], "cancelled")
                }
                Notice::Schedule(ScheduleNotice::Elsewhere { text, .. }) => {
                    self.meet(std::slice::from_ref(text), "skipped")
                }
                Notice::Schedule(ScheduleNotice::ScheduleRuns { text, .. }) => due = vec![text.clone()],
                Notice::Queue(QueueNotice::MailboxFull) => self.meet(&take(&mut due), "refused"),
                _ => {}
            }
        }
    }

    /// An outside agent has been given `text`.
    pub fn execute(&mut self, text: &str) -> Check {
        match marks(text).find(|mark| !self.executed.insert(mark.clone()) && !self.repeated.contains(mark)) {
            Some(mark) => Err(format!("{mark} has more than one fate: it ran twice")),
            None => Ok(()),
        }
    }

    /// Call it once nothing waits any more.
    pub fn conclude(&self) -> Check {
        let settled = |mark, fates: &[_]| {
            fates.len() == 1 || self.repeated.contains(mark) || fates.is_empty() && self.ended.contains(mark)
        };
        match self.fates.iter().find(|(mark, fates)| !settled(*mark, fates)) {
            Some((mark, fates)) => Err(format!("{mark} has not exactly one fate: {fates:?}")),
            None => Ok(()),
        }
    }
}

fn check_session(seen: &Observed) -> Check {
    let Some((old, new)) = seen.session_before.zip(seen.state().session.as_ref()).filter(|(old, new)| old.id != new.id)
    else {
        return Ok(());
    };
    let explains = |notice: &Notice| match (notice, &new.cause) {
        (Notice::Session(SessionNotice::Resumed { .. }), _) => {
            matches!(seen.command(), Some((_, Command::Resume(_) | Command::Project(_))))
        }
        (Notice::Session(SessionNotice::NewSession { id, .. }), Cause::New) => *id == new.id,
        (Notice::Session(SessionNotice::SessionLost { .. }), Cause::Lost) => {
            matches!(seen.event, Event::Report { report: Report::Lost, .. })
        }
        (Notice::Session(SessionNotice::SessionChanged { .. }), Cause::Drift(changes) | Cause::Settings(changes)) => {
            !changes.is_empty() && old.identity != new.identity
        }
        (Notice::Control(ControlNotice::Switched { earlier, .. }), Cause::Settings(_)) => *earlier == old.id,
        (Notice::Handoff(HandoffNotice::MovedHere { .. }), Cause::Linked)
        | (Notice::Handoff(HandoffNotice::MovedAway { .. }), Cause::MovedAway) => true,
        _ => false,
    };
    if seen.notices().any(explains) {
        Ok(())
    } else {
        Err(format!("a session changed for no stated cause: {:?}", new.cause))
    }
}
