//! The bound session. This is the only code that starts, leaves or takes up a session.

use std::mem::take;

use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::model::{
    Actor, Button, Cause, Change, ChosenFolder, Command, Excerpt, Id, Identity, Label, Link, Notice, OnDrift, Order,
    Overrides, Provider, Session, SessionId, SessionNotice, State, Write, repository_of,
};
use crate::text::for_model;

pub struct Sessions {
    pub(super) last_id: SessionId,
    pub(super) bound: Option<Session>,
    pub(super) overrides: Overrides,
    /// The chat itself changed a setting that takes a new session, so the change is no drift.
    pub(super) changed_by_chat: bool,
    pub(super) offered: Vec<String>,
    pub(super) link: Option<Link>,
    pub(super) attached: bool,
    pub(super) chat_name: String,
}

/// What a runtime has been given, and must now lose.
#[derive(Default)]
pub struct Revocation {
    pub level: bool,
    /// Rules of "Always allow", which the agent's process applies without asking.
    pub rules: bool,
    pub folder: bool,
}

impl Sessions {
    pub fn restore(state: &mut State) -> Self {
        Self {
            last_id: state.issued.session,
            bound: state.session.take(),
            overrides: take(&mut state.overrides),
            changed_by_chat: state.changed_by_chat,
            offered: take(&mut state.offered),
            link: state.link.take(),
            attached: state.attached,
            chat_name: take(&mut state.name),
        }
    }

    pub fn save(self, state: &mut State) {
        let Self { last_id, bound, overrides, changed_by_chat, offered, link, attached, chat_name } = self;
        (state.issued.session, state.session, state.overrides, state.changed_by_chat) =
            (last_id, bound, overrides, changed_by_chat);
        (state.offered, state.link, state.attached, state.name) = (offered, link, attached, chat_name);
    }

    pub fn bound(&self) -> Option<&Session> {
        self.bound.as_ref()
    }

    /// The bound session, if it has had a turn.
    pub fn used(&self) -> Option<&Session> {
        self.bound().filter(|session| session.turns > 0)
    }

    pub fn next_id(&self) -> SessionId {
        self.last_id.next()
    }

    pub(in crate::conversation::session) fn issue_id(&mut self) -> SessionId {
        self.last_id.issue()
    }

    /// Binds a session that `provider` can continue, and returns it.
    pub fn open(&mut self, provider: &Provider, cx: &mut Context) -> Option<&Session> {
        self.bind(provider, cx);
        self.lower_level(provider.permissions);
        let (has_effort, session) = (self.effort(cx).is_some(), self.bound.as_mut()?);
        session.tuned |= has_effort;
        (session.permissions, session.abilities) = (provider.permissions, provider.abilities);
        Some(session)
    }

    pub(super) fn bind(&mut self, provider: &Provider, cx: &mut Context) {
        let (changed_by_chat, folder_chosen_by) = (take(&mut self.changed_by_chat), self.folder_chosen_by(provider));
        let Some(session) = &mut self.bound else { return self.begin(Cause::First, cx) };
        let changes = changes_between(&session.identity, &provider.identity, cx);
        // With no turn behind it, a session has nothing to lose.
        let unused = session.turns == 0 && session.runtime_id.is_none();
        if !changes.is_empty() && !unused {
            let earlier = session.id;
            return self.replace(
                earlier,
                if changed_by_chat { Cause::Settings(changes) } else { Cause::Drift(changes) },
                cx,
            );
        }
        if changes.is_empty() {
            // Its table may have been renamed.
            let renamed = self.overrides.provider.iter_mut().filter(|chosen| chosen.value == session.provider);
            renamed.for_each(|chosen| chosen.value.clone_from(&provider.name));
        } else if let (Cause::Settings(cause) | Cause::Drift(cause), Some(before)) =
            (&mut session.cause, session.predecessor.and_then(|id| cx.lookups.past_session(id)))
        {
            let net = changes_between(&before.identity, &provider.identity, cx);
            *cause = if net.is_empty() { changes } else { net };
        }
        if session.identity.kind != provider.identity.kind {
            self.offered.clear();
        }
        (session.provider, session.identity) = (provider.name.clone(), provider.identity.clone());
        session.folder_chosen_by = folder_chosen_by;
        cx.out.set_session(session);
    }

    fn folder_chosen_by(&self, provider: &Provider) -> Option<Actor> {
        let in_force = |folder: &&ChosenFolder| folder.restricted && folder.path == provider.identity.workspace;
        self.overrides.workspace.as_ref().filter(in_force).map(|folder| folder.by.clone())
    }

    /// Begins a session in place of `earlier`, whose identity no longer fits.
    fn replace(&mut self, earlier: SessionId, cause: Cause, cx: &mut Context) {
        let carry = matches!(cause, Cause::Drift(_)) && cx.policy.rules.on_drift == OnDrift::Carry;
        let recap = carry.then(|| recap(earlier, cx)).flatten();
        self.begin(cause.clone(), cx);
        let Some(session) = &mut self.bound else { return };
        let (id, carried) = (session.id, recap.is_some());
        (session.recap, session.predecessor) = (recap, (!carried).then_some(earlier));
        let buttons = if carried { Vec::new() } else { Button::new(Label::Carry, Command::Carry(Some(id))).alone() };
        cx.out.offer(SessionNotice::SessionChanged { id, cause, earlier, carried }, buttons);
    }

    pub fn begin(&mut self, cause: Cause, cx: &mut Context) {
        let provider = self.effective(cx);
        let session = Session {
            id: self.last_id.issue(),
            folder_chosen_by: self.folder_chosen_by(&provider),
            provider: provider.name,
            identity: provider.identity,
            cause,
            started_at: cx.now,
            history_from: cx.out.next_entry(),
            permissions: provider.permissions,
            ..Session::default()
        };
        self.switch_to(session, cx);
    }

    fn switch_to(&mut self, session: Session, cx: &mut Context) {
        cx.out.order(Order::Release { exit: false });
        if let Some(left) = self.bound.take() {
            if self.chat_name.is_empty() {
                self.chat_name = left.title.clone();
            }
            if left.identity.kind != session.identity.kind {
                self.offered.clear();
            }
            cx.out.write(Write::PastSession(Box::new(Session { left_at: Some(cx.now), ..left })));
        }
        cx.out.set_session(&session);
        (self.bound, self.changed_by_chat, self.link, self.attached) = (Some(session), false, None, false);
    }

    /// Takes the session's identity as this chat's overrides, so that the next message does not drift.
    pub(in crate::conversation::session) fn take_up(
        &mut self,
        permit: &Permit,
        session: Session,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let overrides = self.overlay(cx.policy).for_session(permit, &session)?;
        self.set_overrides(permit, overrides, cx);
        self.changed_by_chat = false;
        if self.bound().is_none_or(|bound| bound.id != session.id) {
            session.runtime_id.iter().for_each(|id| cx.out.write(Write::Claim(id.clone())));
            self.switch_to(Session { in_terminal: false, left_at: None, ..session }, cx);
        }
        Ok(())
    }

    /// Another chat has the bound session now, along with its worktree.
    pub(in crate::conversation::session) fn give_away(&mut self, cx: &mut Context) {
        if self.bound().is_some_and(|session| self.is_own_worktree(&session.identity.workspace, cx)) {
            self.overrides.worktrees_given += 1;
            let name = self.overlay(cx.policy).worktree_name();
            let chosen = self.overrides.workspace.iter_mut().filter(|chosen| repository_of(&chosen.path).is_some());
            chosen.for_each(|chosen| chosen.path.set_file_name(&name));
        }
        self.bound.iter_mut().for_each(|session| session.moved = true);
        self.begin(Cause::MovedAway, cx);
    }

    pub fn replace_lost(&mut self, cx: &mut Context) {
        let Some(session) = &mut self.bound else { return };
        session.lost = true;
        let earlier = session.id;
        let recap = recap(earlier, cx).or(session.recap.take());
        self.begin(Cause::Lost, cx);
        cx.out.say(SessionNotice::SessionLost { id: self.last_id, earlier });
        if let Some(session) = &mut self.bound {
            session.recap = recap;
        }
    }

    /// `/carry`
    pub fn carry(&mut self, pressed_for: Option<SessionId>, cx: &Context) -> SessionNotice {
        let session = self.bound.as_mut().filter(|session| pressed_for.is_none_or(|id| id == session.id));
        let Some(recap) = session.and_then(|session| recap(session.predecessor.take()?, cx)) else {
            return SessionNotice::NothingToCarry;
        };
        self.add_context(recap);
        SessionNotice::WillCarry
    }

    pub(in crate::conversation::session) fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    pub(in crate::conversation::session) fn offer_link(&mut self, link: Link) {
        self.link = Some(link);
    }

    /// Whether a terminal has the bound session, so that no turn may start.
    pub fn is_attached(&self) -> bool {
        self.attached
    }

    /// Returns what it was before.
    pub(in crate::conversation::session) fn set_attached(&mut self, attached: bool) -> bool {
        std::mem::replace(&mut self.attached, attached)
    }
}

/// An address in the config can hold a key, and changes are shown and stored.
pub(super) fn changes_between(old: &Identity, new: &Identity, cx: &Context) -> Vec<Change> {
    cx.policy.secrets.redact(old.changes_to(new)).into_inner()
}

pub(super) fn recap(session: SessionId, cx: &Context) -> Option<String> {
    Some(cx.lookups.transcript(Excerpt::Recap(session))).filter(|entries| !entries.is_empty()).map(for_model::recap)
}
