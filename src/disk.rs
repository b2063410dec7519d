//! The writes and syncs on which an acknowledgement rests. A test puts a disk that fails in place of the real one.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::platform::files;

pub trait Disk: Send + Sync {
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()>;

    fn sync(&self, file: &File) -> io::Result<()>;

    /// Makes the names in `folder` last.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        files::write_all_at(file, bytes, offset)
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        files::sync_folder(folder)
    }
}

/// Makes `folder` and the missing folders above it, for their owner alone, so that they survive a power cut.
pub fn make_folder(disk: &dyn Disk, folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    files::make_private_folder(folder)?;
    // An earlier attempt may have made the folder and not synced its name.
    folder.ancestors().skip(1).take(missing.max(1)).try_for_each(|parent| disk.sync_folder(parent))
}

/// An empty file for its owner alone, open for reading too.
pub fn create(path: &Path) -> io::Result<File> {
    files::private().read(true).write(true).create(true).truncate(true).open(path)
}

/// How full the disk that holds a folder is, in bytes.
#[derive(Clone, Copy)]
pub struct Room {
    pub free: u64,
    pub total: u64,
}

impl Room {
    /// A disk that does not say counts as empty.
    pub fn at(folder: &Path) -> Self {
        let (free, total) = files::room(folder).unwrap_or((u64::MAX, u64::MAX));
        Self { free, total }
    }

    /// What is kept free for the answers of running turns.
    pub fn reserve(self) -> u64 {
        (self.total / 8).min(64 << 20)
    }
}
