//! What an address carries so that the bot can answer there.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Route {
    pub(super) group: bool,
    /// The newest session webhook, which is a secret, and when it expires in milliseconds.
    pub(super) url: String,
    pub(super) expires: u64,
    /// The only address of a direct chat. Outsiders have none.
    pub(super) staff: Option<String>,
    pub(super) robot: Option<String>,
}
