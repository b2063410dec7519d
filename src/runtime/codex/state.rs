//! What the Codex codec remembers of its process.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{DraftId, Failure, Opening, Permissions, Run};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

#[derive(Default)]
pub struct Codex {
    pub(super) rpc: Rpc<Purpose>,
    pub(super) greeted: bool,
    /// `Some` once the handshake is through, with what keeps the process from being used.
    pub(super) usable: Option<Result<(), Failure>>,
    pub(super) threads: HashMap<SessionKey, Thread>,
    /// The sessions by their threads' ids, and by those of their sub-agents.
    pub(super) owners: HashMap<String, SessionKey>,
}

pub(super) struct Thread {
    pub(super) id: String,
    pub(super) opening: Box<Opening>,
    /// The model and level that Codex has for it; `None` while it is not loaded.
    pub(super) loaded: Option<(String, Permissions)>,
    /// An `Open` waits for the handshake, a load, or the end of an abandoned turn.
    pub(super) wanted: bool,
    pub(super) loading: bool,
    pub(super) released: bool,
    pub(super) turn: Option<Turn>,
    pub(super) total_tokens: u64,
}

pub(super) struct Turn {
    pub(super) run: Run,
    /// From `turn/started`; no steer or interrupt works before it.
    pub(super) id: Option<String>,
    pub(super) unsent_steers: Vec<(DraftId, Value)>,
    pub(super) stopping: bool,
    /// File changes by item, since an approval does not repeat them.
    pub(super) changes: HashMap<String, Value>,
    /// Open server requests by ticket: their id, method and params.
    pub(super) asked: HashMap<String, (Value, String, Value)>,
}

pub(super) enum Purpose {
    Initialize,
    Account,
    Load(SessionKey, String, Permissions),
    Start(SessionKey, Run),
    /// A refused steer is simply never consumed, and a refused interrupt ends in a kill.
    Nothing,
}

impl Turn {
    pub(super) fn new(run: Run) -> Self {
        Self {
            run,
            id: None,
            unsent_steers: Vec::new(),
            stopping: false,
            changes: HashMap::new(),
            asked: HashMap::new(),
        }
    }
}
