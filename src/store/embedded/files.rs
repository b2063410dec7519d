//! The files that hold the records: at most one snapshot, and the journals that came after it.
//!
//! They share one series of numbers. A snapshot replaces every file with a lower one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checksum::Condition;
use super::frame;
use crate::platform::files::{is_bad_block, read_exact_at};
use crate::store::engine::{Key, LOST};

const BLOCK: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileName {
    pub number: u32,
    pub is_snapshot: bool,
}

impl FileName {
    pub fn under(self, folder: &Path) -> PathBuf {
        folder.join(format!("{}-{:06}", if self.is_snapshot { "snapshot" } else { "journal" }, self.number))
    }

    fn parse(name: &str) -> Option<Self> {
        let (kind, number) = name.split_once('-').filter(|(kind, _)| ["snapshot", "journal"].contains(kind))?;
        Some(Self { number: number.parse().ok()?, is_snapshot: kind == "snapshot" })
    }

    pub fn all_in(folder: &Path) -> io::Result<Vec<Self>> {
        let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        Ok(entries.iter().filter_map(|entry| Self::parse(entry.file_name().to_str()?)).collect())
    }
}

#[derive(Clone)]
pub struct DataFile {
    pub name: FileName,
    pub handle: Arc<File>,
    /// The commits end here. Anything further was never acknowledged.
    pub length: u64,
}

/// By their numbers. The files only grow, so a clone is the store as it was at one moment.
pub type Files = BTreeMap<u32, DataFile>;

/// Where a record's frame is.
#[derive(Clone, Copy)]
pub struct Location {
    pub file: u32,
    pub offset: u64,
    pub length: u32,
}

/// `None` is a removal.
pub type Changes = BTreeMap<Key, Option<Location>>;

impl DataFile {
    pub fn read(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        read_around_bad_blocks(bytes, offset, |bytes, offset| read_exact_at(&self.handle, bytes, offset))
    }

    /// The value of `key`, which is [`LOST`] if it is damaged.
    pub fn value(&self, key: &[u8], at: Location) -> io::Result<(Vec<u8>, Condition)> {
        let mut bytes = vec![0; at.length as usize];
        let frame = match self.read(&mut bytes, at.offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
            read => read.map(|()| frame::decode(&bytes))?.filter(|frame| frame.key == key),
        };
        Ok(frame.map_or_else(|| (LOST.into(), Condition::Damaged), |frame| (frame.value, frame.condition)))
    }
}

/// A bad sector gives EIO, and so does a flipped bit on btrfs or ZFS. Such a block reads as bytes that fail every
/// checksum. They are not zeros, which would pass for a write that was cut off.
fn read_around_bad_blocks(
    bytes: &mut [u8],
    mut offset: u64,
    read: impl Fn(&mut [u8], u64) -> io::Result<()>,
) -> io::Result<()> {
    match read(bytes, offset) {
        Err(error) if is_bad_block(&error) => {}
        outcome => return outcome,
    }
    let (first, rest) = bytes.split_at_mut(bytes.len().min(BLOCK - offset as usize % BLOCK));
    for block in [first].into_iter().chain(rest.chunks_mut(BLOCK)) {
        match read(block, offset) {
            Err(error) if is_bad_block(&error) => block.fill(0xff),
            outcome => outcome?,
        }
        offset += block.len() as u64;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unreadable_block_costs_its_own_bytes() {
        let read = |bytes: &mut [u8], offset: u64| match offset < 8192 && offset + bytes.len() as u64 > 4096 {
            true => Err(rustix::io::Errno::IO.into()),
            false => Ok(bytes).map(|bytes| bytes.fill(7)),
        };
        let mut bytes = vec![0; 9000];
        read_around_bad_blocks(&mut bytes, 4000, read).unwrap();
        assert_eq!(bytes, [vec![7; 96], vec![0xff; 4096], vec![7; 4808]].concat());
        assert!(frame::decode(&[0xff; 99]).is_none());
    }
}
