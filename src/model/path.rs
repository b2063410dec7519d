//! Paths, with no look at the disk.

use std::path::{Component, Path, PathBuf};

/// Without `.` and `..`.
pub fn tidy_path(path: &Path) -> PathBuf {
    walk_path(path, |path| path)
}

/// Resolves `.` and `..`, and passes the path so far through `follow` after each name.
pub fn walk_path(path: &Path, follow: fn(PathBuf) -> PathBuf) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            name => {
                real.push(name);
                real = follow(real);
            }
        }
    }
    real
}
