//! Paths as people write them, brought to one spelling.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::model::walk_path;
use crate::platform::{files, process};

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
    walk_path(path, |path| dunce::canonicalize(&path).unwrap_or(path))
}

/// Where `program` would be run from, given that `PATH`.
pub fn find_program(program: &str, search_path: &OsStr) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return files::program_at(program.into());
    }
    std::env::split_paths(search_path).find_map(|folder| files::program_at(folder.join(program)))
}

/// The words that start `program`, which is looked for on `search_path`, or else on this process's `PATH`.
pub fn words_to_start(program: &OsStr, search_path: Option<&String>) -> Vec<OsString> {
    let search_path = search_path.map(Into::into).or_else(|| std::env::var_os("PATH"));
    let found = program.to_str().and_then(|program| find_program(program, &search_path?));
    found.map_or_else(|| vec![program.into()], process::words_to_start)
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
    files::private().write(true).create(true).truncate(true).open(file)
}

/// A file that is only ever locked. It is not emptied, which Windows refuses while another process holds the lock.
pub fn lock_file(file: &Path) -> io::Result<std::fs::File> {
    std::fs::File::options().read(true).write(true).create(true).truncate(false).open(file)
}
