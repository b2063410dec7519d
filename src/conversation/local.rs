//! Commands: run here, at once, also mid-turn, and never shown to the model.

use super::command::reference;
use super::queue::QueueEdit;
use super::*;
use crate::model::{
    Command, Ending, Entry, Failure, Input, Job, Mode, Outgoing, Rank, Receipt, Role, Source, TurnId, TurnKind,
    Verdict, Write, trim,
};
use crate::text::Status;

impl Handler<'_> {
    pub(super) fn run_command(&mut self, command: Command, arguments: &str, input: &Input) -> Receipt {
        match (command, QueueEdit::parse(arguments)) {
            // These two are messages with a mode, and get a message's verdict.
            (Command::Steer, _) if !arguments.is_empty() => {
                self.submit(TurnKind::Regular, arguments, Some(Mode::Steer), input)
            }
            (Command::Queue, None) => self.submit(TurnKind::Regular, arguments, Some(Mode::Queue), input),
            (Command::Queue, Some(edit)) => self.as_command(input, |this| this.edit_queue(edit, &input.source)),
            _ => self.as_command(input, |this| this.execute(command, arguments, input)),
        }
    }

    /// Records `input` as a command and runs `act`, which may return the receipt of a draft that it submitted.
    pub(super) fn as_command(&mut self, input: &Input, act: impl FnOnce(&mut Self) -> Option<Receipt>) -> Receipt {
        let entry = self.entry(Role::Command, trim(&input.text).to_owned());
        self.record(Entry { sender: Some(input.sender.clone()), ..entry });
        let mut receipt = act(self).unwrap_or(Verdict::Command.into());
        if !matches!(receipt.verdict, Verdict::NotSubmitted(_) | Verdict::Invalid) {
            let notices = self.step.writes.iter().filter_map(|write| match write {
                Write::Entry(entry) if entry.role == Role::Notice => Some(entry.text.as_str()),
                _ => None,
            });
            let said = notices.collect::<Vec<_>>().join("\n\n");
            receipt.reply = Some(said).filter(|said| !said.is_empty()).or(receipt.reply);
            receipt.verdict = Verdict::Command;
        }
        receipt
    }

    fn execute(&mut self, command: Command, arguments: &str, input: &Input) -> Option<Receipt> {
        match command {
            Command::New => {
                self.start_afresh();
                return (!arguments.is_empty()).then(|| self.submit(TurnKind::Regular, arguments, None, input));
            }
            Command::Stop => self.stop(reference(arguments).0),
            Command::Exit => self.exit(),
            Command::Retry | Command::Continue => return self.run_again(command, reference(arguments).0, input),
            Command::Review => return self.run_task(TurnKind::Review, arguments, input),
            Command::Compact => return self.run_task(TurnKind::Compact, arguments, input),
            Command::Approve | Command::Deny | Command::Answer => self.reply_command(command, arguments, input),
            Command::Resume if !arguments.is_empty() => {
                let id = command::number(arguments).ok_or_else(|| self.words.resume_usage());
                let (Ok(notice) | Err(notice)) = id.and_then(|id| self.resume(id, &input.sender));
                self.say(notice);
            }
            Command::Sessions | Command::Resume => self.list_sessions(&input.sender),
            Command::Carry => {
                self.spend_buttons(&input.source);
                self.carry(reference(arguments).0);
            }
            Command::Settings | Command::Provider | Command::Model | Command::Cd | Command::Permissions => {
                self.setting_command(command, arguments, &input.sender);
            }
            Command::Get => self.get_file(arguments, None),
            Command::Diff => self.step.jobs.push(Job::Diff(self.folder())),
            Command::Background | Command::Schedule | Command::Link if self.policy.id.task().is_some() => {
                self.say(self.words.for_usage())
            }
            Command::Background => self.background_command(arguments, input),
            Command::Tasks => self.tasks_command(arguments, input),
            Command::Schedule => self.schedule_command(arguments, input),
            Command::Link => self.link(arguments, &input.sender).unwrap_or_else(|problem| self.say(problem)),
            Command::Pair if self.world.rank(&input.sender) < Rank::Admin => self.say(self.words.only_admins()),
            Command::Pair => {
                self.spend_buttons(&input.source);
                self.step.jobs.push(Job::Pair { typed: arguments.into(), by: input.sender.clone() });
            }
            Command::For => self.reply_elsewhere(arguments, input),
            Command::Status => self.status(),
            Command::Usage => self.say(self.words.usage(self.state.session.as_ref(), &self.state.totals)),
            Command::WhoAmI => self.say(self.words.who(&input.sender, self.world.rank(&input.sender))),
            Command::Steer | Command::Queue => self.say(self.words.steer_usage()),
            Command::Help => self.say(self.words.help(&self.effective().name)),
        }
        None
    }

    /// Takes the buttons off a message whose offer has been taken up.
    pub(super) fn spend_buttons(&mut self, source: &Source) {
        // A button on the page is on no message of a platform.
        if let Source::Button(message) = source
            && !message.is_empty()
        {
            self.send(Outgoing::RemoveButtons { message: message.clone() });
        }
    }

    fn stop(&mut self, pressed_for: Option<TurnId>) {
        if pressed_for.is_some() && pressed_for != self.state.turn.as_ref().map(|turn| turn.id) {
            return self.say(self.words.stale_button());
        }
        match (self.give_up_arrivals(), &self.state.turn) {
            (true, None) => return,
            (false, None) => return self.say(self.words.nothing_to_stop(self.running_tasks() > 0)),
            (_, Some(_)) => {}
        }
        let held = self.hold_turn();
        self.announce(Ending::Stopped, self.words.stopped(held), self.held_buttons());
        self.interrupt(true);
    }

    fn give_up_arrivals(&mut self) -> bool {
        let dropped = self.drop_arrivals();
        if !dropped.is_empty() {
            self.say(self.words.dropped(&self.texts(&dropped)));
        }
        !dropped.is_empty()
    }

    fn exit(&mut self) {
        self.give_up_arrivals();
        let stopped = self.state.turn.is_some();
        let held = self.hold_turn();
        self.abandon_turn(self.words.exited(stopped, held), self.held_buttons(), true);
        if !stopped {
            self.tidy();
        }
    }

    /// Holds the queue, along with the steers that the runtime has not been given.
    fn hold_turn(&mut self) -> usize {
        let unsent = self.state.turn.as_mut().filter(|turn| !turn.has_sent_steers());
        let steers = unsent.map(|turn| std::mem::take(&mut turn.steers)).unwrap_or_default();
        self.return_steers(steers, false);
        self.hold_queue()
    }

    fn run_task(&mut self, task: TurnKind, instructions: &str, input: &Input) -> Option<Receipt> {
        let provider = self.effective();
        if !provider.abilities.can_run(task) {
            self.say(self.words.failure(&provider.name, &Failure::Unavailable));
        } else if task == TurnKind::Compact
            && self.state.turn.is_none()
            && self.state.session.as_ref().is_none_or(|s| s.turns == 0)
        {
            self.say(self.words.nothing_to_compact());
        } else {
            return Some(self.submit(task, instructions, Some(Mode::Queue), input));
        }
        None
    }

    fn status(&mut self) {
        let provider = self.effective();
        let status = Status {
            state: self.state,
            activity: self.state.turn.as_ref().map(|turn| activity(turn, self.live)),
            changes: self
                .state
                .session
                .iter()
                .filter(|s| s.turns > 0)
                .flat_map(|s| s.identity.changes_to(&provider.identity))
                .collect(),
            provider: &provider,
            undelivered: self.world.undelivered(),
            now: self.now,
        };
        self.offer(self.policy.secrets.filter(self.words.status(&status)), self.held_buttons());
    }
}
