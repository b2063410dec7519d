//! Flattens the Markdown tree into blocks.

use comrak::nodes::{ListType, NodeList, NodeValue};
use comrak::{Arena, Node, Options, parse_document};

use super::blocks::{Block, Kind, Line, MAX_DEPTH, Origin, Span, Style};
use super::inline::{self, Source};
use super::{as_typed, table};

const MAX_LANGUAGE: usize = 32;
const MOST_CELLS: usize = 1000;

pub(super) fn options(markdown: &str) -> Options<'static> {
    let mut options = Options::default();
    options.extension.table = !table::has_too_many_cells(markdown);
    options.extension.strikethrough = true;
    options.extension.cjk_friendly_emphasis = true;
    // `[ERROR]: failed` is a link definition to the parser, and would vanish.
    options.parse.leave_link_reference_definitions = true;
    options
}

pub(crate) fn parse(markdown: &str) -> Vec<Block> {
    let (arena, markdown) = (Arena::new(), &*as_typed::protect(markdown));
    let mut flat = Flattener { source: Source::new(markdown), blocks: Vec::new(), marker: None, tight: false };
    flat.children(parse_document(&arena, markdown, &options(markdown)), Nesting::default());
    flat.blocks
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    indent: usize,
    quoted: bool,
    in_tight_list: bool,
}

struct Flattener<'s> {
    source: Source<'s>,
    blocks: Vec<Block>,
    /// A list item's marker, waiting for the item's first line.
    marker: Option<String>,
    /// Whether the next block follows without a blank line.
    tight: bool,
}

impl Flattener<'_> {
    fn children(&mut self, parent: Node<'_>, nesting: Nesting) {
        for child in parent.children() {
            self.block(child, Nesting { depth: nesting.depth + 1, ..nesting });
        }
    }

    fn block(&mut self, node: Node<'_>, nesting: Nesting) {
        if nesting.depth > MAX_DEPTH {
            return self.prose(Block::verbatim(Kind::Prose, &inline::flat_text(node)).lines, nesting);
        }
        match &node.data().value {
            NodeValue::Paragraph => self.prose(inline::lines(node, Style::default(), &self.source), nesting),
            NodeValue::Heading(heading) => {
                self.prose(inline::lines(node, Style { bold: true, ..Style::default() }, &self.source), nesting);
                self.mark_last(Origin::Heading(heading.level), nesting);
            }
            NodeValue::CodeBlock(code) => {
                if has_caption(&code.info) {
                    self.prose(vec![vec![Span::plain(&code.info)]], nesting);
                }
                self.monospace(language(&code.info), &code.literal, nesting);
            }
            NodeValue::Table(shape) => {
                self.monospace("", &table::align(node, &shape.alignments, &self.source), nesting);
                let cell = |cell| inline::lines(cell, Style::default(), &self.source).concat();
                let rows = || node.children().map(|row| row.children().map(cell).collect()).collect::<Vec<_>>();
                // A larger one is cut, and so loses its origin anyway.
                if node.children().count() * shape.alignments.len() <= MOST_CELLS {
                    self.mark_last(Origin::Table(rows().into()), nesting);
                }
            }
            NodeValue::HtmlBlock(html) => self.prose(Block::verbatim(Kind::Prose, &html.literal).lines, nesting),
            NodeValue::ThematicBreak(_) => self.prose(vec![vec![Span::plain("────────")]], nesting),
            NodeValue::LinkReferenceDefinition(link) => {
                let line = format!("[{}]: {} {}", link.label, link.url, link.title);
                self.prose(Block::verbatim(Kind::Prose, line.trim_end()).lines, nesting);
            }
            NodeValue::BlockQuote => self.children(node, Nesting { quoted: true, ..nesting }),
            NodeValue::List(list) => self.list(node, list, nesting),
            _ => self.children(node, nesting),
        }
    }

    fn mark_last(&mut self, origin: Origin, nesting: Nesting) {
        if let Some(last) = self.blocks.last_mut().filter(|_| !nesting.quoted && nesting.indent == 0) {
            last.origin = origin;
        }
    }

    fn list(&mut self, node: Node<'_>, list: &NodeList, outer: Nesting) {
        self.flush_marker(outer);
        for (index, item) in node.children().enumerate() {
            let marker = match list.list_type {
                ListType::Bullet => "• ".to_owned(),
                ListType::Ordered => format!("{}. ", list.start + index),
            };
            self.marker = Some(format!("{:1$}{marker}", "", outer.indent));
            let inner = Nesting { indent: outer.indent + 3, in_tight_list: list.tight, ..outer };
            self.children(item, inner);
            self.flush_marker(inner);
        }
        self.tight = outer.in_tight_list;
    }

    /// Gives a marker a line of its own, for an item that does not begin with prose.
    fn flush_marker(&mut self, nesting: Nesting) {
        if self.marker.is_some() {
            self.prose(vec![Vec::new()], nesting);
        }
    }

    fn prose(&mut self, mut lines: Vec<Line>, nesting: Nesting) {
        for line in &mut lines {
            let lead = self.marker.take().unwrap_or_else(|| " ".repeat(nesting.indent));
            if !lead.is_empty() {
                line.insert(0, Span::plain(lead));
            }
        }
        let kind = if nesting.quoted { Kind::Quote } else { Kind::Prose };
        self.push(Block { kind, lines, tight: false, origin: Origin::None }, nesting);
    }

    fn monospace(&mut self, language: &str, text: &str, nesting: Nesting) {
        self.flush_marker(nesting);
        self.push(Block::verbatim(Kind::Code(language.to_owned()), text), nesting);
    }

    fn push(&mut self, block: Block, nesting: Nesting) {
        let tight = std::mem::replace(&mut self.tight, nesting.in_tight_list);
        match self.blocks.last_mut() {
            _ if block.lines.is_empty() => {}
            // One quote of several paragraphs stays one quote.
            Some(last) if last.kind == Kind::Quote && block.kind == Kind::Quote => {
                last.lines.extend((!tight).then(Vec::new).into_iter().chain(block.lines));
            }
            _ => self.blocks.push(Block { tight, ..block }),
        }
    }
}

/// Whether a fence's first line says more than a language and flags, as `rust,ignore`. It may name a file.
pub(super) fn has_caption(info: &str) -> bool {
    info.split(',').any(|word| language(word) != word)
}

fn language(info: &str) -> &str {
    let name = info.split(|c: char| !c.is_ascii_alphanumeric() && !"+#-_".contains(c)).next().unwrap_or("");
    if name.len() <= MAX_LANGUAGE { name } else { "" }
}
