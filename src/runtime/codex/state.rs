//! What the Codex codec remembers of its process.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::wire::{self, Change, Notification, Request};
use crate::model::{Actor, DraftId, Failure, Opening, Permissions, Place, Run, SideJob};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

#[derive(Default)]
pub struct Codex {
    /// It runs on this machine.
    pub(super) is_local: bool,
    pub(super) rpc: Rpc<Purpose>,
    pub(super) greeted: bool,
    /// `Some` once Codex has listed them.
    pub(super) models: Option<Vec<wire::Model>>,
    /// `Some` once the handshake is through, with what keeps the process from being used.
    pub(super) usable: Option<Result<(), Failure>>,
    pub(super) threads: HashMap<SessionKey, Thread>,
    /// The sessions by their threads' ids, and by those of their sub-agents.
    pub(super) owners: HashMap<String, SessionKey>,
    /// By thread: what has come from it while Codex is being asked whose it is.
    pub(super) held: HashMap<String, Vec<FromThread>>,
}

pub(super) enum FromThread {
    Notification(Notification),
    /// With its id and its method.
    Request(Value, String, Request),
}

pub(super) struct Thread {
    pub(super) id: String,
    pub(super) opening: Box<Opening>,
    /// Whom its latest turn ran for.
    pub(super) actor: Actor,
    /// The model and level that Codex has for it; `None` while it is not loaded.
    pub(super) loaded: Option<(String, Permissions)>,
    /// An `Open` waits for the handshake, a load, or the end of an abandoned turn.
    pub(super) wanted: bool,
    pub(super) loading: bool,
    pub(super) released: bool,
    /// Until its first prompt, the folder and the instructions that a new thread was started with.
    pub(super) started_with: Option<(std::path::PathBuf, String)>,
    pub(super) turn: Option<Turn>,
    pub(super) total_tokens: u64,
    /// The one that Codex has said it uses.
    pub(super) model: String,
    /// It has been given a level of effort in this process.
    pub(super) had_effort: bool,
    /// What the user's config says, once a tuned session has needed it.
    pub(super) defaults: Option<wire::Config>,
    /// File changes under way, by item, since an approval does not repeat them.
    pub(super) changes: HashMap<String, Vec<Change>>,
    /// Open requests by ticket, its sub-agents' too.
    pub(super) asked: HashMap<String, Asked>,
    pub(super) side: SideWork,
}

pub(super) struct Asked {
    pub(super) id: Value,
    pub(super) thread: String,
    pub(super) request: Request,
}

#[derive(Default)]
pub(super) struct SideWork {
    /// By their threads' ids.
    pub(super) sub_agents: BTreeMap<String, SubAgent>,
    /// Whom each sub-agent was last given work for. This can be known before the sub-agent is.
    pub(super) assigned: HashMap<String, Actor>,
    /// What each sub-agent was last given to do. Its name alone is one that Codex has picked at random.
    pub(super) tasks: HashMap<String, String>,
    /// The commands that have outlasted their turns, by item.
    pub(super) commands: BTreeMap<String, BackgroundCommand>,
    /// The commands that have begun and not ended, by item, with their threads' ids.
    pub(super) unfinished: HashMap<String, String>,
    /// As it was last reported.
    pub(super) listed: Vec<SideJob>,
}

pub(super) struct SubAgent {
    pub(super) name: String,
    /// While it works.
    pub(super) turn_id: Option<String>,
    pub(super) total_tokens: u64,
}

pub(super) struct BackgroundCommand {
    pub(super) job: SideJob,
    pub(super) thread: String,
    pub(super) process_id: String,
}

pub(super) struct Turn {
    pub(super) run: Run,
    /// From `turn/started`; no steer or interrupt works before it.
    pub(super) id: Option<String>,
    pub(super) unsent_steers: Vec<(DraftId, Value)>,
    pub(super) stopping: bool,
}

pub(super) enum Purpose {
    Initialize,
    Account,
    Models,
    Defaults(SessionKey),
    Load(SessionKey, String, Permissions),
    /// Whether these turns are still the last, and so can be reverted.
    NewestTurn(SessionKey, Place),
    Revert(SessionKey),
    Start(SessionKey, Run),
    /// Whose sub-agent this thread is.
    Identify(String),
    /// What a turn of this thread, for this actor, has left running. If it was interrupted, that is ended.
    LeftRunning {
        thread: String,
        actor: Actor,
        interrupted: bool,
    },
    /// A refused steer is simply never consumed, and a refused interrupt ends in a kill.
    Nothing,
}

impl Codex {
    pub fn new(is_local: bool) -> Self {
        Self { is_local, ..Self::default() }
    }
}

impl Turn {
    pub(super) fn new(run: Run) -> Self {
        Self { run, id: None, unsent_steers: Vec::new(), stopping: false }
    }
}
