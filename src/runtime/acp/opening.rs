//! The steps from an `Open` to `Ready`: load the session, and set its mode and its model.

use serde_json::{Value, json};

use super::opencode;
use super::state::{Acp, AgentSession, Purpose};
use super::wire::{self, Capabilities};
use crate::config::AcpAgent;
use crate::model::{Catalogue, Failure, ListedModel, Opening, Outcome, Permissions, Report};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;
use crate::runtime::mcp;
use crate::runtime::rpc::{Rpc, RpcError};
use crate::runtime::wire::or_default;

const AUTH_REQUIRED: i64 = -32000;
const RESOURCE_NOT_FOUND: i64 = -32002;
const INTERNAL_ERROR: i64 = -32603;
/// The mode in which an agent asks, so that the gateway's permissions decide.
const ASKING_MODE: &str = "default";
const READ_ONLY_MODE: &str = "read-only";

/// A request to make, or the report that ends the opening.
type Step = Result<(&'static str, Value, Purpose), Report>;

impl Acp {
    pub(super) fn open(&mut self, key: &SessionKey, opening: Box<Opening>, out: &mut Out) {
        if !std::mem::replace(&mut self.greeted, true) {
            let client = json!({"name": "threadline", "version": env!("CARGO_PKG_VERSION")});
            self.rpc.request(
                out,
                "initialize",
                json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client}),
                Purpose::Initialize,
            );
        }
        let session = self.sessions.entry(key.clone()).or_insert_with(|| AgentSession::new(opening.clone()));
        (session.opening, session.wanted) = (opening, true);
        session.show_late_text(key, out);
        self.advance(key, out);
    }

    /// Takes the next step towards `Ready`.
    pub(super) fn advance(&mut self, key: &SessionKey, out: &mut Out) {
        let session =
            self.sessions.get_mut(key).filter(|session| session.wanted && !session.loading && session.turn.is_none());
        let (Some(session), Some(capabilities)) = (session, &self.capabilities) else { return };
        let workspace = &session.opening.identity.workspace;
        // A session that has had no turn keeps its number when its folder changes, and the agent's cannot move.
        let is_new = session.id.is_empty() && session.loaded.is_none();
        if is_new || session.made_in.as_ref().is_some_and(|made_in| made_in != workspace) {
            (session.id, session.loaded, session.made_in) = (String::new(), None, Some(workspace.clone()));
        }
        let next = match (capabilities, &session.loaded) {
            (Err(failure), _) => Err(Report::Ended(Outcome::Failed(failure.clone()))),
            (Ok(can), None) => session.load(key, can, self.is_local),
            (Ok(_), Some(_)) if session.opening.tuned && self.defaults.is_none() => {
                let params = json!({"cwd": session.opening.identity.workspace.to_string_lossy(), "mcpServers": []});
                Ok(("session/new", params, Purpose::Defaults(key.clone())))
            }
            (Ok(_), Some(loaded)) => {
                session.adjust(key, loaded, self.agent, self.defaults.as_ref().filter(|_| session.opening.tuned))
            }
        };
        (session.loading, session.wanted) = (next.is_ok(), next.is_ok());
        match next {
            Ok((method, params, purpose)) => self.rpc.request(out, method, params, purpose),
            Err(report) => out.report(key, session.opening.run, report),
        }
    }
}

impl AgentSession {
    fn load(&self, key: &SessionKey, can: &Capabilities, is_local: bool) -> Step {
        let servers = Vec::from_iter(mcp::server_for(key).filter(|_| is_local && can.mcp_capabilities.http));
        let mut params = json!({"cwd": self.opening.identity.workspace.to_string_lossy(), "mcpServers": servers});
        let method = match () {
            () if self.id.is_empty() => return Ok(("session/new", params, Purpose::Load(key.clone()))),
            () if can.load_session => "session/load",
            () if can.session_capabilities.resume.is_some() => "session/resume",
            () => return Err(Report::Lost),
        };
        params["sessionId"] = json!(self.id);
        Ok((method, params, Purpose::Load(key.clone())))
    }

    fn adjust(
        &self,
        key: &SessionKey,
        loaded: &wire::Session,
        agent: AcpAgent,
        defaults: Option<&(String, String)>,
    ) -> Step {
        let set = |category, method, field: &str, value: &str, purpose| match loaded.option(category) {
            Some(option) => (
                "session/set_config_option",
                json!({"sessionId": self.id, "configId": option.id, "value": value}),
                purpose,
            ),
            None => (method, json!({"sessionId": self.id, field: value}), purpose),
        };
        let model = defaults
            .filter(|_| self.opening.identity.model.is_empty())
            .map_or(&self.opening.identity.model, |(model, _)| model);
        let effort = self.opening.effort.as_ref().or(defaults.map(|(_, effort)| effort));
        let effort = effort.filter(|effort| **effort != self.effort && loaded.values(wire::EFFORT).contains(effort));
        match self.wanted_mode(loaded, agent).filter(|mode| *mode != self.mode) {
            Some(mode) => {
                Ok(set("mode", "session/set_mode", "modeId", mode, Purpose::SetMode(key.clone(), mode.into())))
            }
            None if model.is_empty() || *model == self.model => match effort {
                Some(effort) => Ok(set(wire::EFFORT, "", "", effort, Purpose::SetEffort(key.clone(), effort.clone()))),
                None => Err(Report::Ready),
            },
            None => {
                Ok(set("model", "session/set_model", "modelId", model, Purpose::SetModel(key.clone(), model.clone())))
            }
        }
    }

    fn wanted_mode<'l>(&self, loaded: &'l wire::Session, agent: AcpAgent) -> Option<&'l str> {
        match self.opening.permissions {
            level if agent == AcpAgent::OpenCode => Some(opencode::agent_for(level)),
            Permissions::ReadOnly if loaded.has_mode(READ_ONLY_MODE) => Some(READ_ONLY_MODE),
            // The agent has entered it by itself, and leaves it when its plan is approved.
            _ if self.mode == "plan" && self.prompted.is_some() => None,
            _ if loaded.has_mode(ASKING_MODE) => Some(ASKING_MODE),
            _ if self.mode == READ_ONLY_MODE => Some(loaded.mode()),
            _ => None,
        }
    }

    /// The response to a step of the opening.
    pub(super) fn opened(
        &mut self,
        key: &SessionKey,
        purpose: Purpose,
        result: Result<Value, RpcError>,
        agent: AcpAgent,
        out: &mut Out,
    ) {
        self.loading = false;
        let must_bind = agent != AcpAgent::Other || self.opening.permissions == Permissions::ReadOnly;
        let report = match (purpose, result) {
            (Purpose::SetModel(_, model), Ok(result)) => {
                // Another model can have other levels of effort.
                let (changed, loaded) = (or_default::<wire::Session>(result), self.loaded.get_or_insert_default());
                if !changed.config_options.is_empty() {
                    loaded.config_options.retain(|option| option.category != wire::EFFORT);
                    loaded.config_options.extend(changed.option(wire::EFFORT).cloned());
                    self.effort = changed.effort().into();
                }
                return self.model = model;
            }
            (Purpose::SetEffort(_, effort), Ok(_)) => return self.effort = effort,
            (Purpose::Defaults(_), _) => return,
            (Purpose::SetMode(_, mode), result) if result.is_ok() || !must_bind => return self.mode = mode,
            (_, Ok(loaded)) => {
                let loaded: wire::Session = or_default(loaded);
                self.id = loaded.session_id.clone().unwrap_or(self.id.clone());
                (self.model, self.effort) = (loaded.model().into(), loaded.effort().into());
                out.catalogue = Some(catalogue(&loaded));
                self.mode = loaded.mode().into();
                self.loaded = Some(loaded);
                return;
            }
            (Purpose::Load(_), Err(error)) if !self.id.is_empty() && is_unknown_session(&error) => Report::Lost,
            (Purpose::SetModel(..) | Purpose::SetEffort(..), Err(error)) => {
                Report::Ended(Outcome::Failed(failure(error, Failure::Model)))
            }
            (_, Err(error)) => Report::Ended(Outcome::Failed(failure(error, Failure::CannotStart))),
        };
        self.give_up(key, report, out);
    }

    fn give_up(&mut self, key: &SessionKey, report: Report, out: &mut Out) {
        (self.loading, self.wanted) = (false, false);
        out.report(key, self.opening.run, report);
    }

    pub(super) fn may_be_lost(&self, error: &RpcError) -> bool {
        !self.id.is_empty() && error.code == INTERNAL_ERROR && !is_unknown_session(error)
    }

    pub(super) fn look_for_itself(
        &self,
        key: &SessionKey,
        failure: Failure,
        cursor: Option<String>,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        let mut params = json!({"cwd": self.opening.identity.workspace.to_string_lossy()});
        cursor.into_iter().for_each(|cursor| params["cursor"] = json!(cursor));
        rpc.request(out, "session/list", params, Purpose::Find(key.clone(), failure));
    }

    pub(super) fn take_list(
        &mut self,
        key: &SessionKey,
        failure: Failure,
        list: Option<Value>,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        let list = list.filter(|list| list["sessions"].is_array()).map(or_default::<wire::SessionList>);
        match list.filter(|list| self.wanted && list.sessions.iter().all(|listed| listed.session_id != self.id)) {
            Some(wire::SessionList { next_cursor: None, .. }) => self.give_up(key, Report::Lost, out),
            Some(list) => self.look_for_itself(key, failure, list.next_cursor, rpc, out),
            None => self.give_up(key, Report::Ended(Outcome::Failed(failure)), out),
        }
    }
}

fn catalogue(session: &wire::Session) -> Catalogue {
    let older = || session.models.available_models.iter().map(|model| model.model_id.clone()).collect();
    let ids = Some(session.values("model")).filter(|ids| !ids.is_empty()).unwrap_or_else(older);
    // Qwen Code puts the kind of login in brackets after a name, and takes it without.
    let listed = |id: String| ListedModel {
        full_id: id.split('(').next().unwrap_or_default().into(),
        id,
        ..ListedModel::default()
    };
    Catalogue { models: ids.into_iter().map(listed).collect(), efforts: session.values(wire::EFFORT) }
}

fn is_unknown_session(error: &RpcError) -> bool {
    let message = error.message.to_lowercase();
    let says_so = ["invalid session", "no previous sessions", "session not found", "unknown session"];
    error.code == RESOURCE_NOT_FOUND || says_so.iter().any(|words| message.contains(words))
}

pub(super) fn failure(error: RpcError, otherwise: fn(String) -> Failure) -> Failure {
    // Gemini passes on the model's error body as the message.
    let body: Value = serde_json::from_str(&error.message).unwrap_or_default();
    let why = body["error"]["message"].as_str().map_or(error.message, Into::into);
    if matches!(error.code, AUTH_REQUIRED | 401) { Failure::LoggedOut(why) } else { otherwise(why) }
}
