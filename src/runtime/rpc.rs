//! JSON-RPC, one message a line.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::codec::Out;
use super::wire::{fields, or_default};

pub const NOT_RPC: &str = "a line that is no request, notification or awaited response";
const METHOD_NOT_FOUND: i64 = -32601;

/// Remembers a `Purpose` for each request until its response comes.
pub struct Rpc<Purpose> {
    last_id: u64,
    pending: HashMap<u64, Purpose>,
}

pub enum Incoming<Purpose> {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response(Purpose, Result<Value, RpcError>),
}

pub struct RpcError {
    pub code: i64,
    pub message: String,
}

fields! {
    named "camelCase";

    struct WireError { code: i64, message: String, data: ErrorData }
    struct ErrorData { details: String }
}

impl<Purpose> Default for Rpc<Purpose> {
    fn default() -> Self {
        Self { last_id: 0, pending: HashMap::new() }
    }
}

impl<Purpose> Rpc<Purpose> {
    pub fn request(&mut self, out: &mut Out, method: &str, params: Value, purpose: Purpose) {
        self.last_id += 1;
        self.pending.insert(self.last_id, purpose);
        out.lines.push(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
    }

    /// `None` for a line that is no JSON-RPC, or that answers nothing.
    pub fn read(&mut self, mut line: Value) -> Option<Incoming<Purpose>> {
        let fields = line.as_object_mut()?;
        let mut take = |name| fields.remove(name).unwrap_or_default();
        // The agent numbers its own requests from 0 too, so `method` decides before `id` is looked at.
        match (take("method"), take("id")) {
            (Value::String(method), Value::Null) => Some(Incoming::Notification { method, params: take("params") }),
            (Value::String(method), id) => Some(Incoming::Request { id, method, params: take("params") }),
            (_, id) => {
                let result = match take("error") {
                    Value::Null => Ok(take("result")),
                    error => {
                        let WireError { code, message, data } = or_default(error);
                        Err(RpcError { code, message: format!("{message} {}", data.details).trim().into() })
                    }
                };
                Some(Incoming::Response(self.pending.remove(&id.as_u64()?)?, result))
            }
        }
    }
}

pub fn notify(out: &mut Out, method: &str, params: Value) {
    out.lines.push(json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub fn respond(out: &mut Out, id: Value, result: Value) {
    out.lines.push(json!({"jsonrpc": "2.0", "id": id, "result": result}));
}

/// An unanswered request would hang the agent.
pub fn refuse(out: &mut Out, id: Value) {
    out.lines.push(refusal(&id));
}

pub fn refusal(id: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": "not supported"}})
}
