//! The outbox: what waits to be sent to a chat.

use super::attachment::Attachment;
use super::button::Buttons;
use super::ids::CardId;
use super::notice::{Body, Notice};

/// One item of the outbox.
#[derive(Clone, Debug, PartialEq)]
pub enum Outgoing {
    Post(Post),
    File(Attachment),
    /// Rewrites a card. With no buttons left, for the last time. `fallback` is posted where that cannot be done.
    Revise {
        card: CardId,
        body: Body,
        buttons: Buttons,
        fallback: Option<Body>,
    },
    RemoveButtons {
        message: String,
    },
    /// Marks a message as steered. Where the reaction is refused, a notice says so.
    React {
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    pub body: Body,
    pub buttons: Buttons,
    pub reply_to: Option<String>,
    /// Set if the message will be revised.
    pub card: Option<CardId>,
    pub silent: bool,
    /// The digests of its parts that have arrived, once another has been refused.
    pub arrived: Vec<String>,
}

impl Post {
    pub fn new(body: Body) -> Self {
        Self { body, buttons: Vec::new(), reply_to: None, card: None, silent: false, arrived: Vec::new() }
    }

    pub fn notice(notice: impl Into<Notice>) -> Self {
        Self::new(Body::Notice(notice.into()))
    }
}
