//! A session's ways in and out of a chat: from a terminal, to a terminal, and to another chat.

use super::*;
use crate::model::{
    Cause, Entry, Failure, Grants, Id, Identity, Job, Moving, Order, Payload, Rank, Receipt, Recipient, Role, Sender,
    Session, TerminalSession, Verdict, Write, first_word, snippet, typed_code,
};

const LINK_LIFE: SignedDuration = SignedDuration::from_mins(10);
/// How much of its transcript moves with a session.
const MOVED_BYTES: usize = 1 << 20;
const MOVED_ENTRIES: usize = 1000;

impl Handler<'_> {
    /// Gives each terminal session in this chat's folder a number here, and returns those that had none.
    pub(super) fn adopt_terminal_sessions(&mut self, known: &[Session]) -> Vec<Session> {
        let (own, policy) = (self.effective(), self.policy);
        let (mut kinds, mut adopted) = (Vec::new(), Vec::new());
        for provider in
            [&own].into_iter().chain(policy.providers).filter(|provider| provider.allows(&own.identity.workspace))
        {
            if kinds.contains(&&provider.identity.kind) {
                continue;
            }
            kinds.push(&provider.identity.kind);
            let identity = Identity { workspace: own.identity.workspace.clone(), ..provider.identity.clone() };
            for TerminalSession { runtime_id, title, at } in
                self.world.terminal_sessions(&provider.name, &identity.workspace).into_inner()
            {
                if known.iter().all(|session| session.runtime_id.as_ref() != Some(&runtime_id)) {
                    let session = Session {
                        id: self.state.issued.session.issue(),
                        provider: provider.name.clone(),
                        identity: identity.clone(),
                        cause: Cause::Terminal,
                        started_at: at,
                        left_at: Some(self.now),
                        runtime_id: Some(runtime_id),
                        title: snippet(&title, 60),
                        turns: 1,
                        in_terminal: true,
                        ..Session::default()
                    };
                    self.step.writes.push(Write::PastSession(Box::new(session.clone())));
                    adopted.push(session);
                }
            }
        }
        adopted
    }

    /// The recap of a terminal's session, if `sender` may take it up now.
    pub(super) fn may_take_from_terminal(&self, session: &Session, sender: &Sender) -> Result<String, String> {
        if self.world.rank(sender) < Rank::Admin {
            return Err(self.words.only_admins());
        }
        if session.runtime_id.as_ref().is_some_and(|id| self.world.is_claimed(id)) {
            return Err(self.words.taken_by_another_chat(session.id));
        }
        if self.world.is_open_elsewhere(session) {
            return Err(self.words.failure(&session.provider, &Failure::OpenElsewhere));
        }
        Ok(self.words.terminal_recap(&self.world.last_words(session)))
    }

    pub(super) fn attach(&mut self) -> Receipt {
        let problem = match &self.state.session {
            _ if self.state.attached => Some(self.words.in_a_terminal()),
            _ if self.state.turn.is_some() => Some(self.words.stop_first()),
            Some(session) if session.runtime_id.is_some() => None,
            _ => Some(self.words.no_session_yet()),
        };
        if problem.is_some() {
            return Receipt { reply: problem, ..Verdict::Invalid.into() };
        }
        self.order(Order::Release { exit: true });
        self.state.attached = true;
        self.step.jobs.push(Job::AwaitTerminal);
        self.say(self.words.attached());
        Verdict::Command.into()
    }

    pub(super) fn detach(&mut self) {
        if std::mem::take(&mut self.state.attached) {
            self.say(self.words.detached());
        }
    }

    fn movable(&self, sender: &Sender) -> Result<&Session, String> {
        let session = self
            .state
            .session
            .as_ref()
            .filter(|session| session.turns > 0)
            .ok_or_else(|| self.words.no_session_yet())?;
        self.overrides_for(session, sender).ok_or_else(|| self.words.cannot_resume(session.id))?;
        Ok(session)
    }

    /// `/link [CODE]`
    pub(super) fn link(&mut self, typed: &str, sender: &Sender) -> Result<(), String> {
        if typed.is_empty() {
            self.movable(sender)?;
            let code = self.world.new_code().ok_or_else(|| self.words.failure("", &Failure::Internal))?;
            self.say(self.words.link_offer(&code));
            self.step.writes.push(Write::Link(code.clone()));
            self.state.link = Some((code, after(self.now, LINK_LIFE)));
            return Ok(());
        }
        let code = typed_code(first_word(typed).0);
        match self.world.linked(&code).ok_or_else(|| self.words.bad_link())? {
            owner if owner == *self.policy.id => Err(self.words.link_is_for_elsewhere()),
            _ if self.state.turn.is_some() => Err(self.words.stop_first()),
            owner => {
                let claim = Payload::Claim { code, by: self.policy.id.to_string(), sender: sender.clone() };
                self.forward(Recipient::Conversation(owner.to_string()), claim);
                Ok(())
            }
        }
    }

    pub(super) fn give_session(&mut self, code: &str, to: String, sender: Sender) -> Result<(), String> {
        self.state
            .link
            .as_ref()
            .filter(|(own, until)| own == code && *until > self.now)
            .ok_or_else(|| self.words.bad_link())?;
        if self.state.turn.is_some() || self.state.attached {
            return Err(self.words.link_is_busy());
        }
        let (session, mut room) = (self.movable(&sender)?.clone(), MOVED_BYTES);
        let mut entries: Vec<_> = (self.world.transcript().take_while(|entry| entry.seq >= session.history_from))
            .filter(|entry| {
                entry.session == Some(session.id)
                    && (!matches!(entry.role, Role::Command | Role::Notice) || entry.ending.is_some())
            })
            .take(MOVED_ENTRIES)
            .take_while(|entry| room.checked_sub(entry.text.len()).map(|left| room = left).is_some())
            .collect();
        entries.reverse();
        self.state.session.iter_mut().for_each(|session| session.moved = true);
        if self.is_own_worktree(&self.effective(), &session.identity.workspace) {
            self.state.overrides.worktrees_given += 1;
        }
        self.begin_session(&self.effective(), Cause::MovedAway);
        self.audit(&sender, "moved a session", format!("to {to}"));
        self.say(self.words.moved_away(session.id, &to));
        let moving = Moving { session, entries, from: self.policy.id.to_string(), sender };
        self.forward(Recipient::Conversation(to), Payload::Session(Box::new(moving)));
        Ok(())
    }

    pub(super) fn receive_session(&mut self, Moving { session, entries, from, sender }: Moving) {
        let (id, history_from) = (self.state.issued.session.issue(), self.state.issued.entry.next());
        // What was always allowed there has not been allowed here.
        let session =
            Session { id, history_from, cause: Cause::Linked, predecessor: None, grants: Grants::default(), ..session };
        for entry in entries {
            let seq = self.state.issued.entry.issue();
            self.record(Entry {
                seq,
                at: self.now,
                session: Some(id),
                turn: None,
                input: None,
                buttons: Vec::new(),
                ..entry
            });
        }
        self.step.writes.push(Write::PastSession(Box::new(Session { left_at: Some(self.now), ..session.clone() })));
        let earlier = self.state.session.as_ref().filter(|bound| bound.turns > 0).map(|bound| bound.id);
        let bound = self.take_up(session.clone(), &sender).is_ok();
        self.say(self.words.moved_here(&session, &from, bound, earlier));
    }
}
