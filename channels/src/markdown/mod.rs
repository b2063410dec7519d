//! Agent Markdown as flat blocks of styled lines, which any platform can cut and render.

mod blocks;
mod dialect;
mod inline;
mod page;
mod parse;
mod split;
mod table;

pub(crate) use blocks::{Block, Kind, Span, join, lines};
pub(crate) use dialect::{BREAK, Dialect};
pub use page::to_html;
pub(crate) use split::Size;

use self::blocks::unstyled;
use crate::outbound::{Format, Part};

/// Cuts `text` into parts within `limit`, whose blocks `markup` renders.
pub(crate) fn parts(text: &str, format: Format, limit: Size, markup: impl Fn(&[Block]) -> String) -> Vec<Part> {
    let verbatim = || split::split(vec![Block::verbatim(Kind::Prose, text)], limit);
    let parts = match format {
        Format::Plain => verbatim(),
        // Markup that shows nothing, such as an empty fence, is still an answer.
        Format::Markdown => {
            Some(split::split(parse::parse(text), limit)).filter(|parts| !parts.is_empty()).unwrap_or_else(verbatim)
        }
    };
    let plain = |blocks: &[Block]| join(blocks, |block| lines(block, unstyled));
    parts.iter().map(|blocks| Part { format, markup: markup(blocks), plain: plain(blocks) }).collect()
}

#[cfg(test)]
mod tests;
