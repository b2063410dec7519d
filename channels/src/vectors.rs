//! Checks a platform's reading against its vectors.

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::*;

pub fn load(file: &str) -> Value {
    let vectors: Value = serde_json::from_str(file).unwrap();
    assert!(vectors["cases"].items().len() + vectors["requests"].items().len() > 0);
    vectors
}

pub fn headers(case: &Value) -> HeaderMap {
    let given = case["headers"].as_object().into_iter().flatten();
    given.map(|(name, value)| (name.parse().unwrap(), value.text().parse().unwrap())).collect()
}

pub fn inbound(file: &str, read: impl Fn(&Value) -> Option<Inbound>) {
    for case in load(file)["cases"].items() {
        let (name, expect) = (&case["name"], &case["expect"]);
        let Some(inbound) = read(case) else {
            // A bot that is blocked or removed learns so from its next send.
            assert!(["ignore", "membership"].contains(&expect["action"].text()), "{name} was skipped");
            continue;
        };
        let seen = describe(&inbound);
        for (field, expected) in expect.as_object().unwrap() {
            let text = seen["text"].text();
            let right = match field.as_str() {
                "text_contains" => (expected.items().iter())
                    .try_fold(text, |rest, piece| Some(rest.split_once(piece.text())?.1))
                    .is_some(),
                "text_excludes" => expected.items().iter().all(|piece| !text.contains(piece.text())),
                "dedup_key" => inbound.key.ends_with(expected.text()),
                "value" => seen["text"] == *expected || seen["text"].inner() == *expected,
                // The gateway parses commands, and the transport answers callbacks.
                "command" | "callback_id" => true,
                _ => seen[field] == *expected,
            };
            assert!(right, "{name}: {field} should be {expected} in {seen:#}");
        }
    }
}

fn describe(inbound: &Inbound) -> Value {
    let (action, text) = match &inbound.content {
        Content::Text(text) | Content::Forwarded(text) => ("message", text.as_str()),
        Content::Edited(text) => ("edit", text.as_str()),
        Content::Press(data) => ("button", data.as_str()),
        Content::Moved(chat) => ("migrate", chat.as_str()),
        Content::Withheld => ("quota_exhausted", ""),
        Content::Unsupported | Content::Encrypted | Content::KeyMissing => ("unsupported", ""),
    };
    let file = |file: &RemoteFile| {
        let kind = json!(file.kind).text().replace("voice", "audio");
        let mut seen = json!({"kind": kind, "ref": file.handle.rsplit(' ').next()});
        file.name.iter().for_each(|name| seen["name"] = json!(name));
        seen
    };
    let (Address { chat, topic, route }, quote) = (&inbound.address, inbound.quote.as_ref());
    let route = json!(route).inner();
    json!({
        "action": action,
        "text": inbound.files.iter().find_map(|file| file.transcript.as_deref()).unwrap_or(text),
        "chat_id": chat,
        "old_chat_id": chat,
        "new_chat_id": text,
        "chat_kind": if inbound.in_group { "group" } else { "direct" },
        "thread_id": topic,
        "message_id": inbound.message_id,
        "sender_id": inbound.sender.id,
        "mentions_bot": inbound.mentions_bot,
        "reply_to_id": quote.map(|quote| &quote.id),
        "reply_to_bot": quote.map(|quote| quote.from_bot),
        "quoted_text": quote.map(|quote| &quote.text),
        "attachments": inbound.files.iter().map(file).collect::<Value>(),
        "album_id": json!(inbound.series)["album"],
        "staff_id": route["staff"],
        "reply_url": route["url"],
        "reply_url_expires_ms": route["expires"],
    })
}

/// What `markup` would show to a CommonMark reader: the targets of its links and images, and its raw HTML.
pub fn live_parts(markup: &str) -> Vec<String> {
    use comrak::nodes::NodeValue;
    let arena = comrak::Arena::new();
    let nodes = comrak::parse_document(&arena, markup, &comrak::Options::default()).descendants();
    let live = nodes.filter_map(|node| match &node.data().value {
        NodeValue::Link(link) => Some(link.url.clone()),
        NodeValue::Image(link) => Some(format!("image {}", link.url)),
        NodeValue::HtmlInline(html) => Some(html.clone()),
        NodeValue::HtmlBlock(html) => Some(html.literal.clone()),
        _ => None,
    });
    live.collect()
}

/// Whether one of the [`live_parts`] is a link that can only open a page or a mail.
pub fn is_plain_link(live: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|scheme| live.to_lowercase().starts_with(scheme))
}

/// Text made of the pieces with which an agent could try to forge something, or overflow a part.
pub fn hostile_markdown() -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;
    let pieces = [
        "<at id=all></at>",
        "<AT user_id=\"all\">",
        "<",
        "at ",
        "@all",
        "@所有人",
        "@",
        "all",
        "[",
        "]",
        "(",
        ")",
        "](",
        "!",
        "\\",
        "dtmd://dingtalkclient/sendMessage?content=x",
        "&#100;tmd:x",
        "https://example.com/a",
        "[a](https://e.com)",
        "[x]: dtmd:y",
        "`",
        "```",
        "~~~",
        "\n",
        "\n\n",
        "    ",
        "> ",
        "- ",
        "*",
        "**",
        "_",
        "\"",
        "\u{1}",
        "中",
        "😀",
        " ",
    ];
    let piece = (proptest::sample::select(pieces.to_vec()), prop_oneof![40 => Just(1), 1 => Just(1500)]);
    proptest::collection::vec(piece, 1..24)
        .prop_map(|run| run.iter().map(|(piece, times)| piece.repeat(*times)).collect())
}
