//! The gateway's own tools for agents. They act in the calling conversation alone, for whomever its turn runs.

use super::context::Context;
use super::schedules::Schedules;
use crate::model::{Action, Call, Provider, TaskId, ToolUse, is_too_long, listed_number};
use crate::text::for_model;

/// A call whose arguments have been read.
pub enum ToolRequest<'a> {
    SendFile {
        path: &'a str,
    },
    StartTask {
        prompt: &'a str,
        task: Option<TaskId>,
        provider: Option<&'a str>,
    },
    CheckTasks,
    StopTask {
        task: TaskId,
    },
    /// The time and then the message, as `/schedule` takes them.
    Schedule {
        typed: String,
    },
}

/// An error is what the model is told.
pub fn read<'a>(call: &'a Call, cx: &Context) -> Result<ToolRequest<'a>, String> {
    let optional = |name: &str| call.arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty());
    let text = |name| {
        optional(name).filter(|text| !is_too_long(text)).ok_or_else(|| format!("`{name}` is missing, or too long"))
    };
    // Models quote numbers, and write 0 for none.
    let task = call.arguments["task"]
        .as_u64()
        .map(TaskId)
        .or_else(|| listed_number(optional("task")?))
        .filter(|number| number.0 > 0);
    Ok(match call.name.as_str() {
        "send_file" => ToolRequest::SendFile { path: text("path")? },
        _ if cx.policy.id.task().is_some() => return Err(for_model::ONLY_SEND_FILE.into()),
        "start_task" => ToolRequest::StartTask { prompt: text("prompt")?, task, provider: optional("provider") },
        "check_tasks" => ToolRequest::CheckTasks,
        "stop_task" => ToolRequest::StopTask { task: task.ok_or("`task` is missing")? },
        "schedule_message" => ToolRequest::Schedule { typed: format!("{} {}", text("when")?, text("text")?) },
        _ => return Err("There is no such tool.".into()),
    })
}

/// What to ask a person first, if anything. A task asks for its own actions, so starting one needs no approval.
pub fn approval(call: &Call, schedules: &Schedules, cx: &Context) -> Result<Option<ToolUse>, String> {
    let ToolRequest::Schedule { typed } = read(call, cx)? else { return Ok(None) };
    schedules.read(&typed, cx).map_err(|notice| for_model::notice(&notice))?;
    Ok(Some(ToolUse::new(Action::Other, &call.name, typed)))
}

/// The provider that `own` may hand a task to: the one that is named, or else the first.
pub fn delegate(own: Provider, named: Option<&str>) -> Result<String, String> {
    let allowed = if own.delegates.is_empty() { vec![own.name] } else { own.delegates };
    let found = allowed.iter().find(|name| named.is_none_or(|typed| name.eq_ignore_ascii_case(typed)));
    found.cloned().ok_or_else(|| format!("`provider` is one of: {}", allowed.join(", ")))
}
