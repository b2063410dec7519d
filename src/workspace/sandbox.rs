//! Runs an agent under bubblewrap, out of sight of the gateway's config, data and environment.
//!
//! The rest of the machine stays as it is, so the agent's login, network and tools still work.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::machine::{invocation, quote};
use crate::config::{Backend, Config, Kind};
use crate::paths;
use crate::platform::files::number_of;
use crate::platform::process::user_id;

pub const PROGRAM: &str = "bwrap";
/// What any program needs of the environment. A star stands for the rest of a name.
const BASIC_VARIABLES: &str = "PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE LC_* XDG_* SSH_AUTH_SOCK \
                               HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_* NODE_EXTRA_CA_CERTS GIT_*";
/// Under the home folder. They stay writable when the workspace holds them.
const AGENTS_OWN: &str = ".claude .claude.json .codex .gemini .qwen .cache .config/opencode .local/share/opencode \
                          .local/state/opencode .threadline";

#[derive(Clone, PartialEq)]
pub struct Sandbox {
    /// The config file, where it is named and where it really is, and `.env`.
    secret_files: Vec<PathBuf>,
    data_dir: PathBuf,
    /// With its inode, since a folder that is made anew is not the one that was mounted.
    attachments: Option<(PathBuf, u64)>,
    read_only: Vec<PathBuf>,
}

enum Mount {
    /// As it is outside.
    Shown,
    ReadOnly,
    /// An empty folder that cannot be written.
    Hidden,
    Link(PathBuf),
    /// A socket that nothing can connect to.
    Blocked,
}

/// Whether an agent of `kind` inherits this variable. Any other has to be in the provider's `env`.
pub fn keeps_variable(name: &OsStr, kind: Kind) -> bool {
    let own = match kind {
        Kind::Claude => "ANTHROPIC_* CLAUDE_*",
        Kind::Codex => "OPENAI_* CODEX_*",
        Kind::Gemini => "GEMINI_* GOOGLE_*",
        Kind::Acp | Kind::OpenAi | Kind::Echo => "",
    };
    let name = name.to_string_lossy().to_uppercase();
    let matches = |kept: &str| kept.strip_suffix('*').map_or(name == kept, |start| name.starts_with(start));
    BASIC_VARIABLES.split_whitespace().chain(own.split_whitespace()).any(matches)
}

/// Why an agent cannot work in `workspace` in a sandbox, which hides the config's folder and puts the rest of it back.
pub fn misplaced_config(config: &Config, workspace: &Path) -> Option<String> {
    let folder = paths::real(config.path.as_ref()?).parent()?.to_owned();
    (folder == workspace || folder == paths::home()).then(|| {
        format!("with sandbox = true the config needs a folder of its own, and it is directly in {}", folder.display())
    })
}

impl Sandbox {
    /// `attachments` is the one folder of the data that the agent can read. It cannot write to `read_only`.
    pub fn new(config: &Config, attachments: Option<&Path>, read_only: Vec<PathBuf>) -> Self {
        let named = config.path.iter().filter_map(|path| std::path::absolute(path).ok());
        let named = named.filter_map(|path| Some(paths::real(path.parent()?).join(path.file_name()?)));
        let data_dir = paths::real(&config.data_dir);
        let secret_files = named.chain(config.private_paths()).filter(|path| *path != data_dir).collect();
        let made = |folder: &Path| {
            std::fs::create_dir_all(folder).ok()?;
            Some((paths::real(folder), number_of(folder)?))
        };
        Self { secret_files, data_dir, attachments: attachments.and_then(made), read_only }
    }

    /// The words that go before the agent's command.
    pub fn launcher(&self) -> Vec<String> {
        // As root, the agent could otherwise take the mounts away.
        let start = [PROGRAM, "--unshare-user", "--unshare-pid", "--cap-drop", "ALL", "--bind", "/", "/"];
        let (mut words, mut last): (Vec<&OsStr>, Vec<&OsStr>) = (start.map(OsStr::new).into(), Vec::new());
        // Without it, root cannot start the user namespace that an agent's own sandbox needs.
        if user_id() == Some(0) {
            words.extend(["--cap-add", "CAP_SETFCAP"].map(OsStr::new));
        }
        let mounts = self.mounts();
        for (path, mount) in &mounts {
            let (path, word) = (path.as_os_str(), OsStr::new);
            match mount {
                Mount::Shown => words.extend([word("--bind-try"), path, path]),
                Mount::ReadOnly => words.extend([word("--ro-bind-try"), path, path]),
                Mount::Link(target) => words.extend([word("--symlink"), target.as_os_str(), path]),
                Mount::Blocked => words.extend([word("--ro-bind"), word("/dev/null"), path]),
                Mount::Hidden => {
                    words.extend([word("--tmpfs"), path]);
                    last.extend([word("--remount-ro"), path]);
                }
            }
        }
        words.extend(
            ["--proc", "/proc", "--dev", "/dev"].map(OsStr::new).into_iter().chain(last).chain([OsStr::new("--")]),
        );
        words.into_iter().map(|word| word.to_string_lossy().into()).collect()
    }

    /// A script's line that runs `command` in it.
    pub fn invocation(&self, kind: Kind, env: &BTreeMap<String, String>, command: &[String]) -> String {
        let dropped = std::env::vars_os().map(|(name, _)| name).filter(|name| !keeps_variable(name, kind));
        let unset: String = dropped.map(|name| format!("command unset {} 2>/dev/null; ", quote(name))).collect();
        unset + &invocation(env, &[&self.launcher(), command].concat())
    }

    /// In the order of their paths, so a folder comes before what is in it.
    fn mounts(&self) -> BTreeMap<PathBuf, Mount> {
        let is_read_only = |path: &Path| self.read_only.iter().any(|folder| path.starts_with(folder));
        let shown = |path: &Path| (path.to_owned(), if is_read_only(path) { Mount::ReadOnly } else { Mount::Shown });
        // An editor replaces a file, and a mount on it goes with the old one. So the whole folder is hidden, and all else
        // in it is put back.
        let hidden: Vec<_> =
            self.secret_files.iter().filter_map(|file| file.parent()).chain([&*self.data_dir]).collect();
        // A folder with a mount on it cannot be moved aside, to make room for a forged config.
        let mut mounts: BTreeMap<_, _> = hidden.iter().flat_map(|folder| folder.ancestors()).map(shown).collect();
        mounts.remove(Path::new("/"));
        mounts.extend(self.read_only.iter().map(|folder| shown(folder)));
        let own = AGENTS_OWN.split_whitespace().map(|name| paths::real(&paths::home().join(name)));
        mounts.extend(own.filter(|path| is_read_only(path)).map(|path| (path, Mount::Shown)));
        for folder in hidden.iter().filter(|folder| !folder.starts_with(&self.data_dir)) {
            for entry in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
                if !self.is_secret(&entry) {
                    mounts.entry(entry.clone()).or_insert(entry.read_link().map_or(shown(&entry).1, Mount::Link));
                }
            }
        }
        mounts
            .extend(hidden.iter().filter(|folder| folder.exists()).map(|folder| (folder.to_path_buf(), Mount::Hidden)));
        let read_only = self
            .attachments
            .iter()
            .map(|(folder, _)| folder.clone())
            .chain(std::env::current_exe().ok().filter(|program| program.exists()));
        mounts.extend(read_only.map(|path| (path, Mount::ReadOnly)));
        // Through these, the user's service manager would run a command outside.
        let session = Path::new("/run/user").join(user_id().unwrap_or_default().to_string());
        let sockets = ["bus", "systemd/private"].map(|name| session.join(name));
        mounts.extend(sockets.into_iter().filter(|socket| socket.exists()).map(|socket| (socket, Mount::Blocked)));
        mounts
    }

    /// With the copies that editors leave beside a file.
    fn is_secret(&self, path: &Path) -> bool {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.secret_files.iter().any(|secret| secret.parent() == path.parent() && name(path).contains(&name(secret)))
    }
}

/// A script's line that runs `command` as an agent of `backend` would be run.
pub fn invocation_in(sandbox: Option<&Sandbox>, backend: &Backend, command: &[String]) -> String {
    let Some(sandbox) = sandbox else { return invocation(&backend.env, command) };
    sandbox.invocation(backend.kind, &backend.env, command)
}
