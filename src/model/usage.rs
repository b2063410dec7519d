//! What turns have used, and the budgets that limit it.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::actor::{Actor, Rank, Roster};
use super::choice::Choice;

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
    pub period: Period,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    #[default]
    Day,
    Month,
}

#[derive(Clone, Debug, Default)]
pub struct Budgets {
    pub person: Budget,
    pub admin: Option<Budget>,
    /// By their ids, in lower case.
    pub people: HashMap<String, Budget>,
    pub conversation: Budget,
}

/// Whose budget, on one channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Person(String),
    /// By its id without the channel.
    Chat(String),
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
    /// When that day's month began, and its totals.
    #[serde(default)]
    pub month: Option<(Timestamp, Totals)>,
}

impl Spent {
    /// In the period that began at `start`.
    pub fn since(&self, period: Period, start: Timestamp) -> Totals {
        let (began, totals) = self.month.filter(|_| period == Period::Month).unwrap_or((self.day, self.totals));
        if began >= start { totals } else { Totals::default() }
    }
}

impl Choice for Period {
    const NAMES: &'static [(&'static str, Self)] =
        &[("day", Self::Day), ("month", Self::Month), ("daily", Self::Day), ("monthly", Self::Month)];
}

impl Period {
    /// When the one around `time` began, and when it ends.
    pub fn around(self, time: Timestamp, zone: &TimeZone) -> (Timestamp, Timestamp) {
        let today = zone.to_datetime(time).date();
        let (first, last) =
            if self == Self::Day { (today, today) } else { (today.first_of_month(), today.last_of_month()) };
        let start = |day: Date| day.to_zoned_datetime(zone.clone()).map_or(time, |start| start.timestamp());
        (start(first), start(last.tomorrow().unwrap_or(last)))
    }
}

impl Holder {
    /// For a turn in the holder's own chat, if it is one.
    pub fn pays_for(&self, actor: &Actor) -> bool {
        !matches!(self, Self::Person(id) if actor.person_id() != Some(id))
    }
}

impl Budgets {
    pub fn of(&self, holder: &Holder, roster: &Roster) -> Budget {
        let Holder::Person(id) = holder else { return self.conversation };
        let as_admin = self.admin.filter(|_| roster.0.get(id) == Some(&Rank::Admin));
        self.people.get(&id.to_lowercase()).copied().or(as_admin).unwrap_or(self.person)
    }
}

impl Budget {
    pub fn has_limits(self) -> bool {
        self.turns.is_some() || self.tokens.is_some() || self.cost_usd.is_some()
    }

    /// Each top-up adds half.
    pub fn topped_up(self, times: u32) -> Self {
        let count = |limit: u64| limit + limit.div_ceil(2) * u64::from(times);
        let cost_usd = self.cost_usd.map(|limit| limit + limit / 2.0 * f64::from(times));
        Self { turns: self.turns.map(count), tokens: self.tokens.map(count), cost_usd, ..self }
    }

    /// Each limit, with what is left of it.
    pub fn left(self, Totals { turns, usage, .. }: Totals) -> Vec<(Limit, Limit)> {
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        let turns = self.turns.map(|limit| [limit, limit.saturating_sub(turns)].map(Limit::Turns));
        let tokens = self.tokens.map(|limit| [limit, limit.saturating_sub(tokens)].map(Limit::Tokens));
        let cost =
            self.cost_usd.map(|limit| [limit, (limit - usage.cost_usd.unwrap_or(0.0)).max(0.0)].map(Limit::Cost));
        [turns, tokens, cost].into_iter().flatten().map(Into::into).collect()
    }

    /// Whether four fifths of any limit are used.
    pub fn is_nearly_reached_by(self, totals: Totals) -> bool {
        let amount = |limit| match limit {
            Limit::Turns(count) | Limit::Tokens(count) => count as f64,
            Limit::Cost(dollars) => dollars,
        };
        self.left(totals).into_iter().any(|(limit, left)| amount(left) * 5.0 <= amount(limit))
    }

    pub fn reached_by(self, Totals { turns, usage, .. }: Totals) -> Option<Limit> {
        let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
        (self.turns.filter(|limit| turns >= *limit).map(Limit::Turns))
            .or(self.tokens.filter(|limit| tokens >= *limit).map(Limit::Tokens))
            .or(self.cost_usd.filter(|limit| usage.cost_usd.unwrap_or(0.0) >= *limit).map(Limit::Cost))
    }
}
