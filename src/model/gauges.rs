//! What an agent says of its model, its context and its plan's usage limit.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ids::{DraftId, TurnId};

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// The one that really answers.
    Model(String),
    Context(Fill),
    Allowance(Allowance),
}

/// In tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fill {
    pub used: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allowance {
    pub percent_used: u64,
    pub resets: Option<Timestamp>,
}

/// The latest readings of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gauges {
    pub model: Option<String>,
    pub context: Option<Fill>,
}

/// A usage limit that has failed a turn, until a turn completes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReachedLimit {
    /// Those that it has failed and that have not been picked up, oldest first.
    pub turns: Vec<TurnId>,
    /// Whom the latest of them ran for.
    pub actor: Actor,
    pub provider: String,
    pub resets: Option<Timestamp>,
    /// How many turns it had failed before this one.
    pub earlier: u32,
    /// The messages that it has held.
    pub held: Vec<DraftId>,
    /// No turn starts until then.
    pub paused_until: Option<Timestamp>,
}

impl Fill {
    pub fn percent(self) -> u64 {
        self.used.saturating_mul(100).checked_div(self.size).unwrap_or(0).min(100)
    }
}

impl Gauges {
    pub fn updated(&self, newer: &Self) -> Self {
        Self { model: newer.model.clone().or(self.model.clone()), context: newer.context.or(self.context) }
    }
}
