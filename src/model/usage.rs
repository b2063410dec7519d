//! What turns have used, and the budgets that limit it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    pub turns: u64,
    pub millis: u64,
    pub usage: Usage,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, more: Self) {
        self.turns += more.turns;
        self.millis += more.millis;
        self.usage += more.usage;
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    pub turns: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Turns(u64),
    Tokens(u64),
    Cost(f64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spent {
    /// When the day began.
    pub day: Timestamp,
    pub totals: Totals,
}

impl Budget {
    pub fn reached_by(self, Totals { turns, usage, .. }: Totals) -> Option<Limit> {
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        (self.turns.filter(|limit| turns >= *limit).map(Limit::Turns))
            .or(self.tokens.filter(|limit| tokens >= *limit).map(Limit::Tokens))
            .or(self.cost_usd.filter(|limit| usage.cost_usd.unwrap_or(0.0) >= *limit).map(Limit::Cost))
    }
}
