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

/// A worktree goes by the name of its repository.
pub fn project_name(folder: &Path) -> String {
    let of_worktree = folder.parent().and_then(|all| all.file_name()?.to_str()?.strip_suffix(".worktrees"));
    of_worktree.map_or_else(|| folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into(), String::from)
}
