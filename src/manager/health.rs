//! How each channel is doing.

use std::collections::BTreeMap;
use std::sync::Mutex;

use threadline_channels::Health;

/// By the channel's name.
pub type Healths = Mutex<BTreeMap<String, Condition>>;

#[derive(Clone, Default)]
pub struct Condition {
    /// `None` while it connects.
    pub health: Option<Health>,
    pub down_since: Option<jiff::Timestamp>,
    pub last_error: Option<(jiff::Timestamp, String)>,
    /// Why its last message did not arrive, if it did not.
    pub send_error: Option<(jiff::Timestamp, String)>,
    /// What is wrong with its set-up on the platform, each with the fix.
    pub problems: Vec<String>,
}
