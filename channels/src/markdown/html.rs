//! Writes blocks as the small HTML that chat platforms read.

use super::blocks::{Block, Kind, Line, Origin, Span, lines};

const MOST_COLUMNS: usize = 20;

pub(crate) struct Html<'a> {
    /// Escapes prose, and disarms what the platform would act on.
    pub prose: &'a dyn Fn(&str) -> String,
    /// The tag that opens a table.
    pub table: &'static str,
}

impl Html<'_> {
    /// With paragraphs, headings and tables, for where white space collapses.
    pub fn structured(&self, block: &Block) -> String {
        let html = self.flat(block);
        let lines = || html.replace('\n', "<br>").replace("  ", "&nbsp;&nbsp;");
        match (&block.origin, &block.kind) {
            (Origin::Heading(level), _) => format!("<h{level}>{}</h{level}>", lines()),
            (Origin::Table(rows), _) if rows.iter().all(|row| row.len() <= MOST_COLUMNS) => {
                let row = |(index, cells): (usize, &Vec<Line>)| {
                    let tag = if index == 0 { "th" } else { "td" };
                    let text = |cell: &Line| cell.iter().map(|span| self.span(span)).collect::<String>();
                    format!(
                        "<tr>{}</tr>",
                        cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", text(cell))).collect::<String>()
                    )
                };
                format!("{}{}</table>", self.table, rows.iter().enumerate().map(row).collect::<String>())
            }
            (_, Kind::Code(_)) => html,
            (_, Kind::Quote) => lines(),
            (_, Kind::Prose) => format!("<p>{}</p>", lines()),
        }
    }

    /// For where a line break in the text is one on the screen.
    pub fn flat(&self, block: &Block) -> String {
        let prose = || lines(block, |span| self.span(span));
        let code = || lines(block, |span| escape_html(&span.text));
        match &block.kind {
            Kind::Prose => prose(),
            Kind::Quote => format!("<blockquote>{}</blockquote>", prose()),
            Kind::Code(language) if language.is_empty() => format!("<pre>{}</pre>", code()),
            Kind::Code(language) => format!("<pre><code class=\"language-{language}\">{}</code></pre>", code()),
        }
    }

    fn span(&self, Span { text, style }: &Span) -> String {
        // Telegram lets code hold nothing and be held by no link, so a link wins.
        let mut html = match &style.link {
            Some(url) => format!("<a href=\"{}\">{}</a>", escape_html(url).replace('"', "&quot;"), escape_html(text)),
            None if style.code => format!("<code>{}</code>", escape_html(text)),
            None => (self.prose)(text),
        };
        for (set, tag) in [(style.struck, "s"), (style.italic, "i"), (style.bold, "b")] {
            if set {
                html = format!("<{tag}>{html}</{tag}>");
            }
        }
        html
    }
}

pub(crate) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
