//! Whom something acts for, and the rights that there are.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Whatever runs, runs for an actor. There is no default, so that nothing can become the operator's by omission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// A person on the conversation's own channel.
    Person { id: String, name: String },
    /// Whoever holds the API token.
    Operator,
    /// The operator, logged in to the web page.
    Page,
    /// The operator, as the assumed author of what an earlier release stored with no author.
    Unrecorded,
    /// An agent, on behalf of one of the others.
    Agent(Box<Actor>),
}

impl Actor {
    /// The one whose rights and budget apply.
    pub fn principal(&self) -> &Self {
        match self {
            Self::Agent(principal) => principal,
            other => other,
        }
    }

    /// An agent that acts on this one's behalf.
    pub fn agent(&self) -> Self {
        Self::Agent(Box::new(self.principal().clone()))
    }

    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Agent(_))
    }

    /// `None` for the operator.
    pub fn person_id(&self) -> Option<&str> {
        match self.principal() {
            Self::Person { id, .. } => Some(id),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    Stranger,
    Member,
    Approver,
    Admin,
}

/// The gate in `conversation/access.rs` says which rank has which right.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Right {
    Chat,
    Approve,
    /// Reply to a request that another chat has passed on.
    ReplyElsewhere,
    Loosen,
    ChangeFolder,
    /// Use one of the agent's own slash commands.
    AgentCommands,
    TerminalSessions,
    /// Cancel someone else's schedule.
    CancelOthers,
    /// Commit, run a command, redo a turn, or undo anything but one's own last turn.
    ChangeFiles,
    /// See what other people do and use, remove them, and top up budgets.
    ManageTeam,
    Pair,
}

/// The ranks of one channel's people, by their ids. Anyone who is not in it is a stranger.
#[derive(Clone, Debug, Default)]
pub struct Roster(pub HashMap<String, Rank>);

impl Roster {
    pub fn rank(&self, actor: &Actor) -> Rank {
        actor.person_id().map_or(Rank::Admin, |id| self.0.get(id).copied().unwrap_or(Rank::Stranger))
    }
}
