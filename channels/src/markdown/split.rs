//! Packs blocks into messages: whole blocks where they fit, else whole lines, else words.

use std::ops::Add;

use super::blocks::{Block, Kind, Line, Origin, Span, Style, append, unstyled};

const ROOM_FOR_WORDS: usize = 20;

/// How much of a message something takes up, in each way that platforms count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    /// UTF-16 units of text, counting a link's target since the plain fallback shows it.
    pub units: usize,
    /// Styled ranges.
    pub entities: usize,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { units: self.units + other.units, entities: self.entities + other.entities }
    }
}

impl Size {
    const LINE_BREAK: Self = Self { units: 1, entities: 0 };
    const BLOCK_GAP: Self = Self { units: 2, entities: 0 };

    fn within(self, limit: Self) -> bool {
        self.units <= limit.units && self.entities <= limit.entities
    }

    fn of_style(style: &Style) -> Self {
        let marks = [style.bold, style.italic, style.struck, style.code, style.link.is_some()];
        Self {
            units: style.link.as_ref().map_or(0, |url| url.encode_utf16().count() + " ()".len()),
            entities: marks.into_iter().filter(|set| *set).count(),
        }
    }

    fn of_text(text: &str) -> Self {
        Self { units: text.encode_utf16().count(), entities: 0 }
    }

    fn of_span(span: &Span) -> Self {
        Self::of_style(&span.style) + Self::of_text(&span.text)
    }

    fn of_line(line: &Line) -> Self {
        line.iter().map(Self::of_span).fold(Self::LINE_BREAK, Add::add)
    }

    fn of_frame(kind: &Kind) -> Self {
        Self::BLOCK_GAP + Self { units: 0, entities: usize::from(*kind != Kind::Prose) }
    }
}

pub(crate) fn split(blocks: Vec<Block>, limit: Size) -> Vec<Vec<Block>> {
    let mut packer = Packer { limit, parts: Vec::new(), part: Vec::new(), used: Size::default() };
    for block in blocks {
        packer.block(block);
    }
    packer.next_part();
    packer.parts
}

struct Packer {
    limit: Size,
    parts: Vec<Vec<Block>>,
    part: Vec<Block>,
    used: Size,
}

impl Packer {
    fn block(&mut self, block: Block) {
        let frame = Size::of_frame(&block.kind);
        let whole = block.lines.iter().map(Size::of_line).fold(frame, Add::add);
        if whole.within(self.limit) && !(self.used + whole).within(self.limit) {
            self.next_part();
        }
        let room = Size {
            units: self.limit.units - frame.units - Size::LINE_BREAK.units,
            entities: self.limit.entities - frame.entities,
        };
        let mut open = false;
        for line in block.lines.into_iter().flat_map(|line| wrap(line, room)) {
            let size = Size::of_line(&line);
            if !(self.used + size + if open { Size::default() } else { frame }).within(self.limit) {
                self.next_part();
                open = false;
            }
            self.used = self.used + size;
            match self.part.last_mut() {
                Some(last) if open => last.lines.push(line),
                _ => {
                    self.used = self.used + frame;
                    let origin = if whole.within(self.limit) { block.origin.clone() } else { Origin::None };
                    self.part.push(Block { kind: block.kind.clone(), lines: vec![line], tight: block.tight, origin });
                    open = true;
                }
            }
        }
    }

    fn next_part(&mut self) {
        let part = std::mem::take(&mut self.part);
        self.used = Size::default();
        // Platforms refuse a message that is only white space.
        if part.iter().flat_map(|block| &block.lines).flatten().any(|span| !span.text.trim().is_empty()) {
            self.parts.push(part);
        }
    }
}

/// Cuts a line that no message could hold, between words where it can.
fn wrap(line: Line, room: Size) -> Vec<Line> {
    let (mut lines, mut current, mut used) = (Vec::new(), Line::new(), Size::default());
    for mut span in line {
        // A link whose target would leave no room for its words is written out.
        if Size::of_style(&span.style).units + ROOM_FOR_WORDS > room.units {
            (span.text, span.style.link) = (unstyled(&span), None);
        }
        let Span { text, style } = span;
        let styling = Size::of_style(&style);
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let fits = (used + styling).within(room);
            let end = if fits { cut(rest, room.units - (used + styling).units, current.is_empty()) } else { 0 };
            if end > 0 {
                used = used + styling + Size::of_text(&rest[..end]);
                append(&mut current, &rest[..end], &style);
                rest = &rest[end..];
            }
            if !rest.is_empty() {
                lines.push(std::mem::take(&mut current));
                used = Size::default();
            }
        }
    }
    lines.push(current);
    lines
}

/// How many bytes of `text` to take for at most `units`. A word is cut only if it has the line to itself.
fn cut(text: &str, units: usize, alone: bool) -> usize {
    let mut taken = 0;
    let overflow = text.char_indices().find(|(_, c)| {
        taken += c.len_utf16();
        taken > units
    });
    let Some((end, _)) = overflow else { return text.len() };
    match text[..end].char_indices().rfind(|(_, c)| c.is_whitespace() || "。，；！？".contains(*c)) {
        Some((at, c)) if at >= end / 2 => at + c.len_utf8(),
        _ if alone => end,
        _ => 0,
    }
}
