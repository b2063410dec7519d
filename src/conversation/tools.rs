//! The gateway's own tools for agents. They act in the calling conversation alone, for whoever started its turn.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::*;
use crate::text::{clip, for_model};

/// How many times in one turn the gateway's own loop goes back to the model with the results of tools.
pub const MAX_STEPS: u32 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub ticket: String,
    pub name: String,
    pub arguments: Value,
}

/// A call and its result, for a model whose history the gateway keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub call: Call,
    pub result: String,
}

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    /// Name, JSON type, whether it is required, and what it is.
    parameters: &'static [(&'static str, &'static str, bool, &'static str)],
}

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "send_file",
        about: "Send a file from the workspace to the person's chat. They cannot open your files otherwise.",
        parameters: &[("path", "string", true, "Inside the workspace")],
    },
    Tool {
        name: "start_task",
        about: "Hand work to an agent that runs in the background, in a session of its own. Returns at once. \
                Its result comes to you as mail, so end your turn and do not wait or poll.",
        parameters: &[
            ("prompt", "string", true, "All that the agent needs to know; it does not see this chat"),
            ("task", "integer", false, "An earlier task's number, to send it a follow-up in the same session"),
            ("provider", "string", false, "Which agent does a new task"),
        ],
    },
    Tool { name: "check_tasks", about: "List this chat's background tasks, and how each stands.", parameters: &[] },
    Tool {
        name: "stop_task",
        about: "Stop a background task.",
        parameters: &[("task", "integer", true, "Its number")],
    },
    Tool {
        name: "schedule_message",
        about: "Have a message sent to you in this chat later, once or repeatedly. It starts a turn.",
        parameters: &[
            ("when", "string", true, "`in 20m` (s, m, h, d), `daily 09:00`, or a cron line of five fields"),
            ("text", "string", true, "What you are to do then"),
        ],
    },
];

impl Tool {
    pub fn schema(&self, providers: &[String]) -> Value {
        let property = |&(name, kind, _, about): &(&str, &str, bool, &str)| match name {
            "provider" if providers.is_empty() => None,
            "provider" => Some((name.to_owned(), json!({"type": kind, "description": about, "enum": providers}))),
            _ => Some((name.to_owned(), json!({"type": kind, "description": about}))),
        };
        let required: Vec<_> =
            self.parameters.iter().filter(|parameter| parameter.2).map(|parameter| parameter.0).collect();
        json!({
            "type": "object",
            "properties": self.parameters.iter().filter_map(property).collect::<serde_json::Map<_, _>>(),
            "required": required,
        })
    }
}

impl Call {
    fn optional(&self, name: &str) -> Option<&str> {
        self.arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    fn text(&self, name: &str) -> Result<&str, String> {
        self.optional(name).filter(|text| !is_too_long(text)).ok_or_else(|| format!("`{name}` is missing, or too long"))
    }

    /// Models quote numbers, and write 0 for none.
    fn task(&self) -> Option<u64> {
        self.arguments["task"].as_u64().or_else(|| command::number(self.optional("task")?)).filter(|number| *number > 0)
    }

    fn schedule(&self) -> Result<String, String> {
        Ok(format!("{} {}", self.text("when")?, self.text("text")?))
    }
}

impl Handler<'_> {
    pub(super) fn call(&mut self, call: Call) {
        match self.may_call(&call) {
            Ok(None) => self.perform(call),
            Ok(Some(tool)) => self.ask(call.ticket.clone(), Subject::Tool(tool), Some(call)),
            Err(refusal) => self.finish_call(call, Err(refusal)),
        }
    }

    /// What to ask a person first, if anything. A task asks for its own actions, so starting one needs no approval.
    fn may_call(&self, call: &Call) -> Result<Option<ToolUse>, String> {
        self.state.turn.as_ref().filter(|turn| !turn.is_stopping()).ok_or(for_model::NO_TURN)?;
        match call.name.as_str() {
            "send_file" => Ok(None),
            _ if self.policy.id.task().is_some() => Err(for_model::ONLY_SEND_FILE.into()),
            "schedule_message" => {
                let detail = call.schedule()?;
                self.read_schedule(&detail)?;
                Ok(Some(ToolUse { action: Action::Other, target: call.name.clone(), detail, rules: Vec::new() }))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn perform(&mut self, call: Call) {
        if let ("send_file", Ok(path)) = (call.name.as_str(), call.text("path")) {
            return self.get_file(path, Some(call.clone()));
        }
        let result = self.result_of(&call);
        self.finish_call(call, result);
    }

    fn result_of(&mut self, call: &Call) -> Result<String, String> {
        let sender = self.state.turn.as_ref().map(|turn| turn.sender.clone()).ok_or(for_model::NO_TURN)?;
        match call.name.as_str() {
            "send_file" => call.text("path").map(String::from),
            "start_task" => {
                let Provider { name, delegates, .. } = self.effective();
                let allowed = if delegates.is_empty() { vec![name] } else { delegates };
                let provider = call
                    .optional("provider")
                    .map_or(allowed.first(), |typed| allowed.iter().find(|name| name.eq_ignore_ascii_case(typed)));
                let provider = provider.ok_or_else(|| format!("`provider` is one of: {}", allowed.join(", ")))?;
                let work = Work {
                    text: call.text("prompt")?.into(),
                    attachments: self.turn_attachments(),
                    assignment: Assignment { sender, by_agent: true },
                };
                self.assign(call.task(), Some(provider), work).map(for_model::task_started)
            }
            "check_tasks" => Ok(for_model::tasks(&self.state.tasks)),
            "stop_task" => {
                let number = call.task().ok_or("`task` is missing")?;
                self.command_task(number, "/stop", &Input { sender, ..Input::default() })
                    .map(|()| format!("Task {number} is being stopped."))
            }
            "schedule_message" => self.add_schedule(&call.schedule()?, &sender),
            _ => Err("There is no such tool.".into()),
        }
    }

    /// What came with the request goes along to whoever is to do it.
    fn turn_attachments(&self) -> Vec<Attachment> {
        self.state.turn.iter().flat_map(|turn| self.attachments(&turn.inputs)).collect()
    }

    pub(super) fn finish_call(&mut self, call: Call, result: Result<String, String>) {
        let result = result.map_err(|problem| self.world.redact(problem));
        let ticket = call.ticket.clone();
        if self.state.turn.as_ref().is_some_and(|turn| turn.abilities.own_loop) {
            self.settle_text(false);
            let entry =
                self.entry(Role::Tool, clip(&self.world.redact(format!("{}: {}", call.name, call.arguments)), 200));
            let result = result.clone().unwrap_or_else(|problem| format!("Error: {problem}"));
            self.record(Entry { exchange: Some(Box::new(Exchange { call, result })), ..entry });
            self.live.called = true;
        }
        self.order(Order::Reply { ticket, reply: Reply::Result(result) });
    }
}
