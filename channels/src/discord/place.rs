//! Where a message was sent.

use serde_json::Value;

use crate::address::Address;
use crate::json::Loose;

/// A channel, a thread or a direct chat. None of this ever changes.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub address: Address,
    pub server: Option<String>,
    /// The message on which a thread was opened, as `channel/message`.
    pub root: Option<String>,
}

pub(super) fn place_in(id: &str, channel: &Value) -> Place {
    let parent = channel["parent_id"].given().filter(|_| (10..=12).contains(&channel["type"].count()));
    let address =
        Address { topic: parent.is_some().then(|| id.into()), chat: parent.unwrap_or(id.into()), route: None };
    Place { address, server: channel["guild_id"].given(), root: None }
}
