//! Files and paths.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// A file that these options make is for its owner alone.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// With the missing folders above it.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn is_open_to_others(file: &Path) -> bool {
    file.metadata().is_ok_and(|meta| meta.mode() & 0o077 != 0)
}

pub fn can_write_to(folder: &Path) -> bool {
    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// The free bytes and all bytes of the disk that holds `folder`.
pub fn room(folder: &Path) -> Option<(u64, u64)> {
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    Some((disk.f_bavail.saturating_mul(disk.f_frsize), disk.f_blocks.saturating_mul(disk.f_frsize)))
}

pub fn is_bad_block(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::IO)
}

/// It tells a file from another that had the same name before.
pub fn number_of(path: &Path) -> Option<u64> {
    Some(path.metadata().ok()?.ino())
}

/// As git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The program that `path` names, if there is one.
pub fn program_at(path: PathBuf) -> Option<PathBuf> {
    path.metadata().is_ok_and(|meta| meta.is_file() && meta.mode() & 0o111 != 0).then_some(path)
}
