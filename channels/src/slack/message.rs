//! Reads messages, presses and the slash command.

use serde_json::Value;

use crate::address::Address;
use crate::catch_up::Post;
use crate::inbound::{Content, FileKind, Inbound, Person, Quote, Reading, RemoteFile};
use crate::json::Loose;

/// A `ts` in microseconds.
pub(super) fn position(ts: &Value) -> u64 {
    ts.text().replace('.', "").parse().unwrap_or_default()
}

pub(super) fn ts_at(position: u64) -> String {
    format!("{}.{:06}", position / 1_000_000, position % 1_000_000)
}

pub(super) fn thread_place(channel: &str, root: &str) -> String {
    format!("{channel}/{root}")
}

/// `None` for what no person wrote.
pub(super) fn read(bot: &str, channel: &str, event: &Value) -> Option<Post> {
    let is_edit = event["subtype"] == "message_changed";
    let message = if is_edit { &event["message"] } else { event };
    let by_person = ["", "file_share", "thread_broadcast", "me_message"].contains(&message["subtype"].text());
    // A link's preview changes a message too.
    let unchanged = is_edit && (message["edited"].is_null() || message["text"] == event["previous_message"]["text"]);
    if !by_person
        || unchanged
        || message["bot_id"].is_string()
        || message["user"] == bot
        || message["user"] == "USLACKBOT"
    {
        return None;
    }
    let (mut inbound, reading) = (envelope(channel, message, &message["user"])?, reading(bot, message));
    inbound.key = format!("{channel}/{}", event["ts"].given()?);
    inbound.mentions_bot = message["text"].text().contains(&format!("<@{bot}")) || message["parent_user_id"] == bot;
    inbound.topic_root = inbound.address.topic.as_ref().map(|root| thread_place(channel, root));
    inbound.quote = shared(bot, message);
    inbound.sent_at = Some(position(&event["ts"]) / 1_000_000);
    if is_edit {
        inbound.content = Content::Edited(reading.text.trim().into());
    } else {
        (inbound.content, inbound.files, inbound.unread) = reading.into_content();
    }
    let place = inbound.topic_root.clone().unwrap_or(channel.into());
    Some(Post { place, position: position(&event["ts"]), inbound })
}

pub(super) fn press(payload: &Value) -> Option<Inbound> {
    let (action, user) = (&payload["actions"][0], &payload["user"]["id"]);
    Some(Inbound {
        key: format!("press/{}/{}", user.text(), action["action_ts"].given()?),
        content: Content::Press(action["value"].given()?),
        ..envelope(payload["channel"]["id"].as_str()?, &payload["message"], user)?
    })
}

/// `/threadline stop` is `/stop`.
pub(super) fn slash_command(bot: &str, payload: &Value) -> Option<Inbound> {
    let typed = words(bot, payload["text"].text());
    let command = Some(typed.trim().trim_start_matches(['/', '!'])).filter(|command| !command.is_empty());
    Some(Inbound {
        key: format!("command/{}", payload["trigger_id"].given()?),
        message_id: payload["trigger_id"].text().into(),
        content: Content::Text(format!("/{}", command.unwrap_or("help"))),
        mentions_bot: true,
        ..envelope(payload["channel_id"].as_str()?, &Value::Null, &payload["user_id"])?
    })
}

fn envelope(channel: &str, message: &Value, user: &Value) -> Option<Inbound> {
    // A message that has replies names itself as its thread.
    let topic = message["thread_ts"].given().filter(|root| message["ts"] != *root);
    Some(Inbound {
        address: Address { chat: channel.into(), topic, route: None },
        in_group: !channel.starts_with('D'),
        sender: Person { id: user.given()?, ..Person::default() },
        message_id: message["ts"].text().into(),
        ..Inbound::default()
    })
}

pub(super) fn reading(bot: &str, message: &Value) -> Reading {
    let listed = message["files"].items();
    let files: Vec<_> = listed.iter().filter_map(file).collect();
    Reading { text: words(bot, message["text"].text()), unread: files.len() < listed.len(), files }
}

/// A file that another service keeps has no link to download.
fn file(file: &Value) -> Option<RemoteFile> {
    let (link, mime) =
        (file["url_private_download"].given().filter(|_| file["is_external"] != true)?, file["mimetype"].text());
    let kind = match mime.split('/').next() {
        _ if file["subtype"] == "slack_audio" => FileKind::Voice,
        Some("image") => FileKind::Image,
        Some("video") => FileKind::Video,
        _ => FileKind::File,
    };
    let is_html = mime == "text/html" || file["filetype"] == "html";
    Some(RemoteFile::new(kind, format!("{is_html} {link}"), file["name"].given()))
}

/// Slack's only quote is a shared message.
fn shared(bot: &str, message: &Value) -> Option<Quote> {
    let is_message = |attachment: &&Value| attachment["is_share"] == true || attachment["is_msg_unfurl"] == true;
    let shared = message["attachments"].items().iter().find(is_message)?;
    let id = thread_place(shared["channel_id"].text(), shared["ts"].text());
    Some(reading(bot, shared).into_quote(id, shared["author_id"] == bot))
}

/// The text as it was typed, without the bot's mention.
fn words(bot: &str, text: &str) -> String {
    let mut pieces = text.split('<');
    let mut typed = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((token, rest)) = piece.split_once('>') else {
            typed.extend(["<", piece]);
            continue;
        };
        let (target, label) = token.split_once('|').unwrap_or((token, ""));
        typed += &match (target.chars().next(), label) {
            _ if target.strip_prefix('@') == Some(bot) => String::new(),
            (Some('!'), "") => target.replacen('!', "@", 1),
            (_, "") => target.into(),
            (Some(sign @ ('@' | '#')), _) => format!("{sign}{label}"),
            // Slack makes a link of any word that looks like a host, such as `main.rs`.
            _ if target.starts_with('!') || target.ends_with(label) => label.into(),
            _ => format!("{label} ({target})"),
        };
        typed += rest;
    }
    typed.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_comes_as_it_was_typed() {
        let sent = "<@UBOT> see <http://main.rs|main.rs>, <https://e.com?a&amp;b|this> &amp;lt; <@U2> <#C1|dev> <!here> a &lt; b";
        assert_eq!(words("UBOT", sent).trim(), "see main.rs, this (https://e.com?a&b) &lt; @U2 #dev @here a < b");
    }

    #[test]
    fn only_a_persons_own_words_and_edits_are_read() {
        let message = json!({"user": "U1", "text": "b", "ts": "1.000001", "edited": {}});
        let edit = |before| json!({"subtype": "message_changed", "ts": "2.000001", "message": message, "previous_message": {"text": before}});
        let edited = read("UBOT", "D1", &edit("a")).unwrap().inbound;
        assert_eq!((edited.content, &*edited.message_id), (Content::Edited("b".into()), "1.000001"));
        let others = [
            edit("b"),
            json!({"user": "U1", "bot_id": "B1", "ts": "1.1"}),
            json!({"user": "U1", "subtype": "channel_join", "ts": "1.1"}),
        ];
        assert!(others.iter().all(|event| read("UBOT", "D1", event).is_none()));
    }
}
