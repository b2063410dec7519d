//! What a runtime reports back to a conversation.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ids::{DraftId, TurnId};
use super::tools::Call;
use super::usage::Usage;

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Ready,
    /// In place of `Ready`: the runtime says that it does not have the session.
    Lost,
    /// The session can be resumed under this id.
    Bound(String),
    /// The runtime's own slash commands.
    Offers(Vec<String>),
    /// The runtime began a turn by itself, which came of a turn for this actor.
    Began(Actor),
    /// A sign of life, and no more.
    Alive,
    Doing(Activity),
    /// Streamed text, for previews alone.
    Delta(String),
    Said(String, Phase),
    /// What was said last is an answer, though the turn goes on.
    Answered,
    /// Short replies that the agent offers to its last answer.
    Suggests(Vec<String>),
    Consumed(DraftId),
    Asks {
        ticket: String,
        subject: Subject,
        /// Whom the background work that asks was started for, if it is not the turn itself that asks.
        owner: Option<Actor>,
    },
    Calls(Call),
    Withdrawn(String),
    Used(Usage),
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
    LineSkipped,
    BackgroundLost,
    CutShort,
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
    /// The process ended, so nobody knows what it had read.
    Died(String),
    OpenElsewhere,
    OverBudget,
    NothingToReview,
    Unavailable,
    Revoked,
    Internal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
}
