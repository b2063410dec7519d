//! The Agent Client Protocol. One process holds many sessions.
//!
//! It has no steering: a second prompt would cancel the first.

pub(super) mod opencode;
mod opening;
mod permission;
mod prompts;
mod side_work;
mod state;
mod updates;
pub(super) mod wire;

use serde_json::{Value, json};

pub use self::state::Acp;
use self::state::Purpose;
use self::wire::{Notification, PromptResult, Request};
use super::codec::{Codec, Out};
use super::interface::SessionKey;
use super::rpc::{self, Incoming, RpcError};
use super::wire::or_default;
use crate::config::AcpAgent;
use crate::model::{Failure, Order, Report, Warning, snippet};

impl Codec for Acp {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out) {
        if let Order::Open(opening) = order {
            return self.open(key, opening, out);
        }
        let Some(session) = self.sessions.get_mut(key) else { return };
        match order {
            Order::Prompt(prompt) if session.turn.as_ref().is_none_or(|turn| turn.prompt.is_none()) => {
                self.prompt(key, prompt, out)
            }
            Order::Reply { ticket, reply } => {
                if let Some(asked) = session.asked.remove(&ticket) {
                    rpc::respond(out, asked.id, permission::response(&asked.options, Some(&reply)));
                    session.list_side_work(key, out);
                }
            }
            Order::Interrupt | Order::Release { .. } => {
                let leaves = order != Order::Interrupt;
                if let Some(turn) = &mut session.turn {
                    turn.cancelled = true;
                    rpc::notify(out, "session/cancel", json!({"sessionId": session.id}));
                }
                session.cancel_requests(key, leaves, out);
                if leaves {
                    session.wanted = false;
                    session.stop_tasks(key, None, &mut self.rpc, out);
                    session.side.tasks.clear();
                    session.list_side_work(key, out);
                }
            }
            Order::StopSideWork(ids) => session.stop_tasks(key, Some(&ids), &mut self.rpc, out),
            Order::Open(_) | Order::Prompt(_) | Order::Steer { .. } | Order::Finish | Order::Kill => {}
        }
    }

    fn line(&mut self, line: Value, out: &mut Out) {
        match self.rpc.read(line) {
            Some(Incoming::Response(purpose, result)) => self.response(purpose, result, out),
            Some(Incoming::Notification { method, params }) => {
                self.notification(Notification::read(&method, params), out)
            }
            Some(Incoming::Request { id, method, params }) => self.request(id, &method, params, out),
            None => out.unknown.push(rpc::NOT_RPC.into()),
        }
    }
}

impl Acp {
    fn notification(&mut self, notification: Notification, out: &mut Out) {
        match notification {
            Notification::Update(update) => self.update(*update, out),
            Notification::Cancel(cancel) => {
                let ticket = cancel.request_id.to_string();
                for (key, session) in &mut self.sessions {
                    if let Some(asked) = session.asked.remove(&ticket) {
                        rpc::respond(out, asked.id, permission::response(&[], None));
                        out.report_aside(key, Report::Withdrawn(ticket.clone()));
                        session.list_side_work(key, out);
                    }
                }
            }
            Notification::OwnTurnEnded(of) => {
                let Some(key) = self.key_of(&of.session_id) else { return };
                let Some(session) = self.sessions.get_mut(&key) else { return };
                session.side.own_turn_waits = false;
                if session.turn.as_ref().is_some_and(|turn| turn.prompt.is_none()) {
                    self.end_turn(&key, Ok(PromptResult::default()), out);
                }
            }
            Notification::Ignored => {}
            Notification::Unknown(kind) => out.unknown.push(kind),
        }
    }

    fn request(&mut self, id: Value, method: &str, params: Value, out: &mut Out) {
        let key = self.key_of(params["sessionId"].as_str().unwrap_or_default());
        match Request::read(method, params) {
            Request::Permission(request) => return self.permission(id, *request, out),
            Request::OwnTurn => {
                let session = key.as_ref().and_then(|key| Some((key, self.sessions.get_mut(key)?)));
                let accepted = session.is_some_and(|(key, session)| {
                    let accepted = session.begin_own_turn(key, out);
                    // A task has ended, and no end of a turn will bring the list up to date.
                    (!accepted).then(|| session.ask_for_tasks(key, &mut self.rpc, out));
                    accepted
                });
                return rpc::respond(out, id, json!({"accepted": accepted}));
            }
            Request::Optional => return rpc::refuse(out, id),
            // It writes the file itself, and sends this so that an editor shows the change.
            Request::WriteFile if self.agent == AcpAgent::OpenCode => return rpc::refuse(out, id),
            Request::WriteFile | Request::Ignored => {}
            Request::Unknown(kind) => out.unknown.push(kind),
        }
        rpc::refuse(out, id);
        let warning = Warning::Refused(snippet(method, 80));
        match key {
            Some(key) => out.report_aside(&key, Report::Warning(warning)),
            None => out.warnings.push(warning),
        }
    }

    fn response(&mut self, purpose: Purpose, result: Result<Value, RpcError>, out: &mut Out) {
        let key = match &purpose {
            Purpose::Initialize => {
                let capabilities = result.map(|agent| or_default::<wire::Agent>(agent).agent_capabilities);
                self.capabilities = Some(capabilities.map_err(|error| opening::failure(error, Failure::CannotStart)));
                return self.sessions.keys().cloned().collect::<Vec<_>>().iter().for_each(|key| self.advance(key, out));
            }
            Purpose::Prompt(key) => return self.end_turn(key, result.map(or_default), out),
            Purpose::Load(key)
            | Purpose::Find(key, _)
            | Purpose::SetModel(key, _)
            | Purpose::SetMode(key, _)
            | Purpose::SetEffort(key, _)
            | Purpose::Defaults(key)
            | Purpose::ListTasks(key)
            | Purpose::StopTask(key, _) => key.clone(),
        };
        let Some(session) = self.sessions.get_mut(&key) else { return };
        if matches!(purpose, Purpose::Defaults(_))
            || matches!(purpose, Purpose::Load(_)) && session.id.is_empty() && result.is_ok()
        {
            let new: wire::Session = result.as_ref().map(|new| or_default(new.clone())).unwrap_or_default();
            self.defaults = Some((new.model().into(), new.effort().into()));
        }
        let can_list = self.capabilities.iter().flatten().any(|can| can.session_capabilities.list.is_some());
        match (purpose, result) {
            // OpenCode gives one error for a session that is gone and for any other trouble.
            (Purpose::Load(_), Err(error)) if can_list && session.may_be_lost(&error) => {
                session.look_for_itself(&key, opening::failure(error, Failure::CannotStart), None, &mut self.rpc, out)
            }
            (Purpose::Find(_, failure), result) => session.take_list(&key, failure, result.ok(), &mut self.rpc, out),
            (Purpose::ListTasks(_), result) => {
                let known: Vec<_> = session.side.tasks.iter().map(|(job, _)| job.id.clone()).collect();
                session.take_tasks(&key, or_default(result.unwrap_or_default()), out);
                if std::mem::take(&mut session.side.stop_next_listed) {
                    let new: Vec<_> = session
                        .side
                        .tasks
                        .iter()
                        .map(|(job, _)| job.id.clone())
                        .filter(|id| !known.contains(id))
                        .collect();
                    session.stop_tasks(&key, Some(&new), &mut self.rpc, out);
                }
            }
            (Purpose::StopTask(_, id), result) => {
                session.side.cancelled.extend(result.ok().map(|_| id));
                session.ask_for_tasks(&key, &mut self.rpc, out)
            }
            (purpose, result) => session.opened(&key, purpose, result, self.agent, out),
        }
        self.advance(&key, out);
    }

    fn end_turn(&mut self, key: &SessionKey, result: Result<PromptResult, RpcError>, out: &mut Out) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        session.finish(key, result, &self.commands, out);
        if self.agent == AcpAgent::Qwen {
            session.ask_for_tasks(key, &mut self.rpc, out);
        }
        self.advance(key, out);
    }
}
