//! What a conversation orders from a runtime.
//!
//! A turn is `Open`, the report `Ready`, `Prompt`, any number of reports, `Ended`, and last `Finish`. The prompt waits
//! for `Ready` so that the store knows, after a crash, whether it can have reached the agent.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::attachment::Attachment;
use super::checkpoint::Place;
use super::draft::TurnKind;
use super::ids::{DraftId, EntryId, SessionId, TurnId};
use super::provider::{Identity, Permissions};

/// Which turn a report belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Run {
    Turn(TurnId),
    /// A turn that the runtime began by itself, by a number of the runtime's choosing.
    Unprompted(u64),
}

impl Run {
    /// Of an opening that no turn waits for. Turns count from 1.
    pub const NONE: Self = Self::Turn(TurnId(0));
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Open(Box<Opening>),
    Prompt(Prompt),
    /// Once `Ended` is reported, a steer that was not `Consumed` must be gone from the runtime.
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
    /// Side work goes on.
    Interrupt,
    /// By their ids.
    StopSideWork(Vec<String>),
    /// The turn is over; the session's process may be evicted.
    Finish,
    /// The session is left, and whatever it still runs is stopped. With `exit`, no process stays warm for it.
    Release {
        exit: bool,
    },
    /// The runtime ignores an interrupt. The session is left, and its process ends as soon as no other turn runs in it.
    Kill,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Opening {
    pub run: Run,
    pub session: SessionId,
    /// Whom the turn runs for.
    pub actor: Actor,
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
    /// What the agent is to forget before it is ready, unless its history has gone on since.
    pub rewind: Option<Place>,
    pub effort: Option<String>,
    /// The session has had a model or an effort of the chat's choice, which its agent may still keep.
    pub tuned: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub kind: TurnKind,
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// How many turns the session has had, this one included.
    pub number: u64,
    /// Where the session's history begins in the transcript.
    pub history_from: EntryId,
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
