//! What an ACP agent says and asks during a turn.

use std::path::Path;

use serde_json::{Value, json};
use threadline_channels::Loose;

use super::state::{Acp, Turn};
use crate::model::{Action, Activity, Attachment, MAX_ANSWER_BYTES, Phase, Reply, Report, Subject, TOOLS, ToolUse};
use crate::runtime::codec::Out;
use crate::runtime::edits::{diff, edit_of};
use crate::runtime::interface::SessionKey;
use crate::runtime::{mcp, rpc};

impl Acp {
    /// Outside a turn there is only the replay of a loaded session, which must not reach the chat.
    fn turn_of(&mut self, params: &Value) -> Option<(&SessionKey, &mut Turn, &Path)> {
        let (key, session) = self.sessions.iter_mut().find(|(_, session)| params["sessionId"] == session.id)?;
        Some((key, session.turn.as_mut()?, &session.opening.identity.workspace))
    }

    pub(super) fn update(&mut self, params: &Value, out: &mut Out) {
        let update = &params["update"];
        if update["sessionUpdate"] == "available_commands_update" {
            self.commands =
                update["availableCommands"].items().iter().map(|command| command["name"].text().to_owned()).collect();
        }
        let Some((key, turn, _)) = self.turn_of(params) else { return };
        let (run, text) = (turn.run, update["content"]["text"].text());
        let mut report = |report| out.report(key, run, report);
        match update["sessionUpdate"].text() {
            "agent_message_chunk" if !text.starts_with("[MODE_UPDATE]") => {
                if turn.text.len() <= MAX_ANSWER_BYTES {
                    turn.text += text;
                }
                report(Report::Delta(text.into()));
            }
            "agent_thought_chunk" if text.starts_with("[Retry ") => {
                report(Report::Doing(Activity::Retrying(text.into())))
            }
            "agent_thought_chunk" => report(Report::Doing(Activity::Thinking)),
            "tool_call" => {
                report(Report::Said(std::mem::take(&mut turn.text), Phase::Unknown));
                report(Report::Doing(Activity::Tool(update["title"].text().into())));
                turn.tools.insert(update["toolCallId"].text().into(), update.clone());
            }
            "tool_call_update" if matches!(update["status"].text(), "completed" | "failed") => {
                turn.tools.remove(update["toolCallId"].text());
                report(Report::Doing(Activity::Thinking));
            }
            _ => report(Report::Alive),
        }
    }

    pub(super) fn permission(&mut self, id: Value, params: &Value, out: &mut Out) {
        let Some((key, turn, workspace)) = self.turn_of(params).filter(|(_, turn, _)| !turn.cancelled) else {
            return rpc::respond(out, id, permission_response(&Value::Null, None));
        };
        let (call, earlier) = (&params["toolCall"], turn.tools.get(params["toolCall"]["toolCallId"].text()));
        let field = |name: &str| {
            Some(&call[name])
                .filter(|value| !value.is_null())
                .or(earlier.map(|call| &call[name]))
                .unwrap_or(&Value::Null)
        };
        // Gemini asks before it opens a link of the prompt's own, and names the file in the title alone.
        let linked = |file: &Attachment| field("title").text().ends_with(&format!(": {}", file.path().display()));
        let attached =
            field("kind") == "read" && field("locations").items().is_empty() && turn.attachments.iter().any(linked);
        // The gateway asks for its own tools itself, where they need it.
        let name = field("title").text().split(['(', ' ']).next().and_then(|name| name.strip_prefix(mcp::PREFIX));
        let own_tool = field("kind") == "other" && TOOLS.iter().any(|tool| name == Some(tool.name));
        if attached || own_tool {
            return rpc::respond(
                out,
                id,
                permission_response(&params["options"], Some(&Reply::Allow { always: false })),
            );
        }
        out.report(
            key,
            turn.run,
            Report::Asks { owner: None, ticket: id.to_string(), subject: subject(field, workspace) },
        );
        turn.asked.insert(id.to_string(), (id, params["options"].clone()));
    }
}

fn subject<'a>(field: impl Fn(&str) -> &'a Value, workspace: &Path) -> Subject {
    let (title, content, input) = (field("title").text(), field("content").items(), field("rawInput"));
    let prose = || content.iter().map(|item| item["content"]["text"].text()).collect::<Vec<_>>().join("\n");
    let arguments = || if input.is_null() { prose() } else { format!("{input:#}") };
    let (action, target, detail) = match field("kind").text() {
        "switch_mode" => return Subject::Plan(format!("{title}\n\n{}", prose())),
        "execute" => (Action::Command, String::new(), input["command"].as_str().unwrap_or(title).to_owned()),
        "edit" => {
            let paths: Vec<_> =
                content.iter().chain(field("locations").items()).filter_map(|item| item["path"].as_str()).collect();
            let diffs = content.iter().map(|item| diff(item["oldText"].text(), item["newText"].text()));
            (edit_of(paths.iter().copied(), workspace), paths.first().unwrap_or(&title).to_string(), diffs.collect())
        }
        "read" | "search" => (Action::Read, title.to_owned(), arguments()),
        _ => (Action::Other, title.to_owned(), arguments()),
    };
    Subject::Tool(ToolUse { action, target, detail, rules: Vec::new() })
}

/// Options are picked by kind, since their ids vary. "Always" is the gateway's to keep: an agent may write it to disk.
pub fn permission_response(options: &Value, reply: Option<&Reply>) -> Value {
    let kind = reply.map(|reply| if matches!(reply, Reply::Allow { .. }) { "allow_once" } else { "reject_once" });
    match options.items().iter().find(|option| kind.is_some_and(|kind| option["kind"] == kind)) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}
