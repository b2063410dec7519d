//! The files that hold the records: at most one snapshot, and the journals that came after it.
//!
//! They share one series of numbers. A snapshot replaces every file with a lower one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checksum::Condition;
use super::frame;
use crate::store::engine::{Key, LOST};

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
    /// The value of `key`, which is [`LOST`] if it is damaged.
    pub fn value(&self, key: &[u8], at: Location) -> io::Result<(Vec<u8>, Condition)> {
        let mut bytes = vec![0; at.length as usize];
        let frame = match self.handle.read_exact_at(&mut bytes, at.offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
            read => read.map(|()| frame::decode(&bytes))?.filter(|frame| frame.key == key),
        };
        Ok(frame.map_or_else(|| (LOST.into(), Condition::Damaged), |frame| (frame.value, frame.condition)))
    }
}
