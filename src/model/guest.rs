//! People whom the config does not list.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Someone whom the config does not list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub code: String,
    pub channel: String,
    pub id: String,
    pub name: String,
    /// Their direct chat.
    pub conversation: String,
    /// When they asked, or were let in.
    pub at: Timestamp,
    pub refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    Deny,
    Revoke,
}
