//! Reads updates loosely, so that a field or entity newer than this code loses no message.

use serde_json::Value;

use super::{media, rich_in};
use crate::address::Address;
use crate::inbound::{Content, Inbound, Person, Quote, Reading, Series};
use crate::json::Loose;

/// The fields that mark a message of Telegram's own, which nobody has sent to the bot. A star stands for any rest.
const SERVICE: &str = "new_chat_* left_chat_member delete_chat_photo group_chat_created supergroup_chat_created \
    channel_chat_created pinned_message forum_topic_* general_forum_topic_* video_chat_* chat_owner_* chat_background_set \
    community_* managed_bot_created message_auto_delete_timer_changed checklist_tasks_* poll_option_* suggested_post_a* \
    suggested_post_declined suggested_post_paid suggested_post_refunded direct_message_price_changed \
    paid_message_price_changed successful_payment refunded_payment connected_website write_access_allowed \
    proximity_alert_triggered boost_added giveaway_created giveaway_completed gift_upgrade_sent";
/// The fields of a message that says nothing, as one that the bot may not see.
const ENVELOPE: &str = "message_id message_thread_id is_topic_message from chat date";
/// Clients cut a long paste at a line or word before 4,096 units, or else right there.
const PASTE_UNITS: std::ops::Range<usize> = 3000..4096;

pub(super) struct Bot {
    pub id: u64,
    pub username: String,
}

enum Body {
    Read(Words),
    Service,
    Empty,
    /// A sticker, a poll, a location, or a kind that is newer than this code.
    Unknown,
}

impl Body {
    fn of(message: &Value, bot: &Bot) -> Self {
        let mut fields =
            message.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()).map(|(name, _)| name);
        let listed = |list: &str, field: &str| {
            list.split(' ').any(|name| name.strip_suffix('*').map_or(name == field, |start| field.starts_with(start)))
        };
        if message["rich_message"].is_object() {
            let rich_in::Reader { reading, mentions_bot, .. } =
                rich_in::Reader::read(&message["rich_message"], &bot.username);
            let unreadable = reading.is_empty() && !mentions_bot;
            return if unreadable {
                Self::Unknown
            } else {
                Self::Read(Words { reading, mentions_bot, for_another_bot: false })
            };
        }
        let (mut words, file) = (Words::of(message, bot), media::file(message));
        if message["text"].is_string() || message["caption"].given().is_some() || file.is_some() {
            words.reading.unread = file.is_none() && !message["text"].is_string();
            words.reading.files.extend(file);
            Self::Read(words)
        } else if fields.clone().any(|field| listed(SERVICE, field)) {
            Self::Service
        } else if fields.all(|field| listed(ENVELOPE, field)) {
            Self::Empty
        } else {
            Self::Unknown
        }
    }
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
        sent_at: message["date"].as_u64(),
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

    let words = match Body::of(message, bot) {
        Body::Read(words) => words,
        // A live location is edited as it moves.
        Body::Unknown if !edit.is_object() => {
            return Some(Inbound { content: Content::Unsupported, quote: quote(message, bot), ..inbound });
        }
        Body::Unknown | Body::Service | Body::Empty => return None,
    };
    let forwarded = message["forward_origin"].is_object();
    if words.for_another_bot && !forwarded && inbound.in_group {
        return None;
    }
    (inbound.mentions_bot, inbound.quote) = (words.mentions_bot && !forwarded, quote(message, bot));
    let Reading { text, files, unread } = words.reading;
    (inbound.files, inbound.unread, inbound.series) = (files, unread, series(message));
    inbound.content = match text {
        text if edit.is_object() => Content::Edited(text),
        text if forwarded => Content::Forwarded(text),
        text => Content::Text(text),
    };
    Some(inbound)
}

fn series(message: &Value) -> Option<Series> {
    let units = message["text"].text().encode_utf16().count();
    let separator = if PASTE_UNITS.contains(&units) { "\n" } else { "" };
    let paste = (units >= PASTE_UNITS.start).then(|| Series::Paste(separator.into()));
    message["media_group_id"].given().map(Series::Album).or(paste)
}

fn quote(message: &Value, bot: &Bot) -> Option<Quote> {
    // Every message in a topic is a reply to the topic's header.
    let replies = [&message["reply_to_message"], &message["external_reply"], &message["reply_to_story"]];
    let quoted = replies.into_iter().find(|quoted| quoted.is_object() && quoted["forum_topic_created"].is_null())?;
    let (id, from_bot) = (quoted["message_id"].count().to_string(), quoted["from"]["id"] == bot.id);
    let (Reading { text, files, unread }, readable) = match Body::of(quoted, bot) {
        Body::Read(words) => (words.reading, true),
        body => (Reading::default(), matches!(body, Body::Empty)),
    };
    Some(Quote { id, from_bot, text: message["quote"]["text"].given().or(readable.then_some(text)), files, unread })
}

/// A message's text or caption, with its entities applied.
#[derive(Default)]
struct Words {
    reading: Reading,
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
            words.reading.text += &(String::from_utf16_lossy(&units[done..start.max(done)]) + &mark);
            done = end.max(done);
        }
        words.reading.text = (words.reading.text + &String::from_utf16_lossy(&units[done..])).trim().to_owned();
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
        assert_eq!((words.reading.text.as_str(), words.mentions_bot), ("🚀 `@threadline_demo_bot` now", false));
    }

    #[test]
    fn an_anonymous_admin_is_nobody() {
        let message = json!({"message_id": 1, "chat": {"id": -1}, "from": {"id": 2}, "sender_chat": {}, "text": "hi"});
        assert_eq!(read(&json!({"update_id": 1, "message": message}), &bot()), None);
    }
}
