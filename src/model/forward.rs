//! What one conversation sends to another. A forward stays with its sender until the receiver has stored it.

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::command::Typed;
use super::conversation_id::ConversationId;
use super::entry::Entry;
use super::ids::{ForwardId, TaskId};
use super::outgoing::Outgoing;
use super::overrides::Overrides;
use super::session::Session;
use super::task::{TaskNews, Work};

#[derive(Clone, Debug, PartialEq)]
pub struct Forward {
    pub number: ForwardId,
    pub to: Recipient,
    pub payload: Payload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Conversation(ConversationId),
    /// The direct chat of each of the channel's admins.
    Admins,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Payload {
    Show {
        outgoing: Box<Outgoing>,
    },
    /// What someone typed or pressed in the chat `from`, for the receiver.
    Input {
        typed: Typed,
        actor: Actor,
        pressed: bool,
        from: ConversationId,
    },
    /// From a chat to its task.
    Work {
        work: Work,
        overrides: Box<Overrides>,
    },
    /// From a chat to its task: the chat's permissions have tightened.
    Tightened,
    /// From a task to its chat.
    News {
        task: TaskId,
        news: TaskNews,
    },
    /// Someone in the chat `from` has the code for the receiver's session.
    Claim {
        code: String,
        from: ConversationId,
        actor: Actor,
    },
    Session {
        moving: Box<MovingSession>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct MovingSession {
    pub session: Session,
    pub entries: Vec<Entry>,
    pub from: ConversationId,
    /// Who claimed it, in the receiving chat.
    pub actor: Actor,
}
