//! Sessions in a terminal, whose hooks reach a chat while its admin is away from the desk.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::RequestId;
use super::report::Subject;

/// A hook that waits for the chat.
#[derive(Clone, Debug)]
pub struct DeskCall {
    /// It begins with `session`.
    pub ticket: String,
    pub session: String,
    pub agent: String,
    pub folder: PathBuf,
    pub need: DeskNeed,
}

#[derive(Clone, Debug)]
pub enum DeskNeed {
    Asks(Subject),
    /// With its last message.
    Finished(String),
}

/// A session that has finished, and can still be told to go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedAtDesk {
    pub id: RequestId,
    pub ticket: String,
    pub lapses_at: Timestamp,
}
