//! A message's content and components.

use serde_json::{Value, json};

use crate::markdown::{self, Dialect, Size, backslashed};
use crate::outbound::{Button, Format, Message, Part};

const LONGEST: usize = 2000;
const LIMIT: Size = Size { units: 1850, entities: 200 };
/// `allowed_mentions` keeps every mention silent, so code stays as it is.
const DIALECT: Dialect =
    Dialect { escape: |text| backslashed(text, "\\`*_[]~|<"), defuse: str::to_owned, line_break: "\n" };
const ROWS: usize = 5;
const IN_A_ROW: usize = 5;
const LONGEST_LABEL: usize = 80;
const NO_LINK_PREVIEWS: u32 = 1 << 2;
pub(super) const NO_NOTIFICATION: u32 = 1 << 12;

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    let fits = |part: &Part| part.markup.encode_utf16().count() <= LONGEST;
    markdown::fitting_parts(text, format, LIMIT, &|blocks| DIALECT.write(blocks), fits)
}

/// The fields that a post and an edit share. An edit without `allowed_mentions` would have `@everyone` read again.
pub(super) fn fields(message: &Message<'_>, flags: u32) -> Value {
    json!({
        "content": if message.plain { &message.part.plain } else { &message.part.markup },
        "components": components(message.buttons),
        "allowed_mentions": {"parse": []},
        "flags": NO_LINK_PREVIEWS | flags,
    })
}

/// Too many rows are packed into fewer. Each button is a command, so any past the last row can still be typed.
fn components(rows: &[Vec<Button>]) -> Value {
    let (all, mut count) = (rows.concat(), 0);
    let mut rows: Vec<_> = rows.iter().flat_map(|row| row.chunks(IN_A_ROW)).collect();
    if rows.len() > ROWS {
        rows = all.chunks(all.len().div_ceil(ROWS).min(IN_A_ROW)).take(ROWS).collect();
    }
    let mut button = |Button { label, data }: &Button| {
        // Two buttons may do the same, and may not have the same id.
        count += 1;
        let label: String = label.chars().take(LONGEST_LABEL).collect();
        json!({"type": 2, "style": 2, "label": label, "custom_id": format!("{count} {data}")})
    };
    rows.iter().map(|row| json!({"type": 1, "components": row.iter().map(&mut button).collect::<Value>()})).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    #[test]
    fn names_and_addresses_stay_whole() {
        let part = &render("__init__.py <@1> https://e.com/a_b_c `a_b`", Format::Markdown)[0];
        assert_eq!(part.markup.replace('\u{200b}', ""), r"\_\_init\_\_.py \<@1> https://e.com/a_b_c `a_b`");
        let long_link = format!("[a](https://e.com/{})", "x".repeat(1980));
        assert_eq!(
            render(&long_link, Format::Markdown).iter().map(|part| part.markup.matches('x').count()).sum::<usize>(),
            1980
        );
    }

    pub fn check_rendering(text: &str) {
        for part in render(text, Format::Markdown) {
            assert!([&part.markup, &part.plain].iter().all(|text| text.encode_utf16().count() <= LONGEST));
        }
    }

    proptest::proptest! {
        #[test]
        fn no_part_overflows(text in crate::vectors::hostile_markdown(), marks in 0..3000usize) {
            check_rendering(&(text + &"_|".repeat(marks)));
        }
    }
}
