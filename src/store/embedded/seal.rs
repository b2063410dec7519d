//! The file `seal` says how much of each file the index covers, and what the index's own files should be.
//!
//! It is not synced. Without it, a start only has to build the index again.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::files::{FileName, Files};
use super::frame;
use super::index::{self, Index};

pub const SEAL: &str = "seal";

#[derive(Default, Serialize, Deserialize)]
pub struct Seal {
    /// With their lengths. They were on the drive that far, so one that is shorter has lost records.
    pub files: Vec<(FileName, u64)>,
    index: String,
    checksum: u32,
}

impl Seal {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&frame::decode(&fs::read(folder.join(SEAL)).ok()?)?.value).ok()
    }

    pub fn write(folder: &Path, index: &Index, files: Vec<(FileName, u64)>) -> io::Result<()> {
        let Some(index) = index.folder() else { return Ok(()) };
        let name = index.file_name().unwrap_or_default().to_string_lossy().into();
        let (seal, mut bytes) = (Self { files, index: name, checksum: index::checksum(index)? }, Vec::new());
        frame::encode(&mut bytes, b"", &serde_json::to_vec(&seal)?, true);
        let draft = folder.join(SEAL).with_extension("part");
        fs::write(&draft, bytes).and_then(|()| fs::rename(draft, folder.join(SEAL)))
    }

    pub fn covered(&self, name: FileName) -> u64 {
        self.files.iter().find(|(sealed, _)| *sealed == name).map_or(0, |(_, length)| *length)
    }

    /// `None` if the index is not as it was sealed, or is of files that a snapshot has replaced since.
    pub fn open_index(&self, folder: &Path, files: &Files) -> Option<Index> {
        let snapshots = files.values().filter(|file| file.name.is_snapshot);
        let is_current = snapshots.map(|file| file.name).all(|name| self.covered(name) > 0);
        let path = folder.join(&self.index);
        let is_unchanged = || index::checksum(&path).is_ok_and(|checksum| checksum == self.checksum);
        (is_current && !self.index.is_empty() && is_unchanged()).then(|| Index::open(path).ok())?
    }
}

pub fn lengths(files: &Files) -> Vec<(FileName, u64)> {
    files.values().map(|file| (file.name, file.length)).collect()
}
