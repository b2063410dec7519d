//! Tables as aligned monospace text.

use comrak::Node;
use comrak::nodes::TableAlignment;
use unicode_width::UnicodeWidthStr;

use super::blocks::{Style, unstyled};
use super::inline::{self, Source};

/// A wider cell is shown whole but does not widen its column, or one cell could multiply the table's size.
const MAX_COLUMN: usize = 60;

pub(super) fn align(table: Node<'_>, alignments: &[TableAlignment], source: &Source<'_>) -> String {
    let text = |cell| inline::lines(cell, Style::default(), source).iter().flatten().map(unstyled).collect::<String>();
    let rows: Vec<Vec<String>> = table.children().map(|row| row.children().map(text).collect()).collect();
    let widths: Vec<usize> = (0..alignments.len())
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0))
        .map(|width| width.min(MAX_COLUMN))
        .collect();

    let mut lines: Vec<String> = rows
        .iter()
        .map(|row| {
            let cells = row.iter().zip(&widths).zip(alignments).map(|((cell, width), side)| pad(cell, *width, *side));
            cells.collect::<Vec<_>>().join(" │ ").trim_end().to_owned()
        })
        .collect();
    let rule = widths.iter().map(|width| "─".repeat(*width)).collect::<Vec<_>>().join("─┼─");
    lines.insert(lines.len().min(1), rule);
    lines.join("\n")
}

fn pad(cell: &str, width: usize, alignment: TableAlignment) -> String {
    let spare = width.saturating_sub(cell.width());
    let left = match alignment {
        TableAlignment::Right => spare,
        TableAlignment::Center => spare / 2,
        TableAlignment::Left | TableAlignment::None => 0,
    };
    format!("{}{cell}{}", " ".repeat(left), " ".repeat(spare - left))
}
