//! Files and paths. A file has the rights of its folder, and the user's profile is private to begin with.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// `ERROR_CRC`
const BAD_BLOCK: i32 = 23;

pub fn private() -> OpenOptions {
    File::options()
}

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

pub fn is_open_to_others(_: &Path) -> bool {
    false
}

/// Only trying tells, since the read-only flag means nothing on a folder.
pub fn can_write_to(folder: &Path) -> bool {
    let trial = folder.join(format!("threadline-{}.tmp", std::process::id()));
    File::create_new(&trial).map(drop).and_then(|()| std::fs::remove_file(&trial)).is_ok()
}

pub fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.seek_write(bytes, offset)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => (bytes, offset) = (&bytes[written..], offset + written as u64),
        }
    }
    Ok(())
}

pub fn read_exact_at(file: &File, mut bytes: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.seek_read(bytes, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => (bytes, offset) = (&mut bytes[read..], offset + read as u64),
        }
    }
    Ok(())
}

/// NTFS journals its names, and std has no way to sync a folder here.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn room(folder: &Path) -> Option<(u64, u64)> {
    fs2::available_space(folder).ok().zip(fs2::total_space(folder).ok())
}

pub fn is_bad_block(error: &io::Error) -> bool {
    error.raw_os_error() == Some(BAD_BLOCK)
}

pub fn number_of(path: &Path) -> Option<u64> {
    Some(path.metadata().ok()?.creation_time())
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// npm puts a shell script with no extension beside each `.cmd`, and Windows cannot run that.
pub fn program_at(path: PathBuf) -> Option<PathBuf> {
    let extensions = ["exe", "com", "cmd", "bat"];
    let has_one = path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)));
    let named = extensions.map(|extension| path.with_added_extension(extension));
    has_one.then_some(path).into_iter().chain(named).find(|file| file.is_file())
}
