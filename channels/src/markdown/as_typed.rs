//! Text that must arrive as it was typed: LaTeX, which no chat typesets, and words such as `C:\work\.env` or `\d+\.\d+`.
//!
//! The parser's own formulas are of no use here: a price would open one, and a `|` or a line `=` would cut one.

use std::borrow::Cow;

use comrak::nodes::NodeValue;
use comrak::{Arena, Options, parse_document};

/// In bytes. It bounds the search for a closing delimiter.
const LONGEST: usize = 4000;

/// Escapes the punctuation in formulas, the backslashes of such words and a `|` in a table's code, so that Markdown
/// reads them as text.
pub(super) fn protect(markdown: &str) -> Cow<'_, str> {
    let code_in_table = || markdown.lines().any(|line| line.starts_with('|') && line.contains('`'));
    if !markdown.contains(['$', '\\']) && !code_in_table() {
        return markdown.into();
    }
    let breaks = markdown.match_indices(['\n', '\r']).filter(|(at, _)| !markdown[*at..].starts_with("\r\n"));
    let starts: Vec<_> = [0].into_iter().chain(breaks.map(|(at, _)| at + 1)).collect();
    let start_of = |line: usize| starts.get(line).copied().unwrap_or(markdown.len());
    let (arena, mut text, mut done) = (Arena::new(), String::new(), 0);
    for node in parse_document(&arena, markdown, &Options::default()).descendants() {
        let data = node.data();
        if matches!(data.value, NodeValue::CodeBlock(_) | NodeValue::HtmlBlock(_)) {
            let start = start_of(data.sourcepos.start.line.saturating_sub(1)).max(done);
            let end = start_of(data.sourcepos.end.line).max(start);
            protect_prose(&markdown[done..start], &mut text);
            text += &markdown[start..end];
            done = end;
        }
    }
    protect_prose(&markdown[done..], &mut text);
    text.into()
}

fn protect_prose(mut rest: &str, text: &mut String) {
    let (mut first_on_line, mut after_word, mut keeps_backslashes) = (None, usize::MAX, false);
    while let Some(c) = rest.chars().next() {
        if rest.len() <= after_word {
            let word = rest.split(|c: char| !c.is_ascii_graphic() || c == '`').next().unwrap_or_default();
            (after_word, keeps_backslashes) = (rest.len() - word.len(), has_plain_backslash(word));
        }
        first_on_line = first_on_line.or((c != ' ').then_some(c)).filter(|_| c != '\n');
        let ahead = || &rest[..rest.floor_char_boundary(LONGEST)];
        let taken = match c {
            '`' => {
                let marks = &rest[..rest.len() - rest.trim_start_matches('`').len()];
                let inside =
                    ahead().get(marks.len()..).and_then(|after| after.split_once(marks)).map(|(inside, _)| inside);
                let closed = inside.filter(|inside| !inside.contains("\n\n"));
                let span = &rest[..marks.len() + closed.map_or(0, |inside| inside.len() + marks.len())];
                match first_on_line == Some('|') && !span.contains('\n') && !span.contains(" | `") {
                    true => *text += &span.replace("\\|", "|").replace('|', "\\|"),
                    false => *text += span,
                }
                span.len()
            }
            '$' | '\\' if let Some(length) = formula(ahead()) => {
                escape(&rest[..length], first_on_line == Some('>'), text);
                length
            }
            // In a table, `\|` is the only way to write a bar.
            '\\' if keeps_backslashes && rest[1..].starts_with(|c: char| c.is_ascii_punctuation() && c != '|') => {
                escape(&rest[..2], false, text);
                2
            }
            _ => {
                let length = rest.chars().take(if c == '\\' { 2 } else { 1 }).map(char::len_utf8).sum();
                *text += &rest[..length];
                length
            }
        };
        rest = &rest[taken..];
    }
}

/// A backslash before a letter or a digit escapes nothing, so its writer meant the others as text too.
fn has_plain_backslash(word: &str) -> bool {
    let mut bytes = word.bytes();
    std::iter::from_fn(|| bytes.find(|byte| *byte == b'\\').and_then(|_| bytes.next()))
        .any(|after| after.is_ascii_alphanumeric())
}

/// The length of the formula that `text` begins with.
fn formula(text: &str) -> Option<usize> {
    let environment = text.strip_prefix("\\begin{").and_then(|rest| rest.split_once('}')).map(|(name, _)| name);
    let (open, close) = match environment {
        Some(name) => (&text[..name.len() + "\\begin{}".len()], format!("\\end{{{name}}}")),
        None => {
            let pairs = [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")];
            pairs.into_iter().find(|(open, _)| text.starts_with(open)).map(|(open, close)| (open, close.into()))?
        }
    };
    let rest = &text[open.len()..];
    let before_the_next = rest.find(open).map_or(rest, |next| &rest[..next + open.len()]);
    let inside = &rest[..before_the_next.find(&close)?];
    let (padded, has_signs) = (inside.trim() != inside, inside.contains(['_', '^', '{', '|', '*', '=', '+']));
    let is_latex = match open {
        // Most dollar signs are prices and variables.
        "$" if inside.contains('\n') || rest[inside.len() + 1..].starts_with(|c: char| c.is_ascii_digit()) => false,
        "$" => {
            inside.contains('\\')
                || has_signs && !inside.contains("**") && inside.starts_with(' ') == inside.ends_with(' ')
        }
        // As in `\[1\]`, these may be escaped brackets.
        "\\[" => padded || has_signs || inside.contains('\\'),
        _ => true,
    };
    (is_latex && !inside.contains('`') && !inside.contains("](http")).then_some(open.len() + inside.len() + close.len())
}

fn escape(formula: &str, in_quote: bool, text: &mut String) {
    for (index, line) in formula.split_inclusive('\n').enumerate() {
        let own = if in_quote && index > 0 { line.trim_start_matches(['>', ' ']) } else { line };
        *text += &line[..line.len() - own.len()];
        text.extend(own.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])));
    }
}
