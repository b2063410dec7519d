//! The parts of one conversation, and the steps that events, messages and commands share.

use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::desk::Desk;
use crate::conversation::inbox::{Arrivals, Drafts, Inbox, Mailbox, Queue};
use crate::conversation::schedules::Schedules;
use crate::conversation::session::Sessions;
use crate::conversation::shell::Shell;
use crate::conversation::submit;
use crate::conversation::submit::Submission;
use crate::conversation::tasks::Tasks;
use crate::conversation::turn::{Live, Turns};
use crate::model::{Draft, DraftId, Folder, FolderJob, Input, Job, Receipt, State, TurnKind, Verdict};

pub struct Parts {
    pub(super) arrivals: Arrivals,
    pub(super) inbox: Inbox,
    pub(super) sessions: Sessions,
    pub(super) turns: Turns,
    pub(super) tasks: Tasks,
    pub(super) schedules: Schedules,
    pub(super) shell: Shell,
    pub(super) desk: Desk,
    /// A message in this group needs no mention.
    pub(super) hears_all: bool,
}

impl Parts {
    pub fn restore(state: &mut State, drafts: Drafts, live: Live) -> Self {
        Self {
            arrivals: Arrivals::restore(state),
            inbox: Inbox { drafts, queue: Queue::restore(state), mailbox: Mailbox::restore(state) },
            // The turns note which session is bound, so they go first.
            turns: Turns::restore(state, live),
            sessions: Sessions::restore(state),
            tasks: Tasks::restore(state),
            schedules: Schedules::restore(state),
            shell: Shell::restore(state),
            desk: Desk::restore(state),
            hears_all: state.hears_all,
        }
    }

    pub fn save(self, state: &mut State) -> (Drafts, Live) {
        let Self {
            arrivals,
            inbox: Inbox { drafts, queue, mailbox },
            sessions,
            turns,
            tasks,
            schedules,
            shell,
            desk,
            hears_all,
        } = self;
        arrivals.save(state);
        queue.save(state);
        mailbox.save(state);
        sessions.save(state);
        tasks.save(state);
        schedules.save(state);
        shell.save(state);
        desk.save(state);
        state.hears_all = hears_all;
        (drafts, turns.save(state))
    }

    pub(super) fn submission(&mut self) -> Submission<'_> {
        Submission { inbox: &mut self.inbox, sessions: &mut self.sessions, turns: &mut self.turns }
    }

    /// Where `/get`, `/diff` and `send_file` look.
    pub(super) fn folder(&self, cx: &Context) -> Folder {
        self.tasks.worker(&self.sessions, cx).into()
    }

    /// Has the chat's own worktree removed, if nothing works in it.
    pub(super) fn remove_worktree(&self, cx: &mut Context) {
        let in_use = !self.tasks.running().is_empty() || self.shell.line().is_some() || self.sessions.is_attached();
        let worker = self.tasks.worker(&self.sessions, cx);
        if !in_use && self.sessions.is_own_worktree(&worker.identity.workspace, cx) {
            cx.out.start_job(Job::InOrder(worker.into(), FolderJob::RemoveWorktree));
        }
    }

    pub(super) fn submit(
        &mut self,
        permit: &Permit,
        kind: TurnKind,
        text: &str,
        input: &Input,
        cx: &mut Context,
    ) -> Receipt {
        match submit::check(permit, input, &self.sessions, cx) {
            Ok(()) => self.submit_draft(submit::draft_of(permit, kind, text, input, cx.now), input, cx),
            Err(notice) => submit::turn_down(Verdict::Invalid, notice, &input.source, Vec::new(), cx),
        }
    }

    pub(super) fn submit_draft(&mut self, mut draft: Draft, input: &Input, cx: &mut Context) -> Receipt {
        draft.framing.plan |= draft.kind == TurnKind::Regular && self.turns.is_revising(&draft.actor);
        if self.arrivals.must_wait(input) {
            return self.line_up(draft, input, false, cx);
        }
        self.admit(input, |drafts| drafts.add(draft), cx)
    }

    pub(super) fn line_up(&mut self, draft: Draft, input: &Input, is_command: bool, cx: &mut Context) -> Receipt {
        let draft = self.inbox.drafts.add(draft);
        match self.arrivals.line_up(draft, input, is_command, cx) {
            Ok(place) => {
                Receipt { input: (!is_command && !input.overheard).then_some(draft), ..Verdict::Queued(place).into() }
            }
            Err(refusal) => submit::refuse(refusal, &input.source, Vec::new(), cx),
        }
    }

    pub(super) fn admit(
        &mut self,
        input: &Input,
        add: impl FnOnce(&mut Drafts) -> DraftId,
        cx: &mut Context,
    ) -> Receipt {
        let receipt = self.submission().admit(input, add, cx);
        if !receipt.is_refusal() {
            self.tasks.person_wrote();
        }
        receipt
    }
}
