//! Reads a file's frames in order, and finds the next one after a damaged spot.

use std::io;
use std::ops::Range;

use super::checksum::Condition;
use super::files::{DataFile, Location};
use super::frame::{Frame, HEAD, Head};

const READ_AHEAD: u64 = 128 << 10;

pub enum Piece {
    Frame(Frame, Location),
    /// No frame can be read in `bytes`. The one that begins there would reach at least to `needed`.
    Gap {
        bytes: Range<u64>,
        needed: u64,
    },
}

pub struct Reader {
    file: DataFile,
    /// Less than the file's `length` if the file has been cut short.
    size: u64,
    next: u64,
    buffer: Vec<u8>,
    buffered_from: u64,
}

impl Reader {
    pub fn new(file: &DataFile, from: u64) -> io::Result<Self> {
        let size = file.handle.metadata()?.len().min(file.length);
        Ok(Self { file: file.clone(), size, next: from, buffer: Vec::new(), buffered_from: 0 })
    }

    /// `None` if the file ends before they do.
    fn bytes(&mut self, from: u64, length: usize) -> io::Result<Option<&[u8]>> {
        let end = from + length as u64;
        if end > self.size {
            return Ok(None);
        }
        if from < self.buffered_from || end > self.buffered_from + self.buffer.len() as u64 {
            self.buffer.resize((end.max(from + READ_AHEAD).min(self.size) - from) as usize, 0);
            self.file.read(&mut self.buffer, from)?;
            self.buffered_from = from;
        }
        Ok(Some(&self.buffer[(from - self.buffered_from) as usize..][..length]))
    }

    fn head(&mut self, at: u64) -> io::Result<Option<[u8; HEAD]>> {
        Ok(self.bytes(at, HEAD)?.and_then(<[u8]>::first_chunk).copied())
    }

    pub fn next(&mut self) -> io::Result<Option<Piece>> {
        let (start, body_start) = (self.next, self.next + HEAD as u64);
        if start >= self.file.length {
            return Ok(None);
        }
        let Some(head) = self.head(start)?.and_then(Head::read) else {
            self.next = self.next_head_after(start)?;
            return Ok(Some(Piece::Gap { bytes: start..self.next, needed: body_start }));
        };
        let length = head.body_length();
        let needed = body_start + length as u64;
        self.next = needed.min(self.file.length);
        let at = Location { file: self.file.name.number, offset: start, length: (HEAD + length) as u32 };
        Ok(Some(match self.bytes(body_start, length)?.and_then(|body| head.with_body(body)) {
            Some(frame) => Piece::Frame(frame, at),
            None => Piece::Gap { bytes: start..self.next, needed },
        }))
    }

    /// A value cannot pass for a head, since JSON has no zero bytes and every head's lengths have some.
    fn next_head_after(&mut self, mut at: u64) -> io::Result<u64> {
        loop {
            at += 1;
            match self.head(at)? {
                Some(head) if !head.contains(&0) || !Head::is_whole(&head) => {}
                Some(_) => return Ok(at),
                None => return Ok(self.file.length),
            }
        }
    }

    /// Where the last commit of a journal ends. A kill or a power cut leaves a commit after it that is cut short, or
    /// that ends in zeros. Anything else that cannot be read is damage, and counts as part of the journal.
    pub fn end_of_commits(mut self) -> io::Result<u64> {
        let (mut end, mut zeros_from) = (self.next, self.size);
        while zeros_from > end {
            let length = READ_AHEAD.min(zeros_from - end) as usize;
            let bytes = self.bytes(zeros_from - length as u64, length)?.unwrap_or_default();
            let zeros = bytes.iter().rev().take_while(|byte| **byte == 0).count();
            zeros_from -= zeros as u64;
            if zeros < length {
                break;
            }
        }
        while let Some(piece) = self.next()? {
            match piece {
                Piece::Frame(frame, _) if frame.condition == Condition::Damaged && self.next > zeros_from => break,
                Piece::Gap { needed, .. } if needed > zeros_from => break,
                Piece::Frame(frame, _) if !frame.ends_commit => {}
                Piece::Frame(..) | Piece::Gap { .. } => end = self.next,
            }
        }
        Ok(end)
    }
}
