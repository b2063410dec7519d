//! An agent's edits, as an approval shows them.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use similar::TextDiff;

use crate::model::{Action, Effect, ToolUse};
use crate::paths;

/// Folders and files that make git or an agent run things, so that an edit there is as good as a command.
const GUARDED: [&str; 10] = [
    ".git",
    ".claude",
    ".codex",
    ".gemini",
    ".qwen",
    ".opencode",
    ".agents",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
];
const CONTEXT_LINES: usize = 3;
/// After this long the diff is still true, but may be longer than it need be.
const LONGEST_SEARCH: Duration = Duration::from_millis(100);
const LARGEST_FILE_SHOWN: u64 = 512 << 10;

/// Where an agent works. These are the only looks at the disk that a codec takes.
#[derive(Clone, Copy)]
pub struct Workspace<'a> {
    pub path: &'a Path,
    pub is_local: bool,
}

/// A diff, and what it does not say.
pub type Change = (String, Option<Effect>);

enum Existing {
    Nothing,
    Text(String),
    /// It is there, but outside the workspace, or large, or no text.
    Unseen,
    OnAnotherMachine,
}

impl Workspace<'_> {
    /// `None` if `file` is not inside it, as when a link leads out.
    fn inner_path(self, file: &str) -> Option<PathBuf> {
        let real = paths::real(&paths::expand(self.path, file));
        // What is still a link after resolving dangles, and writing to it would create its target.
        let inner = real.strip_prefix(self.path).ok().filter(|_| !file.is_empty() && !real.is_symlink());
        inner.map(Path::to_owned)
    }

    pub fn edit_of<'f>(self, files: impl IntoIterator<Item = &'f str>) -> Action {
        let guarded =
            |inner: &Path| inner.iter().any(|part| GUARDED.iter().any(|name| part.eq_ignore_ascii_case(name)));
        let mut files = files.into_iter().peekable();
        let any = files.peek().is_some();
        Action::Edit { ordinary: any && files.all(|file| self.inner_path(file).is_some_and(|inner| !guarded(&inner))) }
    }

    fn existing(self, file: &str) -> Existing {
        let path = paths::expand(self.path, file);
        match self.is_local.then(|| path.metadata()) {
            None => Existing::OnAnotherMachine,
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Existing::Nothing,
            Some(Ok(about))
                if about.is_file() && about.len() <= LARGEST_FILE_SHOWN && self.inner_path(file).is_some() =>
            {
                let mut text = String::new();
                let read =
                    std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE_SHOWN).read_to_string(&mut text));
                read.map_or(Existing::Unseen, |_| Existing::Text(text))
            }
            Some(_) => Existing::Unseen,
        }
    }

    /// The diff of writing `text` as the whole of `file`.
    pub fn write(self, file: &str, text: &str) -> Change {
        let (old, effect) = match self.existing(file) {
            Existing::Nothing => (String::new(), Effect::Creates),
            Existing::Text(old) => (old.clone(), Effect::Replaces(old.lines().count())),
            Existing::Unseen => (String::new(), Effect::ReplacesUnseen),
            Existing::OnAnotherMachine => (String::new(), Effect::MayReplace),
        };
        (diff(&old, text), Some(effect))
    }

    /// The diff of replacing `old` in `file`, once or in `all` places, as Claude Code does it: it reads CRLF as LF, and
    /// what it deletes takes its line break along.
    pub fn replace(self, file: &str, old: &str, new: &str, all: bool) -> Change {
        let text = match self.existing(file) {
            Existing::Text(text) => text.replace("\r\n", "\n"),
            _ => String::new(),
        };
        let with_break = format!("{old}\n");
        let old = if new.is_empty() && !old.ends_with('\n') && text.contains(&with_break) { &with_break } else { old };
        let places = text.matches(old).count();
        if old.is_empty() || places == 0 {
            return (diff(old, new), all.then_some(Effect::ChangesAll(None)));
        }
        let changed = if all { places } else { 1 };
        let shown = match changed.saturating_mul(new.len()) as u64 <= LARGEST_FILE_SHOWN {
            true => diff(&text, &text.replacen(old, new, changed)),
            false => diff(old, new),
        };
        (shown, all.then_some(Effect::ChangesAll(Some(places))))
    }
}

/// With the `file`, if the edit has several.
pub fn add_change(tool: &mut ToolUse, file: Option<&String>, (diff, effect): Change) {
    tool.detail.extend(file.map(|file| format!("=== {file}\n")));
    tool.detail += &diff;
    tool.effects.extend(effect.filter(|effect| !tool.effects.contains(effect)));
}

/// The changed lines between two texts, with a few lines around them.
pub fn diff(old: &str, new: &str) -> String {
    let lines = TextDiff::configure().timeout(LONGEST_SEARCH).diff_lines(old, new);
    lines.unified_diff().context_radius(CONTEXT_LINES).missing_newline_hint(false).to_string()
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
        let ordinary = |files: &[&str]| {
            Workspace { path: &workspace, is_local: true }.edit_of(files.iter().copied())
                == Action::Edit { ordinary: true }
        };
        assert!(ordinary(&["src/new.rs", workspace.join("a.txt").to_str().unwrap()]));
        for file in ["../x", "new/../../x", "out/x", "dangling", ".git/hooks/pre-commit", "~/x", "/etc/x", ""] {
            assert!(!ordinary(&["a.txt", file]), "{file}");
        }
        assert!(!ordinary(&[]));
    }

    #[test]
    fn a_diff_shows_what_is_lost_with_its_context_and_nothing_from_outside() {
        let folder = tempfile::tempdir().unwrap();
        let path = paths::real(&folder.path().join("app"));
        std::fs::create_dir(&path).unwrap();
        ["app/a", "secret"].iter().for_each(|file| std::fs::write(folder.path().join(file), "x\ny\nx\n").unwrap());
        let (here, far) = (Workspace { path: &path, is_local: true }, Workspace { path: &path, is_local: false });
        assert_eq!(here.write("a", "x\n"), ("@@ -1,3 +1 @@\n x\n-y\n-x\n".into(), Some(Effect::Replaces(3))));
        let new_file = "@@ -0,0 +1 @@\n+z\n".to_owned();
        assert_eq!(here.write("b", "z"), (new_file.clone(), Some(Effect::Creates)));
        assert_eq!(here.write("../secret", "z"), (new_file.clone(), Some(Effect::ReplacesUnseen)));
        assert_eq!(far.write("a", "z"), (new_file, Some(Effect::MayReplace)));
        let both = ("@@ -1,3 +1,3 @@\n-x\n+z\n y\n-x\n+z\n".into(), Some(Effect::ChangesAll(Some(2))));
        assert_eq!(here.replace("a", "x", "z", true), both);
        std::fs::write(path.join("b"), "a\r\nb\r\na\nb\n").unwrap();
        assert_eq!(here.replace("b", "a\nb", "c", true).1, Some(Effect::ChangesAll(Some(2))));
        assert_eq!(here.replace("a", "y", "", false).0, "@@ -1,3 +1,2 @@\n x\n-y\n x\n");
        assert_eq!(far.replace("a", "x", "z", true).1, Some(Effect::ChangesAll(None)));
    }
}
