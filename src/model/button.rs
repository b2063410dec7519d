//! Buttons. Pressing one is the same as typing its command.

use serde::{Deserialize, Serialize};

pub const MAX_BUTTON_BYTES: usize = 64;

/// Rows of buttons.
pub type Buttons = Vec<Vec<Button>>;

/// Pressing it is the same as typing `command`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    pub command: String,
}

impl Button {
    pub fn new(label: impl Into<String>, command: impl Into<String>) -> Self {
        Self { label: label.into(), command: command.into() }
    }
}
