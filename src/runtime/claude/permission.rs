//! Claude Code's `can_use_tool` requests, and the responses to them.

use std::path::Path;

use serde_json::{Map, Value, json};
use threadline_channels::Loose;

use crate::model::{Action, Question, Reply, Subject, ToolUse};
use crate::runtime::edits::{diff, edit_of};

const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";

pub fn is_conversational(tool: &str) -> bool {
    tool == QUESTION_TOOL || tool == PLAN_TOOL
}

/// A tool call in a few words.
pub fn summary(tool: &str, input: &Value) -> String {
    let fields = ["command", "file_path", "notebook_path", "pattern", "url", "query", "description"];
    fields.iter().find_map(|field| input[field].as_str()).map_or(tool.into(), |object| format!("{tool}: {object}"))
}

pub fn subject(request: &Value, workspace: &Path) -> Subject {
    let (tool, input) = (request["tool_name"].text(), &request["input"]);
    let file = input["file_path"].as_str().unwrap_or(input["notebook_path"].text());
    let edit = |detail| match request["decision_reason_type"].text() {
        "safetyCheck" => (Action::Edit { ordinary: false }, file.to_owned(), detail),
        _ => (edit_of([file], workspace), file.to_owned(), detail),
    };
    let (action, target, detail) = match tool {
        QUESTION_TOOL => return Subject::Questions(input["questions"].items().iter().map(question).collect()),
        PLAN_TOOL => return Subject::Plan(input["plan"].text().into()),
        "Bash" | "PowerShell" => {
            // Part of the command, so that "Always allow" for one does not cover the other.
            let note = if input["dangerouslyDisableSandbox"] == true { "# outside the sandbox\n" } else { "" };
            (Action::Command, String::new(), format!("{note}{}", input["command"].text()))
        }
        "Edit" => edit(diff(input["old_string"].text(), input["new_string"].text())),
        "Write" => edit(diff("", input["content"].text())),
        "NotebookEdit" => edit(diff("", input["new_source"].text())),
        "Read" | "Glob" | "Grep" => {
            (Action::Read, format!("{} {}", summary(tool, input), input["path"].text()), String::new())
        }
        _ => (Action::Other, tool.into(), format!("{input:#}")),
    };
    let rule = |rule: &Value| match rule["ruleContent"].as_str() {
        Some(content) => format!(
            "{}({})",
            rule["toolName"].text(),
            content.replace('\\', "\\\\").replace('(', "\\(").replace(')', "\\)")
        ),
        None => rule["toolName"].text().into(),
    };
    let rules = suggested_rules(request).flat_map(|suggestion| suggestion["rules"].items()).map(rule).collect();
    Subject::Tool(ToolUse { action, target, detail, rules })
}

fn question(question: &Value) -> Question {
    let option = |option: &Value| (option["label"].text().into(), option["description"].text().into());
    Question {
        text: question["question"].text().into(),
        options: question["options"].items().iter().map(option).collect(),
        multiple: question["multiSelect"] == true,
    }
}

/// The other suggestions change the mode or add folders, which is more than the person was asked.
fn suggested_rules(request: &Value) -> impl Iterator<Item = &Value> {
    request["permission_suggestions"]
        .items()
        .iter()
        .filter(|suggestion| suggestion["type"] == "addRules" && suggestion["behavior"] == "allow")
}

pub fn response(request: &Value, reply: Reply) -> Value {
    let mut input = request["input"].as_object().cloned().unwrap_or_default();
    match reply {
        Reply::Deny(message) | Reply::Result(Ok(message) | Err(message)) => {
            json!({"behavior": "deny", "message": message})
        }
        Reply::Allow { always } => {
            // With its own destination, the rule would be written into the project.
            let for_session = |suggestion: &Value| {
                json!({
                    "type": "addRules",
                    "behavior": "allow",
                    "rules": suggestion["rules"],
                    "destination": "session",
                })
            };
            let rules: Vec<_> = suggested_rules(request).filter(|_| always).map(for_session).collect();
            json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": rules})
        }
        Reply::Answers(answers) => {
            let questions =
                request["input"]["questions"].items().iter().map(|question| question["question"].text().to_owned());
            let answers: Map<_, _> = questions.zip(answers.iter().map(|answer| answer.join(", ").into())).collect();
            input.insert("answers".into(), answers.into());
            json!({"behavior": "allow", "updatedInput": input})
        }
    }
}
