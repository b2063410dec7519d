//! Turns a room's events into what the gateway takes.

use serde_json::Value;

use super::client::Matrix;
use super::{content, markup};
use crate::address::Address;
use crate::inbound::{Content, Inbound, Person, Quote};
use crate::json::Loose;
use crate::outbound::SendError;
use crate::sync::lock;

/// What people send on purpose. The rest is state, calls and the like.
const SENT_BY_PEOPLE: [&str; 6] =
    ["m.room.message", "m.room.encrypted", "m.reaction", "m.sticker", "m.poll.start", "org.matrix.msc3381.poll.start"];

/// A bot must not answer a notice, and a deleted event has no content.
pub(super) fn is_for(user: &str, event: &Value) -> bool {
    let has_content = event["content"].as_object().is_some_and(|content| !content.is_empty());
    SENT_BY_PEOPLE.contains(&event["type"].text())
        && event["sender"] != user
        && has_content
        && event["content"]["msgtype"] != "m.notice"
}

const MOST_TOLD: usize = 10_000;

fn thread_of(event: &Value) -> Option<String> {
    let relation = &event["content"]["m.relates_to"];
    relation["event_id"].given().filter(|_| relation["rel_type"] == "m.thread")
}

impl Matrix {
    /// `event` is still encrypted only if it cannot be decrypted.
    pub(super) async fn read(&self, room_id: &str, event: &Value) -> Result<Option<Inbound>, SendError> {
        let (account, room, sender) = (self.account().await?, self.room(room_id).await?, event["sender"].text());
        let (me, content, relation) = (&account.user, &event["content"], &event["content"]["m.relates_to"]);
        let name_of = |id: &str| room.members.get(id).map_or(id.to_owned(), String::clone);
        let mut inbound = Inbound {
            key: event["event_id"].text().into(),
            address: Address { chat: room_id.into(), topic: thread_of(event), route: None },
            // Someone who has left since may have been the third.
            in_group: room.is_group() || room.members.len() == 2 && !room.members.contains_key(sender),
            sender: Person { id: sender.into(), username: None, name: name_of(sender) },
            message_id: event["event_id"].text().into(),
            sent_at: Some(event["origin_server_ts"].count() / 1000),
            ..Inbound::default()
        };
        if event["type"] == "m.room.encrypted" {
            inbound.content = if account.crypto.is_ok() { Content::KeyMissing } else { Content::Encrypted };
            // There is no telling whom it was for, so in a group each person is told once for each missing key.
            let (key, mut told) =
                (if account.crypto.is_ok() { content["session_id"].text() } else { "" }, lock(&self.told));
            if told.len() >= MOST_TOLD {
                told.clear();
            }
            let first = told.entry([room_id, sender, key].map(Into::into)).or_insert(inbound.key.clone());
            inbound.mentions_bot = *first == inbound.key;
            return Ok(Some(inbound));
        }
        if ["m.annotation", "m.replace"].contains(&relation["rel_type"].text()) {
            let target = self.event(room_id, relation["event_id"].text()).await?;
            (inbound.address.topic, inbound.message_id) = (thread_of(&target), relation["event_id"].text().into());
            let content = match relation["rel_type"] == "m.annotation" {
                true => markup::pressed(&target, relation["key"].text())
                    .filter(|_| target["sender"] == *me)
                    .map(Content::Press),
                // A server passes on anyone's edit of anything.
                false => (target["sender"] == sender).then(|| {
                    let text = content::reading(&content["m.new_content"]).text;
                    Content::Edited(content::without_mention(&text, me, &name_of(me)).trim().into())
                }),
            };
            return Ok(content.map(|content| Inbound { content, ..inbound }));
        }
        let mut reading = content::reading(content);
        inbound.mentions_bot = content::mentions(content, me);
        if inbound.mentions_bot {
            reading.text = content::without_mention(&reading.text, me, &name_of(me)).into();
        }
        (inbound.content, inbound.files, inbound.unread) = reading.into_content();
        inbound.topic_root = inbound.address.topic.as_ref().map(|root| format!("{room_id} {root}"));
        // In a thread, a reply that nobody meant as one is added for older clients.
        if let Some(id) = relation["m.in_reply_to"]["event_id"].as_str().filter(|_| relation["is_falling_back"] != true)
        {
            inbound.quote = Some(self.quote(room_id, id).await?);
        }
        Ok(Some(inbound))
    }

    pub(super) async fn quote(&self, room: &str, id: &str) -> Result<Quote, SendError> {
        let (event, me) = (self.event(room, id).await?, &self.account().await?.user);
        Ok(content::reading(&event["latest"]).into_quote(format!("{room} {id}"), event["sender"] == *me))
    }
}
