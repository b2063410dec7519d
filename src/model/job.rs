//! Work that is done for a conversation, because it waits on a network or a file.

use std::path::PathBuf;

use super::actor::Actor;
use super::attachment::{Attachment, FileProblem, PendingDownloads};
use super::command::PairAction;
use super::forward::Forward;
use super::ids::{DraftId, ForwardId};
use super::notice::{Body, Notice};
use super::provider::Provider;
use super::tools::Call;

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Fetch(DraftId, PendingDownloads),
    /// Copy the file that `typed` names, for the chat.
    Get {
        folder: Folder,
        typed: String,
        call: Option<Call>,
    },
    /// With what was typed: a branch or commit, a path, or one and then the other.
    Diff(Folder, String),
    List(Folder, String),
    /// Remove this worktree, unless it has changes.
    RemoveWorktree(Folder),
    AwaitTerminal,
    Forward(Forward),
    Pair {
        action: PairAction,
        by: Actor,
    },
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

#[derive(Clone, Debug, PartialEq)]
pub enum JobResult {
    Fetched(DraftId, Fetched),
    Got {
        file: Result<Attachment, FileProblem>,
        call: Option<Call>,
    },
    Diffed {
        summary: Notice,
        patch: Attachment,
    },
    TerminalClosed,
    /// `reply` is what the receiver had to say, or why there was none.
    Forwarded {
        id: ForwardId,
        reply: Vec<Body>,
    },
    Say(Notice),
}
