//! Claude Code's stream-json protocol. One process holds one session.
//!
//! Its messages and results are not one to one: a steer may join the running turn or get a result of its own. So one
//! turn of ours lasts until every message that we wrote has been started and answered, or cancelled.

mod background;
mod permission;

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use threadline_channels::Loose;

use self::background::BackgroundWork;
use super::codec::{Codec, Out, unprompted_run};
use super::interface::SessionKey;
use super::mcp;
use crate::model::{
    Activity, Actor, Attachment, Choice, DraftId, Failure, Opening, Order, Outcome, Permissions, Phase, Prompt, Reply,
    Report, Run, TurnKind, Usage, Warning,
};
use crate::text::for_model;

const ARGUMENTS: &str = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
                         --permission-prompt-tool stdio --permission-mode manual";
const HANDSHAKE: &str = "initialize";
/// These change Claude Code itself, for every session on the machine, or make no sense in a chat.
const WITHHELD_COMMANDS: [&str; 3] = ["config", "heapdump", "rename"];

/// The command, and the arguments that only its start needs.
pub fn command(program: &[String], opening: &Opening, attachments: &Path) -> (Vec<String>, Vec<String>) {
    let option = |name: &str, value: &str| (!value.is_empty()).then(|| format!("--{name}={value}"));
    let mut command = program.to_vec();
    command.extend(ARGUMENTS.split_whitespace().map(String::from));
    command.extend(option("model", &opening.identity.model));
    command.extend(option("append-system-prompt", &opening.identity.instructions));
    command.extend(opening.output_schema.as_ref().map(|schema| format!("--json-schema={schema}")));
    // The gateway answers by the level itself. Naming it here makes a change of level a new process, with no grants.
    // An `ask` rule beats the allow rules in Claude's own settings, which would otherwise get past `read-only`.
    let asking: &[&str] =
        if opening.permissions == Permissions::ReadOnly { &["Edit", "Write", "NotebookEdit"] } else { &[] };
    let level = json!({
        "env": {"THREADLINE_PERMISSIONS": opening.permissions.name()},
        "permissions": {
            "ask": asking,
            "allow": [format!("Read({}/**)", attachments.display()), format!("mcp__{}", mcp::SERVER)],
        },
    });
    command.push(format!("--settings={level}"));
    command
        .push(format!("--mcp-config={}", json!({"mcpServers": {mcp::SERVER: {"type": "sdk", "name": mcp::SERVER}}})));

    let resume = opening.resume.iter().filter_map(|id| option("resume", id));
    (command, resume.chain(opening.rules.iter().filter_map(|rule| option("allowedTools", rule))).collect())
}

#[derive(Default)]
pub struct Claude {
    opened: Option<(SessionKey, Box<Opening>)>,
    ready: bool,
    session_id: String,
    /// The turn that output belongs to.
    turn: Option<Turn>,
    /// A prompt that is written and not started. It differs from `turn` while Claude runs one of its own.
    prompt: Option<(String, Run)>,
    /// Steers that are written and not started, by uuid.
    unread: HashMap<String, (Run, DraftId)>,
    /// The open `can_use_tool` requests.
    asked: HashMap<String, Value>,
    background: BackgroundWork,
}

struct Turn {
    run: Run,
    /// Whom it acts for.
    led_by: Option<Actor>,
    /// The message that began it.
    uuid: String,
    /// The outcome of a result after which steers were still unread.
    paused: Option<Outcome>,
    said: bool,
    /// It stands only for a background task's approval, and no result will end it.
    only_asking: bool,
}

impl Codec for Claude {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out) {
        match order {
            Order::Open(opening) => {
                match (self.ready, &self.opened) {
                    (true, _) => out.report(key, opening.run, Report::Ready),
                    (false, None) => control(out, HANDSHAKE, json!({"subtype": "initialize"})),
                    (false, Some(_)) => {}
                }
                self.opened = Some((key.clone(), opening));
            }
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
                if let Some(request) = self.asked.remove(&ticket) {
                    respond(out, &ticket, &request, reply);
                }
                self.end_if_only_asking(Outcome::Completed, out);
            }
            Order::Interrupt | Order::Release { .. } => {
                if self.turn.is_some() || self.prompt.is_some() {
                    control(out, &new_uuid(), json!({"subtype": "interrupt", "cancel_queued": true}));
                }
            }
            Order::Finish | Order::Kill => {}
        }
    }

    fn line(&mut self, line: Value, out: &mut Out) {
        match (line["type"].text(), line["subtype"].text()) {
            ("control_response", _) if line["response"]["request_id"] == HANDSHAKE => {
                self.greeted(&line["response"], out)
            }
            ("control_request", _) => self.request(line["request_id"].text(), &line["request"], out),
            ("control_cancel_request", _) => {
                self.asked.remove(line["request_id"].text());
                self.report(out, Report::Withdrawn(line["request_id"].text().into()));
                self.end_if_only_asking(Outcome::Stopped, out);
            }
            ("command_lifecycle", _) => self.lifecycle(line["command_uuid"].text(), line["state"].text(), out),
            ("system", "init") => self.init(line["session_id"].text(), None, out),
            ("system", "task_started") => {
                self.actor().into_iter().for_each(|owner| self.background.started(line["task_id"].text(), owner))
            }
            ("system", "task_notification") => self.background.ended(line["task_id"].text()),
            ("system", "background_tasks_changed") => out.background = Some(!line["tasks"].items().is_empty()),
            ("system", "status") if line["status"] == "compacting" => {
                self.report(out, Report::Doing(Activity::Compacting))
            }
            ("system", "api_retry") => {
                let why = format!("{}, attempt {} of {}", line["error"].text(), line["attempt"], line["max_retries"]);
                self.report(out, Report::Doing(Activity::Retrying(why)));
            }
            ("stream_event", _) if line["parent_tool_use_id"].is_null() => self.stream(&line["event"]["delta"], out),
            // What Claude makes up itself, an error or a command's output, is in the result too. A compaction repeats
            // it.
            ("assistant", _) if line["message"]["model"] != "<synthetic>" && line["aborted"] != true => {
                self.assistant(&line, out)
            }
            ("user", _) if line["message"]["content"][0]["type"] == "tool_result" => {
                if line["parent_tool_use_id"].is_null() {
                    self.background.joined_running_turn();
                }
                self.report(out, Report::Doing(Activity::Thinking))
            }
            ("result", _) => self.result(&line, out),
            ("tool_progress" | "stream_event", _) | ("system", "task_progress") => self.report(out, Report::Alive),
            _ => {}
        }
    }
}

impl Claude {
    fn report(&self, out: &mut Out, report: Report) {
        if let Some(((key, _), turn)) = self.opened.as_ref().zip(self.turn.as_ref()) {
            out.report(key, turn.run, report);
        }
    }

    /// Whom the running turn acts for.
    fn actor(&self) -> Option<Actor> {
        let led_by = self.turn.as_ref().and_then(|turn| turn.led_by.as_ref());
        led_by.or(self.opened.as_ref().map(|(_, opening)| &opening.actor)).cloned()
    }

    fn greeted(&mut self, response: &Value, out: &mut Out) {
        let Some((key, opening)) = &self.opened else { return };
        self.ready = true;
        let names = response["response"]["commands"].items().iter().map(|command| command["name"].text());
        let names = names.filter(|name| !name.starts_with('_') && !WITHHELD_COMMANDS.contains(name));
        out.report(key, opening.run, Report::Offers(names.map(String::from).collect()));
        out.report(key, opening.run, Report::Ready);
    }

    fn begin(&mut self, run: Run, uuid: String, led_by: Option<Actor>, out: &mut Out) {
        self.end(Outcome::Completed, out);
        // The next turn of ours may be opened while this one runs.
        let led_by = led_by.or_else(|| self.actor());
        self.turn = Some(Turn { run, led_by, uuid, paused: None, said: false, only_asking: false });
    }

    fn end(&mut self, outcome: Outcome, out: &mut Out) {
        // Their cards lapse with the turn, and a background task would wait for ever.
        for (ticket, request) in self.asked.drain() {
            respond(out, &ticket, &request, Reply::Deny(for_model::NOBODY_TO_ASK.into()));
        }
        self.report(out, Report::Ended(outcome));
        self.turn = None;
    }

    fn end_if_only_asking(&mut self, outcome: Outcome, out: &mut Out) {
        if self.asked.is_empty() && !self.has_unread() && self.turn.as_ref().is_some_and(|turn| turn.only_asking) {
            self.end(outcome, out);
        }
    }

    fn has_unread(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| self.unread.values().any(|(run, _)| *run == turn.run))
    }

    /// It comes at the start of every turn, and is the only sign of one that Claude begins by itself.
    fn init(&mut self, session_id: &str, led_by: Option<Actor>, out: &mut Out) {
        match &mut self.turn {
            Some(turn) => (turn.paused, turn.only_asking) = (None, false),
            None => {
                let led_by = led_by.or_else(|| self.background.take_cause());
                self.begin(unprompted_run(), String::new(), led_by, out);
                self.actor().into_iter().for_each(|actor| self.report(out, Report::Began(actor)));
            }
        }
        if !session_id.is_empty() && std::mem::replace(&mut self.session_id, session_id.into()) != session_id {
            self.report(out, Report::Bound(session_id.into()));
        }
    }

    fn lifecycle(&mut self, uuid: &str, state: &str, out: &mut Out) {
        if state == "queued" {
            return;
        }
        if let Some((uuid, run)) = self.prompt.take_if(|(waiting, _)| waiting == uuid) {
            match &self.opened {
                _ if state == "started" => self.begin(run, uuid, None, out),
                Some((key, _)) => out.report(key, run, Report::Ended(Outcome::Stopped)),
                None => {}
            }
        } else if let Some((_, input)) = self.unread.remove(uuid) {
            let all_read = !self.has_unread();
            let Some(turn) = &mut self.turn else { return };
            if state == "started" {
                if let Some(Outcome::Failed(Failure::Model(why) | Failure::LoggedOut(why))) = turn.paused.take() {
                    self.report(out, Report::Warning(Warning::Error(why)));
                }
                self.report(out, Report::Consumed(input));
                self.turn.iter_mut().for_each(|turn| turn.uuid.clear());
            } else if let Some(outcome) = turn.paused.take_if(|_| all_read) {
                self.end(outcome, out);
            }
        } else if self.turn.as_ref().is_some_and(|turn| turn.uuid == uuid && turn.paused.is_none())
            && state == "completed"
        {
            // Its result was too large to read.
            self.conclude(Outcome::Completed, out);
        }
    }

    fn stream(&self, delta: &Value, out: &mut Out) {
        match delta["type"].text() {
            "text_delta" => self.report(out, Report::Delta(delta["text"].text().into())),
            "thinking_delta" => self.report(out, Report::Doing(Activity::Thinking)),
            _ => self.report(out, Report::Alive),
        }
    }

    fn assistant(&mut self, line: &Value, out: &mut Out) {
        let from_subagent = !line["parent_tool_use_id"].is_null();
        for block in line["message"]["content"].items() {
            match block["type"].text() {
                "text" if !from_subagent => {
                    self.turn.iter_mut().for_each(|turn| turn.said = true);
                    self.report(out, Report::Said(block["text"].text().into(), Phase::Unknown));
                }
                // Asking is no work: what was said before it is meant for the person.
                "tool_use" if permission::is_conversational(block["name"].text()) => self.report(out, Report::Answered),
                "tool_use" if !from_subagent => {
                    self.turn.iter_mut().for_each(|turn| turn.said = false);
                    self.report(
                        out,
                        Report::Doing(Activity::Tool(permission::summary(block["name"].text(), &block["input"]))),
                    );
                }
                _ => self.report(out, Report::Alive),
            }
        }
    }

    fn serve_tools(&mut self, id: &str, request: &Value, out: &mut Out) {
        let response = match (mcp::read(&request["message"], id, ""), &self.opened) {
            (mcp::Message::Call(call), Some((key, _))) => {
                self.asked.insert(id.into(), request.clone());
                return out.report(
                    key,
                    self.turn.as_ref().map_or_else(unprompted_run, |turn| turn.run),
                    Report::Calls(call),
                );
            }
            (mcp::Message::Answered(response), _) => response,
            _ => json!({"jsonrpc": "2.0", "id": 0, "result": {}}),
        };
        succeed(out, id, json!({"mcp_response": response}));
    }

    fn request(&mut self, id: &str, request: &Value, out: &mut Out) {
        if request["subtype"] == "mcp_message" {
            return self.serve_tools(id, request, out);
        }
        let Some((_, opening)) = self.opened.as_ref().filter(|_| request["subtype"] == "can_use_tool") else {
            let refusal = json!({"subtype": "error", "request_id": id, "error": "not supported"});
            return out.lines.push(json!({"type": "control_response", "response": refusal}));
        };
        let subject = permission::subject(request, &opening.identity.workspace);
        let owner = self.background.owner(request["agent_id"].text());
        if self.turn.is_none() {
            self.init("", owner.clone(), out);
            self.turn.iter_mut().for_each(|turn| turn.only_asking = true);
        }
        self.asked.insert(id.into(), request.clone());
        self.report(out, Report::Asks { ticket: id.into(), subject, owner });
    }

    fn result(&mut self, result: &Value, out: &mut Out) {
        let errors = result["errors"].items().iter().map(Loose::text).collect::<Vec<_>>().join("; ");
        if let Some((key, opening)) = self.opened.as_ref().filter(|_| !self.ready) {
            return match errors.contains("No conversation found") {
                true => out.report(key, opening.run, Report::Lost),
                false => out.fail(key, opening.run, Failure::CannotStart(errors)),
            };
        }
        self.report(out, Report::Used(usage(result)));
        let text = result["result"].text();
        let why = if text.is_empty() { errors } else { text.into() };
        // `subtype` misleads both ways: an API failure says "success", and an interrupt says "error".
        let outcome = match (result["terminal_reason"].text(), result["is_error"] == true) {
            (reason, _) if reason.starts_with("aborted") => Outcome::Stopped,
            (_, true) if result["api_error"] == "no_credential" => {
                Outcome::Failed(Failure::LoggedOut("no credential".into()))
            }
            (_, true) if result["api_error_status"] == 401 => Outcome::Failed(Failure::LoggedOut(why)),
            (_, true) => Outcome::Failed(Failure::Model(why)),
            (_, false) => Outcome::Completed,
        };
        // A review's text, and a structured output, are in the result alone.
        if outcome == Outcome::Completed && self.turn.as_ref().is_some_and(|turn| !turn.said) {
            self.report(out, Report::Said(text.into(), Phase::Unknown));
        }
        if result["stop_reason"] == "max_tokens" {
            self.report(out, Report::Warning(Warning::CutShort));
        }
        self.conclude(outcome, out);
    }

    fn conclude(&mut self, outcome: Outcome, out: &mut Out) {
        if !self.has_unread() {
            return self.end(outcome, out);
        }
        self.report(out, Report::Answered);
        self.turn.iter_mut().for_each(|turn| (turn.paused, turn.said) = (Some(outcome.clone()), false));
    }
}

/// The running totals restart after a kill, so only the per-turn figures are read.
fn usage(result: &Value) -> Usage {
    let models = result["model_usage_since_last_result"].as_object().into_iter().flat_map(|models| models.values());
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        input_tokens: inputs.iter().map(|name| result["usage"][name].count()).fold(0, u64::saturating_add),
        output_tokens: result["usage"]["output_tokens"].count(),
        cost_usd: models.filter_map(|model| model["costUSD"].as_f64()).reduce(|a, b| a + b),
    }
}

fn control(out: &mut Out, id: &str, request: Value) {
    out.lines.push(json!({"type": "control_request", "request_id": id, "request": request}));
}

fn content(text: &str, attachments: &[Attachment]) -> Value {
    let image = |(media_type, data)| {
        json!({
            "type": "image",
            "source": {"type": "base64", "media_type": media_type, "data": data},
        })
    };
    let (images, text): (Vec<_>, _) = (
        attachments.iter().filter_map(Attachment::as_image).map(image).collect(),
        for_model::with_paths(text, attachments),
    );
    if images.is_empty() {
        text.into()
    } else {
        images.into_iter().chain([json!({"type": "text", "text": text})]).collect()
    }
}

fn respond(out: &mut Out, ticket: &str, request: &Value, reply: Reply) {
    let response = match request["subtype"].text() {
        "mcp_message" => json!({"mcp_response": mcp::response(&request["message"], reply.into_result())}),
        _ => permission::response(request, reply),
    };
    succeed(out, ticket, response);
}

fn succeed(out: &mut Out, ticket: &str, response: Value) {
    out.lines.push(json!({
        "type": "control_response",
        "response": {"subtype": "success", "request_id": ticket, "response": response},
    }));
}

/// Returns the message's uuid. It is always new, since Claude ignores one that it has seen.
fn write_message(out: &mut Out, content: Value, literal: bool, after_this_turn: bool) -> String {
    let uuid = new_uuid();
    // `client_composed` switches off `/commands` and `@path`, which would read any file unasked.
    let mut line = json!({
        "type": "user",
        "uuid": uuid,
        "client_composed": literal,
        "message": {"role": "user", "content": content},
    });
    if after_this_turn {
        line["priority"] = "later".into();
    }
    out.lines.push(line);
    uuid
}

fn new_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
