//! Binding a session: the only code that starts, leaves or resumes one.

use super::*;
use crate::model::{
    Button, Buttons, Cause, Ending, Id, OnDrift, Order, Provider, Rank, Role, Sender, Session, SessionId, State, Write,
    clip, snippet,
};
use crate::text::for_model;

/// The size of a recap, and of one message in it, in characters.
const RECAP_CHARS: usize = 8000;
const RECAP_ENTRY_CHARS: usize = 2000;
/// How far back a recap looks for the session's entries.
const RECAP_REACH: usize = 10_000;
const SESSIONS_LISTED: usize = 10;

impl Handler<'_> {
    /// Makes sure that the bound session is one that `provider` can continue.
    pub(super) fn bind(&mut self, provider: &Provider) {
        let asked = std::mem::take(&mut self.state.asked);
        let Some(session) = &mut self.state.session else { return self.begin_session(provider, Cause::First) };
        let changes = session.identity.changes_to(&provider.identity);
        if changes.is_empty() {
            // Its table may have been renamed.
            if let Some(chosen) = self.state.overrides.provider.as_mut().filter(|chosen| **chosen == session.provider) {
                chosen.clone_from(&provider.name);
            }
            return session.provider.clone_from(&provider.name);
        }
        let earlier = session.id;
        // With no turn behind it, a session has nothing to lose.
        if session.turns == 0 && session.runtime_id.is_none() {
            if session.identity.kind != provider.identity.kind {
                self.state.offered.clear();
            }
            if let (Cause::Settings(cause) | Cause::Drift(cause), Some(before)) =
                (&mut session.cause, session.predecessor.and_then(|id| self.world.past_session(id)))
            {
                let net = before.identity.changes_to(&provider.identity);
                *cause = if net.is_empty() { changes } else { net };
            }
            (session.provider, session.identity) = (provider.name.clone(), provider.identity.clone());
            return;
        }

        let carry = !asked && self.policy.rules.on_drift == OnDrift::Carry;
        let recap = carry.then(|| self.recap(earlier)).flatten();
        let cause = if asked { Cause::Settings(changes) } else { Cause::Drift(changes) };
        self.begin_session(provider, cause.clone());
        let Some(session) = &mut self.state.session else { return };
        let (id, carried) = (session.id, recap.is_some());
        (session.recap, session.predecessor) = (recap, (!carried).then_some(earlier));
        let button = (!carried).then(|| vec![Button::new(self.words.carry_label(), format!("/carry #{id}"))]);
        self.offer(
            self.policy.secrets.filter(self.words.session_changed(id, &cause, earlier, carried)),
            button.into_iter().collect(),
        );
    }

    pub(super) fn begin_session(&mut self, provider: &Provider, cause: Cause) {
        let session = Session {
            id: self.state.issued.session.issue(),
            provider: provider.name.clone(),
            identity: provider.identity.clone(),
            cause,
            started_at: self.now,
            history_from: self.state.issued.entry.next(),
            permissions: provider.permissions,
            ..Session::default()
        };
        self.switch_to(session);
    }

    fn switch_to(&mut self, session: Session) {
        self.order(Order::Release { exit: false });
        if let Some(left) = self.state.session.take() {
            if left.identity.kind != session.identity.kind {
                self.state.offered.clear();
            }
            self.step.writes.push(Write::PastSession(Box::new(Session { left_at: Some(self.now), ..left })));
        }
        (self.state.session, self.state.last, self.state.asked) = (Some(session), None, false);
        (self.state.link, self.state.attached) = (None, false);
        self.state.broken_off.clear();
    }

    pub(super) fn replace_lost_session(&mut self) {
        let Some(session) = &mut self.state.session else { return };
        session.lost = true;
        let (earlier, pending) = (session.id, session.recap.take());
        let recap = self.recap(earlier).or(pending);
        self.begin_session(&self.effective(), Cause::Lost);
        self.say(self.words.session_lost(self.state.issued.session, earlier));
        self.state.session.iter_mut().for_each(|session| session.recap.clone_from(&recap));
    }

    /// The end of what was said in `session`.
    fn recap(&self, session: SessionId) -> Option<String> {
        let mut room = RECAP_CHARS;
        let mut entries: Vec<(Role, String)> = (self.world.transcript().take(RECAP_REACH))
            .filter(|entry| entry.session == Some(session))
            .filter(|entry| matches!(entry.role, Role::User | Role::Mail | Role::Assistant | Role::Context))
            .map(|entry| (entry.role, clip(&entry.text, RECAP_ENTRY_CHARS)))
            .take_while(|(_, text)| room.checked_sub(text.chars().count() + 20).map(|left| room = left).is_some())
            .collect();
        entries.reverse();
        (!entries.is_empty()).then(|| for_model::recap(&entries))
    }

    /// `/new`. Nothing of the old session reaches the new one.
    pub(super) fn start_afresh(&mut self) {
        let stopped = self.state.turn.as_ref().is_some_and(|turn| !turn.is_stopping());
        let steers = self.state.turn.as_mut().map(|turn| std::mem::take(&mut turn.steers)).unwrap_or_default();
        self.return_steers(steers, false);
        let mut dropped: Vec<_> = self.state.queue.drain(..).map(|queued| queued.draft).collect();
        dropped.extend(self.drop_arrivals());
        self.state.refused.clear();

        let earlier = self.state.session.as_ref().filter(|session| session.turns > 0).map(|session| session.id);
        let notice = self.words.new_session(self.state.issued.session.next(), earlier, stopped, &self.texts(&dropped));
        self.abandon_turn(notice, Vec::new(), false);
        self.begin_session(&self.effective(), Cause::New);
    }

    pub(super) fn erase(&mut self) {
        self.order(Order::Release { exit: true });
        self.order(Order::Finish);
        self.tidy();
        self.step.writes.push(Write::Erase);
        self.audit(&Sender::Api, "erased", String::new());
        let (issued, overrides) = (self.state.issued.clone(), self.state.overrides.cleared());
        *self.state = State { issued, overrides, erased: true, ..State::default() };
        *self.live = Live::default();
    }

    /// Leaves the process behind and frees the slot at once, with no wait for the runtime.
    pub(super) fn abandon_turn(&mut self, notice: String, buttons: Buttons, exit: bool) {
        self.order(Order::Release { exit });
        if self.state.turn.is_none() {
            return self.offer(notice, buttons);
        }
        self.announce(Ending::Stopped, notice, buttons);
        self.close(Ending::Stopped, false);
    }

    pub(super) fn carry(&mut self, pressed_for: Option<SessionId>) {
        let session = self.state.session.as_mut().filter(|session| pressed_for.is_none_or(|id| id == session.id));
        let earlier = session.and_then(|session| session.predecessor.take());
        match earlier.and_then(|earlier| self.recap(earlier)) {
            Some(recap) => {
                self.state.session.iter_mut().for_each(|session| session.recap = Some(recap.clone()));
                self.say(self.words.will_carry());
            }
            None => self.say(self.words.nothing_to_carry()),
        }
    }

    pub(super) fn list_sessions(&mut self, sender: &Sender) {
        let (mut known, admin) =
            (self.world.past_sessions(10 * SESSIONS_LISTED), self.world.rank(sender) == Rank::Admin);
        if admin {
            known.splice(..0, self.adopt_terminal_sessions(&known));
        }
        let bound = self.state.session.as_ref();
        let past =
            known.iter().filter(|past| past.turns > 0 && !past.moved && bound.is_none_or(|bound| bound.id != past.id));
        let free =
            |session: &&Session| admin && session.runtime_id.as_ref().is_some_and(|id| !self.world.is_claimed(id));
        let mut in_terminal: Vec<_> = past.clone().filter(|session| session.in_terminal).filter(free).collect();
        in_terminal.sort_by_key(|session| std::cmp::Reverse(session.started_at));
        let past: Vec<_> = past
            .filter(|session| !session.in_terminal)
            .take(SESSIONS_LISTED)
            .chain(in_terminal.into_iter().take(SESSIONS_LISTED))
            .collect();
        let buttons: Vec<_> = (past.iter().filter(|session| !session.lost).take(5))
            .map(|session| {
                let label = self.words.resume_label(session.id, &snippet(&session.title, 24));
                vec![Button::new(label, format!("/resume {}", session.id))]
            })
            .collect();
        self.offer(self.words.session_listing(bound, &past, self.now), buttons);
    }

    /// Takes the session's identity as this chat's overrides, so that the next message does not drift.
    pub(super) fn resume(&mut self, id: SessionId, sender: &Sender) -> Result<String, String> {
        let bound = self.state.session.clone().filter(|bound| bound.id == id);
        let session = bound.or_else(|| self.world.past_session(id)).ok_or_else(|| self.words.no_such_session(id))?;
        if session.lost || session.moved {
            return Err(self.words.cannot_resume_gone(id, session.moved));
        }
        let recap = session.in_terminal.then(|| self.may_take_from_terminal(&session, sender)).transpose()?;
        let notice = self.words.resumed(&session) + &recap.unwrap_or_default();
        self.take_up(session, sender).map(|()| notice)
    }

    pub(super) fn take_up(&mut self, session: Session, sender: &Sender) -> Result<(), String> {
        if self.state.turn.is_some() {
            return Err(self.words.stop_first());
        }
        let overrides = self.overrides_for(&session, sender).ok_or_else(|| self.words.cannot_resume(session.id))?;
        (self.state.overrides, self.state.asked) = (overrides, false);
        if self.state.session.as_ref().is_none_or(|bound| bound.id != session.id) {
            self.step.writes.extend(session.runtime_id.clone().map(Write::Claim));
            self.switch_to(Session { in_terminal: false, left_at: None, ..session });
        }
        Ok(())
    }
}
