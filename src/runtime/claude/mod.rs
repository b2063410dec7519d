//! Claude Code's stream-json protocol. One process holds one session.

mod background;
mod command;
mod lines;
mod opening;
pub(super) mod permission;
mod requests;
mod state;
mod turns;
pub(super) mod wire;

use jiff::Timestamp;
use serde_json::{Value, json};

pub use self::command::command;
use self::lines::{content, control, new_uuid, write_message};
pub use self::state::Claude;
use self::wire::{Assistant, Block, Delta, Line, System};
use super::codec::{Codec, Out};
use super::interface::SessionKey;
use super::wire::or_default;
use crate::model::{Activity, Allowance, Order, Phase, Prompt, Reading, Report, TurnKind, Usage, Warning};
use crate::runtime::wire::text_of_blocks;

impl Codec for Claude {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out) {
        match order {
            Order::Open(opening) => self.open(key, opening, out),
            Order::Prompt(Prompt { kind, text, attachments, .. }) => {
                // Claude reads these two as typed at its own prompt, where `@path` would inline any file unasked.
                let arguments = text.replace('@', "\u{200b}@");
                let text = match kind {
                    TurnKind::Regular | TurnKind::Native => text,
                    TurnKind::Review => format!("/review {arguments}").trim_end().to_owned(),
                    TurnKind::Compact => format!("/compact {arguments}").trim_end().to_owned(),
                };
                let uuid =
                    write_message(out, content(&text, &attachments), kind == TurnKind::Regular, self.turn.is_some());
                self.prompt = self.opened.as_ref().map(|(_, opening)| (uuid, opening.run));
            }
            Order::Steer { run, input, text, attachments } => {
                let waiting = self.prompt.as_ref().is_some_and(|(_, prompted)| *prompted == run);
                if waiting || self.turn.as_ref().is_some_and(|turn| turn.run == run) {
                    self.unread.insert(
                        write_message(out, content(&text, &attachments), true, waiting && self.turn.is_some()),
                        (run, input),
                    );
                }
            }
            Order::Reply { ticket, reply } => {
                if let Some(asked) = self.asked.remove(&ticket) {
                    requests::respond(out, &ticket, &asked, reply);
                    self.list_side_work(out);
                }
            }
            Order::Interrupt | Order::Release { .. } => {
                if self.turn.is_some() || self.prompt.is_some() {
                    control(out, &new_uuid(), json!({"subtype": "interrupt", "cancel_queued": true}));
                }
            }
            Order::StopSideWork(ids) => {
                for id in ids.iter().filter(|id| self.background.mark_stopped(id)) {
                    control(out, &new_uuid(), json!({"subtype": "stop_task", "task_id": id}));
                }
            }
            Order::Finish | Order::Kill => {}
        }
    }

    fn line(&mut self, line: Value, out: &mut Out) {
        match or_default(line) {
            Line::Response(line) => self.response(line.response, out),
            Line::Request(request) => self.request(request, out),
            Line::Cancel(line) => {
                self.asked.remove(&line.request_id);
                self.report_aside(out, Report::Withdrawn(line.request_id));
                self.list_side_work(out);
            }
            Line::Lifecycle(line) => self.lifecycle(line, out),
            Line::System(line) => self.system(line, out),
            Line::Stream(wire::Stream { event: wire::StreamEvent { message, usage, .. }, .. })
                if message.is_some() || usage.is_some() =>
            {
                let input_tokens = message.map_or(0, |message| message.usage.input());
                self.using +=
                    Usage { input_tokens, output_tokens: usage.map_or(0, |usage| usage.output_tokens), cost_usd: None };
                self.report(out, Report::Using(self.using));
            }
            Line::Stream(line) => self.report(
                out,
                match line.event.delta {
                    _ if line.parent_tool_use_id.is_some() => Report::Alive,
                    Delta { text: Some(text), .. } => Report::Delta(text),
                    Delta { thinking: Some(_), .. } => Report::Doing(Activity::Thinking),
                    Delta { .. } => Report::Alive,
                },
            ),
            // What Claude makes up itself, an error or a command's output, is in the result too. A compaction repeats it.
            Line::Assistant(line) if line.message.model == "<synthetic>" || line.aborted => {}
            Line::Assistant(line) => self.assistant(line, out),
            Line::User(line) if line.parent_tool_use_id.is_some() => self.report(out, Report::Alive),
            Line::User(line) if matches!(line.message.content[..], [Block::ToolResult(_), ..]) => {
                for block in line.message.content {
                    if let Block::ToolResult(result) = block {
                        self.report(
                            out,
                            Report::ToolEnded { id: result.tool_use_id, output: text_of_blocks(&result.content) },
                        );
                    }
                }
                self.background.joined_running_turn();
                self.report(out, Report::Doing(Activity::Thinking));
            }
            Line::Result(result) => self.result(result, out),
            Line::RateLimit(line) => {
                let wire::RateLimit { status, utilization, resets_at } = line.rate_limit_info;
                let percent_used =
                    if status == "rejected" { 100 } else { ((utilization * 100.0).round() as u64).min(99) };
                self.allowance =
                    Some(Allowance { percent_used, resets: resets_at.and_then(|at| Timestamp::from_second(at).ok()) });
            }
            Line::ToolProgress => self.report(out, Report::Alive),
            Line::User(_) | Line::Ignored => {}
            Line::Unknown(kind) => out.unknown.push(kind),
        }
    }
}

impl Claude {
    fn system(&mut self, line: System, out: &mut Out) {
        let Some(actor) = self.actor() else { return };
        let warning = |text| Report::Warning(Warning::FromAgent(text));
        match line {
            System::Init(init) => {
                self.init(init.session_id, out);
                self.report(out, Report::Measured(Reading::Model(init.model.clone())));
                self.context = (init.model, 0);
            }
            System::Status(line) if line.status == "compacting" => {
                self.report(out, Report::Doing(Activity::Compacting))
            }
            System::Retry(wire::Retry { error, attempt, max_retries }) => self
                .report(out, Report::Doing(Activity::Retrying(format!("{error}, attempt {attempt} of {max_retries}")))),
            System::Commands(commands) => self.report(out, opening::offers(commands.commands)),
            System::TaskStarted(task) => {
                if self.background.started(task, &actor) {
                    self.report(out, Report::Doing(Activity::Waiting));
                }
            }
            System::TaskEnded(task) => self.background.ended(&task.task_id),
            System::BackgroundTasks(line) => self.background.replace(line.tasks, &actor),
            System::Progress => self.report(out, Report::Alive),
            System::Information(line) if line.level == "warning" || line.prevent_continuation => {
                self.report(out, warning(line.content))
            }
            System::ModelRefused(line) => self.report(out, warning(line.content)),
            System::WritesLost => {
                self.report_aside(out, warning("its disk is full, so this session is not being saved".into()))
            }
            System::Status(_) | System::Information(_) | System::Ignored => {}
            System::Unknown(kind) => out.unknown.push(format!("system/{kind}")),
        }
        self.list_side_work(out);
    }

    fn assistant(&mut self, line: Assistant, out: &mut Out) {
        if line.parent_tool_use_id.is_some() {
            return self.report(out, Report::Alive);
        }
        self.context.1 = line.message.usage.input().saturating_add(line.message.usage.output_tokens);
        for block in line.message.content {
            match block {
                Block::Text(block) => {
                    self.turn.iter_mut().for_each(|turn| turn.said = true);
                    self.report(out, Report::Said(block.text, Phase::Unknown));
                }
                // Asking is no work: what was said before it is meant for the person.
                Block::ToolUse(call) if permission::is_conversational(&call.name) => self.report(out, Report::Answered),
                Block::ToolUse(call) => {
                    self.turn.iter_mut().for_each(|turn| turn.said = false);
                    self.report(
                        out,
                        Report::ToolStarted {
                            id: call.id,
                            what: permission::summary(&call.name, &or_default(call.input)),
                        },
                    );
                    if call.name == "TaskOutput" {
                        self.report(out, Report::Doing(Activity::Waiting));
                    }
                }
                Block::ToolResult(_) | Block::Ignored => self.report(out, Report::Alive),
                Block::Unknown(kind) => out.unknown.push(format!("assistant/{kind}")),
            }
        }
    }
}
