//! What the gateway hands to a channel, and how a send can fail.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Shown exactly as it is.
    Plain,
    Markdown,
}

/// As much text as fits one message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// In the platform's own markup.
    pub markup: String,
    /// The same words, for when the platform refuses the markup.
    pub plain: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    /// Comes back as [`crate::Content::Press`]. At most 64 bytes.
    pub data: String,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Message<'a> {
    pub part: &'a Part,
    /// Send [`Part::plain`].
    pub plain: bool,
    /// Rows of buttons.
    pub buttons: &'a [Vec<Button>],
    pub reply_to: Option<&'a str>,
    /// Do not make the phone ring.
    pub silent: bool,
}

impl<'a> Message<'a> {
    pub fn new(part: &'a Part) -> Self {
        Self { part, plain: false, buttons: &[], reply_to: None, silent: false }
    }
}

/// Sends per second.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pace {
    pub overall: f64,
    pub per_chat: f64,
}

/// Tells the gateway's one retry loop what to do. No variant's text holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// Not sent; nothing may go to this chat for that long.
    #[error("the platform asks for a pause of {0:?}")]
    RetryAfter(Duration),
    /// Safe to retry.
    #[error("not sent: {0}")]
    NotSent(String),
    /// No clear answer came, so a retry may show twice.
    #[error("perhaps not sent: {0}")]
    MaybeSent(String),
    /// Send this part again as plain text.
    #[error("markup refused: {0}")]
    BadMarkup(String),
    /// No retry can help: the bot is blocked, or the chat or message is gone.
    #[error("refused: {0}")]
    Permanent(String),
}
