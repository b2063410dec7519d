//! What a conversation orders from a runtime, and what the runtime reports back.
//!
//! A turn is `Open`, the report `Ready`, `Prompt`, any number of reports, `Ended`, and last `Finish`. The prompt waits
//! for `Ready` so that the store knows, after a crash, whether it can have reached the agent.

use serde::{Deserialize, Serialize};

use super::{Attachment, Call, DraftId, Identity, Permissions, SessionId, TurnId, TurnKind};

/// Which turn a report belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Run {
    Turn(TurnId),
    /// A turn that the runtime began by itself, by a number of the runtime's choosing.
    Unprompted(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Open(Box<Opening>),
    Prompt(Prompt),
    /// DedupKey `Ended` is reported, a steer that was not `Consumed` must be gone from the runtime.
    Steer {
        run: Run,
        input: DraftId,
        text: String,
        attachments: Vec<Attachment>,
    },
    Reply {
        ticket: String,
        reply: Reply,
    },
    Interrupt,
    /// The turn is over; the session's process may be evicted.
    Finish,
    /// The session is left, and whatever it still runs is stopped. With `exit`, no process stays warm for it.
    Release {
        exit: bool,
    },
    /// The runtime ignores an interrupt.
    Kill,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Opening {
    pub run: Run,
    pub session: SessionId,
    pub provider: String,
    pub identity: Identity,
    pub permissions: Permissions,
    /// The runtime's own id for the session, once it has one.
    pub resume: Option<String>,
    /// What "Always allow" has granted, in the runtime's own terms.
    pub rules: Vec<String>,
    pub output_schema: Option<serde_json::Value>,
    /// The providers that its model may hand work to.
    pub delegates: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub task: TurnKind,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// How many turns the session has had, this one included.
    pub number: u64,
    /// Where the session's history begins in the transcript.
    pub history_from: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Allow {
        always: bool,
    },
    /// With the reason that the agent is given.
    Deny(String),
    /// For each question, the options chosen or the text typed.
    Answers(Vec<Vec<String>>),
    /// To a call of one of the gateway's tools.
    Result(Result<String, String>),
}

impl Reply {
    pub fn into_result(self) -> Result<String, String> {
        match self {
            Self::Result(result) => result,
            Self::Deny(why) => Err(why),
            Self::Allow { .. } | Self::Answers(_) => Ok(String::new()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Ready,
    /// In place of `Ready`: the runtime says that it does not have the session.
    Lost,
    /// The session can be resumed under this id.
    Bound(String),
    /// The runtime's own slash commands.
    Offers(Vec<String>),
    /// The runtime began a turn by itself.
    Began,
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

#[derive(Clone, Debug, Default, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
pub struct ToolUse {
    pub action: Action,
    /// The file, the tool's name, or the agent's reason for a command.
    pub target: String,
    /// The command, the diff or the arguments.
    pub detail: String,
    /// What "Always allow" would grant, in the runtime's own terms.
    pub rules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Cached tokens included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_usd = self.cost_usd.into_iter().chain(more.cost_usd).reduce(|a, b| a + b);
    }
}

/// Something to tell the chat that does not end the turn.
#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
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
