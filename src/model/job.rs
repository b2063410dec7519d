//! Work that is done for a conversation, because it waits on a network or a file.

use std::path::PathBuf;

use super::actor::Sender;
use super::attachment::{Attachment, FileProblem, PendingDownloads};
use super::forward::Forward;
use super::ids::{DraftId, ForwardId};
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
    Forwarded(ForwardId, Option<String>),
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
