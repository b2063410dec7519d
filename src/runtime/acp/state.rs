//! What the ACP codec remembers of its process.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{Attachment, Failure, Opening, Run};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

#[derive(Default)]
pub struct Acp {
    pub(super) rpc: Rpc<Purpose>,
    pub(super) greeted: bool,
    /// It can reach the gateway's tools over loopback.
    pub(super) local: bool,
    /// Gemini CLI takes what follows `file://` for a path, with no decoding.
    pub(super) raw_uris: bool,
    /// The agent's capabilities, once the handshake is through.
    pub(super) capabilities: Option<Result<Value, Failure>>,
    pub(super) sessions: HashMap<SessionKey, AgentSession>,
    /// Commands that were offered before their session's id was known.
    pub(super) commands: Vec<String>,
}

pub(super) struct AgentSession {
    pub(super) id: String,
    pub(super) opening: Box<Opening>,
    /// The response that opened it; `None` while it is not loaded.
    pub(super) loaded: Option<Value>,
    pub(super) model: String,
    /// An `Open` waits for the handshake, a load, or the end of an abandoned turn.
    pub(super) wanted: bool,
    pub(super) loading: bool,
    /// Whether a completed turn has carried the instructions.
    pub(super) instructed: bool,
    /// A stopped or failed prompt, which the agent may have dropped from its history.
    pub(super) unanswered: Option<String>,
    pub(super) turn: Option<Turn>,
}

pub(super) struct Turn {
    pub(super) run: Run,
    pub(super) prompt: String,
    pub(super) attachments: Vec<Attachment>,
    /// There are no message boundaries, so chunks are joined, and split at tool calls.
    pub(super) text: String,
    pub(super) cancelled: bool,
    /// Tool calls by id, since a permission request may name one without repeating it.
    pub(super) tools: HashMap<String, Value>,
    /// Open permission requests by ticket: their id and options.
    pub(super) asked: HashMap<String, (Value, Value)>,
}

pub(super) enum Purpose {
    Initialize,
    Load(SessionKey),
    SetModel(SessionKey, String),
    Prompt(SessionKey),
    Nothing,
}
