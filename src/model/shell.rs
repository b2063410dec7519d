//! What a person has the gateway itself run in a chat's folder: a command, or a commit.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::folder::Folder;
use super::ids::EntryId;
use super::strings::last_lines;

/// The end of a command's output, as much as a phone's screen takes. More comes as a file.
pub fn shown_output(output: &str) -> &str {
    const LINES: usize = 50;
    const BYTES: usize = 3000;
    last_lines(output.rmatch_indices('\n').nth(LINES - 1).map_or(output, |(at, _)| &output[at + 1..]), BYTES)
}

/// A chat has one at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningCommand {
    /// For a commit, the command that does the same.
    pub line: String,
    pub by: Actor,
    pub folder: Folder,
    pub stopping: bool,
}

/// A commit that has been shown, and waits for a yes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitOffer {
    /// That of the entry that shows it.
    pub number: EntryId,
    pub folder: Folder,
    pub message: String,
    /// Of the branch and the changes, so that nothing else is committed.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandEnd {
    Exited(i32),
    Stopped,
    TimedOut,
    /// The gateway was restarted.
    CutOff,
    /// It is not known only to read.
    ReadOnly,
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitStatus {
    /// As git shows it, with how far it is from its upstream.
    pub branch: String,
    pub uncommitted: usize,
}
