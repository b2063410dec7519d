//! Renders text as the HTML subset of the Bot API.

use crate::markdown::{self, Block, Kind, Size, Span};
use crate::outbound::{Format, Part};

/// Telegram allows 4,096 characters, and drops the styling past its 100th entity.
const LIMIT: Size = Size { units: 4096, entities: 100 };

pub(super) fn render(text: &str, format: Format) -> Vec<Part> {
    // In an agent's words a /command must not be one tap from running; in the gateway's own it should be.
    let sigils: &[char] = if format == Format::Plain { &['@'] } else { &['@', '/'] };
    markdown::parts(text, format, LIMIT, |blocks| markdown::join(blocks, |block| block_html(block, sigils)))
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
