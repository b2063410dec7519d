//! Reads events.

use serde_json::{Value, json};

use super::body::Body;
use super::route::Route;
use crate::address::Address;
use crate::inbound::{Content, Inbound, Person, Quote};
use crate::json::Loose;

/// `None` for what is to be acknowledged and skipped.
pub(super) fn read(envelope: &Value, bot: &str) -> Option<Inbound> {
    let (header, event) = (&envelope["header"], &envelope["event"]);
    match header["event_type"].text() {
        "im.message.receive_v1" if event["sender"]["sender_type"] == "user" => message(event, bot),
        "card.action.trigger" => {
            let (value, context) = (&event["action"]["value"], &event["context"]);
            Some(Inbound {
                key: header["event_id"].given()?,
                address: Address { chat: context["open_chat_id"].given()?, topic: value["topic"].given(), route: None },
                in_group: value["group"] != false,
                sender: person(&event["operator"])?,
                message_id: context["open_message_id"].given()?,
                content: Content::Press(value["command"].given()?),
                ..Inbound::default()
            })
        }
        _ => None,
    }
}

/// An event has no names, and looking one up takes a scope that many tenants do not grant.
fn person(ids: &Value) -> Option<Person> {
    let id = ids["open_id"].given()?;
    Some(Person { name: id.chars().take(11).collect(), id, username: None })
}

fn message(event: &Value, bot: &str) -> Option<Inbound> {
    let message = &event["message"];
    let (id, topic, group) =
        (message["message_id"].given()?, message["thread_id"].given(), message["chat_type"] != "p2p");
    let body = Body::new(&id, bot, &message["mentions"]).read(&message["message_type"], &message["content"]);
    let (mentions_bot, (mut content, files, unread)) = (body.mentions_bot, body.reading.into_content());
    // People cannot write a card, so one that they send is passed on.
    if let (Content::Text(text), "interactive") = (&mut content, message["message_type"].text()) {
        content = Content::Forwarded(std::mem::take(text));
    }
    let root = topic.as_ref().and(message["root_id"].given());
    let route = Route { group, anchors: topic.iter().map(|_| id.clone()).chain(root.clone()).collect() };
    // Inside a thread the parent is always the root, and no quote.
    let quote = message["parent_id"].given().filter(|_| topic.is_none()).map(|id| Quote { id, ..Quote::default() });
    Some(Inbound {
        // A redelivery may have a new event id.
        key: id.clone(),
        address: Address { chat: message["chat_id"].given()?, topic, route: Some(json!(route).to_string()) },
        in_group: group,
        sender: person(&event["sender"]["sender_id"])?,
        message_id: id.clone(),
        content,
        mentions_bot,
        quote,
        files,
        unread,
        sent_at: None,
        series: None,
        topic_root: root,
    })
}

/// A message as the API gives it back.
pub(super) fn quote(id: &str, item: &Value) -> Quote {
    let body = Body::new(id, "", &item["mentions"]).read(&item["msg_type"], &item["body"]["content"]);
    body.reading.into_quote(id.into(), false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::*;

    #[test]
    fn inbound_vectors() {
        let file = include_str!("vectors/inbound.json");
        let bot = vectors::load(file)["bot_open_id"].take();
        vectors::inbound(file, |case| {
            let mut event = case["event"].clone();
            // Only the gateway's own buttons are read, so the vector's value travels as one's command.
            if let Some(value) = event.pointer_mut("/event/action/value") {
                *value = json!({"command": value.to_string()});
            }
            read(&event, bot.text())
        });
    }
}
