//! The data folder's lock and format marker.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// sled opens another version's files as an empty database, without an error. This marker is what notices.
const FORMAT: &str = "threadline store 1, sled 0.34";

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another threadline is already running on {0}; stop it, or give this one a data_dir of its own")]
    InUse(PathBuf),
    #[error("{0} has the format “{1}”, and this version reads “{FORMAT}”; use the version that wrote it")]
    Format(PathBuf, String),
    #[error("cannot open the store in {0}: {1}")]
    Io(PathBuf, io::Error),
}

/// Locks the folder for as long as the returned file is open, and checks its format.
pub(super) fn claim(folder: &Path) -> Result<File, OpenError> {
    let failed = |error| OpenError::Io(folder.into(), error);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;
    let lock = File::create(folder.join("lock")).map_err(failed)?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => OpenError::InUse(folder.into()),
        TryLockError::Error(error) => failed(error),
    })?;

    let marker = folder.join("format");
    match std::fs::read_to_string(&marker) {
        Ok(found) if found.trim() == FORMAT => {}
        Ok(found) => return Err(OpenError::Format(folder.into(), crate::text::snippet(&found, 80))),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
        Err(_) if folder.join("store").exists() => return Err(OpenError::Format(folder.into(), "unmarked".into())),
        Err(_) => crate::paths::write_private(&marker, &format!("{FORMAT}\n")).map_err(failed)?,
    }
    Ok(lock)
}
