//! A message's content, with reactions that stand in for buttons.

use serde_json::{Value, json};

use crate::json::Loose;
use crate::markdown::{self, BREAK, Block, Html, Size, escape_html};
use crate::outbound::{Button, Format, Message, Part};

/// An event may have 65,536 bytes. An edit holds the content twice, and encryption adds a third.
const MOST_BYTES: usize = 17_000;
const LIMIT: Size = Size { units: 6000, entities: 300 };
pub(super) const REACTIONS: [&str; 10] = ["1️⃣", "2️⃣", "3️⃣", "4️⃣", "5️⃣", "6️⃣", "7️⃣", "8️⃣", "9️⃣", "🔟"];
/// The message itself says what each reaction does, so nothing has to be stored for it.
const BUTTONS: &str = "threadline.buttons";

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    let html = Html { prose: &|text| escape_html(&defuse(text)), table: "<table>" };
    let markup = |blocks: &[Block]| blocks.iter().map(|block| html.structured(block)).collect();
    markdown::fitting_parts(text, format, LIMIT, &markup, |part| {
        json!([part.markup, part.plain]).to_string().len() <= MOST_BYTES
    })
}

/// A server that does not know `m.mentions` goes by this word.
fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let calls_room = text[at..].get(.."@room".len()).is_some_and(|word| word.eq_ignore_ascii_case("@room"));
        defused.extend([c].into_iter().chain(calls_room.then_some(BREAK)));
    }
    defused
}

pub(super) fn content(message: &Message<'_>) -> Value {
    let (body, buttons) = (defuse(&message.part.plain), message.buttons.concat());
    let line = |(index, Button { label, data }): (usize, &Button)| {
        let sign = REACTIONS.get(index).filter(|_| !message.live).unwrap_or(&"▸");
        let typed = data.strip_prefix('/').map_or(data.clone(), |command| format!("!{command}"));
        defuse(&if label == data { format!("{sign} {typed}") } else { format!("{sign} {label}: {typed}") })
    };
    let lines = buttons.iter().enumerate().map(line).collect::<Vec<_>>().join("\n");
    // By default, a notice makes no phone ring.
    let mut content =
        json!({"msgtype": if message.silent { "m.notice" } else { "m.text" }, "body": body, "m.mentions": {}});
    let mut html = (!message.is_plain()).then(|| message.part.markup.clone());
    if !buttons.is_empty() {
        let data: Vec<_> = buttons.iter().take(REACTIONS.len()).map(|button| &button.data).collect();
        content[BUTTONS] = json!({"data": data, "body_ends": body.len(), "html_ends": message.part.markup.len()});
        content["body"] = format!("{body}\n\n{lines}").into();
        html = html.map(|html| format!("{html}<p>{}</p>", escape_html(&lines).replace('\n', "<br>")));
    }
    if let Some(html) = html {
        (content["format"], content["formatted_body"]) = ("org.matrix.custom.html".into(), html.into());
    }
    content
}

/// `None` if it has no buttons.
pub(super) fn without_buttons(mut content: Value) -> Option<Value> {
    let fields = content.as_object_mut()?;
    let buttons = fields.remove(BUTTONS)?;
    fields.remove("m.relates_to");
    for (field, end) in [("body", "body_ends"), ("formatted_body", "html_ends")] {
        if let Some(text) = fields.get_mut(field) {
            *text = text.text().get(..buttons[end].count() as usize)?.into();
        }
    }
    Some(content)
}

/// The data of the button that `reaction` stands for. One that has been removed is left for the gateway to refuse.
pub(super) fn pressed(event: &Value, reaction: &str) -> Option<String> {
    let bare = |emoji: &str| emoji.replace('\u{fe0f}', "");
    let index = REACTIONS.iter().position(|known| bare(known) == bare(reaction))?;
    [&event["latest"], &event["content"]].into_iter().find(|content| content[BUTTONS].is_object())?[BUTTONS]["data"]
        [index]
        .given()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            let content = content(&Message::new(&part));
            assert!(
                content.to_string().len() * 8 / 3 < 60_000 && !content["body"].text().to_lowercase().contains("@room")
            );
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_notifies_or_overflows(text in crate::vectors::hostile_markdown(), tail in "(@room|@ROOM|<|\"|\n){0,30}", times in 0..400usize) {
            check_rendering(&(text + &tail.repeat(times)));
        }
    }
}
