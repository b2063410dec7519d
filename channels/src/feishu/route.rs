//! What an address carries so that the bot can answer there.

use serde::{Deserialize, Serialize};

use crate::address::Address;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Route {
    pub(super) group: bool,
    /// The thread's newest message and its root. Replying to one is the only way in, and either can be recalled.
    pub(super) anchors: Vec<String>,
}

impl Route {
    pub(super) fn of(address: &Address) -> Self {
        address.route.as_deref().and_then(|route| serde_json::from_str(route).ok()).unwrap_or_default()
    }
}
