//! The commands that need several parts at once.

use super::state::Parts;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::handoff;
use crate::conversation::submit;
use crate::model::{
    Button, Cause, Command, CommandNotice, ControlNotice, Failure, Folder, Input, Label, Message, Mode, Notice, Order,
    PlanAction, QueueAction, QueueNotice, Receipt, Right, SessionNotice, SessionSummary, Source, Status, StatusNotice,
    TeamNotice, Turn, TurnId, TurnKind, TurnNotice, Waiting, after_flag, first_word,
};
use crate::text::for_model;

/// A command's receipt, if it has submitted a draft. An error is said in the chat.
pub(super) type Outcome = Result<Option<Receipt>, Notice>;

const ENDING_TURN: &str = "--ending-turn=";

impl Parts {
    /// `/new`. Nothing of the old session reaches the new one.
    pub(super) fn start_afresh(&mut self, cx: &mut Context) {
        let Self { arrivals, inbox, sessions, turns, .. } = self;
        let stopped = turns.running().is_some_and(|turn| !turn.is_stopping());
        turns.call_off_pause(cx);
        turns.return_steers(true, inbox, cx);
        inbox.queue.forget_refused(|_| true);
        let dropped = inbox.drafts.labels(&[inbox.queue.take_where(|_| true), arrivals.take_where(|_| true)].concat());
        let earlier = sessions.used().map(|session| session.id);
        cx.out.order(Order::Release { exit: false });
        let notice = SessionNotice::NewSession { id: sessions.next_id(), earlier, stopped, dropped };
        turns.abandon(notice.into(), Vec::new(), inbox, sessions, cx);
        sessions.begin(Cause::New, cx);
    }

    /// `/stop`
    pub(super) fn stop(&mut self, pressed_for: Option<TurnId>, cx: &mut Context) -> Result<(), Notice> {
        if pressed_for.is_some() && pressed_for != self.turns.running().map(|turn| turn.id) {
            return Err(CommandNotice::StaleButton.into());
        }
        let dropped_any = self.give_up_arrivals(cx) | (pressed_for.is_none() && self.shell.stop(cx));
        let busy = self.turns.is_busy() || self.turns.paused_until().is_some();
        if busy {
            let held = self.hold_queue(cx);
            self.turns.stop(TurnNotice::Stopped { held }, true, &mut self.inbox, &mut self.sessions, cx);
        }
        if !self.turns.stop_side_work(cx) && !busy && !dropped_any {
            cx.out.say(TurnNotice::NothingToStop { tasks_run: !self.tasks.running().is_empty() });
        }
        Ok(())
    }

    /// `/exit`
    pub(super) fn exit(&mut self, cx: &mut Context) {
        self.give_up_arrivals(cx);
        let (stopped, held) = (self.turns.is_busy(), self.hold_queue(cx));
        cx.out.order(Order::Release { exit: true });
        let (notice, buttons) = (TurnNotice::Exited { stopped, held }, self.inbox.queue.held_buttons());
        self.turns.abandon(notice.into(), buttons, &mut self.inbox, &mut self.sessions, cx);
        handoff::say_way_to_desk(&self.sessions, cx);
        if !stopped {
            self.remove_worktree(cx);
        }
    }

    /// Returns whether there were any.
    pub(super) fn give_up_arrivals(&mut self, cx: &mut Context) -> bool {
        let dropped = self.arrivals.take_where(|_| true);
        if !dropped.is_empty() {
            cx.out.say(QueueNotice::Dropped { texts: self.inbox.drafts.labels(&dropped) });
        }
        !dropped.is_empty()
    }

    /// Holds the queue, along with the steers that the runtime has not been given. Returns how many that makes.
    pub(super) fn hold_queue(&mut self, cx: &mut Context) -> usize {
        self.turns.call_off_pause(cx);
        self.turns.return_steers(false, &mut self.inbox, cx);
        self.inbox.queue.hold_where(|_| true)
    }

    /// `/queue`, with anything but a message after it.
    pub(super) fn edit_queue(&mut self, action: QueueAction, source: &Source, cx: &mut Context) -> Outcome {
        let Inbox { drafts, queue, mailbox } = &mut self.inbox;
        if matches!(action, QueueAction::Run | QueueAction::DropHeld) {
            cx.out.remove_buttons(source);
        }
        match action {
            QueueAction::List | QueueAction::Message(_) => {
                let (notice, buttons) = queue.listing(drafts, self.turns.running(), mailbox.count());
                cx.out.offer(notice, buttons);
            }
            QueueAction::Run => {
                // What waits for a usage limit is not held, and runs now too.
                self.turns.end_pause().then(|| queue.hold_where(|_| true));
                cx.out.say(queue.release())
            }
            QueueAction::DropAll => cx.out.say(queue.drop_where(drafts, |_| true)),
            QueueAction::DropHeld => cx.out.say(queue.drop_where(drafts, |queued| queued.held)),
            QueueAction::Drop(items) => {
                let named: Vec<_> = items.into_iter().filter_map(|item| queue.find(item)).collect();
                cx.out.say(queue.drop_where(drafts, |queued| named.contains(&queued.draft)));
            }
            QueueAction::Steer(item) => {
                let draft = queue.find(item).and_then(|id| drafts.get(id)).ok_or(QueueNotice::NotQueued)?;
                let id = Some(draft.id)
                    .filter(|_| draft.kind == TurnKind::Regular && !draft.framing.plan)
                    .ok_or(QueueNotice::OnlyMessagesSteer)?;
                let mode = if self.turns.is_busy() { Mode::Steer } else { Mode::Queue };
                return self.submission().readmit(id, mode, source, cx).map(Some);
            }
            QueueAction::Add(draft) if queue.was_refused(draft) => {
                let receipt = self.submission().readmit(draft, Mode::Queue, source, cx)?;
                cx.out.remove_buttons(source);
                return Ok(Some(receipt));
            }
            QueueAction::Add(_) => return Err(CommandNotice::StaleButton.into()),
        }
        Ok(None)
    }

    /// `/retry`, or with `pick_up`, `/continue`.
    pub(super) fn run_again(
        &mut self,
        permit: &Permit,
        pressed_for: Option<TurnId>,
        pick_up: bool,
        input: &Input,
        cx: &mut Context,
    ) -> Outcome {
        cx.out.remove_buttons(&input.source);
        let (turn, draft) = self.turns.draft_again(permit, pressed_for, pick_up, &self.inbox.drafts, cx)?;
        let input =
            Input { source: input.source.clone(), mode: Some(Mode::Queue), ..Input::new(permit.actor().clone(), "") };
        let receipt = self.submit_draft(draft, &input, cx);
        if !receipt.is_refusal() {
            self.turns.forget_broken_off(turn);
        }
        Ok(Some(receipt))
    }

    /// `/plan`
    pub(super) fn plan(&mut self, permit: &Permit, action: PlanAction, input: &Input, cx: &mut Context) -> Outcome {
        let (text, plan) = match action {
            PlanAction::Make(text) => (text, true),
            PlanAction::Accept(pressed_for) => {
                self.turns.open_plan(pressed_for)?.reviser = None;
                cx.out.remove_buttons(&input.source);
                (for_model::PLAN_ACCEPTED.into(), false)
            }
            PlanAction::Revise(pressed_for) => {
                self.turns.open_plan(pressed_for)?.reviser = Some(permit.actor().clone());
                cx.out.say(ControlNotice::HowToRevise);
                return Ok(None);
            }
        };
        // A running turn may write, so a plan never joins one.
        let input = with_mode(input, Some(Mode::Queue));
        submit::check(permit, &input, &self.sessions, cx)?;
        let mut draft = submit::draft_of(permit, TurnKind::Regular, &text, &input, cx.now);
        draft.framing.plan = plan;
        Ok(Some(self.submit_draft(draft, &input, cx)))
    }

    /// `/review` and `/compact`
    pub(super) fn submit_special(
        &mut self,
        permit: &Permit,
        kind: TurnKind,
        instructions: &str,
        input: &Input,
        cx: &mut Context,
    ) -> Outcome {
        let provider = self.sessions.effective(cx);
        if !provider.abilities.can_run(kind) {
            return Err(TurnNotice::failed(&provider.name, Failure::Unavailable).into());
        }
        if kind == TurnKind::Compact && !self.turns.is_busy() && self.sessions.used().is_none() {
            return Err(TurnNotice::NothingToCompact.into());
        }
        let mut input = with_mode(input, Some(Mode::Queue));
        (input.attachments, input.downloads.files) = Default::default();
        Ok(Some(self.submit(permit, kind, instructions, &input, cx)))
    }

    /// `/status`
    pub(super) fn status(&self, permit: &Permit, cx: &mut Context) {
        let Self { arrivals, inbox, sessions, turns, tasks, schedules, shell, desk, hears_all: _ } = self;
        let (provider, queued) = (sessions.effective(cx), inbox.queue.unheld().count());
        let identity = sessions.bound().map_or(&provider.identity, |session| &session.identity);
        let folder = Folder { provider: provider.name.clone(), path: identity.workspace.clone() };
        let status = Status {
            git: (!provider.abilities.own_loop).then(|| cx.lookups.git_status(folder)).flatten(),
            command: shell.line(),
            away: desk.is_away(),
            requests_elsewhere: if cx.holds(permit.actor(), Right::ManageTeam) {
                cx.lookups.requests_elsewhere()
            } else {
                0
            },
            drained: cx.policy.drained,
            gauges: turns.gauges(sessions),
            effort: sessions.effort(cx),
            paused_until: turns.paused_until().map(|until| cx.moment(until)),
            session: sessions.bound().map(|session| (SessionSummary::of(session, cx.now), session.cause.clone())),
            folder: (!provider.abilities.own_loop).then(|| (identity.workspace.clone(), provider.permissions)),
            provider: provider.name,
            turn: turns.activity().zip(turns.running().map(|turn| cx.now.duration_since(turn.started_at))),
            side_work: turns.side_work(),
            attached: sessions.is_attached(),
            waiting: Waiting {
                unread_steers: turns.running().map_or(0, |turn| turn.steers.len()),
                arriving: arrivals.count(),
                queued,
                held: inbox.queue.count() - queued,
                mail: inbox.mailbox.count(),
            },
            tasks: tasks.running().len(),
            schedules: schedules.count(),
            changes: sessions.pending_changes(cx),
            undelivered: cx.lookups.undelivered(),
        };
        cx.out.offer(StatusNotice::Status { status: Box::new(status) }, inbox.queue.held_buttons());
    }

    /// In a group a member is asked before they end someone else's turn. The question's button names that turn.
    pub(super) fn new_session(
        &mut self,
        permit: &Permit,
        typed: &str,
        input: &Input,
        cx: &mut Context,
    ) -> Option<Receipt> {
        let (flag, rest) = first_word(typed);
        let (agreed_turn, confirmed) = (flag.strip_prefix(ENDING_TURN), after_flag("yes", typed));
        let text = agreed_turn.map(|_| rest).or(confirmed).unwrap_or(typed);
        let asks = input.in_group && !cx.holds(permit.actor(), Right::ManageTeam) && confirmed.is_none();
        let is_anothers = |turn: &&Turn| !turn.is_stopping() && turn.actor.person_id() != permit.actor().person_id();
        if let Some(turn) = self.turns.running().filter(is_anothers)
            && asks
            && agreed_turn != Some(&turn.id.to_string())
        {
            let again = Command::New(Message(format!("{ENDING_TURN}{} {text}", turn.id).trim_end().into()));
            let buttons = Button::new(Label::EndTheirTurn, again).alone_if_it_fits();
            cx.out.offer(TeamNotice::WouldEndTurn { of: turn.actor.clone() }, buttons);
            return None;
        }
        cx.out.remove_buttons(&input.source);
        self.start_afresh(cx);
        (!text.is_empty() || input.has_files())
            .then(|| self.submit(permit, TurnKind::Regular, text, &with_mode(input, None), cx))
    }
}

pub(super) fn with_mode(input: &Input, mode: Option<Mode>) -> Input {
    Input { mode, ..input.clone() }
}
