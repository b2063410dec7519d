//! Reads callbacks.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::address::Address;
use crate::inbound::{Content, FileKind, Inbound, Person, Reading, RemoteFile};
use crate::json::Loose;

/// What an address carries so that the bot can answer there.
#[derive(Serialize, Deserialize)]
pub(super) struct Route {
    pub group: bool,
    /// That of the last message. A stream can only be a reply to one.
    pub request: String,
}

impl Route {
    pub fn of(to: &Address) -> Option<Self> {
        serde_json::from_str(to.route.as_deref()?).ok()
    }
}

/// `None` for an event that nobody meant as a message, such as opening the chat.
pub(super) fn read(frame: &Value, bot_name: &str) -> Option<Inbound> {
    let body = &frame["body"];
    let (id, sender) = (body["msgid"].given()?, body["from"]["userid"].given()?);
    let group = body["chatid"].given().filter(|_| body["chattype"] != "single");
    let mut inbound = Inbound {
        key: id.clone(),
        in_group: group.is_some(),
        // From a group, nothing else is sent to a bot.
        mentions_bot: group.is_some(),
        address: Address { chat: group.unwrap_or(sender.clone()), topic: None, route: None },
        // An id is the same in either letter case, and no name is given.
        sender: Person { id: sender.to_lowercase(), username: None, name: sender },
        message_id: id,
        ..Inbound::default()
    };
    if frame["cmd"] == "aibot_event_callback" {
        // The vendor's SDK and its plugin disagree on where these are.
        let press = [&body["event"]["template_card_event"], &body["event"]]
            .into_iter()
            .find(|press| press["event_key"].is_string())?;
        inbound.content = Content::Press(press["event_key"].text().split_once(' ')?.1.into());
        return Some(inbound);
    }
    let mut reading = reading(body);
    if inbound.in_group {
        reading.text = without_mention(reading.text.trim(), bot_name);
    }
    (inbound.content, inbound.files, inbound.unread) = reading.into_content();
    inbound.quote = body["quote"].is_object().then(|| self::reading(&body["quote"]).into_quote(String::new(), false));
    inbound.address.route =
        Some(json!(Route { group: inbound.in_group, request: frame["headers"]["req_id"].text().into() }).to_string());
    Some(inbound)
}

fn reading(message: &Value) -> Reading {
    let mut reading = Reading::default();
    let pieces = if message["msgtype"] == "mixed" {
        message["mixed"]["msg_item"].items()
    } else {
        std::slice::from_ref(message)
    };
    for piece in pieces {
        let (kind, content) = (piece["msgtype"].text(), &piece[piece["msgtype"].text()]);
        let file =
            |kind| RemoteFile::new(kind, format!("{} {}", content["aeskey"].text(), content["url"].text()), None);
        match kind {
            "text" => reading.text.extend([content["content"].text(), "\n"]),
            "image" => reading.files.push(file(FileKind::Image)),
            "file" => reading.files.push(file(FileKind::File)),
            "video" => reading.files.push(file(FileKind::Video)),
            // There is no audio, only what WeCom heard.
            "voice" if content["content"].given().is_some() => {
                reading.files.push(RemoteFile { transcript: content["content"].given(), ..file(FileKind::Voice) })
            }
            _ => reading.unread = true,
        }
    }
    reading
}

/// With no name to go by, a first word that begins with `@` is taken for the mention.
fn without_mention(text: &str, bot_name: &str) -> String {
    let mention = format!("@{}", bot_name.trim_start_matches('@'));
    match text.strip_prefix('@') {
        _ if mention.len() > 1 && text.contains(&mention) => text.replacen(&mention, "", 1),
        Some(rest) => rest.split_once(char::is_whitespace).unwrap_or_default().1.into(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::without_mention;

    #[test]
    fn a_mention_goes_wherever_its_name_is_known() {
        assert_eq!(without_mention("@bot\u{2005}/new", ""), "/new");
        assert_eq!(without_mention("@Code Bot /new", "Code Bot"), " /new");
        assert_eq!(without_mention("ask @ada @Code Bot", "@Code Bot"), "ask @ada ");
    }
}
