//! A message's text and blocks.

use serde_json::{Value, json};

use crate::markdown::{self, BREAK, Dialect, Size, backslashed, escape_html};
use crate::outbound::{Button, Format, Message, Part};

/// A section of plain text may have 3,000 characters, and a Markdown block 12,000.
const LIMIT: Size = Size { units: 2900, entities: 100 };
const DIALECT: Dialect = Dialect { escape, defuse, line_break: "\n" };
const LONGEST_LABEL: usize = 75;

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    let fits = |part: &Part| part.markup.chars().count() <= 11_000 && escape_html(&part.plain).chars().count() <= 3000;
    markdown::fitting_parts(text, format, LIMIT, &|blocks| DIALECT.write(blocks), fits)
}

/// The fields that a post and an update share. `text` is also what a notification, a share and the history give.
pub(super) fn fields(message: &Message<'_>) -> Value {
    let text = escape_html(&message.part.plain);
    let body = match message.is_plain() {
        true => json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}),
        false => json!({"type": "markdown", "text": message.part.markup}),
    };
    let button = |(index, Button { label, data }): (usize, &Button)| {
        let label: String = label.chars().take(LONGEST_LABEL).collect();
        json!({"type": "button", "action_id": index.to_string(), "value": data, "text": {"type": "plain_text", "text": label}})
    };
    let rows = message.buttons.iter().filter(|row| !row.is_empty());
    let rows =
        rows.map(|row| json!({"type": "actions", "elements": row.iter().enumerate().map(button).collect::<Value>()}));
    // In a section, an address cannot be tapped.
    let body = (!message.is_plain() || !message.buttons.is_empty()).then_some(body);
    json!({"text": text, "mrkdwn": false, "parse": "none", "blocks": body.into_iter().chain(rows).collect::<Value>()})
}

fn escape(text: &str) -> String {
    let escaped = backslashed(&escape_html(text), "\\`*_[]~|");
    ["@here", "@channel", "@everyone"]
        .iter()
        .fold(escaped, |text, name| text.replace(name, &format!("@{BREAK}{}", &name[1..])))
}

/// An entity might show as it is in code, so only what could notify is broken.
fn defuse(code: &str) -> String {
    ['!', '@', '#']
        .iter()
        .fold(code.to_owned(), |code, sign| code.replace(&format!("<{sign}"), &format!("<{BREAK}{sign}")))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            let sent = fields(&Message::new(&part)).to_string();
            assert!(!sent.contains("<!") && !sent.contains("<@"), "{sent}");
            assert!(part.markup.chars().count() <= 12_000);
        }
    }

    #[test]
    fn a_link_that_is_written_out_spells_no_mention_with_the_text_before_it() {
        let text = format!("@[here {}](https://e.com/{})", "word ".repeat(160), "&".repeat(1500));
        assert!(render(&text, Format::Markdown)[0].markup.starts_with("@\u{200b}here word"));
    }

    proptest::proptest! {
        #[test]
        fn no_text_notifies_or_overflows(text in crate::vectors::hostile_markdown(), tail in "(<!channel>|<@U1>|`|&|\n|```){0,40}") {
            check_rendering(&(text + &tail));
        }
    }
}
