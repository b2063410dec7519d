//! Renders text as the HTML subset of the Bot API.

use crate::markdown::{self, Block, Html, Origin, Size, escape_html as escape};
use crate::outbound::{Format, Part};

/// Telegram allows 4,096 characters, and drops the styling past its 100th entity.
const LIMIT: Size = Size { units: 4096, entities: 100 };

/// With `rich`, a part that has a table or a heading is also written as a rich message.
pub(super) fn render(text: &str, format: Format, rich: bool) -> Vec<Part> {
    // In an agent's words a /command must not be one tap from running; in the gateway's own it should be.
    let sigils: &[char] = if format == Format::Plain { &['@'] } else { &['@', '/'] };
    let html = Html { prose: &|text| defuse(text, sigils), table: "<table bordered>" };
    let part = |blocks: &Vec<Block>| {
        let gains = rich && blocks.iter().any(|block| block.origin != Origin::None);
        let markup = markdown::join(blocks, |block| html.flat(block));
        Part {
            // A rich message's Markdown has live HTML in it, so this uses its HTML, in which text is easily kept as text.
            rich: gains.then(|| blocks.iter().map(|block| html.structured(block)).collect()),
            ..markdown::part(blocks, format, markup)
        }
    };
    markdown::cut(text, format, LIMIT).iter().map(part).collect()
}

/// Sets `@name` and `/command` as code, where Telegram neither notifies nor links.
fn defuse(text: &str, sigils: &[char]) -> String {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut html, mut done) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices(sigils) {
        if at < done || text[..at].ends_with(|c: char| c.is_alphanumeric() || "_/:.~-".contains(c)) {
            continue;
        }
        let end = text[at + 1..].find(|c| !in_name(c)).map_or(text.len(), |length| at + 1 + length);
        if end > at + 1 && !text[end..].starts_with('/') {
            html += &format!("{}<code>{}</code>", escape(&text[done..at]), &text[at..end]);
            done = end;
        }
    }
    html + &escape(&text[done..])
}

#[cfg(test)]
#[path = "html_tests.rs"]
mod tests;
