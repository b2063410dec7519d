//! Claude Code's `can_use_tool` requests and the hook that holds it to `read-only`, with the responses to both.

use serde_json::{Map, Value, json};

use super::wire::{self, CanUseTool, HookInput, Rule, ToolInput};
use crate::model::{Action, Question, Reply, Subject, ToolUse};
use crate::runtime::edits::{Change, Workspace, diff};
use crate::runtime::wire::or_default;
use crate::runtime::{mcp, reading_commands};
use crate::text::for_model;

const QUESTION_TOOL: &str = "AskUserQuestion";
const PLAN_TOOL: &str = "ExitPlanMode";
const READING_TOOLS: &str = "Read Glob Grep LSP WebFetch WebSearch AskUserQuestion EnterPlanMode ExitPlanMode Skill \
                             ToolSearch TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop ListAgents \
                             StructuredOutput ReportFindings";

pub fn is_conversational(tool: &str) -> bool {
    tool == QUESTION_TOOL || tool == PLAN_TOOL
}

/// A tool call in a few words.
pub fn summary(tool: &str, input: &ToolInput) -> String {
    let ToolInput { command, file_path, notebook_path, pattern, url, query, description, .. } = input;
    let object = [command, file_path, notebook_path, pattern, url, query, description].into_iter().flatten().next();
    object.map_or(tool.into(), |object| format!("{tool}: {object}"))
}

/// A hook's denial beats every allow rule and every other hook. What it lets through still meets Claude's own checks.
pub fn read_only_verdict(HookInput { tool_name, tool_input }: &HookInput) -> Value {
    let reads = match tool_name.as_str() {
        "Bash" => tool_input.command.as_deref().is_some_and(reading_commands::only_reads),
        // Isolation makes a git worktree. A sub-agent's own calls come here too.
        "Agent" | "Task" => tool_input.isolation.is_none(),
        tool => {
            READING_TOOLS.split_whitespace().any(|reading| reading == tool)
                || tool.starts_with(&format!("mcp__{}__", mcp::SERVER))
        }
    };
    let denial = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": for_model::READ_ONLY});
    if reads { json!({}) } else { json!({"hookSpecificOutput": denial}) }
}

pub fn subject(request: &CanUseTool, workspace: Workspace) -> Subject {
    let (tool, input) = (request.tool_name.as_str(), or_default::<ToolInput>(request.input.clone()));
    let file = input.file_path.as_ref().or(input.notebook_path.as_ref()).map_or("", String::as_str);
    let edit = |(detail, effect): Change| {
        let guarded = request.decision_reason_type == "safetyCheck";
        let action = if guarded { Action::Edit { ordinary: false } } else { workspace.edit_of([file]) };
        ToolUse { effects: Vec::from_iter(effect), ..ToolUse::new(action, file, detail) }
    };
    let tool_use = match tool {
        QUESTION_TOOL => return Subject::Questions(input.questions.into_iter().map(question).collect()),
        PLAN_TOOL => return Subject::Plan(input.plan),
        "Bash" | "PowerShell" => {
            // Part of the command, so that "Always allow" for one does not cover the other.
            let note = if input.outside_sandbox { "# outside the sandbox\n" } else { "" };
            ToolUse::new(Action::Command, "", format!("{note}{}", input.command.unwrap_or_default()))
        }
        "Edit" => edit(workspace.replace(file, &input.old_string, &input.new_string, input.replace_all)),
        "Write" => edit(workspace.write(file, &input.content)),
        "NotebookEdit" => {
            let mode = input.edit_mode.as_deref().unwrap_or("replace");
            edit((format!("{mode} cell {}\n{}", input.cell_id, diff("", &input.new_source)), None))
        }
        "Read" | "Glob" | "Grep" => ToolUse::new(Action::Read, format!("{} {}", summary(tool, &input), input.path), ""),
        _ => ToolUse::new(Action::Other, tool, format!("{:#}", request.input)),
    };
    let spelled = |Rule { tool_name, rule_content }: &Rule| match rule_content {
        Some(content) => {
            format!("{tool_name}({})", content.replace('\\', "\\\\").replace('(', "\\(").replace(')', "\\)"))
        }
        None => tool_name.clone(),
    };
    Subject::Tool(ToolUse { rules: suggested_rules(request).map(spelled).collect(), ..tool_use })
}

fn question(wire::Question { question, options, multi_select }: wire::Question) -> Question {
    let options = options.into_iter().map(|option| (option.label, option.description)).collect();
    Question { text: question, options, multiple: multi_select }
}

/// The other suggestions change the mode or add folders, which is more than the person was asked.
fn suggested_rules(request: &CanUseTool) -> impl Iterator<Item = &Rule> {
    let suggestions = request.permission_suggestions.iter();
    suggestions.filter(|one| one.r#type == "addRules" && one.behavior == "allow").flat_map(|one| &one.rules)
}

pub fn response(request: &CanUseTool, reply: Reply) -> Value {
    let mut input = request.input.as_object().cloned().unwrap_or_default();
    match reply {
        Reply::Deny(message) | Reply::Result(Ok(message) | Err(message)) => {
            json!({"behavior": "deny", "message": message})
        }
        Reply::Allow { always } => {
            // With its own destination, the rule would be written into the project.
            let for_session = |Rule { tool_name, rule_content }: &Rule| {
                let mut rule = json!({"toolName": tool_name});
                rule_content.iter().for_each(|content| rule["ruleContent"] = json!(content));
                json!({"type": "addRules", "behavior": "allow", "rules": [rule], "destination": "session"})
            };
            let rules: Vec<_> = suggested_rules(request).filter(|_| always).map(for_session).collect();
            json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": rules})
        }
        Reply::Answers(answers) => {
            let questions =
                or_default::<ToolInput>(request.input.clone()).questions.into_iter().map(|one| one.question);
            let answers: Map<_, _> = questions.zip(answers.iter().map(|answer| answer.join(", ").into())).collect();
            input.insert("answers".into(), answers.into());
            json!({"behavior": "allow", "updatedInput": input})
        }
    }
}
