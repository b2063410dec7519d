//! An ACP agent's permission requests, and the responses.

use std::path::Path;

use serde_json::{Value, json};

use super::state::{Acp, AgentSession, Asked};
use super::wire::{Chunk, Content, Diff, PermissionOption, PermissionRequest, ToolCall, ToolContent};
use crate::model::{Action, Reply, Report, SideJob, SideKind, Subject, TOOLS, ToolUse, Warning};
use crate::runtime::codec::Out;
use crate::runtime::edits::{Workspace, add_change, diff};
use crate::runtime::interface::SessionKey;
use crate::runtime::reading_commands::only_reads_inside;
use crate::runtime::{mcp, rpc};
use crate::workspace::quote;

impl Acp {
    pub(super) fn permission(&mut self, id: Value, request: PermissionRequest, out: &mut Out) {
        let PermissionRequest { session_id, tool_call, options } = request;
        let key = self.key_of(&session_id);
        let Some((key, session)) = key.as_ref().and_then(|key| Some((key, self.sessions.get_mut(key)?))) else {
            out.warnings.push(Warning::Refused("a permission for a session that no chat has".into()));
            return rpc::respond(out, id, response(&[], None));
        };
        let tool = session.tools.entry(tool_call.tool_call_id.clone()).or_default();
        (tool.call, tool.asked) = (std::mem::take(&mut tool.call).updated(tool_call), true);
        let call = tool.call.clone();
        out.unknown.extend(call.content.iter().flatten().filter_map(|item| match item {
            ToolContent::Unknown(kind) => Some(format!("toolCall/content/{kind}")),
            _ => None,
        }));
        if session.turn.as_ref().is_some_and(|turn| turn.cancelled) {
            return rpc::respond(out, id, response(&[], None));
        }
        if session.needs_no_person(&call) {
            return rpc::respond(out, id, response(&options, Some(&Reply::Allow { always: false })));
        }
        let (ticket, workspace) =
            (id.to_string(), Workspace { path: &session.opening.identity.workspace, is_local: self.is_local });
        let subject = subject(&call, workspace);
        // The protocol does not say what is at work outside a turn.
        let job = || SideJob {
            id: ticket.clone(),
            kind: SideKind::Command,
            name: call.title().into(),
            owner: session.actor(),
        };
        let side_job = session.turn.is_none().then(job);
        let asks =
            Report::Asks { ticket: ticket.clone(), subject, side_job: side_job.as_ref().map(|job| job.id.clone()) };
        session.asked.insert(ticket, Asked { id, options, side_job });
        session.list_side_work(key, out);
        match &session.turn {
            Some(turn) => out.report(key, turn.run, asks),
            None => out.report_aside(key, asks),
        }
    }
}

impl AgentSession {
    fn needs_no_person(&self, call: &ToolCall) -> bool {
        match call.kind() {
            // Gemini asks before it opens a link of the prompt's own, and names the file in the title alone.
            "read" if call.locations.as_ref().is_none_or(Vec::is_empty) => {
                self.attached.iter().any(|file| call.title().ends_with(&format!(": {}", file.display())))
            }
            "read" => call.locations.iter().flatten().all(|place| self.attached.contains(Path::new(&place.path))),
            // The gateway asks for its own tools itself, where they need it.
            "other" => {
                let name = call.tool_name().split(['(', ' ']).next().unwrap_or_default();
                let name =
                    name.strip_prefix(&format!("mcp__{}__", mcp::SERVER)).unwrap_or(name).strip_prefix(mcp::PREFIX);
                TOOLS.iter().any(|tool| name == Some(tool.name))
            }
            "execute" => {
                let line = format!("cd {} && {}", quote(Path::new(".").join(call.folder())), call.command());
                self.is_read_only() && only_reads_inside(&line, &self.opening.identity.workspace)
            }
            _ => false,
        }
    }

    /// The prompt hangs for as long as one of its requests is open.
    pub(super) fn cancel_requests(&mut self, key: &SessionKey, of_side_work_too: bool, out: &mut Out) {
        for (ticket, asked) in self.asked.extract_if(|_, asked| of_side_work_too || asked.side_job.is_none()) {
            rpc::respond(out, asked.id, response(&[], None));
            out.report_aside(key, Report::Withdrawn(ticket));
        }
    }
}

fn subject(call: &ToolCall, workspace: Workspace) -> Subject {
    let (title, content) = (call.title(), call.content.as_deref().unwrap_or_default());
    let prose = || {
        let texts = content.iter().filter_map(|item| match item {
            ToolContent::Content(Chunk { content: Content::Text(text), .. }) => Some(text.text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    };
    let arguments = || call.raw_input.as_ref().map_or_else(prose, |input| format!("{input:#}"));
    Subject::Tool(match call.kind() {
        "switch_mode" => return Subject::Plan(format!("{title}\n\n{}", prose())),
        "execute" => {
            let elsewhere = Some(call.folder())
                .filter(|folder| !folder.is_empty() && workspace.path.join(folder) != workspace.path);
            let change: String = elsewhere.map(|folder| format!("cd {} && ", quote(folder))).unwrap_or_default();
            ToolUse::new(Action::Command, "", change + &call.command())
        }
        "edit" => edit(call, workspace).unwrap_or_else(|action| ToolUse::new(action, title, arguments())),
        "read" | "search" => ToolUse::new(Action::Read, title, arguments()),
        _ => ToolUse::new(Action::Other, call.tool_name(), arguments()),
    })
}

/// Only the action, if the agent has sent no diff.
fn edit(call: &ToolCall, workspace: Workspace) -> Result<ToolUse, Action> {
    let diffs = call
        .content
        .iter()
        .flatten()
        .filter_map(|item| if let ToolContent::Diff(diff) = item { Some(diff) } else { None });
    let files: Vec<_> = diffs.clone().map(|diff| diff.path.as_str()).collect();
    let action =
        workspace.edit_of(files.iter().copied().chain(call.locations.iter().flatten().map(|place| &*place.path)));
    let mut tool = ToolUse::new(action, files.join(", "), "");
    for Diff { path, old_text, new_text } in diffs {
        // Not every agent looks whether the file is there.
        let change =
            if old_text.is_empty() { workspace.write(path, new_text) } else { (diff(old_text, new_text), None) };
        add_change(&mut tool, (files.len() > 1).then_some(path), change);
    }
    if files.is_empty() { Err(action) } else { Ok(tool) }
}

/// Options are picked by kind, since their ids vary. "Always" is the gateway's to keep: an agent may write it to disk.
pub fn response(options: &[PermissionOption], reply: Option<&Reply>) -> Value {
    let kind = reply.map(|reply| if matches!(reply, Reply::Allow { .. }) { "allow_once" } else { "reject_once" });
    match options.iter().find(|option| kind == Some(&option.kind)) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option.option_id}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}
