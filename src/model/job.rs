//! Work that is done for a conversation, because it waits on a network or a file.

use super::actor::Actor;
use super::attachment::{Attachment, FileProblem, PendingDownloads};
use super::button::Buttons;
use super::catalogue::{Catalogue, CatalogueUse};
use super::checkpoint::{NoSnapshot, Restoration, Snapshot, Tally};
use super::command::{DiffRequest, PairAction, PeopleAction};
use super::folder::Folder;
use super::forward::Forward;
use super::ids::{DraftId, ForwardId, TurnId};
use super::notice::{Body, Notice};
use super::order::Opening;
use super::order::Reply;
use super::provider::Permissions;
use super::shell::{CommandEnd, CommitOffer};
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
    Diff(Box<DiffJob>),
    /// It begins once the conversation's earlier ones have ended.
    InOrder(Folder, FolderJob),
    List(Folder, String),
    /// Send the pictures that an answer links to.
    Pictures(Folder, Vec<String>),
    Run(Folder, String, Permissions),
    StopCommand,
    /// Open the session that the next message will need, so that it does not wait for the agent to start.
    OpenAhead(Box<Opening>),
    Team(TeamJob, Actor),
    /// With no reply, the terminal goes on by itself. A denial tells a session that has finished to go on.
    AnswerHook {
        ticket: String,
        reply: Option<Reply>,
    },
    /// Ask the provider of that name.
    Catalogue(String, CatalogueUse),
    AwaitTerminal,
    Forward(Forward),
    Pair {
        action: PairAction,
        by: Actor,
    },
}

/// It concerns the channel of the chat that asks, or for the web every channel.
#[derive(Clone, Debug, PartialEq)]
pub enum TeamJob {
    Usage { days: u16 },
    Overview,
    People(PeopleAction),
    Why(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum FolderJob {
    Snapshot(TurnId),
    /// With the snapshot from the turn's start.
    Compare(TurnId, Snapshot),
    Restore {
        turn: TurnId,
        from: Snapshot,
        to: Snapshot,
    },
    /// With a digest that is yet to be found.
    ShowCommit(CommitOffer),
    Commit(CommitOffer),
    /// Unless it has changes.
    RemoveWorktree,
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
    Snapshot(TurnId, Result<Snapshot, NoSnapshot>),
    Compared(TurnId, Result<(Snapshot, Tally), NoSnapshot>),
    Restored(TurnId, Result<Restoration, NoSnapshot>),
    /// What would be committed. With `again`, it differs from what has been confirmed, and nothing was committed.
    CommitShown {
        offer: CommitOffer,
        summary: Notice,
        again: bool,
    },
    /// With the end of its output, and a file if that is not all.
    CommandEnded {
        end: CommandEnd,
        output: String,
        whole: Option<Attachment>,
    },
    Catalogue {
        provider: String,
        purpose: CatalogueUse,
        found: Result<Catalogue, String>,
    },
    TerminalClosed,
    /// `reply` is what the receiver had to say, or why there was none.
    Forwarded {
        id: ForwardId,
        reply: Vec<Body>,
    },
    Say(Notice),
    Offer(Notice, Buttons),
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiffJob {
    pub folder: Folder,
    pub request: DiffRequest,
    /// If it is for a turn: that turn, and the snapshots before and after it.
    pub turn: Option<(TurnId, Snapshot, Snapshot)>,
}
