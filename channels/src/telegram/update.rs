//! Reads updates loosely, so that a field or entity newer than this code loses no message.

use serde_json::Value;

use crate::address::Address;
use crate::inbound::{Content, FileKind, Inbound, Person, Quote, RemoteFile, Series};
use crate::json::Loose;

/// What else a person can send. Any other message without text or a file is a service message.
const UNSUPPORTED: [&str; 10] = [
    "checklist",
    "contact",
    "dice",
    "live_photo",
    "location",
    "paid_media",
    "poll",
    "rich_message",
    "sticker",
    "story",
];
/// An animation is also a document, and counts once.
const FILES: [(&str, FileKind); 6] = [
    ("animation", FileKind::Video),
    ("document", FileKind::File),
    ("audio", FileKind::File),
    ("video", FileKind::Video),
    ("video_note", FileKind::Video),
    ("voice", FileKind::Voice),
];
/// Clients cut a long paste at a line or word before 4,096 units, or else right there.
const PASTE_UNITS: std::ops::Range<usize> = 3000..4096;

pub(super) struct Bot {
    pub id: u64,
    pub username: String,
}

/// `None` for what is to be confirmed and skipped.
pub(super) fn read(update: &Value, bot: &Bot) -> Option<Inbound> {
    let (press, edit) = (&update["callback_query"], &update["edited_message"]);
    let message = [&update["message"], edit, &press["message"]].into_iter().find(|message| message.is_object())?;
    let id = |value: &Value| value.as_i64().map(|id| id.to_string());
    // Without `is_topic_message` the id marks a reply chain, which is no conversation of its own.
    let topic = id(&message["message_thread_id"]).filter(|_| message["is_topic_message"] == true);
    let from = if press.is_object() { &press["from"] } else { &message["from"] };
    let mut inbound = Inbound {
        key: format!("{}/{}", bot.id, update["update_id"].as_i64()?),
        address: Address { chat: id(&message["chat"]["id"])?, topic, route: None },
        in_group: message["chat"]["type"] != "private",
        sender: Person {
            id: id(&from["id"]).unwrap_or_default(),
            username: from["username"].given(),
            name: from["first_name"].text().into(),
        },
        message_id: id(&message["message_id"])?,
        ..Inbound::default()
    };
    if press.is_object() {
        return Some(Inbound { content: Content::Press(press["data"].given()?), ..inbound });
    }
    if let Some(new) = id(&message["migrate_to_chat_id"]) {
        return Some(Inbound { content: Content::Moved(new), ..inbound });
    }
    if let Some(old) = id(&message["migrate_from_chat_id"]) {
        let new = std::mem::replace(&mut inbound.address.chat, old);
        return Some(Inbound { content: Content::Moved(new), ..inbound });
    }
    // For an anonymous admin or a channel, `from` is a stand-in that many people share.
    if message["sender_chat"].is_object() {
        return None;
    }

    let words = Words::of(message, bot);
    let forwarded = message["forward_origin"].is_object();
    if words.for_another_bot && !forwarded && inbound.in_group {
        return None;
    }
    (inbound.mentions_bot, inbound.quote) = (words.mentions_bot && !forwarded, quote(message, bot));
    (inbound.files, inbound.series) = (file(message).into_iter().collect(), series(message));
    inbound.content = match words.text {
        text if edit.is_object() => Content::Edited(text),
        _ if UNSUPPORTED.iter().any(|kind| message[kind].is_object()) && inbound.files.is_empty() => {
            Content::Unsupported
        }
        _ if !message["text"].is_string() && inbound.files.is_empty() => return None,
        text if forwarded => Content::Forwarded(text),
        text => Content::Text(text),
    };
    Some(inbound)
}

fn file(message: &Value) -> Option<RemoteFile> {
    let photo =
        message["photo"].items().iter().max_by_key(|size| size["width"].count().saturating_mul(size["height"].count()));
    let others = FILES.iter().map(|(field, kind)| (&message[field], *kind));
    let mut files = photo.map(|photo| (photo, FileKind::Image)).into_iter().chain(others);
    files.find_map(|(file, kind)| Some(RemoteFile::new(kind, file["file_id"].given()?, file["file_name"].given())))
}

fn series(message: &Value) -> Option<Series> {
    let units = message["text"].text().encode_utf16().count();
    let separator = if PASTE_UNITS.contains(&units) { "\n" } else { "" };
    let paste = (units >= PASTE_UNITS.start).then(|| Series::Paste(separator.into()));
    message["media_group_id"].given().map(Series::Album).or(paste)
}

fn quote(message: &Value, bot: &Bot) -> Option<Quote> {
    // Every message in a topic is a reply to the topic's header.
    let replies = [&message["reply_to_message"], &message["external_reply"]];
    let quoted = replies.into_iter().find(|quoted| quoted.is_object() && quoted["forum_topic_created"].is_null())?;
    Some(Quote {
        id: quoted["message_id"].count().to_string(),
        from_bot: quoted["from"]["id"] == bot.id,
        text: Some(message["quote"]["text"].given().unwrap_or_else(|| Words::of(quoted, bot).text)),
        files: file(quoted).into_iter().collect(),
    })
}

/// A message's text or caption, with its entities applied.
#[derive(Default)]
struct Words {
    text: String,
    mentions_bot: bool,
    for_another_bot: bool,
}

impl Words {
    /// Puts back what the client took out and an agent needs, code marks and link targets, and takes out the bot's
    /// name.
    fn of(message: &Value, bot: &Bot) -> Self {
        let (text, entities) = match message["text"].as_str() {
            Some(text) => (text, &message["entities"]),
            None => (message["caption"].text(), &message["caption_entities"]),
        };
        let (mut words, units) = (Self::default(), text.encode_utf16().collect::<Vec<_>>());
        // Each replaces a range of units.
        let mut edits: Vec<(usize, usize, String)> = Vec::new();
        for entity in entities.items() {
            let start = entity["offset"].count() as usize;
            let end = start.saturating_add(entity["length"].count() as usize);
            let Some(covered) = units.get(start..end).map(String::from_utf16_lossy) else { continue };
            let name = covered.split_once('@').map(|(_, name)| name);
            let ours = name.is_some_and(|name| name.eq_ignore_ascii_case(&bot.username));
            let mut wrap = |open: String, close: String| edits.extend([(start, start, open), (end, end, close)]);
            let own_name = match entity["type"].text() {
                "mention" if ours => start,
                "text_mention" if entity["user"]["id"] == bot.id => start,
                "bot_command" if ours => end - bot.username.len() - 1,
                kind => {
                    match kind {
                        "bot_command" => words.for_another_bot |= start == 0 && name.is_some(),
                        "code" => wrap("`".into(), "`".into()),
                        "pre" => wrap(format!("```{}\n", entity["language"].text()), "\n```".into()),
                        "text_link" => wrap("[".into(), format!("]({})", entity["url"].text())),
                        _ => {}
                    }
                    continue;
                }
            };
            words.mentions_bot = true;
            edits.push((own_name, end, String::new()));
        }
        edits.sort_by_key(|(start, ..)| *start);
        let mut done = 0;
        for (start, end, mark) in edits {
            words.text += &(String::from_utf16_lossy(&units[done..start.max(done)]) + &mark);
            done = end.max(done);
        }
        words.text = (words.text + &String::from_utf16_lossy(&units[done..])).trim().to_owned();
        words
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::*;

    fn bot() -> Bot {
        Bot { id: 7_100_000_001, username: "threadline_demo_bot".into() }
    }

    #[test]
    fn inbound_vectors() {
        vectors::inbound(include_str!("vectors/inbound.json"), |case| read(&case["update"], &bot()));
    }

    #[test]
    fn entity_offsets_count_utf16_units_and_a_name_in_code_is_no_mention() {
        let code = json!({"type": "code", "offset": 3, "length": 20});
        let words = Words::of(&json!({"text": "🚀 @threadline_demo_bot now", "entities": [code]}), &bot());
        assert_eq!((words.text.as_str(), words.mentions_bot), ("🚀 `@threadline_demo_bot` now", false));
    }

    #[test]
    fn an_anonymous_admin_is_nobody() {
        let message = json!({"message_id": 1, "chat": {"id": -1}, "from": {"id": 2}, "sender_chat": {}, "text": "hi"});
        assert_eq!(read(&json!({"update_id": 1, "message": message}), &bot()), None);
    }
}
