//! What a conversation decides about an input.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Started,
    Steered,
    /// With its place in line, from 1.
    Queued(usize),
    NotSubmitted(Refusal),
    Invalid,
    Command,
    Ignored,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Steered => "steered",
            Self::Queued(_) => "queued",
            Self::NotSubmitted(_) => "not_submitted",
            Self::Command => "command",
            Self::Ignored | Self::Invalid => "ignored",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    NotIdle,
    NoActiveTurn,
    TurnMismatch,
    ActiveTurnNotSteerable,
    RuntimeCannotSteer,
    QueueFull,
    TooLong,
    OverBudget,
}
