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

/// Where the worktrees of `repository` are kept.
pub fn worktrees_of(repository: &Path) -> PathBuf {
    repository.with_added_extension("worktrees")
}

/// If `folder` is a worktree of the gateway's. Its name has the digest of a chat's id, which tells it from a person's own.
pub fn repository_of(folder: &Path) -> Option<PathBuf> {
    let is_digest = |piece: &str| piece.len() == 8 && piece.bytes().all(|byte| byte.is_ascii_hexdigit());
    let all = folder.parent().filter(|all| all.extension().is_some_and(|extension| extension == "worktrees"))?;
    folder.file_name()?.to_str()?.split('-').any(is_digest).then(|| all.with_extension(""))
}

/// Between the name of a chat's worktree and the number of a task that has its own.
pub const OF_TASK: &str = "-task-";
