//! Reads messages and interactions.

use serde_json::Value;

use super::place::{Place, place_in};
use crate::catch_up::Post;
use crate::hook::since_epoch;
use crate::inbound::{Content, FileKind, Inbound, Person, Quote, Reading, RemoteFile};
use crate::json::Loose;

/// An id begins with the milliseconds since then.
const EPOCH_MS: u64 = 1_420_070_400_000;
const TIME_SHIFT: u32 = 22;
const SLASH_COMMAND: u64 = 2;
const PRESS: u64 = 3;

pub(super) fn id_of_now() -> u64 {
    (since_epoch().as_millis() as u64).saturating_sub(EPOCH_MS) << TIME_SHIFT
}

/// The other types are Discord's own notes, such as that of a pin.
pub(super) fn is_a_persons(message: &Value) -> bool {
    let is_reply_or_plain = [0, 19].contains(&message["type"].count());
    is_reply_or_plain
        && message["author"]["id"].is_string()
        && message["author"]["bot"] != true
        && message["webhook_id"].is_null()
}

pub(super) fn read(message: &Value, place: Place, bot: &str, role: Option<&str>) -> Option<Post> {
    let (id, forward) = (message["id"].given()?, &message["message_snapshots"][0]["message"]);
    let by_role = role.is_some_and(|role| message["mention_roles"].items().iter().any(|named| named == role));
    let mut reading = reading(if forward.is_object() { forward } else { message }, bot);
    if let Some(role) = role {
        reading.text = reading.text.replace(&format!("<@&{role}>"), "");
    }
    let (content, files, unread) = reading.into_content();
    let inbound = Inbound {
        key: id.clone(),
        address: place.address,
        in_group: place.server.is_some(),
        sender: person(&message["author"]),
        message_id: id,
        content: match content {
            Content::Text(text) if forward.is_object() => Content::Forwarded(text),
            content => content,
        },
        mentions_bot: by_role || message["mentions"].items().iter().any(|person| person["id"] == bot),
        quote: (message["type"] == 19)
            .then(|| quote(&message["message_reference"], &message["referenced_message"], bot)),
        files,
        series: None,
        topic_root: place.root,
        unread,
        sent_at: Some(((message["id"].count() >> TIME_SHIFT) + EPOCH_MS) / 1000),
    };
    Some(Post { place: message["channel_id"].given()?, position: message["id"].count(), inbound })
}

/// `None` unless the person changed its text. A link's preview updates a message too.
pub(super) fn as_edit(mut inbound: Inbound, message: &Value) -> Option<Inbound> {
    let (at, Content::Text(text)) = (message["edited_timestamp"].given()?, inbound.content) else { return None };
    (inbound.key, inbound.content) = (format!("{}/{at}", inbound.key), Content::Edited(text));
    Some(inbound)
}

/// A slash command or a press. It describes its channel itself, so that it can be answered in time.
pub(super) fn interaction(interaction: &Value) -> Option<Inbound> {
    let (id, data) = (interaction["id"].given()?, &interaction["data"]);
    let (content, message_id) = match interaction["type"].count() {
        SLASH_COMMAND => (
            Content::Text(format!("/{} {}", data["name"].text(), data["options"][0]["value"].text()).trim().into()),
            id.clone(),
        ),
        PRESS => {
            (Content::Press(data["custom_id"].text().split_once(' ')?.1.into()), interaction["message"]["id"].given()?)
        }
        _ => return None,
    };
    let user =
        [&interaction["member"]["user"], &interaction["user"]].into_iter().find(|user| user["id"].is_string())?;
    Some(Inbound {
        key: id,
        address: place_in(interaction["channel_id"].as_str()?, &interaction["channel"]).address,
        in_group: interaction["guild_id"].is_string(),
        sender: person(user),
        message_id,
        content,
        mentions_bot: true,
        ..Inbound::default()
    })
}

fn person(user: &Value) -> Person {
    Person {
        id: user["id"].text().into(),
        username: None,
        name: user["global_name"].given().unwrap_or(user["username"].text().into()),
    }
}

fn quote(reference: &Value, quoted: &Value, bot: &str) -> Quote {
    let id = format!("{}/{}", reference["channel_id"].text(), reference["message_id"].text());
    reading(quoted, bot).into_quote(id, quoted["author"]["id"] == bot)
}

pub(super) fn reading(message: &Value, bot: &str) -> Reading {
    let mut text = message["content"].text().replace("<@!", "<@").replace(&format!("<@{bot}>"), "");
    for user in message["mentions"].items() {
        text = text.replace(&format!("<@{}>", user["id"].text()), &format!("@{}", person(user).name));
    }
    // What a bot or a webhook posts is often an embed alone.
    for embed in
        message["embeds"].items().iter().filter(|embed| embed["type"] == "rich" && message["author"]["bot"] == true)
    {
        let fields = embed["fields"].items().iter().flat_map(|field| [&field["name"], &field["value"]]);
        text.extend(
            [&embed["title"], &embed["description"]]
                .into_iter()
                .chain(fields)
                .filter_map(Loose::given)
                .map(|line| format!("\n{line}")),
        );
    }
    let file = |file: &Value| {
        let kind = match file["content_type"].text().split('/').next() {
            _ if file["waveform"].is_string() => FileKind::Voice,
            Some("image") => FileKind::Image,
            Some("video") => FileKind::Video,
            _ => FileKind::File,
        };
        RemoteFile::new(kind, file["url"].text(), file["filename"].given())
    };
    let unread = !message["sticker_items"].items().is_empty() || message["poll"].is_object();
    Reading { text, files: message["attachments"].items().iter().map(file).collect(), unread }
}
