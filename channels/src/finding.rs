//! What a check of a channel finds.

/// Each text is one sentence, and that of a warning or a failure says what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Fine(String),
    Warning(String),
    Failure(String),
}

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Checkup {
    /// The bot is meant to answer in groups.
    pub groups: bool,
    /// A gateway is receiving on this channel, and must not be disturbed.
    pub in_use: bool,
}
