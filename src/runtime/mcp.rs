//! The gateway's tools as an MCP server: inside Claude Code's own stream, and over HTTP for ACP agents.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use threadline_channels::Loose;
use tokio::sync::oneshot;

use super::interface::SessionKey;
use crate::model::{Call, ConversationId, SessionId, TOOLS, digest};
use crate::random::random_token;

pub const SERVER: &str = "threadline";
/// An ACP agent asks about a tool by its name alone, so there the names say whose they are.
pub const PREFIX: &str = "threadline_";
const PROTOCOL: &str = "2025-06-18";

/// Where this gateway listens, and a secret that lasts as long as it and its agents do.
static ENDPOINT: OnceLock<(String, String)> = OnceLock::new();

/// The calls over HTTP that wait for their results, by ticket.
pub(super) type Callers = Mutex<HashMap<String, oneshot::Sender<Result<String, String>>>>;

pub enum Message {
    Answered(Value),
    Notification,
    Call(Call),
}

/// It has no state, so no request depends on an earlier one.
pub fn read(message: &Value, ticket: &str, prefix: &str) -> Message {
    let (id, params) = (&message["id"], &message["params"]);
    let result = match message["method"].text() {
        _ if id.is_null() => return Message::Notification,
        "tools/call" => {
            return Message::Call(Call {
                server_fields: None,
                ticket: ticket.into(),
                name: params["name"].text().trim_start_matches(prefix).into(),
                arguments: params["arguments"].clone(),
            });
        }
        "initialize" => {
            json!({
                "protocolVersion": PROTOCOL,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
            })
        }
        "ping" => json!({}),
        "tools/list" => {
            // Claude Code would otherwise hide them behind a search.
            let tools = TOOLS.iter().map(|tool| {
                json!({
                    "name": format!("{prefix}{}", tool.name),
                    "description": tool.about,
                    "inputSchema": tool.schema(&[]),
                    "_meta": {"anthropic/alwaysLoad": true},
                })
            });
            json!({"tools": tools.collect::<Value>()})
        }
        _ => return Message::Answered(super::rpc::refusal(id)),
    };
    Message::Answered(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

pub fn response(request: &Value, result: Result<String, String>) -> Value {
    let (failed, Ok(text) | Err(text)) = (result.is_err(), result);
    json!({
        "jsonrpc": "2.0",
        "id": request["id"],
        "result": {"content": [{"type": "text", "text": text}], "isError": failed},
    })
}

pub fn listen_at(url: String) -> anyhow::Result<()> {
    let _ = ENDPOINT.set((url, random_token()?));
    Ok(())
}

/// It names one session, and is good for nothing but that session's tools.
fn token(secret: &str, SessionKey { conversation, session }: &SessionKey) -> String {
    let name = BASE64_URL_SAFE_NO_PAD.encode(conversation.as_str());
    format!("{name}.{session}.{}", digest(&[secret, conversation.as_str(), &session.to_string()]))
}

pub fn bearer(given: &str) -> Option<SessionKey> {
    let mut pieces = given.split('.');
    let conversation =
        ConversationId::stored(str::from_utf8(&BASE64_URL_SAFE_NO_PAD.decode(pieces.next()?).ok()?).ok()?);
    let key = SessionKey { conversation, session: SessionId(pieces.next()?.parse().ok()?) };
    bool::from(token(&ENDPOINT.get()?.1, &key).as_bytes().ct_eq(given.as_bytes())).then_some(key)
}

/// In the terms of the Agent Client Protocol.
pub(super) fn server_for(key: &SessionKey) -> Option<Value> {
    let (url, secret) = ENDPOINT.get()?;
    let headers = [json!({"name": "Authorization", "value": format!("Bearer {}", token(secret, key))})];
    Some(json!({"type": "http", "name": SERVER, "url": url, "headers": headers}))
}
