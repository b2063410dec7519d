//! DingTalk's Markdown. It has no documented escapes, so what could act is broken up instead.

use crate::markdown::{self, Dialect, Size};
use crate::outbound::{Format, Message, Part};

/// A message may have 15,000 bytes, and a unit takes up to four. The rest is for the title and typed buttons.
const LIMIT: Size = Size { units: 3000, entities: 60 };
const DIALECT: Dialect = Dialect { escape, defuse, line_break: "  \n" };

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    markdown::parts(text, format, LIMIT, |blocks| DIALECT.write(blocks))
}

/// With its buttons as what to type, which always works.
pub(super) fn markdown(message: &Message<'_>) -> String {
    message.part.markup.clone() + &escape(&message.typed_buttons()).replace('\n', DIALECT.line_break)
}

pub(super) fn plain(message: &Message<'_>) -> String {
    defuse(&(message.part.plain.clone() + &message.typed_buttons()))
}

/// Breaks mentions of everyone, and the app's own schemes, with which a tap sends a message as the person.
pub(super) fn defuse(text: &str) -> String {
    markdown::broken_where(text, |rest| {
        let starts = |word: &str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        // Not every client is known to honour a fence, and a reference can spell any scheme.
        ["@所有人", "dtmd:", "dingtalk:", "&#x"].into_iter().any(starts)
            || starts("&#") && rest[2..].starts_with(|c: char| c.is_ascii_digit())
            || starts("@all") && !rest[4..].starts_with(|c: char| c.is_ascii_alphanumeric())
    })
}

fn escape(text: &str) -> String {
    markdown::without_escapes(&defuse(text))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::markdown::BREAK;
    use crate::vectors;

    #[test]
    fn lines_break_and_names_stay_whole() {
        assert_eq!(defuse("@AllArgs @ALL"), "@AllArgs @\u{200b}ALL");
        let part = &render("**a**\n__init__.py list[0]\n\n- b\n  - [c](https://e.com)", Format::Markdown)[0];
        let expected = "**a**  \n`__init__.py` list[0]\n\n• b  \n\u{a0}\u{a0}\u{a0}• [c](https://e.com)";
        assert_eq!(part.markup.replace(BREAK, ""), expected);
    }

    #[test]
    fn a_link_mentions_nobody_and_keeps_its_address() {
        let part = &render("[p](https://e.com/@all/@allen?to=dtmd:x&by=@所有人)", Format::Markdown)[0];
        assert_eq!(part.markup, "\u{200b}[p](https://e.com/%40all/@allen?to=%64tmd:x&by=%40所有人)");
        let part = &render("[p](https://e.com/@alldtmd:x?a=1&#top)", Format::Markdown)[0];
        assert_eq!(part.markup, "\u{200b}[p](https://e.com/%40all%64tmd:x?a=1&#top)");
    }

    #[test]
    fn addresses_full_of_breaks_do_not_overflow() {
        check_rendering(&format!("[a](https://e.com/{}) ", "\u{200b}".repeat(660)).repeat(4));
    }

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            for sent in [markdown(&Message::new(&part)), plain(&Message::new(&part))] {
                assert!(
                    !["@all ", "@all@", "@所有人", "dtmd:", "&#100"].iter().any(|word| sent.contains(word)),
                    "{sent}"
                );
            }
            assert!(serde_json::json!({"text": part.markup}).to_string().len() < 13_500);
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
