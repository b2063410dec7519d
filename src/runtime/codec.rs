//! What one kind of agent must supply: how to launch it, and a translation with no I/O.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
pub use threadline_channels::Loose;

use super::terminal_sessions::TerminalSessions;
use super::{SessionKey, acp, claude, codex};
use crate::config::{Backend, Config, Kind, Secrets};
use crate::model::{Action, ConversationId, Failure, Opening, Order, Outcome, Report, Run};
use crate::workspace::{Machine, REMOTE_ATTACHMENTS};
use crate::{files, paths};

/// Folders whose files make git or an agent run things, so that an edit there is as good as a command.
const GUARDED: [&str; 6] = [".git", ".claude", ".codex", ".gemini", ".agents", ".mcp.json"];

pub trait Codec: Send {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out);
    /// One line from the agent. What is not understood is ignored, or refused if it is a request.
    fn line(&mut self, line: Value, out: &mut Out);
}

#[derive(Default)]
pub struct Out {
    /// For the agent.
    pub lines: Vec<Value>,
    pub reports: Vec<(SessionKey, Run, Report)>,
    /// Whether the agent now has background tasks, if that has changed.
    pub background: Option<bool>,
}

impl Out {
    pub fn report(&mut self, key: &SessionKey, run: Run, report: Report) {
        self.reports.push((key.clone(), run, report));
    }

    pub fn fail(&mut self, key: &SessionKey, run: Run, failure: Failure) {
        self.report(key, run, Report::Ended(Outcome::Failed(failure)));
    }
}

/// All that a running process cannot change. A session whose launch differs is resumed in a new process.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub kind: Kind,
    /// One process can hold many sessions.
    pub shared: bool,
    pub machine: Machine,
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub worktrees: Option<PathBuf>,
}

/// How to serve one `Open`.
pub struct Plan {
    pub launch: Launch,
    /// Arguments that matter only at the start, and so take no new process when they change.
    pub start_arguments: Vec<String>,
    pub installed: bool,
    /// Inherited variables that hold one of these are withheld from the agent.
    pub withheld: Secrets,
    pub terminal: Option<TerminalSessions>,
    pub backend: Arc<Backend>,
    pub config: Arc<Config>,
}

impl Plan {
    pub fn new(conversation: &ConversationId, opening: &Opening, backend: &Arc<Backend>, config: &Arc<Config>) -> Self {
        let with = |arguments: &[&str]| {
            let missing = arguments
                .iter()
                .map(|argument| argument.to_string())
                .filter(|argument| !backend.command.contains(argument));
            (backend.command.iter().cloned().chain(missing).collect(), Vec::new())
        };
        let (command, start_arguments) = match backend.kind {
            Kind::Claude => {
                // In Claude's rules a whole path begins with two slashes.
                let all = if backend.launcher.is_empty() {
                    format!("/{}", files::root(&config.data_dir).display())
                } else {
                    format!("~/{REMOTE_ATTACHMENTS}")
                };
                claude::command(&backend.command, opening, &Path::new(&all).join(files::folder(conversation)))
            }
            Kind::Codex => with(&["app-server"]),
            // Without trust it silently drops the workspace's MCP servers.
            Kind::Gemini => with(&["--acp", "--skip-trust"]),
            Kind::Acp | Kind::OpenAi | Kind::Echo => with(&[]),
        };
        let shared = backend.kind != Kind::Claude;
        let folder = if shared { &backend.workspace } else { &opening.identity.workspace };
        Self {
            launch: Launch {
                kind: backend.kind,
                shared,
                machine: Machine::of(backend),
                command,
                env: backend.env.clone(),
                folder: folder.clone(),
                worktrees: backend.worktrees.clone(),
            },
            start_arguments,
            installed: backend.program().is_some(),
            withheld: config.secrets.without(&backend.secrets),
            terminal: TerminalSessions::of(backend),
            backend: Arc::clone(backend),
            config: Arc::clone(config),
        }
    }
}

pub fn for_launch(launch: &Launch) -> Box<dyn Codec> {
    match launch.kind {
        Kind::Claude => Box::<claude::Claude>::default(),
        Kind::Codex => Box::<codex::Codex>::default(),
        Kind::Gemini | Kind::Acp | Kind::OpenAi | Kind::Echo => Box::new(acp::Acp::new(launch)),
    }
}

/// Unique across processes, so that a late report can never be taken for another turn's.
pub fn unprompted_run() -> Run {
    static LAST: AtomicU64 = AtomicU64::new(0);
    Run::Unprompted(LAST.fetch_add(1, Ordering::Relaxed))
}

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
