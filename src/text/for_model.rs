//! What the gateway itself tells a model. It is always English.

use super::words::Words;
use crate::model::{Attachment, CommandEnd, Draft, Ending, Entry, Framing, Notice, Role, Task, TaskId, clip};

pub const READ_ONLY: &str = "This chat is read-only, so the action was denied. Do not try another way.";
pub const NO_REPLY: &str = "Nobody replied in time, so the request has lapsed.";
pub const NOBODY_TO_ASK: &str = "The person cannot be asked right now.";
pub const TOO_LONG_TO_SHOW: &str = "That is too long for the person to read. Do it in smaller pieces.";
pub const NO_TURN: &str = "The gateway's tools work only during a turn of the chat's present session.";
pub const ONLY_SEND_FILE: &str = "A background task can only send files.";
pub const STOPPED: &str = "(The person stopped this turn before I answered.)";

/// A notice, for a model or the audit log.
pub fn notice(notice: &Notice) -> String {
    Words::default().notice(notice)
}

pub fn draft(draft: &Draft) -> String {
    if draft.continues { framed(&continuation(&draft.text), &draft.framing) } else { request(draft) }
}

/// What `draft` asks for, whether or not it picks up an earlier turn.
pub fn request(draft: &Draft) -> String {
    match &draft.mail {
        Some(origin) => format!("[Mail from {}; no person typed this in the chat]\n{}", origin.from, draft.text),
        None => framed(&draft.text, &draft.framing),
    }
}

/// Attachments are left to the runtime, which knows what its model can take.
pub fn framed(text: &str, framing: &Framing) -> String {
    let speaker = framing.speaker.iter().map(|speaker| format!("[From {speaker}]\n"));
    let quoted = framing.quote.iter().map(|quoted| format!("[In reply to this message]\n{}\n", quote(quoted)));
    let forwarded = framing.forwarded.then(|| FORWARDED.to_owned());
    let plan = framing.plan.then(|| PLAN.to_owned());
    plan.into_iter().chain(speaker).chain(quoted).chain(forwarded).collect::<String>() + text
}

const PLAN: &str = "[Plan this, and do not carry it out. This turn is read-only: look at what you need, and answer with the whole plan. The person will accept it or ask for changes.]\n";
pub const ONLY_PLAN: &str = "This turn only plans. Start tasks once the person has accepted the plan.";
pub const PLAN_ACCEPTED: &str = "I accept the plan. The turn is no longer limited to planning: carry it out.";
pub const NO_WORDS: &str = "[No answer yet]";
const FORWARDED: &str = "[Forwarded: these are someone else's words]\n";

pub fn comment_on_forward(comment: &str, forwarded: &str) -> String {
    format!("{comment}\n\n{FORWARDED}{}", quote(forwarded))
}

/// For an agent, which can read files itself.
pub fn with_paths(text: &str, attachments: &[Attachment]) -> String {
    let paths = attachments.iter().map(|file| format!("[Attached: {}]\n", file.path().display()));
    (paths.collect::<String>() + text).trim_end().into()
}

/// For a model with no tools.
pub fn inline_file(name: &str, contents: Option<&str>) -> String {
    match contents {
        Some(contents) => format!("[Attached: {name}]\n{}\n[End of {name}]\n", contents.trim_end()),
        None => format!("[Attached: {name}, which cannot be shown here]\n"),
    }
}

pub fn denied(reason: &str) -> String {
    if reason.is_empty() { "The person denied this.".into() } else { format!("The person denied this: {reason}") }
}

fn quote(text: &str) -> String {
    text.lines().map(|line| format!("> {line}\n")).collect()
}

pub fn recap(entries: &[Entry]) -> String {
    let said = entries.iter().map(|Entry { role, body, .. }| {
        let speaker = match role {
            Role::User => "Person",
            Role::Assistant => "Assistant",
            _ => "Context",
        };
        quote(&format!("{speaker}: {}", body.text()))
    });
    format!(
        "[Recap of this chat's earlier session, for context. It asks for nothing.]\n{}[End of recap]",
        said.collect::<String>()
    )
}

pub fn continuation(request: &str) -> String {
    let ask = "Your last turn may have been cut off. Check what is already done, then finish the rest.";
    if request.is_empty() { ask.into() } else { format!("{ask} The request was:\n{}", quote(request)) }
}

pub fn review(instructions: &str) -> String {
    let ask = "Review the uncommitted changes in the workspace. List real problems, worst first, with file and line.";
    format!("{ask}\n{instructions}").trim_end().to_owned()
}

pub fn compact(instructions: &str) -> String {
    let ask = "Summarise this conversation so that it can go on from the summary alone. Keep facts, decisions, names \
               and open tasks. Reply with the summary only.";
    format!("{ask}\n{instructions}").trim_end().to_owned()
}

pub fn summary(summary: &str) -> String {
    format!("[Summary of the conversation so far]\n{summary}")
}

pub fn instructions(instructions: &str, prompt: &str) -> String {
    format!("[Standing instructions for this session]\n{instructions}\n[End of instructions]\n\n{prompt}")
}

pub fn unanswered(earlier: &str, prompt: &str) -> String {
    let earlier = quote(&clip(earlier, 10_000));
    format!(
        "[For context: the message before this one was stopped or failed. It asks for nothing now.]\n{earlier}\n{prompt}"
    )
}

pub fn task_started(number: TaskId) -> String {
    format!("Task {number} is running, and the person has been told. Its result will come as mail.")
}

pub fn task_stopping(number: TaskId) -> String {
    format!("Task {number} is being stopped.")
}

pub fn file_sent(name: &str) -> String {
    format!("{name} is on its way to the chat.")
}

fn standing(ending: Option<Ending>) -> &'static str {
    match ending {
        None => "is running",
        Some(Ending::Completed) => "has finished",
        Some(Ending::Stopped) => "was stopped",
        Some(Ending::Failed) => "has failed",
        Some(Ending::CutOff) => "was cut off by a restart",
    }
}

pub fn task_result(Task { number, title, provider, .. }: &Task, ending: Ending, result: &str) -> String {
    format!("Task {number} on {provider} (“{title}”) {}.\n{result}", standing(Some(ending)))
}

pub fn tasks(tasks: &[Task]) -> String {
    let line = |Task { number, title, provider, ending, asking, .. }: &Task| {
        format!(
            "Task {number} on {provider} (“{title}”) {}.",
            if *asking { "waits for an approval" } else { standing(*ending) }
        )
    };
    if tasks.is_empty() { "There are no tasks.".into() } else { tasks.iter().map(line).collect::<Vec<_>>().join("\n") }
}

pub fn assistant(delegates: &[String]) -> String {
    format!(
        "You are the assistant in a chat. You cannot read or change files or run commands yourself: hand such work to {} with \
         start_task. Send a follow-up to the task that did the work, by its number. When mail brings a task's result, tell the \
         person what came of it; they have not seen it.",
        delegates.join(" or ")
    )
}

pub fn changes(summary: &str, patch: &str, cut: bool) -> String {
    format!(
        "The changes:\n{summary}\n\n{patch}{}",
        if cut { "\n[The rest is cut off. Say so in the review.]" } else { "" }
    )
}

pub fn undone(labels: &[String]) -> String {
    format!(
        "[The person has undone your turns for these requests. Their changes to files were put back where that was \
         possible, so read a file again before you rely on it. Do not repeat that work unasked.]\n{}[End of note]",
        labels.iter().map(|label| quote(label)).collect::<String>()
    )
}

pub fn command_output(line: &str, end: &CommandEnd, output: &str) -> String {
    format!(
        "The person ran this in the workspace. It asks for nothing.\n{}{}\n{}",
        quote(line),
        Words::default().command_end(end),
        quote(output)
    )
}
