//! Reads updates with small, tolerant structs, so that a field or entity newer than this code loses no message.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Address, Content, Inbound, Person};

/// What a person can send besides text. Any other message without text is a service message.
const MEDIA: [&str; 17] = [
    "animation",
    "audio",
    "checklist",
    "contact",
    "dice",
    "document",
    "live_photo",
    "location",
    "paid_media",
    "photo",
    "poll",
    "rich_message",
    "sticker",
    "story",
    "video",
    "video_note",
    "voice",
];

#[derive(Deserialize)]
pub(super) struct Update {
    update_id: i64,
    message: Option<Message>,
    pub callback_query: Option<Callback>,
}

#[derive(Deserialize)]
pub(super) struct Callback {
    pub id: String,
    from: User,
    message: Option<Message>,
    data: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    message_id: i64,
    chat: Chat,
    from: Option<User>,
    text: Option<String>,
    #[serde(default)]
    entities: Vec<Entity>,
    message_thread_id: Option<i64>,
    #[serde(default)]
    is_topic_message: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Chat {
    id: i64,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
pub(super) struct User {
    pub id: i64,
    #[serde(default)]
    first_name: String,
    pub username: Option<String>,
}

#[derive(Deserialize)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    url: Option<String>,
    language: Option<String>,
}

impl Update {
    /// `None` for what is to be confirmed and skipped.
    pub fn into_inbound(self, bot_id: i64) -> Option<Inbound> {
        let (message, user, content) = match (self.message, self.callback_query) {
            (Some(mut message), _) => {
                let (user, content) = (message.from.take()?, message.content()?);
                (message, user, content)
            }
            (None, Some(press)) => (press.message?, press.from, Content::Press(press.data?)),
            (None, None) => return None,
        };
        // Without `is_topic_message` the id marks a reply chain, which is no conversation of its own.
        let topic = message.message_thread_id.filter(|_| message.is_topic_message).map(|id| id.to_string());
        (message.chat.kind == "private").then(|| Inbound {
            key: format!("{bot_id}/{}", self.update_id),
            address: Address { chat: message.chat.id.to_string(), topic },
            sender: Person { id: user.id.to_string(), username: user.username, name: user.first_name },
            message_id: message.message_id.to_string(),
            content,
        })
    }
}

impl Message {
    fn content(&self) -> Option<Content> {
        match self.text.as_deref().map(|text| restore_markup(text, &self.entities)) {
            Some(text) if self.rest.contains_key("forward_origin") => Some(Content::Forwarded(text)),
            Some(text) => Some(Content::Text(text)),
            None => MEDIA.iter().any(|kind| self.rest.contains_key(*kind)).then_some(Content::Unsupported),
        }
    }
}

/// Puts back what the client took out of the text and an agent needs: code marks and link targets.
fn restore_markup(text: &str, entities: &[Entity]) -> String {
    let mut marks: Vec<(usize, String)> = Vec::new();
    for entity in entities {
        let (open, close) = match (entity.kind.as_str(), &entity.url) {
            ("code", _) => ("`".to_owned(), "`".to_owned()),
            ("pre", _) => (format!("```{}\n", entity.language.as_deref().unwrap_or("")), "\n```".to_owned()),
            ("text_link", Some(url)) => ("[".to_owned(), format!("]({url})")),
            _ => continue,
        };
        marks.extend([(entity.offset, open), (entity.offset.saturating_add(entity.length), close)]);
    }
    marks.sort_by_key(|(at, _)| *at);

    let mut marks = marks.into_iter().peekable();
    let (mut restored, mut unit) = (String::with_capacity(text.len()), 0);
    for c in text.chars() {
        while let Some((_, mark)) = marks.next_if(|(at, _)| *at <= unit) {
            restored += &mark;
        }
        restored.push(c);
        unit += c.len_utf16();
    }
    restored.extend(marks.map(|(_, mark)| mark));
    restored
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str) -> Option<Inbound> {
        let vectors: Value = serde_json::from_str(include_str!("vectors/inbound.json")).unwrap();
        let case = vectors["cases"].as_array().unwrap().iter().find(|case| case["name"] == name).unwrap();
        Update::deserialize(&case["update"]).unwrap().into_inbound(7)
    }

    fn content(name: &str) -> Content {
        read(name).unwrap().content
    }

    #[test]
    fn a_direct_message_names_its_chat_and_sender() {
        let inbound = read("direct_text").unwrap();
        assert_eq!(inbound.key, "7/600000001");
        assert_eq!(inbound.address, Address { chat: "5100000011".into(), topic: None });
        assert_eq!((inbound.sender.id.as_str(), inbound.message_id.as_str()), ("5100000011", "101"));
        assert_eq!(inbound.content, Content::Text("run the tests".into()));
    }

    #[test]
    fn text_survives_entities_of_any_age() {
        let restored = "see [the log](https://ci.example.com/42)\n```rust\nlet x = 1;\n```";
        assert_eq!(content("link_and_code_entities"), Content::Text(restored.into()));
        assert_eq!(content("entity_newer_than_teloxide"), Content::Text("deploy tomorrow 10:00".into()));
    }

    #[test]
    fn entity_offsets_count_utf16_units() {
        let code = Entity { kind: "code".into(), offset: 3, length: 2, url: None, language: None };
        assert_eq!(restore_markup("🚀 ls now", &[code]), "🚀 `ls` now");
    }

    #[test]
    fn media_is_reported_and_a_press_carries_its_data() {
        for name in ["photo_with_caption", "document", "voice", "video", "sticker"] {
            assert_eq!(content(name), Content::Unsupported, "{name}");
        }
        assert_eq!(content("button"), Content::Press("ap:7f3a:y".into()));
    }

    #[test]
    fn groups_edits_and_service_updates_are_skipped() {
        for name in ["group_mention", "edit", "member_joined", "blocked_by_user", "update_kind_newer_than_teloxide"] {
            assert_eq!(read(name), None, "{name}");
        }
    }
}
