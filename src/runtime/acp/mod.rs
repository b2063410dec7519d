//! The Agent Client Protocol. One process holds many sessions.
//!
//! It has no steering: a second prompt would cancel the first.

mod state;
mod updates;

use std::collections::HashMap;

use serde_json::{Value, json};
use threadline_channels::Loose;

pub use self::state::Acp;
use self::state::{AgentSession, Purpose, Turn};
use super::codec::{Codec, Out};
use super::interface::SessionKey;
use super::rpc::{self, Incoming, RpcError};
use crate::config::Kind;
use crate::model::{
    Attachment, Failure, Identity, Opening, Order, Outcome, Phase, Prompt, Report, TurnKind, Usage, Warning,
};
use crate::text::for_model;

const AUTH_REQUIRED: i64 = -32000;
const RESOURCE_NOT_FOUND: i64 = -32002;
/// The mode in which an agent asks, so that the gateway's permissions decide.
const ASKING_MODE: &str = "default";

impl Codec for Acp {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out) {
        if let Order::Open(opening) = order {
            return self.open(key, opening, out);
        }
        let Some(session) = self.sessions.get_mut(key) else { return };
        match (order, &mut session.turn) {
            (Order::Prompt(prompt), None) => self.prompt(key, prompt, out),
            (Order::Reply { ticket, reply }, Some(turn)) => {
                if let Some((id, options)) = turn.asked.remove(&ticket) {
                    rpc::respond(out, id, updates::permission_response(&options, Some(&reply)));
                }
            }
            (Order::Interrupt | Order::Release { .. }, Some(turn)) => {
                turn.cancelled = true;
                rpc::notify(out, "session/cancel", json!({"sessionId": session.id}));
                // The prompt hangs for as long as one of these is open.
                turn.asked
                    .drain()
                    .for_each(|(_, (id, options))| rpc::respond(out, id, updates::permission_response(&options, None)));
            }
            _ => {}
        }
    }

    fn line(&mut self, line: Value, out: &mut Out) {
        match self.rpc.read(line) {
            Some(Incoming::Response(purpose, result)) => self.response(purpose, result, out),
            Some(Incoming::Notification { method, params }) if method == "session/update" => self.update(&params, out),
            Some(Incoming::Request { id, method, params }) if method == "session/request_permission" => {
                self.permission(id, &params, out)
            }
            Some(Incoming::Request { id, .. }) => rpc::refuse(out, id),
            Some(Incoming::Notification { .. }) | None => {}
        }
    }
}

impl Acp {
    pub fn new(kind: Kind, local: bool) -> Self {
        Self { local, raw_uris: kind == Kind::Gemini, ..Self::default() }
    }

    fn open(&mut self, key: &SessionKey, opening: Box<Opening>, out: &mut Out) {
        if !std::mem::replace(&mut self.greeted, true) {
            let client = json!({"name": "threadline", "version": env!("CARGO_PKG_VERSION")});
            self.rpc.request(
                out,
                "initialize",
                json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client}),
                Purpose::Initialize,
            );
        }
        let session = self.sessions.entry(key.clone()).or_insert_with(|| AgentSession {
            id: opening.resume.clone().unwrap_or_default(),
            instructed: opening.resume.is_some(),
            opening: opening.clone(),
            loaded: None,
            model: String::new(),
            wanted: true,
            loading: false,
            unanswered: None,
            turn: None,
        });
        (session.opening, session.wanted) = (opening, true);
        self.advance(key, out);
    }

    /// Takes the next step towards `Ready`.
    fn advance(&mut self, key: &SessionKey, out: &mut Out) {
        let session =
            self.sessions.get_mut(key).filter(|session| session.wanted && !session.loading && session.turn.is_none());
        let (Some(session), Some(capabilities)) = (session, &self.capabilities) else { return };
        let (id, Identity { model, workspace, .. }) = (&session.id, &session.opening.identity);
        let takes_tools = self.local && capabilities.as_ref().is_ok_and(|can| can["mcpCapabilities"]["http"] == true);
        let servers = Vec::from_iter(super::mcp::server_for(key).filter(|_| takes_tools));
        let place = json!({"sessionId": id, "cwd": workspace.to_string_lossy(), "mcpServers": servers});
        let (load, set_model) = (Purpose::Load(key.clone()), Purpose::SetModel(key.clone(), model.clone()));
        let next = match (capabilities, &session.loaded) {
            (Err(failure), _) => Err(Report::Ended(Outcome::Failed(failure.clone()))),
            (Ok(_), None) if id.is_empty() => {
                Ok(("session/new", json!({"cwd": place["cwd"], "mcpServers": servers}), load))
            }
            (Ok(can), None) if can["loadSession"] == true => Ok(("session/load", place, load)),
            (Ok(can), None) if !can["sessionCapabilities"]["resume"].is_null() => Ok(("session/resume", place, load)),
            (Ok(_), None) => Err(Report::Lost),
            (Ok(_), Some(_)) if model.is_empty() || *model == session.model => Err(Report::Ready),
            (Ok(_), Some(loaded)) => {
                Ok(match loaded["configOptions"].items().iter().find(|option| option["category"] == "model") {
                    Some(option) => (
                        "session/set_config_option",
                        json!({"sessionId": id, "configId": option["id"], "value": model}),
                        set_model,
                    ),
                    None => ("session/set_model", json!({"sessionId": id, "modelId": model}), set_model),
                })
            }
        };
        (session.loading, session.wanted) = (next.is_ok(), next.is_ok());
        match next {
            Ok((method, params, purpose)) => self.rpc.request(out, method, params, purpose),
            Err(report) => out.report(key, session.opening.run, report),
        }
    }

    fn prompt(&mut self, key: &SessionKey, Prompt { kind, text: prompt, attachments, .. }: Prompt, out: &mut Out) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let (run, instructions) = (session.opening.run, &session.opening.identity.instructions);
        let mut text = prompt.clone();
        if kind == TurnKind::Regular {
            if let Some(earlier) = session.unanswered.take().filter(|earlier| *earlier != prompt) {
                text = for_model::unanswered(&earlier, &text);
            }
            if !session.instructed && !instructions.is_empty() {
                text = for_model::instructions(instructions, &text);
            }
            // Agents run a prompt that begins so as a command, even after white space. This character is none.
            if text.trim_start().starts_with(['/', '$']) {
                text.insert(0, '\u{200b}');
            }
        }
        let can = self.capabilities.iter().flatten().next().map_or(&Value::Null, |can| &can["promptCapabilities"]);
        let files = attachments.iter().map(|file| attachment(file, can, self.raw_uris));
        let prompt_blocks: Value = [json!({"type": "text", "text": for_model::with_paths(&text, &attachments)})]
            .into_iter()
            .chain(files)
            .collect();
        let params = json!({"sessionId": session.id, "prompt": prompt_blocks});
        self.rpc.request(out, "session/prompt", params, Purpose::Prompt(key.clone()));
        out.report(key, run, Report::Bound(session.id.clone()));
        session.turn = Some(Turn {
            run,
            prompt,
            attachments,
            text: String::new(),
            cancelled: false,
            tools: HashMap::new(),
            asked: HashMap::new(),
        });
    }

    fn response(&mut self, purpose: Purpose, result: Result<Value, RpcError>, out: &mut Out) {
        let key = match &purpose {
            Purpose::Load(key) | Purpose::SetModel(key, _) | Purpose::Prompt(key) => key.clone(),
            Purpose::Nothing => return,
            Purpose::Initialize => {
                self.capabilities = Some(
                    result
                        .map(|agent| agent["agentCapabilities"].clone())
                        .map_err(|error| failure(error, Failure::CannotStart)),
                );
                return self.sessions.keys().cloned().collect::<Vec<_>>().iter().for_each(|key| self.advance(key, out));
            }
        };
        let Some(session) = self.sessions.get_mut(&key) else { return };
        session.loading = false;
        match (purpose, result) {
            (Purpose::Prompt(_), result) => session.finish(&key, result, &self.commands, out),
            (Purpose::SetModel(_, model), Ok(_)) => session.model = model,
            (_, Ok(loaded)) => {
                session.id = loaded["sessionId"].as_str().unwrap_or(&session.id).to_owned();
                session.model = loaded["models"]["currentModelId"].text().into();
                let modes = &loaded["modes"];
                if modes["currentModeId"] != ASKING_MODE
                    && modes["availableModes"].items().iter().any(|mode| mode["id"] == ASKING_MODE)
                {
                    self.rpc.request(
                        out,
                        "session/set_mode",
                        json!({"sessionId": session.id, "modeId": ASKING_MODE}),
                        Purpose::Nothing,
                    );
                }
                session.loaded = Some(loaded);
            }
            (purpose, Err(error)) => {
                session.wanted = false;
                match purpose {
                    Purpose::Load(_) if !session.id.is_empty() && is_unknown_session(&error) => {
                        out.report(&key, session.opening.run, Report::Lost)
                    }
                    Purpose::SetModel(..) => out.fail(&key, session.opening.run, failure(error, Failure::Model)),
                    _ => out.fail(&key, session.opening.run, failure(error, Failure::CannotStart)),
                }
            }
        }
        self.advance(&key, out);
    }
}

impl AgentSession {
    fn finish(&mut self, key: &SessionKey, result: Result<Value, RpcError>, commands: &[String], out: &mut Out) {
        let Some(Turn { run, prompt, text, cancelled, .. }) = self.turn.take() else { return };
        let mut report = |report| out.report(key, run, report);
        report(Report::Offers(commands.to_vec()));
        let outcome = match result {
            Ok(response) if response["stopReason"] == "cancelled" => Outcome::Stopped,
            Err(_) if cancelled => Outcome::Stopped,
            Ok(response) => {
                let usage = &response["usage"];
                report(Report::Used(Usage {
                    input_tokens: usage["inputTokens"].count(),
                    output_tokens: usage["outputTokens"].count(),
                    cost_usd: None,
                }));
                report(Report::Said(text, Phase::Unknown));
                if matches!(response["stopReason"].text(), "max_tokens" | "max_turn_requests") {
                    report(Report::Warning(Warning::CutShort));
                }
                Outcome::Completed
            }
            Err(error) => {
                report(Report::Said(text, Phase::Commentary));
                Outcome::Failed(failure(error, Failure::Model))
            }
        };
        self.instructed |= outcome == Outcome::Completed;
        self.unanswered = (outcome != Outcome::Completed).then_some(prompt);
        report(Report::Ended(outcome));
    }
}

fn is_unknown_session(error: &RpcError) -> bool {
    let message = error.message.to_lowercase();
    let says_so = ["invalid session", "no previous sessions", "session not found", "unknown session"];
    error.code == RESOURCE_NOT_FOUND || says_so.iter().any(|words| message.contains(words))
}

fn failure(error: RpcError, otherwise: fn(String) -> Failure) -> Failure {
    // Gemini passes on the model's error body as the message.
    let body: Value = serde_json::from_str(&error.message).unwrap_or_default();
    let why = body["error"]["message"].as_str().map_or(error.message, Into::into);
    if matches!(error.code, AUTH_REQUIRED | 401) { Failure::LoggedOut(why) } else { otherwise(why) }
}

/// An agent may refuse to read outside its workspace, so a file goes in the prompt where the agent `can` take it.
fn attachment(file: &Attachment, can: &Value, raw_uri: bool) -> Value {
    let encoded = reqwest::Url::from_file_path(file.path()).ok().filter(|_| !raw_uri);
    let uri = encoded.map_or_else(|| format!("file://{}", file.path().display()), String::from);
    if let Some((media_type, data)) = file.as_image().filter(|_| can["image"] == true) {
        return json!({"type": "image", "mimeType": media_type, "data": data});
    }
    json!({"type": "resource_link", "uri": uri, "name": file.name})
}
