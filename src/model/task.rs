//! Background tasks.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Sender;
use super::attachment::Attachment;
use super::ids::TaskId;
use super::report::Ending;

/// A task, as the chat that started it knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub number: TaskId,
    pub title: String,
    pub provider: String,
    pub since: Timestamp,
    /// How its last turn ended; `None` while it runs.
    pub ending: Option<Ending>,
    pub asking: bool,
}

/// For a task: whom it works for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub sender: Sender,
    /// The agent started it, so the result wakes the agent, which reports it.
    pub by_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskNews {
    Running,
    Asking(bool),
    Ended { ending: Ending, result: String, assignment: Assignment },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub assignment: Assignment,
}
