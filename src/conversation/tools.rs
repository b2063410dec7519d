//! The gateway's own tools for agents. They act in the calling conversation alone, for whoever started its turn.

use super::*;
use crate::model::{
    Action, Assignment, Attachment, Call, Entry, Exchange, Input, Order, Provider, Reply, Role, Subject, TaskId,
    ToolUse, Work, clip, is_too_long,
};
use crate::text::for_model;

impl Call {
    fn optional(&self, name: &str) -> Option<&str> {
        self.arguments[name].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    fn text(&self, name: &str) -> Result<&str, String> {
        self.optional(name).filter(|text| !is_too_long(text)).ok_or_else(|| format!("`{name}` is missing, or too long"))
    }

    /// Models quote numbers, and write 0 for none.
    fn task(&self) -> Option<TaskId> {
        self.arguments["task"]
            .as_u64()
            .map(TaskId)
            .or_else(|| command::number(self.optional("task")?))
            .filter(|number| number.0 > 0)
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
        let ticket = call.ticket.clone();
        if self.state.turn.as_ref().is_some_and(|turn| turn.abilities.own_loop) {
            self.settle_text(false);
            let entry = self.entry(Role::Tool, clip(&format!("{}: {}", call.name, call.arguments), 200));
            let result = result.clone().unwrap_or_else(|problem| format!("Error: {problem}"));
            self.record(Entry { exchange: Some(Box::new(Exchange { call, result })), ..entry });
            self.live.called = true;
        }
        self.order(Order::Reply { ticket, reply: Reply::Result(result) });
    }
}
