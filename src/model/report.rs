//! What a runtime reports back to a conversation.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::Actor;
use super::gauges::Reading;
use super::ids::{DraftId, TurnId};
use super::side_work::SideJob;
use super::tools::Call;
use super::usage::Usage;

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Ready,
    /// In place of `Ready`: the runtime says that it does not have the session.
    Lost,
    /// Before `Ready`: it has forgotten what the opening named.
    Rewound,
    /// Its own id for a prompt or steer that it has begun to work on.
    Marked(String),
    /// The session can be resumed under this id.
    Bound(String),
    /// When the session's folder was made, as far as is known.
    FolderMade(Option<jiff::Timestamp>),
    /// The runtime's own slash commands.
    Offers(Vec<String>),
    /// The runtime began a turn by itself, which came of a turn for this actor.
    Began(Actor),
    /// A sign of life, and no more.
    Alive,
    Doing(Activity),
    /// A tool call, by the runtime's own id for it and in a few words.
    ToolStarted {
        id: String,
        what: String,
    },
    ToolEnded {
        id: String,
        output: String,
    },
    /// Streamed text, for previews alone.
    Delta(String),
    Said(String, Phase),
    /// What an `openai` server wants back with the answer that is said next.
    ServerFields(serde_json::Value),
    /// What was said last is an answer, though the turn goes on.
    Answered,
    /// Short replies that the agent offers to its last answer.
    Suggests(Vec<String>),
    Consumed(DraftId),
    Asks {
        ticket: String,
        subject: Subject,
        /// The id of the side job that asks. Such a request needs no turn, and lasts as long as that job.
        side_job: Option<String>,
    },
    Calls(Call),
    Withdrawn(String),
    Used(Usage),
    /// What the turn has used since the last `Used`, which will include it.
    Using(Usage),
    Measured(Reading),
    /// All of the session's side work, as it is now. Like the next two, it belongs to no run.
    SideWork(Vec<SideJob>),
    /// The process has ended, and its side work with it.
    SideWorkLost,
    /// By side work that this actor's turn started.
    SideUsed(Actor, Usage),
    /// This sub-agent has finished, and the agent hears of it only in its next turn.
    SubAgentDone(String),
    /// The agent has done this under `read-only` without asking.
    BrokeReadOnly(String),
    Warning(Warning),
    Ended(Outcome),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Commentary,
    Final,
    /// An answer, unless a tool call follows.
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Starting,
    WaitingForProcess,
    Thinking,
    Writing,
    Tool(String),
    /// For a sub-agent or a timer, so its silence is no fault.
    Waiting,
    Compacting,
    Retrying(String),
    WaitingForPerson,
    Stopping,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Tool(ToolUse),
    Plan(String),
    Questions(Vec<Question>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub action: Action,
    /// The file, the tool's name, or the agent's reason for a command.
    pub target: String,
    /// The command, the diff or the arguments.
    pub detail: String,
    /// What "Always allow" would grant, in the runtime's own terms.
    pub rules: Vec<String>,
    /// What an edit does, where its diff alone would not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Creates,
    /// A whole file of that many lines.
    Replaces(usize),
    /// A whole file, which the diff does not show.
    ReplacesUnseen,
    /// The gateway cannot see whether the file is there.
    MayReplace,
    Deletes,
    /// Every place that has the text; `None` if they cannot be counted.
    ChangesAll(Option<usize>),
}

impl ToolUse {
    pub fn new(action: Action, target: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { action, target: target.into(), detail: detail.into(), rules: Vec::new(), effects: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Read,
    /// `ordinary` if it stays inside the workspace and leaves the agents' own settings alone.
    Edit {
        ordinary: bool,
    },
    Command,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// Labels and their descriptions.
    pub options: Vec<(String, String)>,
    pub multiple: bool,
}

/// Something to tell the chat that does not end the turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    HistoryTrimmed,
    HistoryExpired,
    SharedFolder,
    /// The session's folder is another one than in its last turn.
    FolderReplaced,
    LineSkipped,
    /// The agent asked for something of this kind, which no chat can give.
    Refused(String),
    /// The answer held something of this kind, which no chat can show.
    NotShown(String),
    /// The agent's own warning.
    FromAgent(String),
    CutShort,
    /// With the server's reason.
    EndedEarly(String),
    /// The model gets none of the file of this name.
    FileUnread(String),
    FileCut(String),
    Error(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Completed,
    Stopped,
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The agent's program, which is not installed.
    Missing(String),
    LoggedOut(String),
    CannotStart(String),
    Model(String),
    /// The model's server refuses the request. What it has not yet answered leaves the history.
    InputRefused {
        why: String,
        by_filter: bool,
    },
    /// Credit or an allowance is used up.
    LimitReached(String),
    /// The process ended, so nobody knows what it had read.
    Died(String),
    /// The session's folder.
    FolderGone(PathBuf),
    OpenElsewhere,
    OverBudget,
    NothingToReview,
    Unavailable,
    Revoked,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Stopped,
    Failed,
    CutOff,
}

/// The running turn, as a preview shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub turn: TurnId,
    pub activity: Activity,
    pub text: String,
    /// The transcript has that text by now.
    pub is_recorded: bool,
}
