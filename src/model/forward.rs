//! What one conversation sends to another.

use serde::{Deserialize, Serialize};

use super::actor::Sender;
use super::entry::Entry;
use super::ids::{ForwardId, TaskId};
use super::outgoing::Outgoing;
use super::overrides::Overrides;
use super::session::Session;
use super::task::{TaskNews, Work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forward {
    pub number: ForwardId,
    pub to: Recipient,
    #[serde(rename = "cargo")]
    pub payload: Payload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Conversation(String),
    /// The direct chat of each of the channel's admins.
    Admins,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Show(Outgoing),
    /// With whether it was a button's.
    Command {
        text: String,
        sender: Sender,
        pressed: bool,
    },
    Work(Box<(Work, Overrides)>),
    Task(TaskId, TaskNews),
    /// Another chat has the code for the bound session.
    Claim {
        code: String,
        by: String,
        sender: Sender,
    },
    Session(Box<Moving>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moving {
    pub session: Session,
    pub entries: Vec<Entry>,
    pub from: String,
    pub sender: Sender,
}
