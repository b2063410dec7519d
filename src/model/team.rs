//! What admins are shown of a team: who used what, what became of someone's messages, and what needs attention.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::{Actor, Rank};
use super::choice::Choice;
use super::conversation_id::ConversationId;
use super::ids::DraftId;
use super::usage::Totals;

/// Someone who has written to the bot. Nothing that they wrote is in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acquaintance {
    pub id: String,
    pub name: String,
    pub username: Option<String>,
    /// When they last wrote.
    pub at: Timestamp,
    /// When they last wrote to the bot while they had access.
    pub used_at: Option<Timestamp>,
    pub had_access: bool,
    /// Oldest first.
    pub traces: Vec<Trace>,
}

/// One message, or several in a row that were turned away alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub at: Timestamp,
    pub chat: ConversationId,
    pub fate: MessageFate,
    /// If it was accepted. Its fate is then worked out from its conversation.
    pub draft: Option<DraftId>,
    pub times: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageFate {
    NotAllowed,
    GroupNotListed,
    NoMention,
    OverBudget,
    Refused,
    Unusable,
    Command,
    Queued,
    Held,
    Running,
    WaitingForApproval,
    Stopped,
    Failed,
    CutOff,
    /// By a command, or with its sender's access. It may also have answered a question, or been erased.
    NotRun,
    /// The answer is still on its way.
    Sending,
    Undelivered,
    Answered,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Person,
    Project,
    Model,
}

impl Choice for Grouping {
    const NAMES: &'static [(&'static str, Self)] =
        &[("person", Self::Person), ("project", Self::Project), ("model", Self::Model)];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageRow {
    /// A person's channel and id, a project, or a provider and its model. It is empty if that is not known.
    pub key: String,
    /// A person's.
    pub name: String,
    pub totals: Totals,
    /// How many of its turns have estimated figures.
    pub estimated: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Colleague {
    /// Or the `@username` of someone who has not written yet.
    pub id: String,
    pub name: String,
    pub rank: Rank,
    pub last_use: Option<SignedDuration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub version: String,
    pub drained: bool,
    pub running: Vec<Running>,
    /// Each chat in which messages wait for a turn, and how many.
    pub queued: Vec<(ConversationId, usize)>,
    /// Those whose last message, within a day, was refused for that.
    pub over_budget: Vec<Actor>,
    /// By name, each with what is wrong.
    pub channels: Vec<(String, String)>,
    pub providers: Vec<(String, String)>,
    /// Each chat that has such answers, and how many.
    pub undelivered: Vec<(ConversationId, usize)>,
}

/// A turn, a command, or side work that has outlasted its turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Running {
    pub chat: ConversationId,
    pub actor: Actor,
    pub project: String,
    pub seconds: i64,
    pub requests: usize,
    /// Only commands that an agent left running, which may never end.
    pub commands_only: bool,
}
