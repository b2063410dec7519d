//! Side work: the sub-agents and background commands that an agent runs beside its turns, and that can outlast them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::Actor;
use super::provider::Permissions;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideJob {
    /// The runtime's own.
    pub id: String,
    pub kind: SideKind,
    /// The sub-agent's name or task, or the command.
    pub name: String,
    /// Whose turn started it.
    pub owner: Actor,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SideKind {
    SubAgent,
    Command,
}

/// A side job as its conversation keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningJob {
    pub job: SideJob,
    /// The level under which it began. It never has more.
    pub permissions: Permissions,
    /// The runtime has been told to stop it.
    pub stopping: bool,
}

/// What a notice says of a side job.
pub type JobLabel = (SideKind, String);

impl SideJob {
    pub fn label(&self) -> JobLabel {
        (self.kind, self.name.clone())
    }
}
