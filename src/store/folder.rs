//! The data folder's lock and format marker.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::embedded;
use crate::disk::{self, RealDisk};
use crate::model::snippet;

/// In the data folder, unless the config sets a token.
pub const API_TOKEN: &str = "api_token";

/// What the file `format` says. Without it, another version's files would open as an empty store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    One,
    Two,
}

const TODAYS_FORMAT: &str = "threadline store 2, journal and sled 0.34";
/// The marker of a folder that holds only copies.
const IN_DATABASE: &str = "threadline store in PostgreSQL";

impl Format {
    fn marker(self) -> &'static str {
        match self {
            Self::One => "threadline store 1, sled 0.34",
            Self::Two => TODAYS_FORMAT,
        }
    }

    /// Returns once the marker is on the drive. It is there twice, so that one damaged spot does not stop a start.
    pub fn mark(self, folder: &Path) -> io::Result<()> {
        crate::paths::write_private(&folder.join("format"), &format!("{0}\n{0}\n", self.marker()))?;
        crate::platform::files::sync_folder(folder)
    }
}

/// So that a start without `url` does not open an empty store.
pub(super) fn mark_for_database(folder: &Path) -> io::Result<()> {
    let file = folder.join("format");
    match std::fs::read_to_string(&file).is_ok_and(|marker| marker.trim() == IN_DATABASE) {
        true => Ok(()),
        false => crate::paths::write_private(&file, &format!("{IN_DATABASE}\n")),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another threadline is already running on {0}; stop it, or give this one a data_dir of its own")]
    InUse(PathBuf),
    #[error("{0} has the format “{1}”, and this version reads “{TODAYS_FORMAT}”; use the version that wrote it")]
    Format(PathBuf, String),
    #[error(
        "cannot bring the store in {0} up to this version's format: {1}. Nothing is lost; the next start tries again"
    )]
    Migration(PathBuf, io::Error),
    #[error("cannot open the store in {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error(
        "{0} holds a store, and `url` under [store] names a database. To move it there: take `url` out, run \
         `threadline backup FILE`, put `url` back, and run `threadline restore --force FILE`"
    )]
    NotMoved(PathBuf),
    #[error(
        "{0} belongs to a gateway whose store is in PostgreSQL. Set `url` under [store], or leave the database with \
         `threadline restore --force FILE`"
    )]
    InDatabase(PathBuf),
    #[error("{0} leads; run this there, or stop it and its standbys. If it has just died, wait 10 seconds")]
    Led(String),
    #[error("cannot reach {0}: {1}")]
    Unreachable(String, String),
    #[error("cannot use {0}: {1}")]
    Refused(String, String),
}

impl OpenError {
    pub fn cause(&self) -> Option<&io::Error> {
        match self {
            Self::Io(_, error) | Self::Migration(_, error) => Some(error),
            _ => None,
        }
    }
}

/// Locks the folder for as long as the returned file is open.
pub(super) fn lock(folder: &Path) -> Result<File, OpenError> {
    let failed = |error| OpenError::Io(folder.into(), error);
    if !folder.exists() {
        disk::make_folder(&RealDisk, &std::path::absolute(folder).map_err(failed)?).map_err(failed)?;
    }
    let lock = crate::paths::lock_file(&folder.join("lock")).map_err(failed)?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => OpenError::InUse(folder.into()),
        TryLockError::Error(error) => failed(error),
    })?;

    Ok(lock)
}

pub fn is_in_use(folder: &Path) -> bool {
    File::open(folder.join("lock")).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Locks the folder, and reads its format.
pub(super) fn claim(folder: &Path) -> Result<(File, Format), OpenError> {
    let (lock, failed) = (lock(folder)?, |error| OpenError::Io(folder.into(), error));
    let found = match std::fs::read(folder.join("format")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
        found => String::from_utf8_lossy(&found.unwrap_or_default()).into_owned(),
    };
    if let Some(format) = [Format::One, Format::Two].into_iter().find(|format| found.contains(format.marker())) {
        return Ok((lock, format));
    }
    if found.contains(IN_DATABASE) {
        return Err(OpenError::InDatabase(folder.into()));
    }
    let records = folder.join("store");
    let is_empty = records.read_dir().map_or(true, |mut entries| entries.next().is_none());
    let format = match () {
        () if is_of_another_release(&found) => None,
        // A migration that is cut off leaves the files of both, and the old ones are whole.
        () if records.join("journal-a").exists() => Some(Format::One),
        () if is_empty || embedded::has_records(&records) => Some(Format::Two),
        () => None,
    };
    let said = found.lines().next().filter(|_| is_of_another_release(&found)).unwrap_or("unmarked");
    let format = format.ok_or_else(|| OpenError::Format(folder.into(), snippet(said, 80)))?;
    if !is_empty {
        tracing::warn!("the file `format` in {} was damaged or missing, and is written again", folder.display());
    }
    format.mark(folder).map_err(failed)?;
    Ok((lock, format))
}

fn is_of_another_release(marker: &str) -> bool {
    let number = marker.strip_prefix("threadline store ").and_then(|rest| rest.split([',', '\n']).next());
    number.and_then(|number| number.parse::<u32>().ok()).is_some_and(|number| number > 2)
}
