//! The outbox: what waits to be sent to a chat.

use serde::{Deserialize, Serialize};

use super::attachment::Attachment;
use super::button::Buttons;
use super::ids::CardId;

/// One item of the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outgoing {
    Post(Post),
    File(Attachment),
    /// Rewrites a card. With no buttons left, for the last time. `fallback` is posted where that cannot be done.
    Revise {
        card: CardId,
        markdown: String,
        buttons: Buttons,
        #[serde(default)]
        fallback: Option<String>,
    },
    RemoveButtons {
        message: String,
    },
    /// `fallback` is posted where the reaction is refused.
    React {
        message: String,
        fallback: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Post {
    pub text: String,
    pub markdown: bool,
    pub buttons: Buttons,
    pub reply_to: Option<String>,
    /// Set if the message will be revised.
    pub card: Option<CardId>,
    pub silent: bool,
}
