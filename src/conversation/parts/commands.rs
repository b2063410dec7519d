//! Hands each command to its part. Commands run at once, also in mid-turn, and the model never sees them.

use super::state::Parts;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::ahead;
use crate::conversation::session::{handoff, models, projects, search};
use crate::conversation::turn::Answer;
use crate::conversation::{budget, submit};
use crate::model::{
    Addressed, Body, Button, CatalogueUse, Cause, ChangeNotice, Choice, Command, CommandName, CommandNotice,
    CommitAction, Continuation, Continue, ControlNotice, ConversationId, Entry, Exactly, Failure, Folder, Input, Job,
    Label, Message, Mode, Named, Notice, Numbered, Order, Page, Payload, Permissions, Picked, PlanAction, QueueAction,
    QueueNotice, Reach, Receipt, Recipient, Redirect, Right, RightsNotice, Role, SessionNotice, SessionSummary,
    Settings, SettingsAction, ShellLine, Source, Status, StatusNotice, Switch, Target, TeamJob, TeamNotice, Turn,
    TurnId, TurnKind, TurnNotice, Typed, UsageScope, Verdict, Waiting, after_flag, first_word, snippet, trim,
};
use crate::text::for_model;

/// A command's receipt, if it has submitted a draft. An error is said in the chat.
type Outcome = Result<Option<Receipt>, Notice>;

const ENDING_TURN: &str = "--ending-turn=";

impl Parts {
    pub(super) fn receive_command(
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
        let (takes_files, mut has_run) = (read.as_ref().is_ok_and(Command::takes_files), false);
        let mut receipt = as_command(input, cx, |cx| {
            let command = read?;
            if name.reach() == Reach::ChatsOnly && cx.policy.id.task().is_some() {
                return Err(CommandNotice::usage(CommandName::For).into());
            }
            let permit = cx.permit(permit.actor(), command.right())?;
            let unused = snippet(command.unused(arguments), 80);
            let picks_session = matches!(
                command,
                Command::New(_) | Command::Project(Named(Some(_))) | Command::Resume(Numbered(Some(_)))
            );
            let outcome = self.run_command(&permit, command, input, cx)?;
            if picks_session && !self.turns.is_busy() {
                ahead::open_ahead(permit.actor(), &self.sessions, cx);
            }
            if !unused.is_empty() {
                cx.out.say_quietly(None, CommandNotice::Unused { command: name, words: unused }, Vec::new());
            }
            has_run = true;
            Ok(outcome)
        });
        let is_settled = takes_files && has_run || receipt.is_refusal() || receipt.leaves_files();
        if input.has_files() && !is_settled {
            cx.out.say_quietly(None, CommandNotice::FilesUnused { command: name }, Vec::new());
            receipt.reply.push(CommandNotice::FilesUnused { command: name }.into());
        }
        receipt
    }

    /// The agent's own commands are for admins. For anyone else, such a word with more after it is a prompt.
    pub(super) fn receive_unknown_command(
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
            // A slip in a chat must not become a paid prompt.
            None if let (Some(nearest), true, false) = (
                CommandName::mistyped_as(&word),
                input.by_hand || matches!(input.source, Source::Message(_)),
                input.has_files(),
            ) =>
            {
                let meant = format!("/{nearest} {arguments}");
                let buttons = Button { label: Label::Text(meant.clone()), sends: meant.into() }.alone_if_it_fits();
                as_command(input, cx, |cx| {
                    let notice = CommandNotice::UnknownCommand { name: word, nearest: Some(nearest.into()) };
                    cx.out.offer(notice, buttons);
                    Ok(None)
                })
            }
            None => self.submit(permit, TurnKind::Regular, trim(&input.text), input, cx),
        }
    }

    /// Hands a command that has passed the gate to the part that it belongs to.
    fn run_command(&mut self, permit: &Permit, mut command: Command, input: &Input, cx: &mut Context) -> Outcome {
        let (busy, pressed) = (self.turns.is_busy(), matches!(input.source, Source::Button(_)));
        let others_ask = self.turns.is_asking() || !self.tasks.asking().is_empty();
        if command.request_mut().is_some_and(|named| self.desk.has(*named) && (named.is_some() || !others_ask)) {
            let permit = cx.permit(permit.actor(), Right::TerminalSessions)?;
            return self.desk.reply(&permit, command, pressed, &mut self.turns, cx).map(|()| None);
        }
        // A reply that names no request is for the one task that asks, if the chat's own turn does not.
        if command.request_mut().is_some_and(|request| request.is_none()) && !self.turns.is_asking() {
            match self.tasks.asking()[..] {
                [] => {}
                [task] => return self.tasks.pass_on(permit, task, Typed::Command(command), pressed, cx).map(|()| None),
                _ => return Err(CommandNotice::usage(CommandName::For).into()),
            }
        }
        if input.has_files() && matches!(command, Command::Run(_) | Command::Commit(_)) {
            return Err(CommandNotice::NoFilesHere.into());
        }
        let Self { inbox, sessions, turns, tasks, schedules, shell, desk, .. } = self;
        let (name, none) = (command.name(), Settings::default());
        let ask_manager = |job, cx: &mut Context| cx.out.start_job(Job::Team(job, permit.actor().clone()));
        let mut change = |settings, cx: &mut Context| sessions.change_settings(permit, settings, busy, cx);
        match command {
            Command::New(Message(typed)) => return Ok(self.new_session(permit, &typed, input, cx)),
            Command::Stop(pressed_for) => self.stop(pressed_for, cx)?,
            Command::Exit(()) => self.exit(cx),
            Command::Queue(action) => return self.edit_queue(action, &input.source, cx),
            Command::Retry(pressed_for) => return self.run_again(permit, pressed_for, false, input, cx),
            Command::Continue(Continuation { turn, how: Continue::Now }) => {
                return self.run_again(permit, turn, true, input, cx);
            }
            Command::Continue(continuation) => turns.continue_past_limit(permit, continuation, inbox, sessions, cx)?,
            Command::Plan(action) => return self.plan(permit, action, input, cx),
            Command::Review(Message(text)) => return self.submit_special(permit, TurnKind::Review, &text, input, cx),
            Command::Compact(Message(text)) => return self.submit_special(permit, TurnKind::Compact, &text, input, cx),

            Command::Approve(approval) => {
                let allowed = turns.approve(permit, approval, sessions, cx)?;
                self.use_tool(allowed, cx);
            }
            Command::Deny(reply) => turns.deny(permit, reply, cx)?,
            Command::Answer(Addressed { id, text }) => {
                turns.answer(permit, id, Answer { text: &text, as_button: id.is_some(), pressed }, cx)?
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

            Command::Sessions(page) => handoff::list(permit, page, sessions, cx),
            Command::Resume(Numbered(None)) => handoff::list(permit, Page(1), sessions, cx),
            Command::Search(Named(Some(words))) if !words.trim().is_empty() => search::search(&words, sessions, cx),
            Command::Name(Named(Some(title))) if !title.trim().is_empty() => cx.out.say(sessions.rename(&title)),
            Command::Project(Named(None)) => projects::list(sessions, cx),
            Command::Project(Named(Some(name))) => projects::enter(permit, &name, busy, sessions, cx)?,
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
            | Command::Cd(Named(None))
            | Command::Permissions(Picked(None)) => sessions.show_settings(permit, name, cx),
            Command::Settings(SettingsAction::Reset) => change(None, cx)?,
            Command::Settings(SettingsAction::OnBusy(choice)) => {
                change(Some(Settings { on_busy: Some(choice), ..none }), cx)?
            }
            Command::Provider(Named(provider)) => change(Some(Settings { provider, ..none }), cx)?,
            Command::Model(Named(None)) => {
                sessions.show_settings(permit, name, cx);
                models::consult(CatalogueUse::PickModel, sessions, cx)?
            }
            Command::Model(Named(model)) => {
                change(Some(Settings { model: model.clone(), ..none }), cx)?;
                if let Some(model) = model.filter(|model| *model == sessions.effective(cx).identity.model) {
                    models::consult(CatalogueUse::CheckModel(model), sessions, cx)?
                }
            }
            Command::Effort(Named(level)) => {
                let purpose = level
                    .map_or(CatalogueUse::PickEffort, |level| CatalogueUse::SetEffort(level, permit.actor().clone()));
                models::consult(purpose, sessions, cx)?
            }
            Command::Cd(Named(workspace)) => {
                change(Some(Settings { workspace, ..none }), cx)?;
                projects::offer_last_session(sessions, cx);
            }
            Command::Permissions(Picked(permissions)) => change(Some(Settings { permissions, ..none }), cx)?,

            Command::Background(arguments) => {
                tasks.background(permit, arguments, input, turns.usage(), sessions, cx)?
            }
            Command::Tasks(action) => tasks.command(permit, action, cx)?,
            Command::Schedule(action) => {
                let folder = sessions.effective(cx).identity.workspace;
                schedules.command(permit, action, input.has_files(), folder, &mut inbox.drafts, cx)?
            }

            Command::Get(Named(Some(typed))) if !typed.is_empty() => {
                cx.out.start_job(Job::Get { folder: self.folder(cx), typed, call: None })
            }
            Command::Diff(request) => cx.out.start_job(Job::Diff(Box::new(self.diff_job(request, cx)?))),
            Command::Undo(Exactly(pressed_for)) => {
                shell.ensure_idle().and_then(|()| turns.undo(permit, pressed_for, sessions, cx))?
            }
            Command::Redo(Exactly(pressed_for)) => {
                shell.ensure_idle().and_then(|()| turns.redo(permit, pressed_for, sessions, cx))?
            }
            Command::Run(ShellLine(line)) => {
                shell.run(permit, line, tasks.worker(sessions, cx).into(), sessions.effective(cx).permissions, cx)?
            }
            Command::Commit(CommitAction::Show(_) | CommitAction::Confirm(_)) if busy => {
                return Err(TurnNotice::StopFirst.into());
            }
            Command::Commit(CommitAction::Show(_) | CommitAction::Confirm(_))
                if sessions.effective(cx).permissions == Permissions::ReadOnly =>
            {
                return Err(ChangeNotice::ReadOnly.into());
            }
            Command::Commit(action) => {
                let title = sessions.bound().map(|session| session.title.clone()).filter(|title| !title.is_empty());
                let unnamed = turns.last_change(sessions).or(title).unwrap_or("Update files".into());
                cx.out.remove_buttons(&input.source);
                shell.commit(permit, action, tasks.worker(sessions, cx).into(), unnamed, cx)?
            }
            Command::Ls(Named(typed)) => cx.out.start_job(Job::List(self.folder(cx), typed.unwrap_or_default())),
            Command::Pair(action) => {
                cx.out.remove_buttons(&input.source);
                cx.out.start_job(Job::Pair { action, by: permit.actor().clone() });
            }
            Command::Away(_) => desk.leave(permit, cx),
            Command::Back(_) => desk.come_back(cx),
            Command::Status(()) => self.status(permit, cx),
            Command::Usage(UsageScope::All(days)) => ask_manager(TeamJob::Usage { days }, cx),
            Command::Admin(_) => ask_manager(TeamJob::Overview, cx),
            Command::People(action) => ask_manager(TeamJob::People(action), cx),
            Command::Why(Named(Some(who))) if !who.trim().is_empty() => ask_manager(TeamJob::Why(who), cx),
            Command::Mentions(Picked(switch)) => {
                if let Some(switch) = switch.filter(|_| input.in_group) {
                    self.hears_all = switch == Switch::Off;
                    cx.out.audit(permit.actor(), "switched mentions", switch.name().into());
                }
                cx.out.say(TeamNotice::Mentions { needed: !self.hears_all, in_group: input.in_group });
            }
            Command::Usage(UsageScope::Own) => {
                let session = sessions.bound().map(|session| (session.id, session.totals));
                cx.out.say(StatusNotice::Usage {
                    session,
                    all: turns.totals(),
                    left: budget::left(permit.actor(), cx),
                });
            }
            Command::WhoAmI(()) => cx
                .out
                .say(RightsNotice::Who { actor: permit.actor().clone(), rank: cx.policy.roster.rank(permit.actor()) }),
            Command::Help(()) => cx.out.say(CommandNotice::Help { provider: sessions.effective(cx).name }),
            Command::Steer(_) | Command::Get(_) | Command::Search(_) | Command::Name(_) | Command::Why(_) => {
                return Err(CommandNotice::usage(name).into());
            }
        }
        Ok(None)
    }

    /// `/new`. Nothing of the old session reaches the new one.
    fn start_afresh(&mut self, cx: &mut Context) {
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
    fn stop(&mut self, pressed_for: Option<TurnId>, cx: &mut Context) -> Result<(), Notice> {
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
    fn exit(&mut self, cx: &mut Context) {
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
    fn give_up_arrivals(&mut self, cx: &mut Context) -> bool {
        let dropped = self.arrivals.take_where(|_| true);
        if !dropped.is_empty() {
            cx.out.say(QueueNotice::Dropped { texts: self.inbox.drafts.labels(&dropped) });
        }
        !dropped.is_empty()
    }

    /// Holds the queue, along with the steers that the runtime has not been given. Returns how many that makes.
    fn hold_queue(&mut self, cx: &mut Context) -> usize {
        self.turns.call_off_pause(cx);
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

    /// `/plan`
    fn plan(&mut self, permit: &Permit, action: PlanAction, input: &Input, cx: &mut Context) -> Outcome {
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
        let mut input = with_mode(input, Some(Mode::Queue));
        (input.attachments, input.downloads.files) = Default::default();
        Ok(Some(self.submit(permit, kind, instructions, &input, cx)))
    }

    /// `/status`
    fn status(&self, permit: &Permit, cx: &mut Context) {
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
    fn new_session(&mut self, permit: &Permit, typed: &str, input: &Input, cx: &mut Context) -> Option<Receipt> {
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

fn with_mode(input: &Input, mode: Option<Mode>) -> Input {
    Input { mode, ..input.clone() }
}

/// Records `input` as a command and runs it. Unless a draft was refused, the receipt holds all that it said.
pub(super) fn as_command(input: &Input, cx: &mut Context, run: impl FnOnce(&mut Context) -> Outcome) -> Receipt {
    let entry = cx.out.entry(Role::Command, Body::Plain(trim(&input.text).into()));
    let first = entry.seq;
    let pressed = matches!(input.source, Source::Button(_));
    cx.out.record(Entry { actor: Some(input.actor.clone()), pressed, ..entry });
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
