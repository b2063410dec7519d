//! How to start each kind of agent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;

use super::codec::Codec;
use super::{acp, claude, codex, hooks};
use crate::config::{AcpAgent, Backend, Config, Kind};
use crate::files;
use crate::model::{ConversationId, Opening, Permissions, Secrets, repository_of};
use crate::workspace::sandbox::Sandbox;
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
    /// A process whose folder has been replaced cannot start commands.
    pub folder_made: Option<Timestamp>,
    pub worktrees: Option<PathBuf>,
    pub acp_agent: Option<AcpAgent>,
    /// For an agent that only its start can hold to that level.
    pub read_only: bool,
    pub sandbox: Option<Sandbox>,
}

/// How to serve one `Open`.
pub struct Plan {
    pub launch: Launch,
    /// Arguments that matter only at the start, and so take no new process when they change.
    pub start_arguments: Vec<String>,
    /// The session has worked in its folder before, so that is not to be made anew.
    pub resumes: bool,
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
        let (acp_agent, workspace, read_only) =
            (backend.acp_agent(), &opening.identity.workspace, opening.permissions == Permissions::ReadOnly);
        // Nothing but the end of its process stops an unknown agent that writes.
        let shared =
            backend.kind != Kind::Claude && !backend.sandbox && !(read_only && acp_agent == Some(AcpAgent::Other));
        // OpenCode's rules are read once, and can be a project's own.
        let folder = if shared && acp_agent != Some(AcpAgent::OpenCode) { &backend.workspace } else { workspace };
        let is_plain_folder =
            backend.launcher.is_empty() && backend.worktrees.is_none() && repository_of(folder).is_none();
        if is_plain_folder {
            // A failure shows when the process starts.
            let _ = [folder, workspace]
                .map(|folder| repository_of(folder).is_none().then(|| std::fs::create_dir_all(folder)));
        }
        let sandbox = backend.sandbox.then(|| {
            // A worktree keeps its branches in the repository.
            let protected = [workspace, &backend.workspace]
                .into_iter()
                .cloned()
                .chain(repository_of(workspace))
                .filter(|_| read_only)
                .collect();
            Sandbox::new(config, Some(&files::root(&config.data_dir).join(files::folder(conversation))), protected)
        });
        Self {
            launch: Launch {
                kind: backend.kind,
                shared,
                // An agent that is started only for its list of models works for no chat.
                machine: Machine::of(backend, Some(conversation).filter(|id| !id.channel().is_empty())),
                command,
                env: backend.env.clone().into_iter().chain([(hooks::OWN_AGENT.into(), "1".into())]).collect(),
                folder: folder.clone(),
                folder_made: is_plain_folder.then(|| made_at(folder)).flatten(),
                worktrees: backend.worktrees.clone(),
                acp_agent,
                read_only: read_only && matches!(acp_agent, Some(AcpAgent::Gemini | AcpAgent::Qwen)),
                sandbox,
            },
            start_arguments,
            resumes: opening.resume.is_some() && folder == workspace,
            withheld: config.secrets.without(&backend.secrets),
            backend: Arc::clone(backend),
            config: Arc::clone(config),
        }
    }

    /// A script's line.
    pub fn enter_folder(&self) -> String {
        let folder = quote(&self.launch.folder);
        match self.resumes {
            true => format!(
                "cd {folder} 2>/dev/null || {{ echo its folder {folder} has been moved or deleted >&2; exit 1; }}"
            ),
            false => format!("mkdir -p {folder} && cd {folder} || exit"),
        }
    }
}

/// `None` if it is not there, or its file system does not say.
pub fn made_at(folder: &Path) -> Option<Timestamp> {
    folder.metadata().ok()?.created().ok()?.try_into().ok()
}

pub fn codec_for(launch: &Launch) -> Box<dyn Codec> {
    let is_local = !launch.machine.is_remote();
    match launch.kind {
        Kind::Claude => Box::new(claude::Claude::new(is_local)),
        Kind::Codex => Box::new(codex::Codex::new(is_local)),
        Kind::Gemini | Kind::Acp | Kind::OpenAi | Kind::Echo => {
            Box::new(acp::Acp::new(launch.acp_agent.unwrap_or_default(), is_local))
        }
    }
}

/// A command line, and the variables that it adds.
pub struct Start {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// Seconds that a remote agent gets once its connection has gone: before SIGTERM, and then before SIGKILL.
const REMOTE_GRACE: (u32, u32) = (1, 1);

/// Runs the agent on a remote machine, where there is no reaper. When either the agent or its input ends, so does all
/// that it started: its process group, and on Linux whatever has inherited the mark.
pub fn remote_script(plan: &Plan, start: &Start) -> String {
    let (enter, agent) = (plan.enter_folder(), invocation(&start.env, &start.command));
    // A leader whose machine has lost power closes no connection. A pod is one chat's, so whatever another run of a
    // gateway has started there must go.
    static THIS_RUN: LazyLock<String> = LazyLock::new(|| format!("THREADLINE_RUN={:016x}", fastrand::u64(..)));
    let only_ours = match plan.launch.machine.is_pod() {
        true => format!(
            "kill -s KILL $(grep -ls THREADLINE_RUN= /proc/[0-9]*/environ | xargs -r grep -Ls {0} | cut -d/ -f3) 2>/dev/null; export {0}",
            *THIS_RUN
        ),
        false => String::new(),
    };
    let (mark, (first, second)) = (format!("THREADLINE_LAUNCH={:x}", fastrand::u64(..)), REMOTE_GRACE);
    format!(
        r#"{enter}
        {only_ours}
        marked() {{ grep -ls {mark} /proc/[0-9]*/environ | cut -d/ -f3; }}
        end() {{ trap '' TERM PIPE; kill $(marked) 0; sleep {second}; kill -s KILL $(marked) 0; }} >/dev/null 2>&1
        trap '' HUP
        {{ cat; sleep {first}; end; }} | {{ (export {mark}; {agent}); echo "the agent exited with $?" >&2; end; }}"#
    )
}
