//! What Claude Code and Codex give a hook, and what the hook prints for them. The two share one format.

use serde_json::{Value, json};

use super::claude::permission;
use super::claude::wire::CanUseTool;
use super::edits::Workspace;
use super::wire::{fields, or_default};
use crate::model::{Action, DeskCall, DeskNeed, Reply, Subject, ToolUse, snippet};

/// Set for every agent that the gateway starts, so that a hook never answers in the gateway's place.
pub const OWN_AGENT: &str = "THREADLINE_AGENT";
pub const EVENTS: [&str; 2] = [ASKS, FINISHED];
const ASKS: &str = "PermissionRequest";
const FINISHED: &str = "Stop";

fields! {
    named "snake_case";
    struct HookInput { hook_event_name: String, session_id: String, cwd: String, last_assistant_message: String }
}

/// `None` for an event that no chat takes.
pub fn read(agent: &str, input: &Value) -> Option<DeskCall> {
    let HookInput { hook_event_name, session_id, cwd, last_assistant_message } = or_default(input.clone());
    let need = match hook_event_name.as_str() {
        FINISHED => DeskNeed::Finished(last_assistant_message),
        ASKS => DeskNeed::Asks(subject(&request(input), &cwd)),
        _ => return None,
    };
    let session = snippet(&session_id, 100);
    Some(DeskCall {
        ticket: format!("{session}/{:x}", fastrand::u64(..)),
        session,
        agent: agent.into(),
        folder: cwd.into(),
        need,
    })
}

fn request(input: &Value) -> CanUseTool {
    or_default(json!({"tool_name": input["tool_name"], "input": input["tool_input"]}))
}

fn subject(request: &CanUseTool, folder: &str) -> Subject {
    // The chat keeps no grants for a terminal, so no edit is offered as one of a kind.
    let edit = Action::Edit { ordinary: false };
    match (&*request.tool_name, request.input["command"].as_str()) {
        ("apply_patch", Some(patch)) => Subject::Tool(ToolUse::new(edit, "", patch)),
        _ => match permission::subject(request, Workspace { path: folder.as_ref(), is_local: true }) {
            Subject::Tool(tool @ ToolUse { action: Action::Edit { .. }, .. }) => {
                Subject::Tool(ToolUse { action: edit, ..tool })
            }
            other => other,
        },
    }
}

pub fn output(input: &Value, reply: Reply) -> Value {
    let decision = match reply {
        Reply::Deny(reason) if input["hook_event_name"] == FINISHED => {
            return json!({"decision": "block", "reason": reason});
        }
        // Codex refuses any other field. Claude Code takes a yes to a plan only along with the plan.
        Reply::Allow { .. } if !permission::is_conversational(&request(input).tool_name) => {
            json!({"behavior": "allow"})
        }
        reply => permission::response(&request(input), reply),
    };
    json!({"hookSpecificOutput": {"hookEventName": ASKS, "decision": decision}})
}
