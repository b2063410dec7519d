//! Tables as aligned monospace text.

use comrak::Node;
use comrak::nodes::TableAlignment;
use unicode_width::UnicodeWidthStr;

use super::blocks::{Style, unstyled};
use super::inline::{self, Source};

/// A wider cell is shown whole but does not widen its column, or one cell could multiply the table's size.
const MAX_COLUMN: usize = 60;
/// A table that padding would make this many times as large is not aligned.
const MAX_GROWTH: usize = 12;
const FEW_CELLS: usize = 1000;

/// Whether the tables in `markdown` could have more cells than its size accounts for. The parser fills up short rows,
/// so a few kilobytes can make half a million.
pub(super) fn has_too_many_cells(markdown: &str) -> bool {
    let (mut columns, mut cells) = (0, 0);
    for line in markdown.lines().flat_map(|line| line.split('\r')) {
        if line.trim_matches([' ', '\t']).is_empty() {
            columns = 0;
        } else if line.chars().all(|c| "|-:>".contains(c) || c.is_whitespace()) {
            columns = columns.max(line.split('|').filter(|cell| cell.contains('-')).count());
        }
        cells += columns;
    }
    cells > FEW_CELLS + markdown.len() / 2
}

pub(super) fn align(table: Node<'_>, alignments: &[TableAlignment], source: &Source<'_>) -> String {
    let text = |cell| inline::lines(cell, Style::default(), source).iter().flatten().map(unstyled).collect::<String>();
    let rows: Vec<Vec<String>> = table.children().map(|row| row.children().map(text).collect()).collect();
    let mut widths: Vec<usize> = (0..alignments.len())
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0))
        .map(|width| width.min(MAX_COLUMN))
        .collect();
    let padded = rows.len() * widths.iter().rev().skip(1).sum::<usize>();
    if padded > MAX_GROWTH * rows.iter().flatten().map(|cell| cell.len() + 1).sum::<usize>() {
        widths.fill(1);
    }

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
