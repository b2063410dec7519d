//! Where a chat departs from the config, and who chose that.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::actor::Actor;
use super::policy::OnBusy;
use super::provider::Permissions;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub provider: Option<Chosen<String>>,
    /// The kind of provider that `model`, `effort` and `instructions` were chosen for.
    pub kind: String,
    pub model: Option<Chosen<String>>,
    pub effort: Option<Chosen<String>>,
    pub instructions: Option<Chosen<String>>,
    pub workspace: Option<ChosenFolder>,
    pub permissions: Option<Chosen<Level>>,
    /// The steps by which the chat's permissions came to be as loose as they are, oldest first.
    pub loosenings: Vec<Loosening>,
    pub on_busy: Option<Chosen<OnBusy>>,
    /// How many of its worktrees have left with a session. Nothing resets this.
    pub worktrees_given: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chosen<T> {
    pub value: T,
    pub by: Actor,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenFolder {
    pub path: PathBuf,
    pub by: Actor,
    /// It lasts only while `by` may change the folder. A worktree that came with a linked session is not restricted.
    pub restricted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub chosen: Permissions,
    /// The config's level at the time of the choice.
    pub configured: Permissions,
}

/// A rise in permissions, by whatever command. It lasts only while `by` may loosen them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loosening {
    pub from: Permissions,
    pub by: Actor,
}

impl<T> Chosen<T> {
    pub fn new(value: T, by: &Actor) -> Self {
        Self { value, by: by.clone() }
    }
}

impl Overrides {
    /// What was chosen for another kind of provider means nothing to this one.
    pub fn choose_for(&mut self, kind: &str) {
        if self.kind != kind {
            (self.kind, self.model, self.effort, self.instructions) = (kind.into(), None, None, None);
        }
    }

    pub fn cleared(&self) -> Self {
        Self { worktrees_given: self.worktrees_given, ..Self::default() }
    }
}
