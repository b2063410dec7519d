//! Work that a conversation has done for it, since it waits on a network or a file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use threadline_channels::RemoteFile;

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Fetch(DraftId, PendingDownloads),
    /// Copy the file that `typed` names, for the chat.
    Get {
        folder: Folder,
        typed: String,
        call: Option<Call>,
    },
    Diff(Folder),
    /// Remove this worktree, unless it has changes.
    Tidy(Folder),
    AwaitTerminal,
    Forward(Forward),
    Pair {
        typed: String,
        by: Sender,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobResult {
    Fetched(DraftId, Fetched),
    Got(Result<Attachment, FileProblem>, Option<Call>),
    /// A summary, and the whole as a file.
    Diffed(String, Option<Attachment>),
    TerminalClosed,
    Forwarded(u64, Option<String>),
    Say(String),
}

/// A workspace, on the machine of that provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub provider: String,
    pub path: PathBuf,
}

impl From<Provider> for Folder {
    fn from(provider: Provider) -> Self {
        Self { provider: provider.name, path: provider.identity.workspace }
    }
}

/// The parts of a message that are still on the platform.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingDownloads {
    pub files: Vec<RemoteFile>,
    pub quoted_files: Vec<RemoteFile>,
    /// The id of a quoted message whose text is not known.
    pub quote: Option<String>,
}

impl PendingDownloads {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fetched {
    pub attachments: Vec<Attachment>,
    /// What was said in its voice notes.
    pub heard: Vec<String>,
    pub quote: Vec<String>,
    pub problems: Vec<FileProblem>,
    /// It had files of its own, and none could be used.
    pub all_files_failed: bool,
}

/// Each names its file first.
#[derive(Clone, Debug, PartialEq)]
pub enum FileProblem {
    TooLarge(String),
    Failed(String, String),
    NotInWorkspace(String),
    Private(String),
    Empty(String),
    TooMany,
    NoTranscription,
    NothingHeard,
    QuoteUnread,
}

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
            JobResult::Say(text) => self.say(self.world.redact(text)),
            JobResult::Got(Ok(file), call) => {
                call.into_iter()
                    .for_each(|call| self.finish_call(call, Ok(format!("{} is on its way to the chat.", file.name))));
                self.send_file(file);
            }
            JobResult::Got(Err(problem), Some(call)) => {
                self.finish_call(call, Err(Words::default().file_problem(&problem)))
            }
            JobResult::Got(Err(problem), None) => self.say(self.world.redact(self.words.file_problem(&problem))),
            JobResult::Diffed(text, file) => {
                self.publish(Role::Notice, Post { text, markdown: true, ..Post::default() }, None);
                file.into_iter().for_each(|file| self.send_file(file));
            }
            JobResult::TerminalClosed => self.detach(),
        }
    }
}
