//! Reads events.

use serde_json::{Value, json};

use super::route::Route;
use crate::address::Address;
use crate::inbound::{Content, FileKind, Inbound, Person, Quote, RemoteFile};
use crate::json::Loose;

const PLACEHOLDER: &str = "@_user_";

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
    let mut body = Body { id: &id, bot, mentions: message["mentions"].items(), files: Vec::new(), mentions_bot: false };
    let text = body.read(message["message_type"].text(), &message["content"].inner());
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
        content: text.map_or(Content::Unsupported, Content::Text),
        mentions_bot: body.mentions_bot,
        quote,
        files: body.files,
        series: None,
        topic_root: root,
    })
}

/// A message as the API gives it back.
pub(super) fn quote(id: &str, item: &Value) -> Quote {
    let mut body = Body { id, bot: "", mentions: item["mentions"].items(), files: Vec::new(), mentions_bot: false };
    let text = body.read(item["msg_type"].text(), &item["body"]["content"].inner());
    Quote { id: id.into(), from_bot: false, text, files: body.files }
}

struct Body<'a> {
    id: &'a str,
    bot: &'a str,
    mentions: &'a [Value],
    files: Vec<RemoteFile>,
    mentions_bot: bool,
}

impl Body<'_> {
    /// `None` for a type that cannot be used.
    fn read(&mut self, kind: &str, content: &Value) -> Option<String> {
        let text = match kind {
            "text" => self.fill(content["text"].text()),
            "post" => self.post(content),
            "image" => self.attach(FileKind::Image, content),
            "file" => self.attach(FileKind::File, content),
            "audio" => self.attach(FileKind::Voice, content),
            "media" => self.attach(FileKind::Video, content),
            _ => return None,
        };
        Some(text.trim().to_owned())
    }

    /// It leaves nothing in the text.
    fn attach(&mut self, kind: FileKind, content: &Value) -> String {
        let key = content[if kind == FileKind::Image { "image_key" } else { "file_key" }].text();
        self.files.push(RemoteFile::new(kind, format!("{} {key}", self.id), content["file_name"].given()));
        String::new()
    }

    /// What stands for the mention with that placeholder or open id.
    fn mention(&mut self, key: &str) -> Option<String> {
        let mention = self.mentions.iter().find(|mention| mention["key"] == key || mention["id"]["open_id"] == key)?;
        let ours = mention["id"]["open_id"] == self.bot;
        self.mentions_bot |= ours;
        Some(if ours { String::new() } else { format!("@{}", mention["name"].text()) })
    }

    /// Replaces whole placeholders, in one pass.
    fn fill(&mut self, text: &str) -> String {
        let mut pieces = text.split(PLACEHOLDER);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            let (number, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            let key = format!("{PLACEHOLDER}{number}");
            text + &self.mention(&key).unwrap_or(key) + rest
        })
    }

    fn post(&mut self, content: &Value) -> String {
        let by_locale = content.as_object().into_iter().flat_map(|locales| locales.values());
        let post = [content].into_iter().chain(by_locale).find(|post| post["content"].is_array()).unwrap_or(content);
        let lines =
            post["content"].items().iter().map(|line| line.items().iter().map(|node| self.node(node)).collect());
        post["title"].given().into_iter().chain(lines).collect::<Vec<String>>().join("\n")
    }

    fn node(&mut self, node: &Value) -> String {
        let text = node["text"].text();
        match node["tag"].text() {
            "text" | "md" => self.fill(text),
            "a" if node["href"] == text => text.into(),
            "a" => format!("[{text}]({})", node["href"].text()),
            "at" => self.mention(node["user_id"].text()).unwrap_or_else(|| format!("@{}", node["user_name"].text())),
            "code_block" => format!("```{}\n{}\n```", node["language"].text().to_lowercase(), text.trim_end()),
            "img" => self.attach(FileKind::Image, node),
            "media" => self.attach(FileKind::Video, node),
            _ => String::new(),
        }
    }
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

    #[test]
    fn placeholders_are_whole_and_names_are_not_read_again() {
        let mention = |key, name| json!({"key": key, "name": name, "id": {"open_id": name}});
        let mentions = [mention("@_user_1", "_user_10"), mention("@_user_10", "bot")];
        let mut body = Body { id: "", bot: "bot", mentions: &mentions, files: Vec::new(), mentions_bot: false };
        assert_eq!((body.fill("@_user_1 @_user_2").as_str(), body.mentions_bot), ("@_user_10 @_user_2", false));
        assert_eq!((body.fill("@_user_10/new").as_str(), body.mentions_bot), ("/new", true));
    }
}
