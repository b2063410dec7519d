//! Work that a conversation has done for it, since it waits on a network or a file.

use std::path::Path;

use super::*;
use crate::model::{Call, Folder, Job, JobResult, Post, Provider, Role};

impl Handler<'_> {
    /// The provider that does this chat's work. For an assistant, it is the one that got its latest task.
    fn worker(&self) -> Provider {
        let own = self.effective();
        match self.state.tasks.iter().rfind(|task| own.delegates.contains(&task.provider)) {
            Some(task) => self.effective_with(&self.overrides_for_task(&task.provider)),
            None => own,
        }
    }

    pub(super) fn folder(&self) -> Folder {
        self.worker().into()
    }

    pub(super) fn is_own_worktree(&self, provider: &Provider, folder: &Path) -> bool {
        self.policy.own_worktree(provider, &self.state.overrides).is_some_and(|own| own == folder)
    }

    pub(super) fn tidy(&mut self) {
        let (worker, in_use) = (self.worker(), self.running_tasks() > 0 || self.state.attached);
        if self.is_own_worktree(&worker, &worker.identity.workspace) && !in_use && self.policy.id.task().is_none() {
            self.step.jobs.push(Job::Tidy(worker.into()));
        }
    }

    pub(super) fn get_file(&mut self, typed: &str, call: Option<Call>) {
        let typed = typed.trim_matches(['"', '\'', '`', '“', '”']);
        if typed.is_empty() && call.is_none() {
            return self.say(self.words.get_usage());
        }
        self.step.jobs.push(Job::Get { folder: self.folder(), typed: typed.into(), call });
    }

    pub(super) fn job_done(&mut self, done: JobResult) {
        match done {
            JobResult::Fetched(draft, fetched) => self.fetched(draft, fetched),
            JobResult::Forwarded(number, reply) => self.forwarded(number, reply),
            JobResult::Say(text) => self.say(text),
            JobResult::Got(Ok(file), call) => {
                call.into_iter()
                    .for_each(|call| self.finish_call(call, Ok(format!("{} is on its way to the chat.", file.name))));
                self.send_file(file);
            }
            JobResult::Got(Err(problem), Some(call)) => {
                self.finish_call(call, Err(Words::default().file_problem(&problem)))
            }
            JobResult::Got(Err(problem), None) => self.say(self.words.file_problem(&problem)),
            JobResult::Diffed(text, file) => {
                self.publish(Role::Notice, Post { text, markdown: true, ..Post::default() }, None);
                file.into_iter().for_each(|file| self.send_file(file));
            }
            JobResult::TerminalClosed => self.detach(),
        }
    }
}
