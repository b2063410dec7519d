//! Background tasks. Each is a conversation of its own, with no chat: it speaks through the one that started it.

use super::command::reference;
use super::forwards::meant_for;
use super::*;
use crate::model::{
    Assignment, Button, CardId, Ending, Framing, Id, Input, MAX_RUNNING_TASKS, Mail, Mode, Outgoing, Overrides,
    Payload, Post, Recipient, Role, Source, State, Task, TaskId, TaskNews, TurnKind, Verdict, Work, clip, first_word,
    quoted, snippet,
};
use crate::text::for_model;

const TASKS_KEPT: usize = 20;
const LONGEST_RESULT: usize = 20_000;
/// An agent that answers each result with a new task would go on for ever.
const MAX_WAKES: u32 = 10;

/// The chat's side.
impl Handler<'_> {
    fn task_address(&self, number: TaskId) -> Recipient {
        Recipient::Conversation(format!("{}#{number}", self.policy.id))
    }

    pub(super) fn running_tasks(&self) -> usize {
        self.state.tasks.iter().filter(|task| task.ending.is_none()).count()
    }

    pub(super) fn task(&self, number: TaskId) -> Result<&Task, String> {
        self.state.tasks.iter().find(|task| task.number == number).ok_or_else(|| self.words.no_such_task(number))
    }

    /// Starts a task, or with `number` sends one more message to that one. Returns its number.
    pub(super) fn assign(
        &mut self,
        number: Option<TaskId>,
        provider: Option<&str>,
        work: Work,
    ) -> Result<TaskId, String> {
        let known = number.map(|number| self.task(number)).transpose()?.cloned();
        if known.as_ref().is_none_or(|task| task.ending.is_some()) && self.running_tasks() >= MAX_RUNNING_TASKS {
            return Err(self.words.too_many_tasks());
        }
        self.over_budget(&work.assignment.sender).map_or(Ok(()), Err)?;
        let own = self.effective();
        let provider = known.as_ref().map(|task| task.provider.as_str()).or(provider).unwrap_or(&own.name).to_owned();
        let overrides = self.overrides_for_task(&provider);
        let number = number.unwrap_or_else(|| self.state.issued.task.issue());
        let title = known.as_ref().map_or_else(|| snippet(&work.text, 60), |task| task.title.clone());
        let stop = vec![vec![Button::new(self.words.stop_task_label(number), format!("/tasks stop {number}"))]];
        self.reply(None, self.words.task_started(number, &provider, &work.text, known.is_some()), stop);
        self.state.tasks.retain(|task| task.number != number);
        self.state.tasks.push(Task { number, title, provider, since: self.now, ending: None, asking: false });
        if let Some(oldest) = self
            .state
            .tasks
            .iter()
            .position(|task| task.ending.is_some())
            .filter(|_| self.state.tasks.len() > TASKS_KEPT)
        {
            self.state.tasks.remove(oldest);
        }
        self.forward(self.task_address(number), Payload::Work(Box::new((work, overrides))));
        Ok(number)
    }

    pub(super) fn command_task(&mut self, number: TaskId, text: &str, input: &Input) -> Result<(), String> {
        self.task(number)?;
        let pressed = matches!(input.source, Source::Button(_));
        self.forward(
            self.task_address(number),
            Payload::Command { text: text.into(), sender: input.sender.clone(), pressed },
        );
        Ok(())
    }

    /// `/bg [#N] text`
    pub(super) fn background_command(&mut self, arguments: &str, input: &Input) {
        let (number, text) = reference(arguments);
        let framing = Framing { quote: input.quote.as_deref().and_then(quoted), ..Framing::default() };
        let assignment = Assignment { sender: input.sender.clone(), by_agent: false };
        let outcome = match () {
            () if text.is_empty() => Err(self.words.background_usage()),
            () if !input.downloads.files.is_empty() => Err(self.words.no_files_here()),
            () => self.assign(
                number,
                None,
                Work { text: for_model::framed(text, &framing), attachments: input.attachments.clone(), assignment },
            ),
        };
        outcome.err().into_iter().for_each(|problem| self.say(problem));
    }

    /// `/tasks [stop N | stop all]`
    pub(super) fn tasks_command(&mut self, arguments: &str, input: &Input) {
        let running: Vec<_> =
            self.state.tasks.iter().filter(|task| task.ending.is_none()).map(|task| task.number).collect();
        let (verb, which) = first_word(arguments);
        if !["stop", "cancel"].contains(&verb.to_lowercase().as_str()) {
            let buttons =
                running.iter().map(|n| vec![Button::new(self.words.stop_task_label(*n), format!("/tasks stop {n}"))]);
            return self.offer(self.words.task_listing(&self.state.tasks, self.now), buttons.collect());
        }
        let chosen = match command::number(which) {
            Some(number) => vec![number],
            None if which.eq_ignore_ascii_case("all") && !running.is_empty()
                || which.is_empty() && running.len() == 1 =>
            {
                running
            }
            None => return self.tasks_command("", input),
        };
        for number in chosen {
            self.command_task(number, "/stop", input).unwrap_or_else(|problem| self.say(problem));
        }
    }

    pub(super) fn hear_from_task(&mut self, number: TaskId, news: TaskNews) {
        let Some(task) = self.state.tasks.iter_mut().find(|task| task.number == number) else { return };
        let (ending, result, Assignment { sender, by_agent }) = match news {
            TaskNews::Running => return (task.ending, task.since) = (None, self.now),
            TaskNews::Asking(asking) => return task.asking = asking,
            TaskNews::Ended { ending, result, assignment } => (ending, result, assignment),
        };
        (task.ending, task.since, task.asking) = (Some(ending), self.now, false);
        let text = for_model::task_result(task, ending, &clip(&result, LONGEST_RESULT));
        // Whoever stopped it, and whoever saw it cut off, has the next word.
        let trigger_turn = by_agent
            && self.state.wakes < MAX_WAKES
            && matches!(ending, Ending::Completed | Ending::Failed)
            && self.over_budget(&sender).is_none();
        self.state.wakes += u32::from(trigger_turn);
        let receipt = self.receive_mail(Mail { text, from: format!("background task {number}"), trigger_turn, sender });
        let taken = !matches!(receipt.verdict, Verdict::NotSubmitted(_));
        if by_agent && ending == Ending::Completed && !(trigger_turn && taken) {
            self.publish(
                Role::Notice,
                Post { text: self.words.task_says(number, &result, true), markdown: true, ..Post::default() },
                None,
            );
        }
        if !taken {
            self.say(self.words.mailbox_full());
        }
    }
}

/// The task's side.
impl Handler<'_> {
    fn tell_chat(&mut self, payload: Payload) {
        self.forward(Recipient::Conversation(self.policy.id.root().to_string()), payload);
    }

    pub(super) fn report_changes(&mut self, before: &State) {
        let view = |state: &State| state.turn.as_ref().map(|turn| (turn.id, !turn.requests.is_empty()));
        match (view(before), view(self.state)) {
            (Some((earlier, asked)), Some((turn, asking))) if earlier == turn && asked != asking => {
                self.report_to_chat(TaskNews::Asking(asking))
            }
            (earlier, Some((turn, _))) if earlier.is_none_or(|(earlier, _)| earlier != turn) => {
                self.report_to_chat(TaskNews::Running)
            }
            _ => {}
        }
    }

    fn report_to_chat(&mut self, news: TaskNews) {
        if let Some(number) = self.policy.id.task() {
            self.tell_chat(Payload::Task(number, news));
        }
    }

    pub(super) fn take_work(&mut self, Work { text, attachments, assignment }: Work, overrides: Overrides) {
        // A follow-up stays in its session, whatever the chat has been set to since.
        match self.state.session {
            Some(_) => self.state.overrides.permissions = overrides.permissions,
            None => self.state.overrides = overrides,
        }
        let input = Input { sender: assignment.sender.clone(), attachments, ..Input::default() };
        self.state.assignment = Some(assignment);
        let receipt = self.submit(TurnKind::Regular, &text, Some(Mode::StartOrSteer), &input);
        if let (Verdict::NotSubmitted(_), Some(why)) = (receipt.verdict, receipt.reply) {
            self.announce(Ending::Failed, why, Vec::new());
            if self.state.turn.is_none() {
                self.report_ending(Ending::Failed);
            }
        }
    }

    pub(super) fn report_ending(&mut self, ending: Ending) {
        if let Some(assignment) = self.state.assignment.clone() {
            let result = std::mem::take(&mut self.live.last_word);
            self.report_to_chat(TaskNews::Ended { ending, result, assignment });
        }
    }

    /// Has the chat show `outgoing`, under the task's name.
    pub(super) fn show_in_chat(&mut self, number: TaskId, outgoing: Outgoing) {
        // Apart from the chat's own cards, and from those of its other tasks.
        let own = |card: CardId| CardId(number.0 << 32 | card.0);
        let (words, place) = (self.words, format!("#{number}"));
        let outgoing = match outgoing {
            Outgoing::Post(Post { mut text, markdown, buttons, card, silent, .. }) => {
                // Typed in the chat, the command that a notice names would be the chat's own.
                for command in ["/continue", "/retry"].into_iter().filter(|_| !markdown) {
                    text = text.replace(command, &format!("/for {place} {command}"));
                }
                let (text, buttons) = (words.task_says(number, &text, markdown), meant_for(&place, buttons));
                Outgoing::Post(Post { text, markdown, buttons, card: card.map(own), silent, reply_to: None })
            }
            Outgoing::Revise { card, markdown, buttons, fallback } => Outgoing::Revise {
                card: own(card),
                markdown: words.task_says(number, &markdown, true),
                buttons: meant_for(&place, buttons),
                fallback: fallback.map(|text| words.task_says(number, &text, false)),
            },
            other => other,
        };
        self.tell_chat(Payload::Show(outgoing));
    }
}
