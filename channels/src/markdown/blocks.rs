//! Flat blocks of styled lines.

use std::sync::Arc;

/// Nesting past this is shown as flat text, which bounds both recursion and indentation.
pub(super) const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    /// Always http or https.
    pub link: Option<Arc<str>>,
}

/// Text in one style, with no line break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub text: String,
    pub style: Style,
}

pub(crate) type Line = Vec<Span>;

/// Text is escaped a span at a time, so neighbours in one style are joined. Apart, they could spell a mention.
pub(super) fn append(line: &mut Line, text: &str, style: &Style) {
    match line.last_mut() {
        Some(last) if last.style == *style => last.text += text,
        _ => line.push(Span { text: text.to_owned(), style: style.clone() }),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Prose,
    Quote,
    /// Monospace, with its language if it names one.
    Code(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub kind: Kind,
    pub lines: Vec<Line>,
    /// Follows the block before it with no blank line, as the items of a list do.
    pub tight: bool,
    pub origin: Origin,
}

/// What a block was before it was flattened, for a platform that can show that. A cut block has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    None,
    Heading(u8),
    Table(Arc<Vec<Vec<Line>>>),
}

impl Span {
    pub(super) fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), style: Style::default() }
    }
}

impl Block {
    pub fn verbatim(kind: Kind, text: &str) -> Self {
        Self {
            kind,
            lines: text.lines().map(|line| vec![Span::plain(line)]).collect(),
            tight: false,
            origin: Origin::None,
        }
    }
}

/// Joins `blocks`, each rendered by `render`.
pub(crate) fn join(blocks: &[Block], render: impl Fn(&Block) -> String) -> String {
    let mut text = String::new();
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 {
            text += if block.tight { "\n" } else { "\n\n" };
        }
        text += &render(block);
    }
    text
}

/// The lines of `block`, with each span rendered by `render`.
pub(crate) fn lines(block: &Block, render: impl Fn(&Span) -> String) -> String {
    block.lines.iter().map(|line| line.iter().map(&render).collect::<String>()).collect::<Vec<_>>().join("\n")
}

/// A span without markup. A link keeps its target.
pub(super) fn unstyled(span: &Span) -> String {
    match &span.style.link {
        Some(url) if **url != span.text => format!("{} ({url})", span.text),
        _ => span.text.clone(),
    }
}
