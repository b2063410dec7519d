//! Reads an agent's stdout as lines of JSON, whatever else it prints.

use std::io;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc;

/// A longer line is skipped.
const LONGEST_LINE: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub enum Line {
    Json(Value),
    /// It was meant as a message, and is too long, nests too deep or is malformed.
    Unreadable,
    /// Such as a banner.
    Text,
}

/// It reads to the end even when nobody listens, so the agent never blocks.
pub async fn read_lines(stdout: impl AsyncRead + Unpin, lines: mpsc::Sender<Line>) -> io::Result<()> {
    let (mut stdout, mut skipping) = (BufReader::new(stdout), false);
    loop {
        let mut line = Vec::new();
        if (&mut stdout).take(LONGEST_LINE as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let unfinished = line.len() == LONGEST_LINE && !line.ends_with(b"\n");
        match (std::mem::replace(&mut skipping, unfinished), unfinished) {
            (true, _) => {}
            (false, true) => drop(lines.send(Line::Unreadable).await),
            (false, false) if line.trim_ascii().is_empty() => {}
            (false, false) => drop(lines.send(parse(&line)).await),
        }
    }
}

fn parse(line: &[u8]) -> Line {
    serde_json::from_slice(line).map(Line::Json).unwrap_or_else(|_| {
        // An agent that thinks that it has a terminal sets its title or colours, also in front of a message.
        let plain = anstream::adapter::strip_str(&mend_surrogates(line)).to_string();
        let plain = plain.trim().trim_start_matches('\u{feff}');
        serde_json::from_str(plain)
            .map_or(if plain.starts_with("{\"") { Line::Unreadable } else { Line::Text }, Line::Json)
    })
}

/// JavaScript writes half an emoji as a lone `\ud83d`, which is no JSON to serde. The rest of the line still matters.
fn mend_surrogates(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let surrogate = |at: usize| {
        line.get(at..at + 6)?
            .strip_prefix("\\u")
            .and_then(|hex| u16::from_str_radix(hex, 16).ok())
            .filter(|unit| (0xd800..0xe000).contains(unit))
    };
    let (mut mended, mut at) = (String::with_capacity(line.len()), 0);
    while let Some(escape) = line[at..].find('\\').map(|offset| at + offset) {
        let (keep_to, next) = match (surrogate(escape), surrogate(escape + 6)) {
            (Some(..0xdc00), Some(0xdc00..)) => (escape + 12, escape + 12),
            (Some(_), _) => (escape, escape + 6),
            (None, _) => (line.ceil_char_boundary(escape + 2), line.ceil_char_boundary(escape + 2)),
        };
        mended += &line[at..keep_to];
        mended.extend((keep_to < next).then_some(char::REPLACEMENT_CHARACTER));
        at = next;
    }
    mended + &line[at..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn bad_lines_cost_only_themselves() {
        let huge = format!("\"{}\"", "x".repeat(20 << 20));
        let output = format!(
            "not json\n{huge}\n[\"\\ud83d \\ud83d\\ude00 \\\\ud83d\"]\r\n\n{{\"cut\n\x1b]0;title\x07\x1b[?25l{{\"last\":1}}\x1b[0m"
        );
        let (sender, mut lines) = mpsc::channel(9);
        read_lines(output.as_bytes(), sender).await.unwrap();
        let mut read = Vec::new();
        lines.recv_many(&mut read, 9).await;
        let (mended, last) = (Line::Json(json!(["\u{fffd} 😀 \\ud83d"])), Line::Json(json!({"last": 1})));
        assert_eq!(read, [Line::Text, Line::Unreadable, mended, Line::Unreadable, last]);
    }
}
