//! What an ACP agent says of its work.

use super::state::{Acp, AgentSession};
use super::wire::{Chunk, Content, Named, SessionUpdate, ToolCall, ToolContent, Update};
use crate::config::AcpAgent;
use crate::model::{Activity, CommandName, Fill, MAX_ANSWER_BYTES, Phase, Reading, Report, Usage, Warning};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;
use crate::runtime::reading_commands::only_reads;

/// Those of an agent that never ends its calls are forgotten.
const MOST_OPEN_TOOLS: usize = 200;

impl Acp {
    pub(super) fn update(&mut self, SessionUpdate { session_id, update }: SessionUpdate, out: &mut Out) {
        let key = self.key_of(&session_id);
        let session = key.as_ref().and_then(|key| Some((key, self.sessions.get_mut(key)?)));
        match (update, session) {
            (Update::Unknown(kind), _) => out.unknown.push(format!("session/update/{kind}")),
            (Update::Commands(list), _) => {
                // Only a command of the user's own comes before one of the gateway's. Gemini CLI lists none of those.
                let is_built_in = |one: &Named| {
                    self.agent == AcpAgent::Gemini || ["builtin-command", "bundled-skill"].contains(&&*one.meta.source)
                };
                let usable = list
                    .available_commands
                    .into_iter()
                    .filter(|one| !is_built_in(one) || CommandName::spelled(&one.name).is_none());
                self.commands = usable.map(|one| one.name).collect()
            }
            (Update::Mode(update), Some((_, session))) => session.mode = update.current_mode_id,
            (Update::Options(update), Some((_, session))) if update.option("mode").is_some() => {
                session.mode = update.mode().into()
            }
            // Before the first prompt there is only the replay of a loaded session, which must not reach the chat.
            (update, Some((key, session))) if session.prompted.is_some() => {
                session.update(key, update, self.agent, out)
            }
            _ => {}
        }
    }
}

impl AgentSession {
    fn report(&self, key: &SessionKey, report: Report, out: &mut Out) {
        self.turn.iter().for_each(|turn| out.report(key, turn.run, report.clone()));
    }

    fn update(&mut self, key: &SessionKey, update: Update, agent: AcpAgent, out: &mut Out) {
        if !matches!(update, Update::Message(_)) {
            self.show_late_text(key, out);
        }
        match update {
            Update::Message(chunk) => self.chunk(key, chunk, out),
            Update::Thought(Chunk { content: Content::Text(thought), .. }) if thought.text.starts_with("[Retry ") => {
                self.report(key, Report::Doing(Activity::Retrying(thought.text)), out)
            }
            Update::Thought(_) => self.report(key, Report::Doing(Activity::Thinking), out),
            Update::Usage(usage) => {
                self.report(key, Report::Measured(Reading::Context(Fill { used: usage.used, size: usage.size })), out)
            }
            Update::Tool(call) => self.tool(key, call, agent, out),
            _ => self.report(key, Report::Alive, out),
        }
    }

    /// Nothing marks the end of what is said outside a turn, so it is shown when something else happens.
    pub(super) fn show_late_text(&mut self, key: &SessionKey, out: &mut Out) {
        if !self.side.text.is_empty() {
            out.report_aside(key, Report::Said(std::mem::take(&mut self.side.text), Phase::Final));
        }
    }

    fn chunk(&mut self, key: &SessionKey, Chunk { content, meta }: Chunk, out: &mut Out) {
        let usage =
            Usage { input_tokens: meta.usage.input_tokens, output_tokens: meta.usage.output_tokens, cost_usd: None };
        match &mut self.turn {
            Some(turn) => turn.usage += usage,
            None if usage != Usage::default() => out.report_aside(key, Report::SideUsed(self.actor(), usage)),
            None => {}
        }
        let text = match content {
            // These are the agent's notes to a screen.
            Content::Text(chunk) if chunk.text.starts_with("[MODE_UPDATE]") || meta.qwen_discrete_message => return,
            Content::Text(chunk) => chunk.text,
            Content::Link(link) => format!(" {} ", link.uri),
            Content::Resource(embedded) => format!("\n{}\n", embedded.resource.text.unwrap_or(embedded.resource.uri)),
            Content::Media(media) => return out.report_aside(key, Report::Warning(Warning::NotShown(media.r#type))),
            Content::Unknown(kind) => {
                out.unknown.push(format!("content/{kind}"));
                return out.report_aside(key, Report::Warning(Warning::NotShown(kind)));
            }
            Content::Ignored => return,
        };
        let kept = self.turn.as_mut().map_or(&mut self.side.text, |turn| &mut turn.text);
        if kept.len() <= MAX_ANSWER_BYTES {
            *kept += &text;
        }
        self.report(key, if text.is_empty() { Report::Alive } else { Report::Delta(text) }, out);
    }

    fn tool(&mut self, key: &SessionKey, update: ToolCall, agent: AcpAgent, out: &mut Out) {
        let mut tool = self.tools.remove(&update.tool_call_id).unwrap_or_default();
        let title_before = tool.call.title.clone();
        tool.call = tool.call.updated(update);
        let status = tool.call.status.as_deref().unwrap_or_default();
        let ended = matches!(status, "completed" | "failed");
        if let Some(turn) = self.turn.as_mut().filter(|_| title_before.is_none()) {
            out.report(key, turn.run, Report::Said(std::mem::take(&mut turn.text), Phase::Unknown));
        }
        // Some agents name the tool first, and what it is to do later.
        if title_before != tool.call.title && (!ended || title_before.is_none()) {
            self.report(
                key,
                Report::ToolStarted { id: tool.call.tool_call_id.clone(), what: tool.call.title().into() },
                out,
            );
        }
        if status == "completed" && self.is_read_only() && !tool.asked && may_have_written(&tool.call, agent) {
            out.report_aside(key, Report::BrokeReadOnly(tool.call.title().into()));
        }
        if ended {
            self.report(
                key,
                Report::ToolEnded { id: tool.call.tool_call_id.clone(), output: output_of(&tool.call) },
                out,
            );
            return self.report(key, Report::Doing(Activity::Thinking), out);
        }
        self.report(key, if is_sub_agent(&tool.call) { Report::Doing(Activity::Waiting) } else { Report::Alive }, out);
        if self.tools.len() < MOST_OPEN_TOOLS {
            self.tools.insert(tool.call.tool_call_id.clone(), tool);
        }
    }
}

fn output_of(call: &ToolCall) -> String {
    let shown = call.content.iter().flatten().filter_map(|item| match item {
        ToolContent::Content(Chunk { content: Content::Text(text), .. }) => Some(text.text.clone()),
        ToolContent::Diff(diff) => Some(format!("{}\n{}", diff.path, diff.new_text)),
        _ => None,
    });
    shown.collect::<Vec<_>>().join("\n")
}

fn may_have_written(call: &ToolCall, agent: AcpAgent) -> bool {
    match call.kind() {
        "edit" | "delete" | "move" => true,
        // The known agents are held by their own rules, which let some more commands pass as harmless.
        "execute" => agent == AcpAgent::Other && !only_reads(&call.command()),
        _ => false,
    }
}

fn is_sub_agent(call: &ToolCall) -> bool {
    call.kind() == "think" || call.meta.as_ref().is_some_and(|meta| meta.tool_name == "agent")
}
