//! The rules that cross parts: which part gets each event and each command, and what follows in the others.

use super::access::Permit;
use super::context::Context;
use super::inbox::{Arrivals, Arrived, Drafts, Inbox, Mailbox, Queue};
use super::schedules::Schedules;
use super::session::{Sessions, handoff};
use super::submit::Submission;
use super::tasks::{Assignment, TaskResult, Tasks};
use super::tools::ToolRequest;
use super::turn::{Answer, Asked, Live, ToolCall, Turns};
use super::{submit, tasks, tools};
use crate::model::{
    Actor, Addressed, Body, Call, Cause, Command, CommandName, CommandNotice, ConversationId, Draft, DraftId, Entry,
    Event, Failure, FileNotice, Folder, Input, Job, JobResult, Message, Mode, Named, Notice, Numbered, Order,
    Overrides, Payload, Picked, Post, QueueAction, QueueNotice, Reach, Receipt, Recipient, Redirect, Refusal, Report,
    Right, RightsNotice, Role, Run, SessionId, SessionNotice, SessionSummary, Settings, SettingsAction, Shape, Source,
    State, Status, StatusNotice, Subject, Target, TurnId, TurnKind, TurnNotice, Typed, Verdict, Waiting, Work, Write,
    is_stop_word, is_too_long, shape_of, trim, unquoted,
};
use crate::text::for_model;

pub struct Parts {
    arrivals: Arrivals,
    inbox: Inbox,
    sessions: Sessions,
    turns: Turns,
    tasks: Tasks,
    schedules: Schedules,
}

/// A command's receipt, if it has submitted a draft. An error is said in the chat.
type Outcome = Result<Option<Receipt>, Notice>;

/// Events.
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
        }
    }

    pub fn save(self, state: &mut State) -> (Drafts, Live) {
        let Self { arrivals, inbox: Inbox { drafts, queue, mailbox }, sessions, turns, tasks, schedules } = self;
        arrivals.save(state);
        queue.save(state);
        mailbox.save(state);
        sessions.save(state);
        tasks.save(state);
        schedules.save(state);
        (drafts, turns.save(state))
    }

    /// `before` is the state that the parts were restored from.
    pub fn handle(&mut self, event: Event, before: &State, cx: &mut Context) -> Option<Receipt> {
        if let Event::Erase = event {
            self.erase(cx);
            return None;
        }
        let level = (!self.tasks.all().is_empty()).then(|| self.sessions.effective(cx).permissions);
        self.end_what_has_lapsed(cx);
        let receipt = self.take_event(event, cx);
        // The runtime may just have begun a turn for someone who has no access any more.
        self.end_what_has_lapsed(cx);
        self.submission().advance(cx);
        self.admit_arrivals(cx);
        self.run_due_schedules(cx);

        self.turns.follow_session(self.sessions.bound());
        if level.is_some_and(|level| self.sessions.effective(cx).permissions < level) {
            self.tasks.tighten(cx);
        }
        if let Some(news) =
            self.turns.running().and_then(|turn| tasks::news_since(before, turn, self.turns.is_asking()))
        {
            cx.out.send_news(news);
        }
        receipt
    }

    /// When a right goes, so does what rested on it. This runs before every event, so nothing is used without one.
    fn end_what_has_lapsed(&mut self, cx: &mut Context) {
        if cx.policy.channel_gone {
            return;
        }
        let Self { arrivals, inbox, sessions, turns, .. } = self;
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
            Event::Attach => return Some(receipt_of(handoff::attach(turns.is_busy(), sessions, cx))),
            Event::Report { session, run, report } => self.report(session, run, report, cx),
            Event::JobDone(result) => self.finish_job(result, cx),
            Event::Unusable { message, withheld } => {
                cx.out.say_quietly(Some(message), FileNotice::Unusable { withheld }, Vec::new())
            }
            Event::Edited { message, text } => arrivals.edit(&message, &text, &inbox.queue, &mut inbox.drafts, cx),
            Event::Notify(notice, buttons) => cx.out.offer(notice, buttons),
            Event::Resend(number, outgoing) => {
                cx.out.write(Write::Resent(number));
                cx.out.send(outgoing);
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
            }
            Event::Fault => turns.fault(inbox, sessions, cx),
            Event::RightsChanged => self.follow_chat(cx),
            Event::Erase => {}
        }
        None
    }

    fn submission(&mut self) -> Submission<'_> {
        Submission { inbox: &mut self.inbox, sessions: &mut self.sessions, turns: &mut self.turns }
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
                let asked =
                    Asked { ticket: call.ticket.clone(), subject: Subject::Tool(tool), actor, call: Some(call) };
                self.turns.ask(asked, &self.inbox, &self.sessions, cx)
            }
        };
        self.use_tool(allowed, cx);
    }

    fn use_tool(&mut self, allowed: Option<ToolCall>, cx: &mut Context) {
        let Some(ToolCall { call, actor }) = allowed else { return };
        if let Some(result) = self.result_of(&call, &actor, cx).transpose() {
            self.turns.finish_call(call, result, cx);
        }
    }

    /// `None` if a job will bring the result.
    fn result_of(&mut self, call: &Call, actor: &Actor, cx: &mut Context) -> Result<Option<String>, String> {
        let worded = |notice: Notice| for_model::notice(&notice);
        let permit = cx.permit(actor, Right::Chat).map_err(worded)?;
        let result = match tools::read(call, cx)? {
            ToolRequest::SendFile { path } => {
                cx.out.start_job(Job::Get {
                    folder: self.folder(cx),
                    typed: unquoted(path).into(),
                    call: Some(call.clone()),
                });
                return Ok(None);
            }
            ToolRequest::StartTask { prompt, task, provider } => {
                let provider = tools::delegate(self.sessions.effective(cx), provider)?;
                // What came with the request goes along to whoever is to do it.
                let attachments =
                    self.turns.running().map(|turn| self.inbox.drafts.attachments(&turn.inputs)).unwrap_or_default();
                let assignment = Assignment { task, provider: Some(&provider), text: prompt.into(), attachments };
                self.tasks
                    .assign(&permit, assignment, self.turns.usage(), &self.sessions, cx)
                    .map(for_model::task_started)
            }
            ToolRequest::CheckTasks => Ok(for_model::tasks(self.tasks.all())),
            ToolRequest::StopTask { task } => {
                self.tasks.stop(&permit, task, cx).map(|()| for_model::task_stopping(task))
            }
            ToolRequest::Schedule { typed } => {
                self.schedules.add(&permit, &typed, &mut self.inbox.drafts, cx).map(worded)
            }
        };
        result.map(Some).map_err(worded)
    }

    fn finish_job(&mut self, result: JobResult, cx: &mut Context) {
        match result {
            JobResult::Fetched(draft, fetched) => self.arrivals.fetched(draft, fetched, &mut self.inbox.drafts, cx),
            JobResult::Forwarded { id, reply } => cx.out.forwarded(id, reply),
            JobResult::Say(notice) => cx.out.say(notice),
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
                cx.out.say(summary);
                cx.out.send_file(patch);
            }
            JobResult::TerminalClosed => handoff::detach(&mut self.sessions, cx),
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
                let TaskResult { mail, unreported } = self.tasks.hear(task, news, self.turns.usage(), cx)?;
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
            let Some(mail) = self.schedules.take_due(drafts, still_waits, cx) else { return };
            say_if_refused(self.submission().mail(mail, cx), cx);
        }
    }

    fn erase(&mut self, cx: &mut Context) {
        cx.out.order(Order::Release { exit: true });
        cx.out.order(Order::Finish);
        self.remove_worktree(cx);
        cx.out.write(Write::Erase);
        cx.out.audit(&Actor::Operator, "erased", String::new());
    }

    /// Where `/get`, `/diff` and `send_file` look.
    fn folder(&self, cx: &Context) -> Folder {
        self.tasks.worker(&self.sessions, cx).into()
    }

    /// Has the chat's own worktree removed, if nothing works in it.
    fn remove_worktree(&self, cx: &mut Context) {
        let in_use = !self.tasks.running().is_empty() || self.sessions.is_attached() || cx.policy.id.task().is_some();
        let worker = self.tasks.worker(&self.sessions, cx);
        if !in_use && self.sessions.own_worktree(&worker, cx).is_some_and(|own| own == worker.identity.workspace) {
            cx.out.start_job(Job::RemoveWorktree(worker.into()));
        }
    }
}

/// Messages.
impl Parts {
    fn receive(&mut self, input: Input, cx: &mut Context) -> Receipt {
        self.receive_piece(input, true, cx)
    }

    /// Unless `may_join`, the input has waited and is whole, so it is no piece of a series that is still open.
    fn receive_piece(&mut self, mut input: Input, may_join: bool, cx: &mut Context) -> Receipt {
        if is_too_long(&input.text) && !input.overheard {
            return submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx);
        }
        let permit = match cx.permit(&input.actor, Right::Chat) {
            Ok(permit) => permit,
            Err(notice) => return submit::turn_down(Verdict::Invalid, notice, &input.source, Vec::new(), cx),
        };
        let text = &trim(&input.text).to_owned();
        if may_join && self.arrivals.continue_series(text, &input, &mut self.inbox.drafts, cx) {
            return Verdict::Ignored.into();
        }
        let shape = if input.forwarded { Shape::Prompt(text) } else { shape_of(text) };
        let known = shape.command().and_then(|(word, arguments)| Some((CommandName::spelled(word)?, arguments)));
        // In a group, a command addresses the bot unless it begins with someone else's name.
        input.overheard &= text.starts_with('@') || known.is_none();
        let busy = self.turns.is_busy() || self.arrivals.count() > 0;
        match (known, shape) {
            // Any piece of a series may be the one that addresses the bot.
            _ if input.overheard && input.series.is_some() => self.submit(&permit, TurnKind::Regular, text, &input, cx),
            _ if input.overheard => Verdict::Ignored.into(),
            (Some((name, arguments)), _) => self.receive_command(&permit, name, arguments, &input, cx),
            (None, Shape::Prompt(""))
                if input.attachments.is_empty() && input.downloads.is_empty() && input.quote.is_none() =>
            {
                Verdict::Ignored.into()
            }
            (None, Shape::Prompt(_)) if busy && !input.forwarded && is_stop_word(text) => {
                self.receive_command(&permit, CommandName::Stop, "", &input, cx)
            }
            (None, Shape::Prompt(prompt)) => self
                .take_as_answer(prompt, &input, cx)
                .unwrap_or_else(|| self.submit(&permit, TurnKind::Regular, prompt, &input, cx)),
            (None, Shape::Command { word, arguments }) => {
                self.receive_unknown_command(&permit, word, arguments, &input, cx)
            }
        }
    }

    fn submit(&mut self, permit: &Permit, kind: TurnKind, text: &str, input: &Input, cx: &mut Context) -> Receipt {
        match submit::check(permit, input, &self.sessions, cx) {
            Ok(()) => self.submit_draft(submit::draft_of(permit, kind, text, input, cx.now), input, cx),
            Err(notice) => submit::turn_down(Verdict::Invalid, notice, &input.source, Vec::new(), cx),
        }
    }

    fn submit_draft(&mut self, draft: Draft, input: &Input, cx: &mut Context) -> Receipt {
        if self.arrivals.must_wait(input) {
            return self.line_up(draft, input, false, cx);
        }
        self.admit(input, |drafts| drafts.add(draft), cx)
    }

    fn line_up(&mut self, draft: Draft, input: &Input, is_command: bool, cx: &mut Context) -> Receipt {
        match self.arrivals.line_up(self.inbox.drafts.add(draft), input, is_command, cx) {
            Ok(place) => Verdict::Queued(place).into(),
            Err(refusal) => submit::refuse(refusal, &input.source, Vec::new(), cx),
        }
    }

    fn admit(&mut self, input: &Input, add: impl FnOnce(&mut Drafts) -> DraftId, cx: &mut Context) -> Receipt {
        let receipt = self.submission().admit(input, add, cx);
        if !receipt.is_refusal() {
            self.tasks.person_wrote();
        }
        receipt
    }

    /// Takes in what is whole and at the head of the line.
    fn admit_arrivals(&mut self, cx: &mut Context) {
        self.arrivals.close_series(cx);
        while !cx.policy.draining
            && let Some(arrived) = self.arrivals.take_whole(&self.inbox.drafts)
        {
            match arrived {
                Arrived::Command(input) => drop(self.receive_piece(input, false, cx)),
                Arrived::Message(_, input) if is_too_long(&input.text) => {
                    drop(submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx))
                }
                Arrived::Message(id, input) => {
                    let regular = self.inbox.drafts.get(id).is_some_and(|draft| draft.kind == TurnKind::Regular);
                    if !regular || self.take_as_answer(&input.text, &input, cx).is_none() {
                        self.admit(&input, |_| id, cx);
                    }
                }
            }
            self.submission().advance(cx);
        }
    }

    /// Plain text from an approver answers an open question. It never answers an approval.
    fn take_as_answer(&mut self, text: &str, input: &Input, cx: &mut Context) -> Option<Receipt> {
        let plain = !input.forwarded
            && input.mode.is_none()
            && input.attachments.is_empty()
            && input.downloads.is_empty()
            && input.series.is_none();
        let question = self.turns.open_question().filter(|_| plain && !text.is_empty())?;
        let permit = cx.permit(&input.actor, Right::Approve).ok()?;
        let answer = Answer { text, as_button: false, pressed: false };
        Some(as_command(input, cx, |cx| {
            self.turns.answer(&permit, Some(question), answer, &self.inbox, cx).map(|()| None)
        }))
    }
}

/// Commands. They run at once, also in mid-turn, and the model never sees them.
impl Parts {
    fn receive_command(
        &mut self,
        permit: &Permit,
        name: CommandName,
        arguments: &str,
        input: &Input,
        cx: &mut Context,
    ) -> Receipt {
        let read = name.read(arguments).map_err(|misuse| CommandNotice::Misused { command: name, misuse });
        // These two are messages with a mode, and get a message's verdict.
        let message = match &read {
            Ok(Command::Steer(Message(text))) if !text.is_empty() => Some((text, Mode::Steer)),
            Ok(Command::Queue(QueueAction::Message(text))) => Some((text, Mode::Queue)),
            _ => None,
        };
        if let Some((text, mode)) = message {
            return self.submit(permit, TurnKind::Regular, text, &with_mode(input, Some(mode)), cx);
        }
        // A platform may have cut its text into pieces, or its files may be an album. It runs once all are here.
        if input.series.is_some() && !read.as_ref().is_ok_and(Command::makes_a_draft) {
            return self.line_up(
                submit::draft_of(permit, TurnKind::Regular, trim(&input.text), input, cx.now),
                input,
                true,
                cx,
            );
        }
        as_command(input, cx, |cx| {
            let command = read?;
            if name.reach() == Reach::ChatsOnly && cx.policy.id.task().is_some() {
                return Err(CommandNotice::usage(CommandName::For).into());
            }
            let permit = cx.permit(permit.actor(), command.right())?;
            self.run_command(&permit, command, input, cx)
        })
    }

    /// The agent's own commands are for admins. For anyone else, such a word with more after it is a prompt.
    fn receive_unknown_command(
        &mut self,
        permit: &Permit,
        word: String,
        arguments: &str,
        input: &Input,
        cx: &mut Context,
    ) -> Receipt {
        match self.sessions.offered(&word).zip(cx.permit(permit.actor(), Right::AgentCommands).ok()) {
            Some((name, permit)) => {
                let text = format!("/{name} {arguments}");
                self.submit(&permit, TurnKind::Native, text.trim_end(), &with_mode(input, Some(Mode::Queue)), cx)
            }
            None if arguments.is_empty() => {
                let nearest = CommandName::nearest(&word).map(String::from);
                as_command(input, cx, |_| Err(CommandNotice::UnknownCommand { name: word, nearest }.into()))
            }
            None => self.submit(permit, TurnKind::Regular, trim(&input.text), input, cx),
        }
    }

    /// Hands a command that has passed the gate to the part that it belongs to.
    fn run_command(&mut self, permit: &Permit, mut command: Command, input: &Input, cx: &mut Context) -> Outcome {
        let (busy, pressed) = (self.turns.is_busy(), matches!(input.source, Source::Button(_)));
        // A reply that names no request is for the one task that asks, if the chat's own turn does not.
        if command.request_mut().is_some_and(|request| request.is_none()) && !self.turns.is_asking() {
            match self.tasks.asking()[..] {
                [] => {}
                [task] => return self.tasks.pass_on(permit, task, Typed::Command(command), pressed, cx).map(|()| None),
                _ => return Err(CommandNotice::usage(CommandName::For).into()),
            }
        }
        let Self { inbox, sessions, turns, tasks, schedules, .. } = self;
        let (name, none) = (command.name(), Settings::default());
        let mut change = |settings, cx: &mut Context| sessions.change_settings(permit, settings, busy, cx);
        match command {
            Command::New(Message(text)) => {
                self.start_afresh(cx);
                return Ok((!text.is_empty())
                    .then(|| self.submit(permit, TurnKind::Regular, &text, &with_mode(input, None), cx)));
            }
            Command::Stop(pressed_for) => self.stop(pressed_for, cx)?,
            Command::Exit(()) => self.exit(cx),
            Command::Queue(action) => return self.edit_queue(action, &input.source, cx),
            Command::Retry(pressed_for) => return self.run_again(permit, pressed_for, false, input, cx),
            Command::Continue(pressed_for) => return self.run_again(permit, pressed_for, true, input, cx),
            Command::Review(Message(text)) => return self.submit_special(permit, TurnKind::Review, &text, input, cx),
            Command::Compact(Message(text)) => return self.submit_special(permit, TurnKind::Compact, &text, input, cx),

            Command::Approve(approval) => {
                let allowed = turns.approve(permit, approval, sessions, cx)?;
                self.use_tool(allowed, cx);
            }
            Command::Deny(reply) => turns.deny(permit, reply, cx)?,
            Command::Answer(Addressed { id, text }) => {
                turns.answer(permit, id, Answer { text: &text, as_button: id.is_some(), pressed }, inbox, cx)?
            }
            Command::For(Redirect { target: Target::Task(task), typed }) => {
                tasks.pass_on(permit, task, *typed, pressed, cx)?
            }
            Command::For(Redirect { target: Target::Chat(chat), typed }) => {
                let (from, actor) = (cx.policy.id.clone(), permit.actor().clone());
                // Listings show a chat's id with its channel, and buttons hold it without.
                let channel = format!("{}:", from.channel());
                let to = ConversationId::stored(&format!("{channel}{}", chat.strip_prefix(&channel).unwrap_or(&chat)));
                cx.out.forward(Recipient::Conversation(to), Payload::Input { typed: *typed, actor, pressed, from });
            }

            Command::Sessions(()) | Command::Resume(Numbered(None)) => handoff::list(permit, sessions, cx),
            Command::Resume(Numbered(Some(id))) => handoff::resume(permit, id, busy, sessions, cx)?,
            Command::Link(Named(None)) => handoff::offer_link(permit, sessions, cx)?,
            Command::Link(Named(Some(code))) => handoff::claim(permit, &code, busy, cx)?,
            Command::Carry(pressed_for) => {
                cx.out.remove_buttons(&input.source);
                let notice = sessions.carry(pressed_for, cx);
                cx.out.say(notice);
            }

            Command::Settings(SettingsAction::Show)
            | Command::Provider(Named(None))
            | Command::Model(Named(None))
            | Command::Cd(Named(None))
            | Command::Permissions(Picked(None)) => sessions.show_settings(name, cx),
            Command::Settings(SettingsAction::Reset) => change(None, cx)?,
            Command::Settings(SettingsAction::OnBusy(choice)) => {
                change(Some(Settings { on_busy: Some(choice), ..none }), cx)?
            }
            Command::Provider(Named(provider)) => change(Some(Settings { provider, ..none }), cx)?,
            Command::Model(Named(model)) => change(Some(Settings { model, ..none }), cx)?,
            Command::Cd(Named(workspace)) => change(Some(Settings { workspace, ..none }), cx)?,
            Command::Permissions(Picked(permissions)) => change(Some(Settings { permissions, ..none }), cx)?,

            Command::Background(arguments) => {
                tasks.background(permit, arguments, input, turns.usage(), sessions, cx)?
            }
            Command::Tasks(action) => tasks.command(permit, action, cx)?,
            Command::Schedule(action) => schedules.command(permit, action, input.has_files(), &mut inbox.drafts, cx)?,

            Command::Get(Named(Some(typed))) if !typed.is_empty() => {
                cx.out.start_job(Job::Get { folder: self.folder(cx), typed, call: None })
            }
            Command::Diff(()) => cx.out.start_job(Job::Diff(self.folder(cx))),
            Command::Pair(action) => {
                cx.out.remove_buttons(&input.source);
                cx.out.start_job(Job::Pair { action, by: permit.actor().clone() });
            }
            Command::Status(()) => self.status(cx),
            Command::Usage(()) => {
                let session = sessions.bound().map(|session| (session.id, session.totals));
                cx.out.say(StatusNotice::Usage { session, all: turns.totals() });
            }
            Command::WhoAmI(()) => cx
                .out
                .say(RightsNotice::Who { actor: permit.actor().clone(), rank: cx.policy.roster.rank(permit.actor()) }),
            Command::Help(()) => cx.out.say(CommandNotice::Help { provider: sessions.effective(cx).name }),
            Command::Steer(_) | Command::Get(_) => return Err(CommandNotice::usage(name).into()),
        }
        Ok(None)
    }

    /// `/new`. Nothing of the old session reaches the new one.
    fn start_afresh(&mut self, cx: &mut Context) {
        let Self { arrivals, inbox, sessions, turns, .. } = self;
        let stopped = turns.running().is_some_and(|turn| !turn.is_stopping());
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
    fn stop(&mut self, pressed_for: Option<TurnId>, cx: &mut Context) -> Result<(), Notice> {
        if pressed_for.is_some() && pressed_for != self.turns.running().map(|turn| turn.id) {
            return Err(CommandNotice::StaleButton.into());
        }
        let dropped_any = self.give_up_arrivals(cx);
        if self.turns.is_busy() {
            let held = self.hold_queue(cx);
            self.turns.stop(TurnNotice::Stopped { held }, true, &mut self.inbox, &mut self.sessions, cx);
        } else if !dropped_any {
            cx.out.say(TurnNotice::NothingToStop { tasks_run: !self.tasks.running().is_empty() });
        }
        Ok(())
    }

    /// `/exit`
    fn exit(&mut self, cx: &mut Context) {
        self.give_up_arrivals(cx);
        let (stopped, held) = (self.turns.is_busy(), self.hold_queue(cx));
        cx.out.order(Order::Release { exit: true });
        let (notice, buttons) = (TurnNotice::Exited { stopped, held }, self.inbox.queue.held_buttons());
        self.turns.abandon(notice.into(), buttons, &mut self.inbox, &mut self.sessions, cx);
        if !stopped {
            self.remove_worktree(cx);
        }
    }

    /// Returns whether there were any.
    fn give_up_arrivals(&mut self, cx: &mut Context) -> bool {
        let dropped = self.arrivals.take_where(|_| true);
        if !dropped.is_empty() {
            cx.out.say(QueueNotice::Dropped { texts: self.inbox.drafts.labels(&dropped) });
        }
        !dropped.is_empty()
    }

    /// Holds the queue, along with the steers that the runtime has not been given. Returns how many that makes.
    fn hold_queue(&mut self, cx: &mut Context) -> usize {
        self.turns.return_steers(false, &mut self.inbox, cx);
        self.inbox.queue.hold_where(|_| true)
    }

    /// `/queue`, with anything but a message after it.
    fn edit_queue(&mut self, action: QueueAction, source: &Source, cx: &mut Context) -> Outcome {
        let Inbox { drafts, queue, mailbox } = &mut self.inbox;
        if matches!(action, QueueAction::Run | QueueAction::DropHeld) {
            cx.out.remove_buttons(source);
        }
        match action {
            QueueAction::List | QueueAction::Message(_) => {
                let (notice, buttons) = queue.listing(drafts, self.turns.running(), mailbox.count());
                cx.out.offer(notice, buttons);
            }
            QueueAction::Run => cx.out.say(queue.release()),
            QueueAction::DropAll => cx.out.say(queue.drop_where(drafts, |_| true)),
            QueueAction::DropHeld => cx.out.say(queue.drop_where(drafts, |queued| queued.held)),
            QueueAction::Drop(items) => {
                let named: Vec<_> = items.into_iter().filter_map(|item| queue.find(item)).collect();
                cx.out.say(queue.drop_where(drafts, |queued| named.contains(&queued.draft)));
            }
            QueueAction::Steer(item) => {
                let draft = queue.find(item).and_then(|id| drafts.get(id)).ok_or(QueueNotice::NotQueued)?;
                let id =
                    Some(draft.id).filter(|_| draft.kind == TurnKind::Regular).ok_or(QueueNotice::OnlyMessagesSteer)?;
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
    fn run_again(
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

    /// `/review` and `/compact`
    fn submit_special(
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
        Ok(Some(self.submit(permit, kind, instructions, &with_mode(input, Some(Mode::Queue)), cx)))
    }

    /// `/status`
    fn status(&self, cx: &mut Context) {
        let Self { arrivals, inbox, sessions, turns, tasks, schedules } = self;
        let (provider, queued) = (sessions.effective(cx), inbox.queue.unheld().count());
        let identity = sessions.bound().map_or(&provider.identity, |session| &session.identity);
        let status = Status {
            session: sessions.bound().map(|session| (SessionSummary::of(session, cx.now), session.cause.clone())),
            folder: (!provider.abilities.own_loop).then(|| (identity.workspace.clone(), provider.permissions)),
            provider: provider.name,
            turn: turns.activity().zip(turns.running().map(|turn| cx.now.duration_since(turn.started_at))),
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
}

fn with_mode(input: &Input, mode: Option<Mode>) -> Input {
    Input { mode, ..input.clone() }
}

/// Records `input` as a command and runs it. Unless a draft was refused, the receipt holds all that it said.
fn as_command(input: &Input, cx: &mut Context, run: impl FnOnce(&mut Context) -> Outcome) -> Receipt {
    let entry = cx.out.entry(Role::Command, Body::Plain(trim(&input.text).into()));
    let first = entry.seq;
    cx.out.record(Entry { actor: Some(input.actor.clone()), ..entry });
    let receipt = run(cx).unwrap_or_else(|notice| {
        cx.out.say(notice);
        None
    });
    match (receipt.unwrap_or(Verdict::Command.into()), cx.out.notices_from(first)) {
        (receipt, _) if receipt.is_refusal() => receipt,
        (receipt, said) if said.is_empty() => Receipt { verdict: Verdict::Command, ..receipt },
        (receipt, said) => Receipt { verdict: Verdict::Command, reply: said, ..receipt },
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
