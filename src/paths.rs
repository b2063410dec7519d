//! Paths as people write them, brought to one spelling.

use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::model::walk_path;

pub fn home() -> PathBuf {
    dirs::home_dir().unwrap_or_else(|| "/".into())
}

pub fn usual_data_dir() -> PathBuf {
    dirs::data_dir().unwrap_or_else(home).join("threadline")
}

/// `typed` as seen from `base`, with `~` expanded.
pub fn expand(base: &Path, typed: &str) -> PathBuf {
    match Path::new(typed).strip_prefix("~") {
        Ok(rest) => home().join(rest),
        Err(_) => base.join(typed),
    }
}

/// The absolute `path` with its links followed, as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    walk_path(path, |path| path.canonicalize().unwrap_or(path))
}

/// Where `program` would be run from, given that `PATH`.
pub fn find_program(program: &str, search_path: &OsStr) -> Option<PathBuf> {
    let runnable =
        |file: &PathBuf| file.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0);
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(runnable);
    }
    std::env::split_paths(search_path).map(|folder| folder.join(program)).find(runnable)
}

/// Replaces `file` at one stroke with one that only its owner can read.
pub fn write_private(file: &Path, contents: &str) -> io::Result<()> {
    let draft = file.with_added_extension("new");
    let mut handle = create_private(&draft)?;
    let written = handle.write_all(contents.as_bytes()).and_then(|()| handle.sync_data());
    written.inspect_err(|_| drop(std::fs::remove_file(&draft)))?;
    std::fs::rename(draft, file)
}

pub fn create_private(file: &Path) -> io::Result<std::fs::File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(file)
}
