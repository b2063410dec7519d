//! Which invitations the bot follows.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Matrix;
use crate::inbound::Sink;
use crate::json::Loose;
use crate::outbound::SendError;

/// Anyone on any server can invite the bot.
const MOST_FROM_STRANGERS: usize = 100;
const SECONDS_BETWEEN_STRANGERS: f64 = 5.0;

/// By room. A server tells of each only once.
pub(super) type Invites = BTreeMap<String, Invite>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Invite {
    from: String,
    direct: bool,
}

pub(super) async fn note(invites: &mut Invites, rooms: &Value, me: &str, sink: &dyn Sink) {
    for (room, state) in rooms["invite"].as_object().into_iter().flatten() {
        let is_mine = |event: &&Value| event["type"] == "m.room.member" && event["state_key"] == me;
        let Some(event) = state["invite_state"]["events"].items().iter().find(is_mine) else { continue };
        let invite = Invite { from: event["sender"].text().into(), direct: event["content"]["is_direct"] == true };
        let allowed = sink.allows(&invite.from).await;
        if !allowed && !invite.direct {
            tracing::info!(
                "{} has invited the bot to {room}; it joins once they are in `allow`, or the room is in `groups`",
                invite.from
            );
        }
        // One that nobody has wanted so far makes room.
        if invites.len() >= MOST_FROM_STRANGERS
            && let Some(unwanted) = invites.iter().find(|(_, invite)| !invite.direct).map(|(room, _)| room.clone())
        {
            tracing::warn!("too many invitations wait, so that to {unwanted} is forgotten");
            invites.remove(&unwanted);
        }
        if allowed || sink.groups().contains(room) || invites.len() < MOST_FROM_STRANGERS {
            invites.insert(room.clone(), invite);
        } else {
            tracing::warn!("too many invitations wait, so that to {room} is ignored");
        }
    }
    invites.retain(|room, _| {
        rooms["invite"][room].is_object() || rooms["join"][room].is_null() && rooms["leave"][room].is_null()
    });
}

impl Matrix {
    /// A stranger's direct chat is joined too, since that is how they get a pairing code.
    /// Returns whether any should be tried again soon.
    pub(super) async fn follow(&self, invites: &mut Invites, sink: &dyn Sink) -> bool {
        let (groups, mut again) = (sink.groups(), false);
        for (room, invite) in invites.clone() {
            let wanted = groups.contains(&room) || sink.allows(&invite.from).await;
            let joins = wanted || invite.direct && self.api.pauses.is_due("stranger", SECONDS_BETWEEN_STRANGERS);
            if !joins {
                again |= invite.direct;
                continue;
            }
            match self.api.call(Method::POST, &["rooms", &room, "join"], &json!({})).await {
                Ok(_) => self.forget_room(&room),
                Err(SendError::Permanent(why)) => tracing::warn!("the room {room} cannot be joined: {why}"),
                Err(_) => {
                    again = true;
                    continue;
                }
            }
            invites.remove(&room);
        }
        again
    }
}
