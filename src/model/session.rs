//! A session: the working thread of a runtime, bound to a conversation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::folder::Folder;
use super::gauges::Gauges;
use super::ids::{EntryId, SessionId};
use super::provider::{Abilities, Change, Identity, Permissions};
use super::usage::Totals;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub id: SessionId,
    pub provider: String,
    pub identity: Identity,
    pub cause: Cause,
    pub started_at: Timestamp,
    pub left_at: Option<Timestamp>,
    pub runtime_id: Option<String>,
    /// The start of its first prompt.
    pub title: String,
    pub turns: u64,
    pub totals: Totals,
    /// The first transcript entry that the model is still shown.
    pub history_from: EntryId,
    /// Context that goes along with the next prompt.
    pub recap: Option<String>,
    /// The session whose context `/carry` brings along.
    pub predecessor: Option<SessionId>,
    pub grants: Vec<Grant>,
    /// Who chose its folder, if that took the right to change folders.
    pub folder_chosen_by: Option<Actor>,
    /// It was begun in a terminal.
    pub from_terminal: bool,
    /// What its last turn ran under.
    pub permissions: Permissions,
    pub abilities: Abilities,
    pub lost: bool,
    /// It was seen in a terminal's history, and has not been taken up.
    pub in_terminal: bool,
    /// Another chat has it now.
    pub moved: bool,
    pub warned_of_trimming: bool,
    /// It tells the folder from a later one of the same name.
    pub folder_made: Option<Timestamp>,
    pub gauges: Gauges,
    /// It has had a model or an effort of the chat's choice.
    pub tuned: bool,
}

impl Session {
    pub fn folder(&self) -> Folder {
        Folder { provider: self.provider.clone(), path: self.identity.workspace.clone() }
    }
}

/// Why a session started. There are no other reasons.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    First,
    New,
    /// The chat chose another provider, folder or model.
    Settings(Vec<Change>),
    Drift(Vec<Change>),
    Lost,
    Terminal,
    /// It came from another chat.
    Linked,
    /// The one before went to another chat.
    MovedAway,
}

/// A session that was begun in a terminal.
#[derive(Clone, Debug)]
pub struct TerminalSession {
    pub runtime_id: String,
    pub title: String,
    pub folder: std::path::PathBuf,
    pub at: Timestamp,
}

/// What one "Always allow" has granted. It lasts only while `by` may approve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub scope: GrantScope,
    pub by: Actor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrantScope {
    /// A whole action, which the gateway recognises.
    Action(String),
    /// A pattern, which only the runtime can match.
    Rule(String),
}

/// An offer to move the bound session to another chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub code: String,
    pub until: Timestamp,
    pub by: Actor,
}

/// The last prompt and the last answer in an agent's own history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LastWords {
    pub prompt: Option<String>,
    pub answer: Option<String>,
}
