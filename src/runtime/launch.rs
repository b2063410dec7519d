//! How to start each kind of agent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::codec::Codec;
use super::{acp, claude, codex};
use crate::config::{Backend, Config, Kind};
use crate::files;
use crate::model::{ConversationId, Opening, Secrets};
use crate::workspace::{Machine, REMOTE_ATTACHMENTS, invocation, quote};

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
    /// Inherited variables that hold one of these are withheld from the agent.
    pub withheld: Secrets,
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

            withheld: config.secrets.without(&backend.secrets),

            backend: Arc::clone(backend),
            config: Arc::clone(config),
        }
    }
}

pub fn codec_for(launch: &Launch) -> Box<dyn Codec> {
    match launch.kind {
        Kind::Claude => Box::<claude::Claude>::default(),
        Kind::Codex => Box::<codex::Codex>::default(),
        Kind::Gemini | Kind::Acp | Kind::OpenAi | Kind::Echo => {
            Box::new(acp::Acp::new(launch.kind, !launch.machine.is_remote()))
        }
    }
}

/// Seconds that a remote agent gets once its connection has gone: before SIGTERM, and then before SIGKILL.
const REMOTE_GRACE: (u32, u32) = (1, 1);

/// Runs the agent on a remote machine, where there is no reaper. When either the agent or its input ends, so does all
/// that it started: its process group, and on Linux whatever has inherited the mark.
pub fn remote_script(Plan { launch, start_arguments, .. }: &Plan) -> String {
    let (folder, agent) =
        (quote(&launch.folder), invocation(&launch.env, &[&launch.command[..], start_arguments].concat()));
    let (mark, (first, second)) = (format!("THREADLINE_LAUNCH={:x}", fastrand::u64(..)), REMOTE_GRACE);
    format!(
        r#"mkdir -p {folder} && cd {folder} || exit
        marked() {{ grep -ls {mark} /proc/[0-9]*/environ | cut -d/ -f3; }}
        end() {{ trap '' TERM PIPE; kill $(marked) 0; sleep {second}; kill -s KILL $(marked) 0; }} >/dev/null 2>&1
        trap '' HUP
        {{ cat; sleep {first}; end; }} | {{ (export {mark}; {agent}); echo "the agent exited with $?" >&2; end; }}"#
    )
}
