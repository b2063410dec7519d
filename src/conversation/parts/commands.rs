//! Hands each command to its part. Commands run at once, also in mid-turn, and the model never sees them.

use super::crossing_commands::{Outcome, with_mode};
use super::state::Parts;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::session::ahead;
use crate::conversation::session::{handoff, models, projects, search};
use crate::conversation::turn::Answer;
use crate::conversation::{budget, submit};
use crate::model::{
    Addressed, Body, Button, CatalogueUse, ChangeNotice, Choice, Command, CommandName, CommandNotice, CommitAction,
    Continuation, Continue, ConversationId, Entry, Exactly, Input, Job, Label, Message, Mode, Named, Numbered, Page,
    Payload, Permissions, Picked, QueueAction, Reach, Receipt, Recipient, Redirect, Right, RightsNotice, Role,
    Settings, SettingsAction, ShellLine, Source, StatusNotice, Switch, Target, TeamJob, TeamNotice, TurnKind,
    TurnNotice, Typed, UsageScope, Verdict, snippet, trim,
};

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
