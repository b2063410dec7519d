//! The writes and syncs on which an acknowledgement rests. A test puts a disk that fails in place of the real one.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

pub trait Disk: Send + Sync {
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()>;

    fn sync(&self, file: &File) -> io::Result<()>;

    /// Makes the names in `folder` last.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
}

pub struct RealDisk;

impl Disk for RealDisk {
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_data()
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }
}

/// Makes `folder` and the missing folders above it, for their owner alone, so that they survive a power cut.
pub fn make_folder(disk: &dyn Disk, folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // An earlier attempt may have made the folder and not synced its name.
    folder.ancestors().skip(1).take(missing.max(1)).try_for_each(|parent| disk.sync_folder(parent))
}

/// An empty file for its owner alone, open for reading too.
pub fn create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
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
        match rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0) {
            Some(disk) => Self {
                free: disk.f_bavail.saturating_mul(disk.f_frsize),
                total: disk.f_blocks.saturating_mul(disk.f_frsize),
            },
            None => Self { free: u64::MAX, total: u64::MAX },
        }
    }

    /// What is kept free for the answers of running turns.
    pub fn reserve(self) -> u64 {
        (self.total / 8).min(64 << 20)
    }
}
