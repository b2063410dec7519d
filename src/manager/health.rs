//! How each channel is doing.

use std::collections::BTreeMap;
use std::sync::Mutex;

use threadline_channels::Health;

/// By the channel's name.
pub type Healths = Mutex<BTreeMap<String, Condition>>;

#[derive(Default)]
pub struct Condition {
    /// `None` while it connects.
    pub health: Option<Health>,
    pub down_since: Option<jiff::Timestamp>,
    pub last_error: Option<(jiff::Timestamp, String)>,
}
