//! The gateway's own tools, as an agent sees and calls them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub ticket: String,
    pub name: String,
    pub arguments: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_fields: Option<Box<ServerFields>>,
}

/// What an `openai` server has sent with a call, and wants back with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerFields {
    /// Null except on the first call of a response.
    pub of_message: Value,
    pub of_call: Value,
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
