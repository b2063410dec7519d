//! Hands each event to its part, and settles what follows in the others.

use super::state::Parts;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::{handoff, models};
use crate::conversation::tasks::TaskResult;
use crate::conversation::turn::{Asked, ToolCall};
use crate::conversation::{browsing, pictures, shell, tasks, tools};
use crate::model::{
    Actor, Attachment, Body, CommandEnd, CommandName, CommandNotice, Event, FileNotice, Input, Job, JobResult, Mode,
    Notice, Order, Overrides, Payload, Post, QueueNotice, Receipt, Refusal, Report, Right, Role, Run, SessionId,
    Source, State, Subject, TurnKind, Typed, Verdict, Work, Write,
};
use crate::text::for_model;

/// How many commands' outputs wait for the agent's next turn.
const OUTPUTS_KEPT: usize = 5;

impl Parts {
    /// `before` is the state that the parts were restored from.
    pub fn handle(&mut self, event: Event, before: &State, cx: &mut Context) -> Option<Receipt> {
        if let Event::Erase = event {
            self.erase(cx);
            return None;
        }
        let level = (!self.tasks.all().is_empty()).then(|| self.sessions.effective(cx).permissions);
        self.end_what_has_lapsed(cx);
        let waiting: Vec<_> = self.inbox.queue.unheld().collect();
        let folder = (!waiting.is_empty() && matches!(event, Event::Input(_) | Event::Forwarded(_)))
            .then(|| self.sessions.effective(cx).identity.workspace);
        let receipt = self.take_event(event, cx);
        if let Some(left) = folder.filter(|folder| *folder != self.sessions.effective(cx).identity.workspace) {
            self.inbox.hold_for(&left, &waiting, cx);
        }
        // The runtime may just have begun a turn for someone who has no access any more.
        self.end_what_has_lapsed(cx);
        self.turns.follow_limit(&mut self.inbox, &mut self.sessions, cx);
        self.submission().advance(cx);
        self.admit_arrivals(cx);
        self.run_due_schedules(cx);

        self.turns.follow_session(self.sessions.bound());
        if cx.out.has_released() {
            self.turns.lose_side_work(cx);
        } else if !cx.policy.channel_gone {
            self.turns.stop_revoked_side_work(&self.sessions, cx);
        }
        if level.is_some_and(|level| self.sessions.effective(cx).permissions < level) {
            self.tasks.tighten(cx);
        }
        if let Some(news) = tasks::news_since(before, self.turns.running(), self.turns.is_asking()) {
            cx.out.send_news(news);
        }
        receipt
    }

    fn send_linked_pictures(&self, cx: &mut Context) {
        // A model with no tools has no workspace.
        let session = self.sessions.bound().filter(|session| !session.abilities.own_loop);
        let targets = pictures::linked(cx.out.writes());
        if let Some(session) = session.filter(|_| !targets.is_empty()) {
            cx.out.start_job(Job::Pictures(session.folder(), targets));
        }
    }

    /// When a right goes, so does what rested on it. This runs before every event, so nothing is used without one.
    fn end_what_has_lapsed(&mut self, cx: &mut Context) {
        if cx.policy.channel_gone {
            return self.desk.release(|_, _| true, cx);
        }
        let Self { arrivals, inbox, sessions, turns, shell, desk, .. } = self;
        shell.stop_if_lapsed(cx);
        desk.end_what_has_lapsed(cx);
        turns.drop_lapsed(inbox, sessions, cx);
        let revoked = sessions.drop_lapsed(cx);
        if turns.take_lapsed_level(cx) || revoked.level || revoked.rules || revoked.folder {
            turns.tighten(revoked.rules || revoked.folder, inbox, sessions, cx);
        }
        inbox.drop_lapsed(cx);
        inbox.drafts.report_lapsed(&arrivals.take_where(|draft| inbox.drafts.has_lapsed(draft, cx)), cx);
    }

    fn take_event(&mut self, event: Event, cx: &mut Context) -> Option<Receipt> {
        let Self { arrivals, inbox, sessions, turns, .. } = self;
        match event {
            Event::Input(input) => return Some(self.receive(input, cx)),
            Event::Mail(mail) => return Some(self.submission().mail(mail, cx)),
            Event::Forwarded(payload) => return self.receive_forward(payload, cx),
            Event::Attach => {
                let attached = handoff::attach(turns.is_busy(), sessions, cx);
                return Some(receipt_of(attached.map(|()| turns.lose_places(sessions))));
            }
            Event::Report { session, run, report } => {
                self.report(session, run, report, cx);
                self.send_linked_pictures(cx);
            }
            Event::JobDone(result) => self.finish_job(result, cx),
            Event::Unusable { message, why } => cx.out.say_quietly(Some(message), why, Vec::new()),
            Event::Edited { message, text } => arrivals.edit(&message, &text, &inbox.queue, &mut inbox.drafts, cx),
            Event::Notify(notice, buttons) => cx.out.offer(notice, buttons),
            Event::Resend(number, outgoing) => {
                cx.out.write(Write::Resent(number));
                cx.out.send(outgoing);
            }
            Event::Desk(call) => self.desk.hear(*call, turns, cx),
            Event::HookGone(ticket) => self.desk.release(|own, _| own == ticket, cx),
            Event::ShowRequests(admin, chat) => {
                cx.permit(&admin, Right::ReplyElsewhere).map_or((), |permit| turns.show_requests_to(&permit, chat, cx))
            }
            Event::Tick => turns.tick(inbox, sessions, cx),
            Event::Recover => {
                // Forwards keep their order, so the old ones go before any that the recovery makes.
                cx.out.forward_again();
                turns.recover(inbox, sessions, cx);
                arrivals.fetch_again(cx);
                if sessions.is_attached() {
                    cx.out.start_job(Job::AwaitTerminal);
                }
                self.end_command(CommandEnd::CutOff, "", None, cx);
                self.desk.release(|_, _| true, cx);
            }
            Event::Fault => turns.fault(inbox, sessions, cx),
            Event::RightsChanged => self.follow_chat(cx),
            Event::Erase => {}
        }
        None
    }

    /// A task never has more than its chat has now, even in mid-turn.
    fn follow_chat(&mut self, cx: &mut Context) {
        if cx.policy.id.task().is_some() {
            self.turns.tighten(false, &mut self.inbox, &mut self.sessions, cx);
        }
    }

    fn report(&mut self, session: SessionId, run: Run, report: Report, cx: &mut Context) {
        if matches!(report, Report::Asks { .. }) {
            self.follow_chat(cx);
        }
        let Some(ToolCall { call, actor }) =
            self.turns.report(session, run, report, &mut self.inbox, &mut self.sessions, cx)
        else {
            return;
        };
        let allowed = match tools::approval(&call, &self.schedules, cx) {
            Err(problem) => return self.turns.finish_call(call, Err(problem), cx),
            Ok(None) => Some(ToolCall { call, actor }),
            Ok(Some(tool)) => {
                let asked = Asked {
                    ticket: call.ticket.clone(),
                    subject: Subject::Tool(tool),
                    actor,
                    call: Some(call),
                    side_job: None,
                };
                self.turns.ask(asked, &self.inbox, &self.sessions, cx)
            }
        };
        self.use_tool(allowed, cx);
    }

    fn finish_job(&mut self, result: JobResult, cx: &mut Context) {
        match result {
            JobResult::Fetched(draft, fetched) => self.arrivals.fetched(draft, fetched, &mut self.inbox.drafts, cx),
            JobResult::Forwarded { id, reply } => cx.out.forwarded(id, reply),
            JobResult::Say(notice) => cx.out.offer(notice.clone(), browsing::buttons(&notice)),
            JobResult::Got { file: Ok(file), call } => {
                if let Some(call) = call {
                    self.turns.finish_call(call, Ok(for_model::file_sent(&file.name)), cx);
                }
                cx.out.send_file(file);
            }
            JobResult::Got { file: Err(problem), call } => match (FileNotice::Problem { problem }, call) {
                (notice, Some(call)) => self.turns.finish_call(call, Err(for_model::notice(&notice.into())), cx),
                (notice, None) => cx.out.say(notice),
            },
            JobResult::Diffed { summary, patch } => {
                cx.out.offer(summary.clone(), browsing::buttons(&summary));
                cx.out.send_file(patch);
            }
            JobResult::Snapshot(turn, snapshot) => {
                self.turns.snapshot_taken(turn, snapshot, &mut self.inbox, &mut self.sessions, cx)
            }
            JobResult::Compared(turn, result) => self.turns.compared(turn, result, &self.sessions, cx),
            JobResult::Restored(turn, result) => self.turns.restored(turn, Some(result), cx),
            JobResult::CommitShown { offer, summary, again } => self.shell.show_commit(offer, summary, again, cx),
            JobResult::CommandEnded { end, output, whole } => self.end_command(end, &output, whole, cx),
            JobResult::Catalogue { provider, purpose, found } => {
                models::answered(provider, purpose, found, &mut self.sessions, cx)
                    .unwrap_or_else(|notice| cx.out.say(notice))
            }
            JobResult::Offer(notice, buttons) => cx.out.offer(notice, buttons),
            JobResult::TerminalClosed => handoff::detach(&mut self.sessions, cx),
        }
    }

    fn end_command(&mut self, end: CommandEnd, output: &str, whole: Option<Attachment>, cx: &mut Context) {
        if let Some(mut mail) = self.shell.ended(end, output, whole, cx) {
            // An assistant's commands run where its tasks work.
            mail.origin.folder.take_if(|_| !self.sessions.effective(cx).delegates.is_empty());
            self.inbox.keep_newest_mail(shell::ORIGIN, OUTPUTS_KEPT - 1);
            say_if_refused(self.submission().mail(mail, cx), cx);
        }
    }

    fn receive_forward(&mut self, payload: Payload, cx: &mut Context) -> Option<Receipt> {
        let busy = self.turns.is_busy();
        match payload {
            Payload::Show { outgoing } => cx.out.show(*outgoing),
            Payload::Input { typed, actor, pressed, from } => {
                let own_chat = from.root() == cx.policy.id.root();
                let typed = if own_chat { Ok(typed) } else { self.reply_from_elsewhere(typed, &actor, cx) };
                let source = if pressed { Source::Button(String::new()) } else { Source::Api };
                return Some(match typed {
                    Ok(typed) => self.receive(Input { source, ..Input::new(actor, typed) }, cx),
                    Err(notice) => receipt_of(Err(notice)),
                });
            }
            Payload::Work { work, overrides } => self.take_work(work, *overrides, cx),
            Payload::Tightened => self.follow_chat(cx),
            Payload::News { task, news } => {
                let TaskResult { mail, unreported } =
                    self.tasks.hear(task, news, self.turns.usage(), &self.sessions, cx)?;
                // The chat has been shown how the task ended, so a removed author's result needs no notice of its own.
                let allowed = cx.holds(&mail.actor, Right::Chat);
                let wakes_agent = allowed && mail.origin.trigger_turn;
                let receipt = if allowed { self.submission().mail(mail, cx) } else { Verdict::Ignored.into() };
                unreported
                    .into_iter()
                    .filter(|_| !wakes_agent || receipt.is_refusal())
                    .for_each(|notice| cx.out.say(notice));
                say_if_refused(receipt, cx);
            }
            Payload::Claim { code, from, actor } => {
                return Some(receipt_of(handoff::give(&code, from, actor, busy, &mut self.sessions, cx)));
            }
            Payload::Session { moving } => handoff::receive(*moving, busy, &mut self.sessions, cx),
        }
        None
    }

    /// Ties a reply from another chat to a request that its sender was shown there.
    fn reply_from_elsewhere(&self, typed: Typed, actor: &Actor, cx: &Context) -> Result<Typed, Notice> {
        let permit = cx.permit(actor, Right::ReplyElsewhere)?;
        let Typed::Command(mut command) = typed else { return Err(CommandNotice::usage(CommandName::For).into()) };
        let request = command.request_mut().ok_or(CommandNotice::usage(CommandName::For))?;
        *request = Some(self.turns.request_shown_to(&permit, *request)?);
        Ok(Typed::Command(command))
    }

    /// In a task: takes what its chat asks of it.
    fn take_work(&mut self, Work { text, attachments, actor }: Work, overrides: Overrides, cx: &mut Context) {
        self.sessions.adopt(overrides);
        self.end_what_has_lapsed(cx);
        self.turns.set_reports_to_agent(actor.is_agent());
        let input = Input { attachments, mode: Some(Mode::StartOrSteer), ..Input::new(actor, text) };
        let receipt = match cx.permit(&input.actor, Right::Chat) {
            Ok(permit) => self.submit(&permit, TurnKind::Regular, &input.text, &input, cx),
            Err(notice) => receipt_of(Err(notice)),
        };
        if let (true, Some(Body::Notice(why))) = (receipt.is_refusal(), receipt.reply.into_iter().next()) {
            self.turns.refuse_work(why, &input.actor, cx);
        }
    }

    fn run_due_schedules(&mut self, cx: &mut Context) {
        loop {
            let Inbox { drafts, mailbox, .. } = &self.inbox;
            let from = |mail| drafts.get(mail)?.mail.as_ref()?.schedule;
            let still_waits = |schedule| mailbox.triggering().any(|mail| from(mail) == Some(schedule));
            let folder = |cx: &Context| self.sessions.effective(cx).identity.workspace;
            let Some(mail) = self.schedules.take_due(drafts, still_waits, folder, cx) else { return };
            say_if_refused(self.submission().mail(mail, cx), cx);
        }
    }

    fn erase(&mut self, cx: &mut Context) {
        cx.out.order(Order::Release { exit: true });
        cx.out.order(Order::Finish);
        self.shell.stop(cx);
        self.desk.release(|_, _| true, cx);
        self.remove_worktree(cx);
        cx.out.write(Write::Erase);
        cx.out.audit(&Actor::Operator, "erased", String::new());
    }
}

/// For what comes from outside the chat, where only the caller hears of a refusal.
fn receipt_of(outcome: Result<(), Notice>) -> Receipt {
    outcome.map_or_else(|notice| Receipt::saying(Verdict::Invalid, notice), |()| Verdict::Command.into())
}

/// Nobody reads the receipt of the conversation's own mail, so the chat is told if that was refused.
fn say_if_refused(receipt: Receipt, cx: &mut Context) {
    match receipt.verdict {
        Verdict::NotSubmitted(Refusal::QueueFull) => cx.out.say(QueueNotice::MailboxFull),
        _ if receipt.is_refusal() => {
            receipt.reply.into_iter().for_each(|body| cx.out.publish(Role::Notice, Post::new(body), None))
        }
        _ => {}
    }
}
