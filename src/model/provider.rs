//! A provider as a conversation sees it, without its secrets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::choice::Choice;

/// Ordered from tightest to loosest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Permissions {
    ReadOnly,
    #[default]
    Ask,
    Edits,
    All,
}

impl Choice for Permissions {
    const NAMES: &'static [(&'static str, Self)] =
        &[("read-only", Self::ReadOnly), ("ask", Self::Ask), ("edits", Self::Edits), ("all", Self::All)];
}

/// A provider without its secrets.
#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub name: String,
    pub identity: Identity,
    pub permissions: Permissions,
    pub abilities: Abilities,
    /// The folders inside which `/cd` may go, the workspace among them.
    pub roots: Vec<PathBuf>,
    /// The folder in which each conversation has a git worktree of its own.
    pub worktrees: Option<PathBuf>,
    /// It runs on another machine, whose folders cannot be seen from here.
    pub remote: bool,
    pub delegates: Vec<String>,
    /// Where a chat can go on at this one's usage limit.
    pub fallback: Option<String>,
}

/// What a runtime can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    /// The gateway runs the turn loop and keeps the history. Such a turn changes nothing outside, so it can be rerun.
    pub own_loop: bool,
    pub steer: bool,
    pub review: bool,
    pub compact: bool,
    pub output_schema: bool,
    pub switch_model: bool,
    /// Under `all` it does not ask the gateway, so the level of a running turn cannot be lowered.
    pub unchecked_under_all: bool,
}

/// The settings that a session cannot outlive a change of. An empty string is an unset one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub kind: String,
    pub model: String,
    pub base_url: String,
    pub command: Vec<String>,
    pub workspace: PathBuf,
    pub instructions: String,
    /// The `env` variables that pick an endpoint or a model.
    pub endpoints: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub field: String,
    /// The values, where a chat may see them.
    pub values: Option<(String, String)>,
}

impl Identity {
    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let shown = |field: &str, old: &str, new: &str| {
            (old != new).then(|| Change { field: field.into(), values: Some((old.into(), new.into())) })
        };
        let hidden = |field: &str, differs: bool| differs.then(|| Change { field: field.into(), values: None });
        if self.kind != new.kind {
            return shown("provider", &self.kind, &new.kind).into_iter().collect();
        }
        let Self { kind: _, model, base_url, command, workspace, instructions, endpoints } = self;
        let variables: std::collections::BTreeSet<&String> = endpoints.keys().chain(new.endpoints.keys()).collect();
        let value = |identity: &Self, name| identity.endpoints.get(name).cloned().unwrap_or_default();
        [
            shown("model", model, &new.model),
            shown("base_url", base_url, &new.base_url),
            // A command line can hold a key, and instructions are long.
            hidden("command", *command != new.command),
            shown("workspace", &workspace.to_string_lossy(), &new.workspace.to_string_lossy()),
            hidden("instructions", *instructions != new.instructions),
        ]
        .into_iter()
        .chain(variables.into_iter().map(|name| shown(name, &value(self, name), &value(new, name))))
        .flatten()
        .collect()
    }

    /// Whether the two agree in all that a chat cannot override.
    pub fn same_backend(&self, other: &Self) -> bool {
        (&self.kind, &self.base_url, &self.command, &self.endpoints)
            == (&other.kind, &other.base_url, &other.command, &other.endpoints)
    }
}

impl Provider {
    pub fn is_worktree(&self, folder: &Path) -> bool {
        self.worktrees.as_deref().is_some_and(|all| folder.parent() == Some(all))
    }

    pub fn allows(&self, folder: &Path) -> bool {
        let repository = folder.ancestors().find_map(super::path::repository_of);
        self.roots
            .iter()
            .any(|root| folder.starts_with(root) || repository.as_ref().is_some_and(|own| own.starts_with(root)))
    }
}
