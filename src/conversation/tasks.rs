//! A chat's background tasks. Each is a conversation of its own, which the chat reaches by forwards.

use std::mem::take;

use jiff::Timestamp;

use super::access::Permit;
use super::budget;
use super::context::Context;
use super::session::Sessions;
use crate::model::{
    Addressed, Attachment, Body, Button, Command, CommandName, CommandNotice, Ending, Framing, Id, Input, Label,
    MAX_RUNNING_TASKS, Mail, MailOrigin, Notice, Payload, Provider, Recipient, State, Task, TaskId, TaskNews,
    TaskNotice, TaskSummary, TasksAction, Turn, Typed, Usage, Work, after_flag, project_name, quoted, reference,
    snippet,
};
use crate::text::for_model;

const TASKS_KEPT: usize = 20;
/// An agent that answers each result with a new task would go on for ever.
const MAX_WAKES: u32 = 10;

pub struct Tasks {
    last_id: TaskId,
    list: Vec<Task>,
    /// How many turns the results of tasks have started since a person last wrote.
    wakes: u32,
}

/// Work for a task.
pub struct Assignment<'a> {
    /// The task that it is a follow-up for.
    pub task: Option<TaskId>,
    /// Who does a new task. By default that is the chat's own provider.
    pub provider: Option<&'a str>,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// A new task gets a checkout of its own.
    pub worktree: bool,
}

/// What a task has ended with, as mail for the chat's session.
pub struct TaskResult {
    pub mail: Mail,
    /// What the chat is shown if the mail wakes nobody, since the task has not shown it.
    pub unreported: Option<Notice>,
}

fn stop_button(number: TaskId) -> Vec<Button> {
    vec![Button::new(Label::StopTask { number }, Command::Tasks(TasksAction::Stop(number)))]
}

impl Tasks {
    pub fn restore(state: &mut State) -> Self {
        Self { last_id: state.issued.task, list: take(&mut state.tasks), wakes: state.wakes }
    }

    pub fn save(self, state: &mut State) {
        (state.issued.task, state.tasks, state.wakes) = (self.last_id, self.list, self.wakes);
    }

    pub fn all(&self) -> &[Task] {
        &self.list
    }

    pub fn running(&self) -> Vec<TaskId> {
        self.list.iter().filter(|task| task.ending.is_none()).map(|task| task.number).collect()
    }

    pub fn asking(&self) -> Vec<TaskId> {
        self.list.iter().filter(|task| task.asking).map(|task| task.number).collect()
    }

    pub fn get(&self, number: TaskId) -> Result<&Task, Notice> {
        self.list.iter().find(|task| task.number == number).ok_or(TaskNotice::NoSuchTask { number }.into())
    }

    /// The provider that does this chat's work. For an assistant, it is the one that got its latest task.
    pub fn worker(&self, sessions: &Sessions, cx: &Context) -> Provider {
        let own = sessions.effective(cx);
        let latest = self.list.iter().rfind(|task| own.delegates.contains(&task.provider));
        latest.map_or(own, |task| sessions.for_task(&task.provider, &task.actor, cx).1)
    }

    /// Starts a task or follows one up, and returns its number. `running` is what the chat's turn has used so far.
    pub fn assign(
        &mut self,
        permit: &Permit,
        assignment: Assignment,
        running: Usage,
        sessions: &Sessions,
        cx: &mut Context,
    ) -> Result<TaskId, Notice> {
        let (Assignment { task, provider, text, attachments, worktree }, actor) = (assignment, permit.actor().clone());
        let known = task.map(|number| self.get(number)).transpose()?.cloned();
        if known.as_ref().is_none_or(|task| task.ending.is_some()) && self.running().len() >= MAX_RUNNING_TASKS {
            return Err(TaskNotice::TooManyTasks.into());
        }
        budget::check(&actor, running, cx)?;
        let follow_up = known.is_some();
        let provider = known
            .as_ref()
            .map(|task| &*task.provider)
            .or(provider)
            .map_or_else(|| sessions.effective(cx).name, String::from);
        let (mut overrides, worker) = sessions.for_task(&provider, &actor, cx);
        let task = known.unwrap_or_else(|| Task {
            number: self.last_id.issue(),
            actor: actor.clone(),
            title: snippet(&text, 60),
            provider: provider.clone(),
            since: cx.now,
            ending: None,
            asking: false,
            folder: Some(sessions.effective(cx).identity.workspace),
            project: project_name(&worker.identity.workspace),
        });
        if worktree {
            sessions.add_worktree(&mut overrides, &worker.identity.workspace, task.number, &actor, cx);
        }
        let (number, overrides) = (task.number, Box::new(overrides));
        let notice = TaskNotice::TaskStarted { number, provider, text: snippet(&text, 200), follow_up };
        cx.out.say_quietly(None, notice, vec![stop_button(number)]);
        self.list.retain(|task| task.number != number);
        self.list.push(Task { actor: actor.clone(), since: cx.now, ending: None, asking: false, ..task });
        if let Some(oldest) =
            self.list.iter().position(|task| task.ending.is_some()).filter(|_| self.list.len() > TASKS_KEPT)
        {
            self.list.remove(oldest);
        }
        forward(number, Payload::Work { work: Work { text, attachments, actor }, overrides }, cx);
        Ok(number)
    }

    /// `/bg [#N] text`
    pub fn background(
        &mut self,
        permit: &Permit,
        arguments: Addressed<TaskId>,
        input: &Input,
        running: Usage,
        sessions: &Sessions,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        let (worktree, text) =
            after_flag("worktree", &arguments.text).map_or((false, &*arguments.text), |rest| (true, rest));
        if text.is_empty() || worktree && (arguments.id.is_some() || reference::<TaskId>(text).0.is_some()) {
            return Err(CommandNotice::usage(CommandName::Background).into());
        }
        if !input.downloads.files.is_empty() {
            return Err(CommandNotice::NoFilesHere.into());
        }
        let is_near_miss = |word: &&str| {
            word.starts_with(['-', '—', '–'])
                && strsim::levenshtein(word.trim_start_matches(['-', '—', '–']), "worktree") <= 2
        };
        if let Some(word) = text.split_whitespace().find(is_near_miss).filter(|_| !worktree && arguments.id.is_none()) {
            cx.out.say(TaskNotice::NoWorktree { typed: snippet(word, 30) });
        }
        let framing = Framing { quote: input.quote.as_deref().and_then(quoted), ..Framing::default() };
        let (text, attachments) = (for_model::framed(text, &framing), input.attachments.clone());
        self.assign(
            permit,
            Assignment { task: arguments.id, provider: None, text, attachments, worktree },
            running,
            sessions,
            cx,
        )
        .map(drop)
    }

    /// `/for #N …`. The task checks the right for what it is sent.
    pub fn pass_on(
        &self,
        permit: &Permit,
        number: TaskId,
        typed: Typed,
        pressed: bool,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        self.get(number)?;
        forward(
            number,
            Payload::Input { typed, actor: permit.actor().clone(), pressed, from: cx.policy.id.clone() },
            cx,
        );
        Ok(())
    }

    pub fn stop(&self, permit: &Permit, number: TaskId, cx: &mut Context) -> Result<(), Notice> {
        self.pass_on(permit, number, Typed::Command(Command::Stop(None)), false, cx)
    }

    /// `/tasks [stop N | stop all]`
    pub fn command(&self, permit: &Permit, action: TasksAction, cx: &mut Context) -> Result<(), Notice> {
        let chosen = match (action, self.running()) {
            (TasksAction::Stop(number), _) => vec![number],
            (TasksAction::StopAll, running) if !running.is_empty() => running,
            (TasksAction::StopTheOnly, running) if running.len() == 1 => running,
            (_, running) => {
                let tasks = self.list.iter().map(|task| summary(task, cx.now)).collect();
                cx.out.offer(TaskNotice::TaskListing { tasks }, running.into_iter().map(stop_button).collect());
                Vec::new()
            }
        };
        chosen.into_iter().try_for_each(|number| self.stop(permit, number, cx))
    }

    /// The chat's permissions have tightened, and a task's agent may still be running under the old ones.
    pub fn tighten(&self, cx: &mut Context) {
        self.list.iter().for_each(|task| forward(task.number, Payload::Tightened, cx));
    }

    pub fn person_wrote(&mut self) {
        self.wakes = 0;
    }

    pub fn hear(
        &mut self,
        number: TaskId,
        news: TaskNews,
        running: Usage,
        sessions: &Sessions,
        cx: &Context,
    ) -> Option<TaskResult> {
        let task = self.list.iter_mut().find(|task| task.number == number)?;
        match news {
            TaskNews::Running => (task.ending, task.since) = (None, cx.now),
            TaskNews::Asking { asking } => task.asking = asking,
            TaskNews::Ended { ending, result, actor } => {
                (task.ending, task.since, task.asking) = (Some(ending), cx.now, false);
                // Whoever stopped it, and whoever saw it cut off, has the next word.
                let trigger_turn = actor.is_agent()
                    && self.wakes < MAX_WAKES
                    && task.folder.as_ref().is_none_or(|own| *own == sessions.effective(cx).identity.workspace)
                    && matches!(ending, Ending::Completed | Ending::Failed)
                    && budget::exceeded(&actor, running, cx).is_none();
                self.wakes += u32::from(trigger_turn);
                let text = for_model::task_result(task, ending, &result);
                let unreported = (actor.is_agent() && ending == Ending::Completed)
                    .then(|| Notice::FromTask { task: number, body: Box::new(Body::Markdown(result)) });
                let origin = MailOrigin {
                    from: format!("background task {number}"),
                    schedule: None,
                    trigger_turn,
                    folder: task.folder.clone(),
                };
                return Some(TaskResult { mail: Mail { text, actor, origin }, unreported });
            }
        }
        None
    }
}

fn forward(number: TaskId, payload: Payload, cx: &mut Context) {
    cx.out.forward(Recipient::Conversation(cx.policy.id.of_task(number)), payload);
}

fn summary(task: &Task, now: Timestamp) -> TaskSummary {
    let Task { number, title, provider, since, ending, asking, project, actor: _, folder: _ } = task.clone();
    TaskSummary { number, title, provider, age: now.duration_since(since), ending, asking, project }
}

/// In a task: what its chat should hear, now that `turn` runs and is `asking` or not. A turn reports its own end.
pub fn news_since(before: &State, turn: Option<&Turn>, asking: bool) -> Option<TaskNews> {
    match (before.turn.as_ref().map(|turn| turn.id), turn.map(|turn| turn.id)) {
        (earlier, now) if earlier == now => {
            (asking == before.requests.is_empty()).then_some(TaskNews::Asking { asking })
        }
        (_, Some(_)) => Some(TaskNews::Running),
        // The news of the turn's end has taken the mark off, and its side work may still be asking.
        (_, None) => asking.then_some(TaskNews::Asking { asking }),
    }
}
