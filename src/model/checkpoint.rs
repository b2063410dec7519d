//! What it takes to undo a turn: the folder as it was around it, and its place in the agent's history.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ids::{SessionId, TurnId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub turn: TurnId,
    pub session: SessionId,
    /// `None` if several people wrote in the turn.
    pub author: Option<Actor>,
    pub label: String,
    pub files: TurnFiles,
    /// `None` if the agent cannot be made to forget the turn.
    pub place: Option<Place>,
    /// The earliest of the turns that were undone along with it.
    pub undone_from: Option<TurnId>,
}

/// A stretch of an agent's history, by the agent's own ids for its first and last prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub first: String,
    pub last: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnFiles {
    Unchanged,
    /// The snapshot from its end has not been taken yet.
    Begun(Snapshot),
    Changed {
        before: Snapshot,
        after: Snapshot,
        restoring: bool,
    },
    Unknown(NoSnapshot),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Its id among the gateway's own git objects.
    pub tree: String,
    /// The commit that was checked out.
    pub head: String,
    /// By the clock of the folder's machine.
    pub second: u64,
    /// The new files that are too large for it, with their sizes, and the repositories inside the folder.
    pub left_out: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoSnapshot {
    NoRepository,
    /// The gateway was down when the turn ended, so later changes cannot be told from the turn's.
    CutOff,
    Pruned,
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

/// What came of putting a folder back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restoration {
    pub restored: usize,
    /// Someone has changed these since.
    pub kept: Vec<String>,
    /// These are too large, were out of the snapshot's sight, are repositories themselves, or cannot be written.
    pub out_of_reach: Vec<String>,
    /// The turn made a commit, or changed the branch.
    pub head_moved: bool,
}
