//! Agent Markdown as flat blocks of styled lines, which any platform can cut and render.

mod as_typed;
mod blocks;
mod dialect;
mod html;
mod inline;
mod page;
mod parse;
mod split;
mod table;

pub(crate) use blocks::{Block, Origin, join};
pub(crate) use dialect::{BREAK, Dialect, backslashed, broken_where, without_escapes};
pub(crate) use html::{Html, escape_html};
#[cfg(test)]
pub(crate) use page::tests::check_page;
pub use page::to_html;
pub(crate) use split::Size;

use self::blocks::{Kind, lines, unstyled};
use crate::outbound::{Format, Part};

/// Cuts `text` into parts within `limit`, whose blocks `markup` renders.
pub(crate) fn parts(text: &str, format: Format, limit: Size, markup: impl Fn(&[Block]) -> String) -> Vec<Part> {
    cut(text, format, limit).iter().map(|blocks| part(blocks, format, markup(blocks))).collect()
}

/// As [`parts`], for a platform that counts the markup too. A part that `fits` refuses is cut again.
pub(crate) fn fitting_parts(
    text: &str,
    format: Format,
    limit: Size,
    markup: &dyn Fn(&[Block]) -> String,
    fits: fn(&Part) -> bool,
) -> Vec<Part> {
    const FEWEST_UNITS: usize = 100;
    let mut waiting: Vec<_> = cut(text, format, limit).into_iter().rev().map(|blocks| (blocks, limit)).collect();
    let mut parts = Vec::new();
    while let Some((blocks, limit)) = waiting.pop() {
        let (part, half) = (part(&blocks, format, markup(&blocks)), Size { units: limit.units / 2, ..limit });
        match fits(&part) || half.units < FEWEST_UNITS {
            true => parts.push(part),
            false => waiting.extend(split::split(blocks, half).into_iter().rev().map(|blocks| (blocks, half))),
        }
    }
    parts
}

pub(crate) fn part(blocks: &[Block], format: Format, markup: String) -> Part {
    Part { format, markup, plain: join(blocks, |block| lines(block, unstyled)), rich: None }
}

/// The blocks of each part.
pub(crate) fn cut(text: &str, format: Format, limit: Size) -> Vec<Vec<Block>> {
    let verbatim = || split::split(vec![Block::verbatim(Kind::Prose, text)], limit);
    match format {
        Format::Plain => verbatim(),
        // Markup that shows nothing, such as an empty fence, is still an answer.
        Format::Markdown => {
            Some(split::split(parse::parse(text), limit)).filter(|parts| !parts.is_empty()).unwrap_or_else(verbatim)
        }
    }
}

#[cfg(test)]
mod tests;
