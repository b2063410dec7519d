//! Reads the robot's messages.

use serde_json::{Value, json};

use super::body::{self, Kind};
use super::route::Route;
use crate::address::Address;
use crate::inbound::{Content, Inbound, Person, Quote};
use crate::json::{Loose, typed};

const QUOTA_SPENT: u64 = 20_001;

/// `None` for what is to be acknowledged and skipped.
pub(super) fn read(message: &Value) -> Option<Inbound> {
    let (id, staff, robot) = (message["msgId"].given()?, message["senderStaffId"].given(), message["robotCode"].text());
    let group = message["conversationType"].count() != 1;
    let route = Route {
        group,
        url: message["sessionWebhook"].text().into(),
        expires: message["sessionWebhookExpiredTime"].count(),
        staff: staff.clone(),
        robot: message["robotCode"].given(),
    };
    let kind = &message["msgtype"];
    let reading = body::read(kind, &message[if kind == "text" { "text" } else { "content" }], robot, group);
    let (content, files, unread) = match typed(kind) {
        _ if message["errorCode"].count() == QUOTA_SPENT => (Content::Withheld, Vec::new(), false),
        // A person cannot write these, and someone else's words must not become a command.
        Kind::InteractiveCard | Kind::Unknown => (Content::Unsupported, Vec::new(), false),
        _ => reading.into_content(),
    };
    Some(Inbound {
        key: id.clone(),
        address: Address {
            chat: message["conversationId"].given()?,
            topic: None,
            route: Some(json!(route).to_string()),
        },
        in_group: group,
        sender: Person {
            id: staff.or_else(|| message["senderId"].given())?,
            username: None,
            name: message["senderNick"].text().into(),
        },
        message_id: id,
        content,
        // From a group, nothing else is sent to a robot.
        mentions_bot: group && message["isInAtList"] != false,
        quote: quote(message, robot),
        files,
        series: None,
        topic_root: None,
        unread,
        sent_at: None,
    })
}

/// Quotes are undocumented, and any part may be missing.
fn quote(message: &Value, robot: &str) -> Option<Quote> {
    let holders = [&message["text"], &message["content"]];
    let quoted = holders.iter().map(|holder| &holder["repliedMsg"]).find(|quoted| quoted.is_object());
    let quoted =
        quoted.or_else(|| holders.iter().any(|holder| holder["isReplyMsg"] == true).then_some(&Value::Null))?;
    let from_bot = quoted["senderId"].is_string() && quoted["senderId"] == message["chatbotUserId"];
    Some(
        body::read(&quoted["msgType"], &quoted["content"], robot, false)
            .into_quote(quoted["msgId"].text().into(), from_bot),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn inbound_vectors() {
        crate::vectors::inbound(include_str!("vectors/inbound.json"), |case| super::read(&case["payload"]));
    }
}
