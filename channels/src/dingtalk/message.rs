//! Reads the robot's messages.

use serde_json::{Value, json};

use super::route::Route;
use crate::address::Address;
use crate::inbound::{Content, FileKind, Inbound, Person, Quote, RemoteFile};
use crate::json::Loose;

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
    let (content, files) = match (message["msgtype"].text(), &message["text"]["content"]) {
        _ if message["errorCode"].count() == QUOTA_SPENT => (Content::Withheld, Vec::new()),
        ("text", text) => (Content::Text(text.text().trim().into()), Vec::new()),
        (kind, _) => match body(kind, &message["content"], robot, group) {
            Some((text, files)) => (Content::Text(text), files),
            None => (Content::Unsupported, Vec::new()),
        },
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
    })
}

/// `None` for a type that cannot be used.
fn body(kind: &str, content: &Value, robot: &str, in_group: bool) -> Option<(String, Vec<RemoteFile>)> {
    let file = |kind, part: &Value| {
        let file =
            RemoteFile::new(kind, format!("{robot} {}", part["downloadCode"].given()?), part["fileName"].given());
        Some(RemoteFile { transcript: part["recognition"].given(), ..file })
    };
    let kind = match kind {
        "picture" => FileKind::Image,
        "audio" => FileKind::Voice,
        "video" => FileKind::Video,
        "file" => FileKind::File,
        "richText" => {
            let parts = content["richText"].items();
            // The robot's own mention can stay as the first part, and its name is not known.
            let is_mention = |text: &str| text.starts_with('@') && !text.trim_end().contains(char::is_whitespace);
            let own = parts.first().is_some_and(|part| in_group && is_mention(part["text"].text()));
            let text: String = parts.iter().skip(own.into()).map(|part| part["text"].text()).collect();
            return Some((text.trim().into(), parts.iter().filter_map(|part| file(FileKind::Image, part)).collect()));
        }
        _ => return None,
    };
    Some((String::new(), vec![file(kind, content)?]))
}

/// Quotes are undocumented, and any part may be missing.
fn quote(message: &Value, robot: &str) -> Option<Quote> {
    let quoted = Some(&message["text"]["repliedMsg"]).filter(|quoted| quoted.is_object())?;
    let (text, files) = body(quoted["msgType"].text(), &quoted["content"], robot, false).unwrap_or_default();
    Some(Quote {
        id: quoted["msgId"].text().into(),
        from_bot: quoted["senderId"].is_string() && quoted["senderId"] == message["chatbotUserId"],
        text: quoted["content"]["text"].given().or(Some(text).filter(|text| !text.is_empty() || !files.is_empty())),
        files,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn inbound_vectors() {
        crate::vectors::inbound(include_str!("vectors/inbound.json"), |case| super::read(&case["payload"]));
    }
}
