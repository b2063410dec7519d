//! Reads the content of a message.

use serde_json::{Value, json};

use crate::inbound::{FileKind, Reading, RemoteFile};
use crate::json::Loose;

pub(super) fn reading(content: &Value) -> Reading {
    let body = content["body"].text();
    let kind = match content["msgtype"].text() {
        "m.text" | "m.emote" | "m.notice" => return Reading { text: without_quote(content), ..Reading::default() },
        "m.audio" if content["org.matrix.msc3245.voice"].is_object() => FileKind::Voice,
        "m.image" => FileKind::Image,
        "m.video" => FileKind::Video,
        "m.file" | "m.audio" => FileKind::File,
        _ => return Reading { unread: true, ..Reading::default() },
    };
    // An encrypted file comes with its key.
    let handle = if content["file"].is_object() { content["file"].clone() } else { json!({"url": content["url"]}) };
    let name = content["filename"].given().unwrap_or(body.into());
    let caption = if name == body { "" } else { body };
    Reading { text: caption.into(), files: vec![RemoteFile::new(kind, handle.to_string(), Some(name))], unread: false }
}

/// Older clients begin a reply with the lines that it quotes.
fn without_quote(content: &Value) -> String {
    let body = content["body"].text();
    match content["m.relates_to"]["m.in_reply_to"].is_object()
        && body.trim_start_matches("> ").trim_start_matches("* ").starts_with("<@")
        && body.starts_with("> ")
    {
        true => body.lines().skip_while(|line| line.starts_with('>')).collect::<Vec<_>>().join("\n"),
        false => body.into(),
    }
}

pub(super) fn mentions(content: &Value, user: &str) -> bool {
    let linked = || {
        percent_encoding::percent_decode_str(content["formatted_body"].text())
            .decode_utf8_lossy()
            .contains(&format!("matrix.to/#/{user}"))
    };
    let listed = content["m.mentions"]["user_ids"].items().iter().any(|id| id == user);
    listed || without_quote(content).trim_start().starts_with(user) || content["m.mentions"].is_null() && linked()
}

/// Clients write a mention as the id, the name, or a link with either.
pub(super) fn without_mention<'a>(text: &'a str, user: &str, name: &str) -> &'a str {
    let text = text.trim_start();
    let after_link = || {
        let (label, rest) = text.strip_prefix('[')?.split_once("](https://matrix.to/")?;
        [user, name].contains(&label).then_some(rest.split_once(')')?.1)
    };
    let ends_word = |rest: &&str| !rest.starts_with(|c: char| c.is_alphanumeric() || "_-'’".contains(c));
    let rest =
        after_link().or(text.strip_prefix(user)).or(text.trim_start_matches('@').strip_prefix(name)).filter(ends_word);
    rest.map_or(text, |rest| rest.trim_start_matches([':', ',', '：', '，']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clients_mention_goes() {
        for text in ["Bot: !new", "@bot:e.com !new", "[@bot:e.com](https://matrix.to/#/@bot:e.com) !new", "@Bot, !new"]
        {
            assert_eq!(without_mention(text, "@bot:e.com", "Bot").trim(), "!new");
        }
        assert_eq!(without_mention("Both fail", "@bot:e.com", "Bot"), "Both fail");
    }

    #[test]
    fn a_reply_keeps_its_own_quotation() {
        let reply = |body| json!({"msgtype": "m.text", "body": body, "m.relates_to": {"m.in_reply_to": {}}});
        assert_eq!(reading(&reply("> <@bot:e.com> a\n> b\n\nwhy?")).text.trim(), "why?");
        assert_eq!(reading(&reply("> a\nwhy?")).text, "> a\nwhy?");
    }
}
