//! Renders text as the HTML subset of the Bot API.

use crate::markdown::{self, Block, Kind, Origin, Size, Span};
use crate::outbound::{Format, Part};

/// Telegram allows 4,096 characters, and drops the styling past its 100th entity.
const LIMIT: Size = Size { units: 4096, entities: 100 };

const MOST_COLUMNS: usize = 20;

/// With `rich`, a part that has a table or a heading is also written as a rich message.
pub(super) fn render(text: &str, format: Format, rich: bool) -> Vec<Part> {
    // In an agent's words a /command must not be one tap from running; in the gateway's own it should be.
    let sigils: &[char] = if format == Format::Plain { &['@'] } else { &['@', '/'] };
    let part = |blocks: &Vec<Block>| {
        let gains = rich && blocks.iter().any(|block| block.origin != Origin::None);
        let markup = markdown::join(blocks, |block| block_html(block, sigils));
        Part {
            rich: gains.then(|| blocks.iter().map(|block| rich_html(block, sigils)).collect()),
            ..markdown::part(blocks, format, markup)
        }
    };
    markdown::cut(text, format, LIMIT).iter().map(part).collect()
}

/// A rich message's Markdown has live HTML in it, so this uses its HTML, in which text is easily kept as text.
fn rich_html(block: &Block, sigils: &[char]) -> String {
    let html = block_html(block, sigils);
    let lines = || html.replace('\n', "<br>").replace("  ", "&nbsp;&nbsp;");
    match (&block.origin, &block.kind) {
        (Origin::Heading(level), _) => format!("<h{level}>{}</h{level}>", lines()),
        (Origin::Table(rows), _) if rows.iter().all(|row| row.len() <= MOST_COLUMNS) => {
            let row = |(index, cells): (usize, &Vec<Vec<Span>>)| {
                let tag = if index == 0 { "th" } else { "td" };
                let text = |cell: &Vec<Span>| cell.iter().map(|span| span_html(span, sigils)).collect::<String>();
                format!(
                    "<tr>{}</tr>",
                    cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", text(cell))).collect::<String>()
                )
            };
            format!("<table bordered>{}</table>", rows.iter().enumerate().map(row).collect::<String>())
        }
        (_, Kind::Code(_)) => html,
        (_, Kind::Quote) => lines(),
        (_, Kind::Prose) => format!("<p>{}</p>", lines()),
    }
}

fn block_html(block: &Block, sigils: &[char]) -> String {
    let prose = || markdown::lines(block, |span| span_html(span, sigils));
    let code = || markdown::lines(block, |span| escape(&span.text));
    match &block.kind {
        Kind::Prose => prose(),
        Kind::Quote => format!("<blockquote>{}</blockquote>", prose()),
        Kind::Code(language) if language.is_empty() => format!("<pre>{}</pre>", code()),
        Kind::Code(language) => format!("<pre><code class=\"language-{language}\">{}</code></pre>", code()),
    }
}

fn span_html(Span { text, style }: &Span, sigils: &[char]) -> String {
    // Telegram lets code hold nothing and be held by no link, so a link wins.
    let mut html = match &style.link {
        Some(url) => format!("<a href=\"{}\">{}</a>", escape(url).replace('"', "&quot;"), escape(text)),
        None if style.code => format!("<code>{}</code>", escape(text)),
        None => defuse(text, sigils),
    };
    for (set, tag) in [(style.struck, "s"), (style.italic, "i"), (style.bold, "b")] {
        if set {
            html = format!("<{tag}>{html}</{tag}>");
        }
    }
    html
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

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
#[path = "html_tests.rs"]
mod tests;
