//! Cards, in schema 2.0. One unknown property, image or excess table has the whole card refused, so these hold none.

use serde_json::{Value, json};

use super::route::Route;
use crate::address::Address;
use crate::markdown::{self, BREAK, Dialect, Size};
use crate::outbound::{Button, Format, Message, Part};

/// A request may have 30 KB, and a unit takes up to six bytes once it is escaped.
const LIMIT: Size = Size { units: 4000, entities: 100 };
const DIALECT: Dialect = Dialect { escape, defuse, line_break: "\n" };

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    markdown::parts(text, format, LIMIT, |blocks| DIALECT.write(blocks))
}

/// Feishu refuses what looks like an e-mail address, also with an invisible character in it. `None` if there is none.
pub(super) fn without_addresses(part: &Part) -> Option<Part> {
    let spelled = |text: &str| {
        let in_address = |at: usize| {
            at > 0
                && !text[..at].ends_with(|c: char| c.is_whitespace() || c == '@')
                && text[at + 1..].starts_with(|c: char| c.is_alphanumeric() || c == BREAK)
        };
        let pieces = text
            .char_indices()
            .map(|(at, c)| if c == '@' && in_address(at) { "[at]" } else { &text[at..at + c.len_utf8()] });
        pieces.collect::<String>()
    };
    Some(Part { markup: spelled(&part.markup), plain: spelled(&part.plain), ..part.clone() })
        .filter(|spelled| spelled != part)
}

/// `<at>` tags are live in every kind of message, and may be so in code too.
pub(super) fn defuse(text: &str) -> String {
    let mut pieces = text.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut text, piece| {
        let name = piece.trim_start().split(|c: char| !c.is_ascii_alphanumeric()).next();
        let tag = name.is_some_and(|name| name.eq_ignore_ascii_case("at"));
        text.extend(['<'].into_iter().chain(tag.then_some(BREAK)));
        text + piece
    })
}

/// The cards' Markdown has character references, and no backslash escapes.
fn escape(text: &str) -> String {
    let escaped = |c: char| if "&<>*_~`[]\\#|".contains(c) { format!("&#{};", u32::from(c)) } else { c.into() };
    defuse(text).chars().map(escaped).collect()
}

pub(super) fn card(to: &Address, message: &Message<'_>) -> Value {
    let label = |text: &str| json!({"tag": "plain_text", "content": defuse(text)});
    let text = match message.part.format == Format::Markdown && !message.plain {
        true => json!({"tag": "markdown", "content": message.part.markup}),
        false => json!({"tag": "div", "text": label(&message.part.plain)}),
    };
    // A press says neither its thread nor the kind of its chat.
    let button = |Button { label: name, data }: &Button| {
        let value =
            json!({"command": data, "topic": to.topic.as_deref().unwrap_or_default(), "group": Route::of(to).group});
        json!({
            "tag": "button",
            "type": "default",
            "text": label(name),
            "behaviors": [{"type": "callback", "value": value}],
        })
    };
    let elements: Value = [text].into_iter().chain(message.buttons.iter().flatten().map(button)).collect();
    let config = json!({"update_multi": true, "summary": {"content": defuse(&message.summary())}});
    json!({"schema": "2.0", "config": config, "body": {"elements": elements}})
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::vectors;

    fn markup(text: &str) -> String {
        render(text, Format::Markdown)[0].markup.replace(BREAK, "")
    }

    #[test]
    fn styles_survive_and_the_rest_is_text() {
        assert_eq!(defuse("#include <atomic>"), "#include <atomic>");
        assert_eq!(
            markup("# Title\n**注意：**请看 `a*b` __init__.py"),
            "**Title**\n\n**注意：**请看 `a*b` &#95;&#95;init&#95;&#95;.py"
        );
        assert_eq!(markup("![shot](https://e.com/a(1).png)"), "[shot](https://e.com/a%281%29.png)");
        assert_eq!(markup("|a|b|\n|-|-|\n|1|2|"), "```\na │ b\n──┼──\n1 │ 2\n```");
        assert_eq!(markup("[go](https://applink.feishu.cn/client/x)"), "go (https://applink.feishu.cn/client/x)");
        for host in [r"e.com\\@applink.feishu.cn", "&amp;#97;pplink.feishu.cn", "applink.feishu.cn&amp;sol;@e.com"] {
            assert!(markup(&format!("[go](https://{host}/client/x)")).starts_with("go (https://"), "{host}");
        }
    }

    #[test]
    fn seven_tables_arrive_whole_and_none_as_a_table() {
        let shown = markup(&"|a|b|\n|-|-|\n|1|2|\n\n".repeat(7));
        assert_eq!((shown.matches("1 │ 2").count(), shown.contains('|')), (7, false));
    }

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            let content = card(&Address::default(), &Message::new(&part)).to_string();
            assert!(!content.to_lowercase().contains("<at "), "{content}");
            assert!(json!({"content": content}).to_string().len() < 27_000);
            let live = vectors::live_parts(&part.markup);
            assert!(live.iter().all(|url| vectors::is_plain_link(url)), "{live:?} in {}", part.markup);
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_mentions_forges_or_overflows(text in vectors::hostile_markdown()) {
            check_rendering(&text);
        }
    }
}
