//! The data folder's lock, format marker and count of commits.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};

use crate::model::snippet;

/// What the file `format` says. sled opens another version's files as an empty database, so this is what notices.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    One,
    OneToTwo,
    Two,
}

const TODAYS_FORMAT: &str = "threadline store 2, sled 0.34";

impl Format {
    fn marker(self) -> &'static str {
        match self {
            Self::One => "threadline store 1, sled 0.34",
            Self::OneToTwo => "threadline store 1 to 2, sled 0.34",
            Self::Two => TODAYS_FORMAT,
        }
    }

    /// Returns once the marker is on the drive.
    pub fn mark(self, folder: &Path) -> io::Result<()> {
        crate::paths::write_private(&folder.join("format"), &format!("{}\n", self.marker()))?;
        File::open(folder)?.sync_all()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another threadline is already running on {0}; stop it, or give this one a data_dir of its own")]
    InUse(PathBuf),
    #[error("{0} has the format “{1}”, and this version reads “{TODAYS_FORMAT}”; use the version that wrote it")]
    Format(PathBuf, String),
    #[error("the store in {0} is damaged: {1}. `threadline restore FILE --force` puts a backup in its place")]
    Damaged(PathBuf, String),
    #[error("cannot bring the store in {0} up to this version's format: {1}. Nothing is lost; the next start goes on")]
    Migration(PathBuf, io::Error),
    #[error("cannot open the store in {0}: {1}")]
    Io(PathBuf, io::Error),
}

/// Locks the folder for as long as the returned file is open.
pub(super) fn lock(folder: &Path) -> Result<File, OpenError> {
    let failed = |error| OpenError::Io(folder.into(), error);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;
    let lock = File::create(folder.join("lock")).map_err(failed)?;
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
    let format = match std::fs::read_to_string(folder.join("format")) {
        Ok(found) => {
            let known =
                [Format::One, Format::OneToTwo, Format::Two].into_iter().find(|format| format.marker() == found.trim());
            known.ok_or_else(|| OpenError::Format(folder.into(), snippet(&found, 80)))?
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
        Err(_) if folder.join("store").exists() => return Err(OpenError::Format(folder.into(), "unmarked".into())),
        Err(_) => Format::Two.mark(folder).map(|()| Format::Two).map_err(failed)?,
    };
    Ok((lock, format))
}

/// The number of commits, kept outside the store too. sled drops whatever follows a damaged spot, without an error.
pub(super) struct CommitCount(File);

impl CommitCount {
    pub fn check(folder: &Path, commits: u64) -> Result<Self, OpenError> {
        let path = folder.join("seal");
        let sealed = std::fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0_u64);
        if sealed > commits {
            let problem =
                format!("it has {commits} of its {sealed} commits (to go on with those, delete {})", path.display());
            return Err(OpenError::Damaged(folder.into(), problem));
        }
        let file = File::options().write(true).create(true).truncate(false).open(path);
        file.map(Self).map_err(|error| OpenError::Io(folder.into(), error))
    }

    pub fn save(&self, commits: u64) -> io::Result<()> {
        self.0.write_all_at(format!("{commits:020}\n").as_bytes(), 0)
    }
}
