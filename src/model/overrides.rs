//! Where a chat departs from the config.

use serde::{Deserialize, Serialize};

use super::policy::OnBusy;
use super::provider::Permissions;

/// Where a chat departs from the config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub provider: Option<String>,
    /// The kind of provider that `model` and `instructions` were chosen for.
    pub kind: String,
    pub model: Option<String>,
    pub instructions: Option<String>,
    pub workspace: Option<std::path::PathBuf>,
    /// The level chosen, and the config's level at that time.
    pub permissions: Option<(Permissions, Permissions)>,
    pub on_busy: Option<OnBusy>,
    /// How many of its worktrees have left with a session. Nothing resets this.
    pub worktrees_given: u32,
}

impl Overrides {
    pub fn cleared(&self) -> Self {
        Self { worktrees_given: self.worktrees_given, ..Self::default() }
    }
}
