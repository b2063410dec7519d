//! Turns the inline nodes of one block into styled lines.

use comrak::Node;
use comrak::nodes::{LineColumn, NodeLink, NodeValue};

use super::blocks::{Line, MAX_DEPTH, Style, append};
use super::dialect::BREAK;

/// A longer target is shown as text, so that one link always fits one message.
const MAX_URL: usize = 2000;
/// How many times its own size a link may take up.
const MAX_REPEATS: usize = 8;

/// The Markdown as typed, since the tree does not say which delimiter made an emphasis.
pub(super) struct Source<'s>(Vec<&'s [u8]>);

impl<'s> Source<'s> {
    pub fn new(markdown: &'s str) -> Self {
        Self(markdown.lines().map(str::as_bytes).collect())
    }

    /// The byte `offset` columns after `at`, or a space outside the line.
    fn byte(&self, at: LineColumn, offset: isize) -> u8 {
        let line = self.0.get(at.line.wrapping_sub(1));
        let byte = line.zip(at.column.checked_add_signed(offset - 1)).and_then(|(line, column)| line.get(column));
        byte.copied().unwrap_or(b' ')
    }

    /// The delimiter of `node`, if it belongs to a name, a glob or a sum: `__init__.py`, `src/*/a/*.rs`, `2*3*4`.
    pub fn literal_delimiter(&self, node: Node<'_>) -> Option<&'static str> {
        let data = node.data();
        let (start, end) = (data.sourcepos.start, data.sourcepos.end);
        let (before, after) = (self.byte(start, -1), self.byte(end, 1));
        let in_path = before == b'/' || after == b'.' && self.byte(end, 2).is_ascii_alphanumeric();
        let in_word = before.is_ascii_alphanumeric() || after.is_ascii_alphanumeric();
        let in_glob = [self.byte(start, 2), self.byte(end, -2)] == *b"//";
        match (&data.value, self.byte(start, 0)) {
            (NodeValue::Strong(_), b'_') => (in_path || is_identifier(node)).then_some("__"),
            (NodeValue::Strong(_), _) => (before == b'/' && in_glob || between_operands(before, after)).then_some("**"),
            (NodeValue::Emph(_), b'_') => in_path.then_some("_"),
            (NodeValue::Emph(_), _) => (in_path || in_word).then_some("*"),
            (NodeValue::Strikethrough(_), _) => (self.byte(start, 1) != b'~').then_some("~"),
            _ => None,
        }
    }
}

/// As in `2**3 + 4**5`.
fn between_operands(before: u8, after: u8) -> bool {
    before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric()
}

fn is_identifier(node: Node<'_>) -> bool {
    // Or each level of a deep nest would read all that is inside it.
    node.descendants().nth(MAX_DEPTH).is_none()
        && flat_text(node).bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn lines(block: Node<'_>, style: Style, source: &Source<'_>) -> Vec<Line> {
    let mut writer = Writer { source, lines: vec![Vec::new()] };
    writer.children(block, &style, 0);
    writer.lines
}

/// All the text under `node`, without recursion.
pub(super) fn flat_text(node: Node<'_>) -> String {
    let mut text = String::new();
    for node in node.descendants() {
        match &node.data().value {
            NodeValue::Text(words) => text += words,
            NodeValue::Code(code) => text += &code.literal,
            NodeValue::CodeBlock(code) => text += &format!("\n{}", code.literal),
            NodeValue::HtmlInline(html) => text += html,
            NodeValue::HtmlBlock(html) => text += &format!("\n{}", html.literal),
            NodeValue::SoftBreak | NodeValue::LineBreak => text.push('\n'),
            NodeValue::Paragraph | NodeValue::Heading(_) | NodeValue::TableCell if !text.is_empty() => text.push('\n'),
            _ => {}
        }
    }
    text
}

fn is_web_address(url: &str) -> bool {
    // An `applink` host stands for the app's own scheme, on Feishu and on DingTalk.
    let on_the_web = |url: reqwest::Url| {
        // After an `&`, a character reference could spell another host.
        url.host_str().is_some_and(|host| !host.starts_with("applink.")) && !url.authority().contains('&')
    };
    (url.starts_with("https://") || url.starts_with("http://"))
        && url.len() <= MAX_URL
        // Readers disagree on whether a backslash ends the host, and dialects keep the break for their own use.
        && !url.contains(['\\', BREAK])
        && url.parse().is_ok_and(on_the_web)
}

struct Writer<'w> {
    source: &'w Source<'w>,
    lines: Vec<Line>,
}

impl Writer<'_> {
    fn children(&mut self, parent: Node<'_>, style: &Style, depth: usize) {
        if depth > MAX_DEPTH {
            return self.text(&flat_text(parent), style);
        }
        for child in parent.children() {
            self.node(child, style, depth + 1);
        }
    }

    fn node(&mut self, node: Node<'_>, style: &Style, depth: usize) {
        if let Some(delimiter) = self.source.literal_delimiter(node) {
            self.text(delimiter, style);
            self.children(node, style, depth);
            return self.text(delimiter, style);
        }
        match &node.data().value {
            NodeValue::Text(text) => self.text(text, style),
            NodeValue::HtmlInline(html) => self.text(html, style),
            NodeValue::SoftBreak | NodeValue::LineBreak => self.text("\n", style),
            NodeValue::Code(code) => self.text(&code.literal, &Style { code: true, ..style.clone() }),
            NodeValue::Strong(_) => self.children(node, &Style { bold: true, ..style.clone() }, depth),
            NodeValue::Emph(_) => self.children(node, &Style { italic: true, ..style.clone() }, depth),
            NodeValue::Strikethrough(_) => self.children(node, &Style { struck: true, ..style.clone() }, depth),
            NodeValue::Link(link) | NodeValue::Image(link) => self.link(node, link, style, depth),
            _ => self.children(node, style, depth),
        }
    }

    /// Only web links are live: other schemes can mention people or act. The rest stay readable as text.
    fn link(&mut self, node: Node<'_>, link: &NodeLink, style: &Style, depth: usize) {
        let url = link.url.as_str();
        let label = flat_text(node);
        let live = is_web_address(url);
        let linked = &Style { link: live.then(|| url.into()), ..style.clone() };
        if label.trim().is_empty() {
            return self.text(url, linked);
        }
        // Each style and line of a label repeats the target, so a label with many is followed by it instead.
        if live && node.descendants().count() * url.len() > MAX_REPEATS * (label.len() + url.len()) {
            self.children(node, &Style { link: None, ..style.clone() }, depth);
            self.text(" ", style);
            return self.text(url, linked);
        }
        let style = linked;
        self.children(node, style, depth);
        if !live && !url.is_empty() && url.trim_start_matches("mailto:") != label {
            self.text(&format!(" ({url})"), style);
        }
    }

    fn text(&mut self, text: &str, style: &Style) {
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                self.lines.push(Vec::new());
            }
            if let Some(line) = self.lines.last_mut().filter(|_| !piece.is_empty()) {
                append(line, piece, style);
            }
        }
    }
}
