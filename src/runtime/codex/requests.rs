//! What Codex asks of a person, and the responses.

use std::path::Path;

use serde_json::{Map, Value, json};
use threadline_channels::Loose;

use crate::model::{Action, Question, Reply, Subject, ToolUse};
use crate::runtime::edits::{diff, edit_of};

pub const TOOL_CALL: &str = "item/tool/call";
const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE_CHANGE: &str = "item/fileChange/requestApproval";
const PERMISSIONS: &str = "item/permissions/requestApproval";
const QUESTIONS: &str = "item/tool/requestUserInput";
const ELICITATION: &str = "mcpServer/elicitation/request";

/// `None` for a request that a chat cannot answer.
pub fn subject(method: &str, params: &Value, changes: &Value, workspace: &Path) -> Option<Subject> {
    let reason = params["reason"].text();
    let (action, target, detail) = match method {
        COMMAND => match params["command"].as_str() {
            Some(command) => {
                let elsewhere = params["cwd"].as_str().filter(|folder| Path::new(folder) != workspace);
                (
                    Action::Command,
                    reason.to_owned(),
                    elsewhere.map_or(command.into(), |folder| format!("# in {folder}\n{command}")),
                )
            }
            None => (Action::Other, reason.to_owned(), format!("{:#}", params["networkApprovalContext"])),
        },
        FILE_CHANGE => {
            let paths = changes
                .items()
                .iter()
                .flat_map(|change| [change["path"].as_str(), change["kind"]["move_path"].as_str()]);
            let paths: Vec<_> = paths.flatten().chain(params["grantRoot"].as_str()).collect();
            (edit_of(paths.iter().copied(), workspace), paths.join(", "), changes.items().iter().map(change).collect())
        }
        PERMISSIONS => (Action::Other, reason.to_owned(), format!("{:#}", params["permissions"])),
        // With no fields to fill in, it is a yes or no: Codex asks for an MCP tool call that way.
        ELICITATION if params["mode"] == "form" && params["requestedSchema"]["required"].items().is_empty() => {
            let arguments = Some(&params["_meta"]["tool_params"]).filter(|arguments| !arguments.is_null());
            (
                Action::Other,
                params["message"].text().into(),
                arguments.map(|arguments| format!("{arguments:#}")).unwrap_or_default(),
            )
        }
        QUESTIONS => return Some(Subject::Questions(params["questions"].items().iter().map(question).collect())),
        _ => return None,
    };
    Some(Subject::Tool(ToolUse { action, target, detail, rules: Vec::new() }))
}

fn change(change: &Value) -> String {
    match (change["kind"]["type"].text(), change["diff"].text()) {
        ("add", content) => diff("", content),
        ("delete", content) => diff(content, ""),
        (_, patch) => format!("{}\n", patch.trim_end()),
    }
}

fn question(question: &Value) -> Question {
    let option = |option: &Value| (option["label"].text().into(), option["description"].text().into());
    Question {
        text: question["question"].text().into(),
        options: question["options"].items().iter().map(option).collect(),
        multiple: false,
    }
}

/// "Always" is never passed on: the gateway keeps such grants, so that they survive a resume and end with a tightening.
pub fn response(method: &str, params: &Value, reply: Reply) -> Value {
    let allowed = matches!(reply, Reply::Allow { .. });
    let decision = if allowed { "accept" } else { "decline" };
    match method {
        QUESTIONS => {
            let answers = if let Reply::Answers(answers) = reply { answers } else { Vec::new() };
            let ids = params["questions"].items().iter().map(|question| question["id"].text().to_owned());
            json!({"answers": ids.zip(answers.iter().map(|answer| json!({"answers": answer}))).collect::<Map<_, _>>()})
        }
        TOOL_CALL => {
            let result = reply.into_result();
            let (success, Ok(text) | Err(text)) = (result.is_ok(), result);
            json!({"success": success, "contentItems": [{"type": "inputText", "text": text}]})
        }
        PERMISSIONS => json!({"permissions": if allowed { params["permissions"].clone() } else { json!({}) }}),
        ELICITATION => json!({"action": decision, "content": allowed.then(|| json!({}))}),
        _ => json!({"decision": decision}),
    }
}
