//! Background tasks. Each is a conversation of its own, which speaks through the chat that started it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::attachment::Attachment;
use super::ids::TaskId;
use super::report::Ending;

/// A task, as its chat knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub number: TaskId,
    /// Who gave it its latest work.
    pub actor: Actor,
    pub title: String,
    pub provider: String,
    pub since: Timestamp,
    /// How its last turn ended; `None` while it runs.
    pub ending: Option<Ending>,
    pub asking: bool,
    /// Where its chat worked when it began. Its result reaches no session elsewhere.
    pub folder: Option<std::path::PathBuf>,
    /// Where it works itself.
    pub project: String,
}

/// What a chat asks of its task.
#[derive(Clone, Debug, PartialEq)]
pub struct Work {
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub actor: Actor,
}

/// What a task tells its chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskNews {
    Running,
    Asking {
        asking: bool,
    },
    Ended {
        ending: Ending,
        result: String,
        /// Whom its turn ran for. If that is an agent, the result wakes the agent, which reports it.
        actor: Actor,
    },
}
