//! An agent's edits, as an approval shows them.

use std::path::Path;

use crate::model::Action;
use crate::paths;

/// Folders whose files make git or an agent run things, so that an edit there is as good as a command.
const GUARDED: [&str; 6] = [".git", ".claude", ".codex", ".gemini", ".agents", ".mcp.json"];

/// An edit of `files`. This is the one look at the disk that a codec takes, since a link can lead out of the workspace.
pub fn edit_of<'a>(files: impl IntoIterator<Item = &'a str>, workspace: &Path) -> Action {
    let ordinary = |file: &str| {
        let real = paths::real(&paths::expand(workspace, file));
        let guarded =
            |inside: &Path| inside.iter().any(|part| GUARDED.iter().any(|name| part.eq_ignore_ascii_case(name)));
        // What is still a link after resolving dangles, and writing to it would create its target.
        !file.is_empty() && !real.is_symlink() && real.strip_prefix(workspace).is_ok_and(|inside| !guarded(inside))
    };
    let mut files = files.into_iter().peekable();
    Action::Edit { ordinary: files.peek().is_some() && files.all(ordinary) }
}

/// The changed lines between two texts.
pub fn diff(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let marked = |mark, lines: &[&str]| {
        lines[head..lines.len() - tail].iter().map(|line| format!("{mark}{line}\n")).collect::<String>()
    };
    marked('-', &old) + &marked('+', &new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_ordinary_only_inside_the_workspace() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = paths::real(&folder.path().join("app"));
        std::fs::create_dir(&workspace).unwrap();
        std::os::unix::fs::symlink(folder.path(), workspace.join("out")).unwrap();
        std::os::unix::fs::symlink(folder.path().join("absent"), workspace.join("dangling")).unwrap();
        let ordinary = |files: &[&str]| edit_of(files.iter().copied(), &workspace) == Action::Edit { ordinary: true };
        assert!(ordinary(&["src/new.rs", workspace.join("a.txt").to_str().unwrap()]));
        for file in ["../x", "new/../../x", "out/x", "dangling", ".git/hooks/pre-commit", "~/x", "/etc/x", ""] {
            assert!(!ordinary(&["a.txt", file]), "{file}");
        }
        assert!(!ordinary(&[]));
    }

    #[test]
    fn a_diff_shows_the_changed_lines() {
        assert_eq!(diff("a\nb\nc\n", "a\nB\nc\n"), "-b\n+B\n");
        assert_eq!(diff("a", "a\na"), "+a\n");
    }
}
