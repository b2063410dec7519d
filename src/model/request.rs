//! An agent's requests: approvals and questions.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::ids::{CardId, RequestId};
use super::report::{Question, ToolUse};
use super::session::GrantScope;
use super::tools::Call;

/// An approval or a set of questions, waiting for its own reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub id: RequestId,
    /// The runtime's own name for it.
    pub ticket: String,
    /// Whom the agent is working for.
    pub actor: Actor,
    pub waits_for: Awaited,
    pub card: Card,
    /// The messages that show it.
    pub messages: Vec<CardId>,
    pub lapses_at: Timestamp,
    /// What the gateway itself does once this is allowed.
    pub call: Option<Call>,
    pub passed_on: Option<PassedOn>,
    /// The side job that asks.
    pub side_job: Option<String>,
    /// The start of the message that its turn is for.
    pub message: String,
    pub in_group: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Awaited {
    Approval {
        /// What "Always allow" would grant.
        grants: Vec<GrantScope>,
    },
    Answers {
        questions: Vec<Question>,
        answers: Vec<Vec<String>>,
        /// The options ticked so far, for the first question that has no answer.
        picked: Vec<usize>,
    },
}

/// A request's copy in the admins' own chats.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassedOn {
    pub card: CardId,
    /// The ids of the admins who were shown it. Nobody else may reply from another chat.
    pub shown_to: Vec<String>,
}

/// What a request shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Card {
    Tool {
        tool: Box<ToolUse>,
        /// The name of the sub-agent that asks.
        sub_agent: Option<String>,
        #[serde(default)]
        project: String,
    },
    Plan,
    Question {
        question: Question,
        number: usize,
        count: usize,
    },
    /// From that agent's session in a terminal.
    InTerminal {
        agent: String,
        project: String,
        card: Box<Card>,
    },
    /// Stands in for a long card, which was sent ahead of it.
    SeeAbove {
        summary: String,
    },
    /// As an earlier release worded it.
    Markdown(String),
}

/// How a request ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closure {
    Allowed { by: Actor, always: bool },
    Denied { by: Actor },
    Answered { answer: Vec<String> },
    Lapsed,
}

impl Request {
    pub fn is_approval(&self) -> bool {
        matches!(self.waits_for, Awaited::Approval { .. })
    }
}

impl Card {
    /// The agent's own words on it, with none of the gateway's.
    pub fn content(&self) -> String {
        match self {
            Self::Tool { tool, .. } => format!("{} {} {}", tool.target, tool.detail, tool.rules.join(", ")),
            Self::InTerminal { card, .. } => card.content(),
            Self::Plan => "📋".into(),
            Self::Question { question, .. } => {
                let options = question.options.iter().map(|(label, about)| format!("\n• {label}: {about}"));
                question.text.clone() + &options.collect::<String>()
            }
            Self::SeeAbove { summary: text } | Self::Markdown(text) => text.clone(),
        }
    }
}
