//! What the ACP codec remembers of its process.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde_json::Value;

use super::wire::{self, Capabilities, PermissionOption, ToolCall};
use crate::config::AcpAgent;
use crate::model::{Actor, Failure, Opening, Permissions, Run, SideJob, Usage};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

#[derive(Default)]
pub struct Acp {
    pub(super) agent: AcpAgent,
    pub(super) rpc: Rpc<Purpose>,
    pub(super) greeted: bool,
    /// It runs on this machine, and so can reach the gateway's tools over loopback.
    pub(super) is_local: bool,
    /// The agent's capabilities, once the handshake is through.
    pub(super) capabilities: Option<Result<Capabilities, Failure>>,
    pub(super) sessions: HashMap<SessionKey, AgentSession>,
    /// The model and the effort that a new session has.
    pub(super) defaults: Option<(String, String)>,
    /// Commands that were offered before their session's id was known.
    pub(super) commands: Vec<String>,
}

pub(super) struct AgentSession {
    pub(super) id: String,
    pub(super) opening: Box<Opening>,
    /// The response that opened it; `None` while it is not loaded.
    pub(super) loaded: Option<wire::Session>,
    pub(super) model: String,
    pub(super) effort: String,
    pub(super) mode: String,
    /// An `Open` waits for the handshake, a load, or the end of an abandoned turn.
    pub(super) wanted: bool,
    pub(super) loading: bool,
    /// The folder in which it was made, if that was in this process.
    pub(super) made_in: Option<PathBuf>,
    /// Whether a completed turn has carried the instructions.
    pub(super) instructed: bool,
    /// A stopped or failed prompt, which the agent may have dropped from its history.
    pub(super) unanswered: Option<String>,
    pub(super) turn: Option<Turn>,
    /// The files that its prompts in this process came with.
    pub(super) attached: HashSet<PathBuf>,
    /// Whom its latest prompt in this process was for, and under which level.
    pub(super) prompted: Option<(Actor, Permissions)>,
    /// Open permission requests, by ticket.
    pub(super) asked: HashMap<String, Asked>,
    /// Tool calls by id, since an update or a permission request may name one without repeating it.
    pub(super) tools: HashMap<String, Tool>,
    pub(super) side: SideWork,
}

pub(super) struct Turn {
    pub(super) run: Run,
    /// `None` if the agent began it by itself.
    pub(super) prompt: Option<String>,
    /// There are no message boundaries, so chunks are joined, and split at tool calls.
    pub(super) text: String,
    /// What Qwen Code reports as it goes, in place of a figure at the end.
    pub(super) usage: Usage,
    pub(super) cancelled: bool,
}

pub(super) struct Asked {
    pub(super) id: Value,
    pub(super) options: Vec<PermissionOption>,
    /// For a request that came outside a turn.
    pub(super) side_job: Option<SideJob>,
}

#[derive(Default)]
pub(super) struct Tool {
    pub(super) call: ToolCall,
    /// The gateway has had its say on it.
    pub(super) asked: bool,
}

#[derive(Default)]
pub(super) struct SideWork {
    /// Qwen Code's background tasks, each with its own word for the kind.
    pub(super) tasks: Vec<(SideJob, String)>,
    /// A turn was stopped, and the tasks that it began are not yet known.
    pub(super) stop_next_listed: bool,
    /// A cancelled task is listed as running for a moment more, and nothing says when that ends.
    pub(super) cancelled: HashSet<String>,
    /// The agent wants to begin a turn by itself, and the prompt before it has not been answered yet.
    pub(super) own_turn_waits: bool,
    /// The person has stopped its tasks, and wants no turn to come of that.
    pub(super) stopped: bool,
    /// What the agent has said outside any turn.
    pub(super) text: String,
    /// As it was last reported.
    pub(super) listed: Vec<SideJob>,
}

pub(super) enum Purpose {
    Initialize,
    Load(SessionKey),
    /// Whether a session that failed to load in this way is there at all.
    Find(SessionKey, Failure),
    SetModel(SessionKey, String),
    SetEffort(SessionKey, String),
    /// A session that is made only to see what a new one has.
    Defaults(SessionKey),
    SetMode(SessionKey, String),
    Prompt(SessionKey),
    ListTasks(SessionKey),
    StopTask(SessionKey, String),
}

impl Acp {
    pub fn new(agent: AcpAgent, is_local: bool) -> Self {
        Self { agent, is_local, ..Self::default() }
    }

    pub(super) fn key_of(&self, id: &str) -> Option<SessionKey> {
        self.sessions.iter().find(|(_, session)| session.id == id && !id.is_empty()).map(|(key, _)| key.clone())
    }
}

impl AgentSession {
    pub(super) fn new(opening: Box<Opening>) -> Self {
        Self {
            id: opening.resume.clone().unwrap_or_default(),
            instructed: opening.resume.is_some(),
            opening,
            loaded: None,
            made_in: None,
            model: String::new(),
            effort: String::new(),
            mode: String::new(),
            wanted: true,
            loading: false,
            unanswered: None,
            turn: None,
            attached: HashSet::new(),
            prompted: None,
            asked: HashMap::new(),
            tools: HashMap::new(),
            side: SideWork::default(),
        }
    }

    pub(super) fn actor(&self) -> Actor {
        self.prompted.as_ref().map_or(&self.opening.actor, |(actor, _)| actor).clone()
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.prompted.as_ref().is_some_and(|(_, level)| *level == Permissions::ReadOnly)
    }

    pub(super) fn list_side_work(&mut self, key: &SessionKey, out: &mut Out) {
        let (tasks, askers) = (self.side.tasks.iter(), self.asked.values().filter_map(|asked| asked.side_job.clone()));
        out.list_side_work(key, &mut self.side.listed, tasks.map(|(job, _)| job.clone()).chain(askers));
    }
}

impl Turn {
    pub(super) fn new(run: Run, prompt: Option<String>) -> Self {
        Self { run, prompt, text: String::new(), usage: Usage::default(), cancelled: false }
    }
}
