//! What the gateway hands to a channel, and how a send can fail.

use std::time::Duration;

/// The largest file that goes in or out, in bytes. A platform may take less: see [`crate::Channel::largest_file`].
pub const LARGEST_FILE: usize = 20 << 20;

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
    pub format: Format,
    /// In the platform's own markup.
    pub markup: String,
    /// The same words, for when the platform refuses the markup.
    pub plain: String,
    /// In a newer markup, which is tried first.
    pub(crate) rich: Option<String>,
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
    /// It shows a running turn: it will be edited, and then retired.
    pub live: bool,
    /// The same on every attempt to send this part, and on no other. At most 40 ASCII letters and digits.
    pub key: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub struct Upload<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Show it as a picture, if the platform takes it as one.
    pub image: bool,
    /// As [`Message::key`].
    pub key: &'a str,
}

impl Upload<'_> {
    pub(crate) fn part(&self) -> reqwest::multipart::Part {
        reqwest::multipart::Part::bytes(self.bytes.to_vec()).file_name(self.name.to_owned())
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Abilities {
    /// A running turn can have a live message.
    pub live: bool,
    /// The platform does not give the bot's own messages back, so the gateway keeps a copy.
    pub forgets: bool,
}

impl<'a> Message<'a> {
    pub fn new(part: &'a Part) -> Self {
        Self { part, plain: false, buttons: &[], reply_to: None, silent: false, live: false, key: "" }
    }

    /// The buttons as what to type in their place, a line each.
    pub(crate) fn typed_buttons(&self) -> String {
        let line = |Button { label, data }: &Button| match label == data {
            true => format!("\n▸ {label}"),
            false => format!("\n▸ {label}: {data}"),
        };
        let lines: String = self.buttons.iter().flatten().map(line).collect();
        if lines.is_empty() { lines } else { format!("\n{lines}") }
    }

    /// Whether to send [`Part::plain`] on a platform that has a way to show text as it is.
    pub(crate) fn is_plain(&self) -> bool {
        self.plain || self.part.format == Format::Plain
    }

    /// Its start, for a notification or the list of chats.
    pub(crate) fn summary(&self) -> String {
        self.part.plain.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(60).collect()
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
    /// Not sent; the chat goes on under this id.
    #[error("the chat has moved to {0}")]
    Moved(String),
}

impl SendError {
    /// The reason, without the word on whether anything was sent.
    pub fn cause(&self) -> String {
        match self {
            Self::NotSent(why) | Self::MaybeSent(why) | Self::BadMarkup(why) | Self::Permanent(why) => why.clone(),
            Self::RetryAfter(_) | Self::Moved(_) => self.to_string(),
        }
    }
}
