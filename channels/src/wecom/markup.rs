//! WeCom's Markdown, and the card that holds a message's buttons.

use serde_json::{Value, json};

use super::connection::new_id;
use crate::markdown::{self, Dialect, Size};
use crate::outbound::{Format, Message, Part};

/// A message may have 20,480 bytes. The rest is for typed buttons.
const MOST_BYTES: usize = 16_000;
const LIMIT: Size = Size { units: 4000, entities: 100 };
const DIALECT: Dialect = Dialect { escape, defuse, line_break: "\n" };
const MOST_BUTTONS: usize = 6;
const LONGEST_TITLE: usize = 26;

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    markdown::fitting_parts(text, format, LIMIT, &|blocks| DIALECT.write(blocks), |part| {
        part.markup.len() <= MOST_BYTES
    })
}

/// With its buttons as what to type, which always works.
pub(super) fn content(message: &Message<'_>) -> String {
    message.part.markup.clone() + &escape(&message.typed_buttons())
}

pub(super) fn card(message: &Message<'_>) -> Option<Value> {
    let buttons = message.buttons.iter().flatten().enumerate();
    // Two buttons may do the same, and may not have the same key.
    let buttons: Vec<_> = buttons
        .map(|(index, button)| json!({"text": button.label, "key": format!("{index} {}", button.data)}))
        .collect();
    let title: String = defuse(&message.summary()).chars().take(LONGEST_TITLE).collect();
    // The cut can leave a mention of a longer name, such as `@allure`.
    let title = title.trim_end_matches("@all");
    let card = json!({"card_type": "button_interaction", "main_title": {"title": title}, "button_list": buttons, "task_id": new_id()});
    (1..=MOST_BUTTONS).contains(&buttons.len()).then(|| json!({"msgtype": "template_card", "template_card": card}))
}

/// Breaks mentions, and the tag that folds text away as thinking.
fn defuse(text: &str) -> String {
    markdown::broken_where(text, |rest| {
        ["<@", "<think", "</think", "@所有人"].iter().any(|word| rest.starts_with(word))
            || rest.strip_prefix("@all").is_some_and(|after| !after.starts_with(|c: char| c.is_ascii_alphanumeric()))
    })
}

/// No escape is documented, so what could act is broken up instead.
fn escape(text: &str) -> String {
    markdown::without_escapes(&defuse(text))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::vectors;

    #[test]
    fn ordinary_names_and_addresses_can_be_copied() {
        let text = "npm i @allure/core https://e.com/app/[id]/page.tsx?ids[]=3";
        assert_eq!(render(text, Format::Markdown)[0].markup, text);
    }

    #[test]
    fn a_title_is_not_cut_into_a_mention() {
        let part = &render("May I run npm install @allure/core?", Format::Markdown)[0];
        let buttons = &[vec![crate::outbound::Button { label: "Allow".into(), data: "yes".into() }]];
        let card = card(&Message { buttons, ..Message::new(part) }).unwrap();
        assert_eq!(card["template_card"]["main_title"]["title"], "May I run npm install ");
    }

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            let mut after_all = part.markup.split("@all").skip(1);
            assert!(
                part.markup.len() <= MOST_BYTES
                    && !["<@", "<think"].iter().any(|word| part.markup.contains(word))
                    && after_all.all(|after| after.starts_with(|c: char| c.is_ascii_alphanumeric())),
                "{}",
                part.markup
            );
            assert!(vectors::live_parts(&part.markup).iter().all(|url| vectors::is_plain_link(url)), "{}", part.markup);
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_mentions_forges_or_overflows(text in vectors::hostile_markdown(), tail in "(<@ada>|@all|<think>|`|\n){0,30}") {
            check_rendering(&(text + &tail));
        }
    }
}
