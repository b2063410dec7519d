//! What Codex asks of a person, and the responses.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::state::{Asked, Thread};
use super::wire::{self, Change, Request};
use crate::model::{Action, Call, Effect, Question, Reply, Report, Subject, ToolUse, Warning};
use crate::runtime::codec::{Out, unprompted_run};
use crate::runtime::edits::{Workspace, add_change, diff};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc;

impl Thread {
    /// `method` names it for the chat, if it has to be refused.
    pub(super) fn request(&mut self, key: &SessionKey, asked: Asked, method: String, is_local: bool, out: &mut Out) {
        let (ticket, workspace) =
            (asked.id.to_string(), Workspace { path: &self.opening.identity.workspace, is_local });
        let side_job = Some(asked.thread.clone()).filter(|thread| *thread != self.id);
        let run = self.turn.as_ref().map_or_else(unprompted_run, |turn| turn.run);
        let (run, report) = match (&asked.request, self.subject(&asked.request, workspace)) {
            (Request::ToolCall(call), _) => (
                run,
                Report::Calls(Call {
                    server_fields: None,
                    ticket: ticket.clone(),
                    name: call.tool.clone(),
                    arguments: call.arguments.clone(),
                }),
            ),
            (_, Some(subject)) => {
                let run = if side_job.is_some() { unprompted_run() } else { run };
                (run, Report::Asks { ticket: ticket.clone(), subject, side_job })
            }
            (_, None) => {
                rpc::refuse(out, asked.id);
                return out.report_aside(key, Report::Warning(Warning::Refused(method)));
            }
        };
        self.asked.insert(ticket, asked);
        self.list_side_work(key, out);
        out.report(key, run, report);
    }

    /// `None` for a request that a chat cannot answer.
    fn subject(&self, request: &Request, workspace: Workspace) -> Option<Subject> {
        Some(Subject::Tool(match request {
            Request::Command(wire::CommandApproval { command: Some(command), cwd, reason, .. }) => {
                let elsewhere = cwd.as_ref().filter(|folder| Path::new(folder) != workspace.path);
                ToolUse::new(
                    Action::Command,
                    reason,
                    elsewhere.map_or(command.clone(), |folder| format!("# in {folder}\n{command}")),
                )
            }
            Request::Command(request) => {
                ToolUse::new(Action::Other, &request.reason, format!("{:#}", request.network_approval_context))
            }
            Request::FileChange(request) => edit(
                self.changes.get(&request.item_id).map_or(&[], Vec::as_slice),
                request.grant_root.as_deref(),
                workspace,
            ),
            Request::Permissions(request) => {
                ToolUse::new(Action::Other, &request.reason, format!("{:#}", request.permissions))
            }
            // With no fields to fill in, it is a yes or no: Codex asks for an MCP tool call that way.
            Request::Elicitation(request) if request.mode == "form" && request.requested_schema.required.is_empty() => {
                let arguments = request.meta.tool_params.as_ref().map(|arguments| format!("{arguments:#}"));
                ToolUse::new(Action::Other, &request.message, arguments.unwrap_or_default())
            }
            Request::Questions(request) => {
                return Some(Subject::Questions(request.questions.iter().map(question).collect()));
            }
            Request::Elicitation(_) | Request::ToolCall(_) | Request::Ignored | Request::Unknown(_) => return None,
        }))
    }
}

fn edit(changes: &[Change], granted_folder: Option<&str>, workspace: Workspace) -> ToolUse {
    let paths = changes.iter().flat_map(|change| [Some(change.path.as_str()), change.kind.move_path.as_deref()]);
    let paths: Vec<_> = paths.flatten().chain(granted_folder).collect();
    let mut tool = ToolUse::new(workspace.edit_of(paths.iter().copied()), paths.join(", "), "");
    for Change { path, kind, diff: text } in changes {
        let change = match (kind.r#type.as_str(), &kind.move_path) {
            // Adding a file that exists overwrites it, and so does a move onto one.
            ("add", _) => workspace.write(path, text),
            ("delete", _) => (diff(text, ""), Some(Effect::Deletes)),
            (_, moved_to) => {
                let (lost, effect) = moved_to.as_ref().map(|path| workspace.write(path, "")).unwrap_or_default();
                let lost = moved_to.as_ref().filter(|_| !lost.is_empty()).map(|path| format!("=== {path}\n{lost}"));
                (format!("{}\n{}", text.trim_end(), lost.unwrap_or_default()), effect)
            }
        };
        add_change(&mut tool, (changes.len() > 1).then_some(path), change);
    }
    tool
}

fn question(question: &wire::Question) -> Question {
    let options = question.options.iter().map(|option| (option.label.clone(), option.description.clone())).collect();
    Question { text: question.question.clone(), options, multiple: false }
}

/// "Always" is never passed on: the gateway keeps such grants, so that they survive a resume and end with a tightening.
pub fn response(request: Request, reply: Reply) -> Value {
    let allowed = matches!(reply, Reply::Allow { .. });
    let decision = if allowed { "accept" } else { "decline" };
    match request {
        Request::Questions(request) => {
            let answers = if let Reply::Answers(answers) = reply { answers } else { Vec::new() };
            let ids = request.questions.into_iter().map(|question| question.id);
            json!({"answers": ids.zip(answers.iter().map(|answer| json!({"answers": answer}))).collect::<Map<_, _>>()})
        }
        Request::ToolCall(_) => {
            let result = reply.into_result();
            let (success, Ok(text) | Err(text)) = (result.is_ok(), result);
            json!({"success": success, "contentItems": [{"type": "inputText", "text": text}]})
        }
        Request::Permissions(request) => json!({"permissions": if allowed { request.permissions } else { json!({}) }}),
        Request::Elicitation(_) => json!({"action": decision, "content": allowed.then(|| json!({}))}),
        Request::Command(_) | Request::FileChange(_) | Request::Ignored | Request::Unknown(_) => {
            json!({"decision": decision})
        }
    }
}
