//! All records in the order of their keys, read from the snapshot and the journals alone, with the damage met on the way.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use super::checksum::Condition;
use super::files::{Changes, DataFile, FileName, Files, Location};
use super::frame::Frame;
use super::reader::{Piece, Reader};
use crate::store::engine::Key;

/// The key of a snapshot's last frame.
pub const END_OF_SNAPSHOT: &[u8] = b"";

#[derive(Default)]
pub struct Flaws {
    /// Every file with damage, even if that was mended or hit a record that has been replaced.
    pub files: BTreeSet<FileName>,
    pub gaps: Vec<(FileName, Range<u64>)>,
    /// The records whose newest value is damaged.
    pub lost: Vec<Key>,
}

impl Flaws {
    fn note(&mut self, file: FileName, condition: Condition) {
        self.files.extend((condition != Condition::Whole).then_some(file));
    }

    fn note_gap(&mut self, file: FileName, bytes: Range<u64>) {
        self.files.insert(file);
        self.gaps.push((file, bytes));
    }

    fn next_frame(&mut self, file: FileName, reader: &mut Reader) -> io::Result<Option<(Frame, Location)>> {
        while let Some(piece) = reader.next()? {
            match piece {
                Piece::Frame(frame, at) => {
                    self.note(file, frame.condition);
                    return Ok(Some((frame, at)));
                }
                Piece::Gap { bytes, .. } => self.note_gap(file, bytes),
            }
        }
        Ok(None)
    }

    /// Reads `file` from the offset `from`, and hands each change to `take`.
    pub fn replay(
        &mut self,
        file: &DataFile,
        from: u64,
        mut take: impl FnMut(Key, Option<Location>),
    ) -> io::Result<()> {
        let mut reader = Reader::new(file, from)?;
        while let Some((frame, at)) = self.next_frame(file.name, &mut reader)? {
            take(frame.key, (!frame.value.is_empty()).then_some(at));
        }
        Ok(())
    }

    pub fn touch(&self, at: Location) -> bool {
        let touched = |bytes: &Range<u64>| bytes.start < at.offset + u64::from(at.length) && at.offset < bytes.end;
        self.gaps.iter().any(|(file, bytes)| file.number == at.file && touched(bytes))
    }
}

pub struct Found {
    pub key: Key,
    pub value: Vec<u8>,
    pub at: Location,
}

pub struct Contents {
    files: Files,
    snapshot: Option<(DataFile, Reader)>,
    /// The snapshot's next record.
    older: Option<(Frame, Location)>,
    /// What the journals say, and has not been given out yet. They hold a bounded share of the keys.
    pub newer: Changes,
    pub flaws: Flaws,
}

impl Contents {
    pub fn of(files: &Files) -> io::Result<Self> {
        let (mut newer, mut flaws, mut snapshot) = (Changes::new(), Flaws::default(), None);
        for file in files.values() {
            match file.name.is_snapshot {
                true => snapshot = Some((file.clone(), Reader::new(file, 0)?)),
                false => flaws.replay(file, 0, |key, at| _ = newer.insert(key, at))?,
            }
        }
        let mut contents = Self { files: files.clone(), snapshot, older: None, newer, flaws };
        contents.take_older()?;
        Ok(contents)
    }

    fn take_older(&mut self) -> io::Result<Option<(Frame, Location)>> {
        let Some((file, reader)) = &mut self.snapshot else { return Ok(self.older.take()) };
        let next = self.flaws.next_frame(file.name, reader)?;
        if next.is_none() && !self.flaws.gaps.iter().any(|(name, bytes)| *name == file.name && bytes.end == file.length)
        {
            self.flaws.note_gap(file.name, file.length..file.length);
        }
        let next = next.filter(|(frame, _)| frame.key != END_OF_SNAPSHOT);
        self.snapshot.take_if(|_| next.is_none());
        Ok(std::mem::replace(&mut self.older, next))
    }

    pub fn next(&mut self) -> io::Result<Option<Found>> {
        loop {
            let (older, newer) = (self.older.as_ref().map(|(frame, _)| &frame.key), self.newer.keys().next());
            let (take_older, take_newer) = match older.zip(newer) {
                Some((older, newer)) => (older <= newer, newer <= older),
                None => (older.is_some(), newer.is_some()),
            };
            let older = if take_older { self.take_older()? } else { None };
            let (found, condition) = match (if take_newer { self.newer.pop_first() } else { None }, older) {
                (Some((key, Some(at))), _) => {
                    let (value, condition) = self.files[&at.file].value(&key, at)?;
                    (Found { key, value, at }, condition)
                }
                (Some((_, None)), _) => continue,
                (None, Some((Frame { key, value, condition, .. }, at))) => (Found { key, value, at }, condition),
                (None, None) => return Ok(None),
            };
            self.flaws.note(self.files[&found.at.file].name, condition);
            self.flaws.lost.extend((condition == Condition::Damaged).then(|| found.key.clone()));
            return Ok(Some(found));
        }
    }
}
