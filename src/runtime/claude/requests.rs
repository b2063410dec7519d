//! What Claude Code asks of the gateway.

use serde_json::{Value, json};

use super::lines::succeed;
use super::permission;
use super::state::{Asked, Claude};
use super::wire::{CanUseTool, ControlRequest, Request};
use crate::model::{Reply, Report, SideJob, SideKind, Warning, snippet};
use crate::runtime::codec::{Out, unprompted_run};
use crate::runtime::edits::Workspace;
use crate::runtime::mcp;
use crate::text::for_model;

impl Claude {
    pub(super) fn request(&mut self, ControlRequest { request_id: id, request }: ControlRequest, out: &mut Out) {
        let kind = snippet(request["subtype"].as_str().unwrap_or_default(), 80);
        match Request::read(&kind, request) {
            Request::CanUseTool(request) => return self.ask(id, *request, out),
            Request::Mcp(request) => return self.serve_tools(id, request.message, out),
            Request::Hook(hook) => return succeed(out, &id, permission::read_only_verdict(&hook.input)),
            Request::Ignored => {}
            Request::Unknown(kind) => out.unknown.push(kind),
        }
        let refusal = json!({"subtype": "error", "request_id": id, "error": "not supported"});
        out.lines.push(json!({"type": "control_response", "response": refusal}));
        self.report_aside(out, Report::Warning(Warning::Refused(kind)));
    }

    fn ask(&mut self, ticket: String, request: CanUseTool, out: &mut Out) {
        let Some((_, opening)) = &self.opened else { return };
        let subject =
            permission::subject(&request, Workspace { path: &opening.identity.workspace, is_local: self.is_local });
        let job = match (request.agent_id.as_ref().and_then(|id| self.background.job(id)), &self.turn) {
            (Some(job), _) => Some(job.clone()),
            (None, Some(turn)) if turn.unwanted => {
                return succeed(
                    out,
                    &ticket,
                    permission::response(&request, Reply::Deny(for_model::NOBODY_TO_ASK.into())),
                );
            }
            (None, Some(_)) => None,
            // Something is at work that Claude has not announced.
            (None, None) => {
                let (name, owner) =
                    (request.agent_id.clone().unwrap_or(request.tool_name.clone()), opening.actor.clone());
                Some(SideJob { id: ticket.clone(), kind: SideKind::SubAgent, name, owner })
            }
        };
        let side_job = job.as_ref().map(|job| job.id.clone());
        self.asked.insert(ticket.clone(), Asked::Permission(request, job));
        self.list_side_work(out);
        match side_job {
            Some(_) => self.report_aside(out, Report::Asks { ticket, subject, side_job }),
            None => self.report(out, Report::Asks { ticket, subject, side_job }),
        }
    }

    fn serve_tools(&mut self, id: String, message: Value, out: &mut Out) {
        let response = match (mcp::read(&message, &id, ""), &self.opened) {
            (mcp::Message::Call(call), Some((key, _))) => {
                self.asked.insert(id, Asked::ToolCall(message));
                return out.report(
                    key,
                    self.turn.as_ref().map_or_else(unprompted_run, |turn| turn.run),
                    Report::Calls(call),
                );
            }
            (mcp::Message::Answered(response), _) => response,
            _ => json!({"jsonrpc": "2.0", "id": 0, "result": {}}),
        };
        succeed(out, &id, json!({"mcp_response": response}));
    }
}

pub(super) fn respond(out: &mut Out, ticket: &str, asked: &Asked, reply: Reply) {
    let response = match asked {
        Asked::ToolCall(message) => json!({"mcp_response": mcp::response(message, reply.into_result())}),
        Asked::Permission(request, _) => permission::response(request, reply),
    };
    succeed(out, ticket, response);
}
