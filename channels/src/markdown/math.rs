//! LaTeX, which no chat typesets, and which must therefore arrive as it was typed.

use std::borrow::Cow;

use comrak::nodes::NodeMath;

/// A formula's text with its delimiters, and whether to set it as code. `opener` is its first byte.
pub(super) fn as_typed(math: &NodeMath, opener: u8) -> (String, bool) {
    // Without any of these it may be prose, as `$HOME/$USER` or `\[1\]` is.
    let is_latex = math.literal.contains(['\\', '_', '^', '{', '=', '*', '+']);
    let (open, close) = match (opener == b'\\', math.display_math) {
        (true, true) if !is_latex => ("[", "]"),
        (true, true) => ("\\[", "\\]"),
        (true, false) => ("\\(", "\\)"),
        (false, true) => ("$$", "$$"),
        (false, false) => ("$", "$"),
    };
    (format!("{open}{}{close}", math.literal), is_latex)
}

/// Fences each formula that has lines of its own, since a line such as `=` or `- b` would end its paragraph.
pub(super) fn fence_displays(markdown: &str) -> Cow<'_, str> {
    if !markdown.contains("$$") && !markdown.contains("\\[") {
        return markdown.into();
    }
    let (mut lines, mut fence, mut open) = (Vec::<Cow<'_, str>>::new(), None, None);
    for line in markdown.split('\n') {
        let (words, indent) = (line.trim(), &line[..line.len() - line.trim_start().len()]);
        lines.push(line.into());
        let marker = words.trim_start_matches(|c: char| "-*+>. ".contains(c) || c.is_ascii_digit());
        let marks = ['`', '~'].map(|mark| &marker[..marker.len() - marker.trim_start_matches(mark).len()]);
        match (fence, open) {
            (Some(marks), _) => fence = fence.filter(|_| !words.starts_with(marks)),
            _ if marks.iter().any(|marks| marks.len() >= 3) => {
                (fence, open) = (marks.into_iter().max_by_key(|marks| marks.len()), None)
            }
            (None, Some((first, outer, close))) if words.ends_with(close) && indent.starts_with(outer) => {
                lines.insert(first, format!("{outer}```").into());
                lines.push(format!("{outer}```").into());
                open = None;
            }
            _ if words.is_empty() => open = None,
            (None, None) if indent.len() < 4 => {
                let begun = [("$$", "$$"), ("\\[", "\\]")]
                    .into_iter()
                    .find(|(opener, close)| words.strip_prefix(opener).is_some_and(|rest| !rest.contains(close)));
                open = begun.map(|(_, close)| (lines.len() - 1, indent, close));
            }
            (None, _) => {}
        }
    }
    lines.join("\n").into()
}
