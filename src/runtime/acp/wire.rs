//! What an ACP agent writes. `schema/v1` of the protocol's SDK is its schema.

use serde_json::Value;

use crate::runtime::wire::{fields, kinds};

/// The category of the option that sets the effort.
pub const EFFORT: &str = "thought_level";

kinds! {
    enum Notification {
        "session/update" => Update(Box<SessionUpdate>),
        "$/cancel_request" => Cancel(Cancel),
        "_qwencode/end_turn" => OwnTurnEnded(OfSession),
    }
    ignored "elicitation/complete auth/status_update quota/status_update mcp/message proxy/successor _qwencode/start_turn \
             authenticate/update qwen/notify/session/title-update qwen/notify/session/mode-update \
             qwen/notify/session/model-update qwen/notify/session/prompt-suggestion"
}

kinds! {
    enum Request {
        "session/request_permission" => Permission(Box<PermissionRequest>),
        "_qwencode/start_turn" => OwnTurn,
        /// The agent does without these, so nobody needs to hear of the refusal.
        "craft/drainMidTurnQueue" => Optional,
        "fs/write_text_file" => WriteFile,
    }
    // These are refused. The gateway does not say that it can do them.
    ignored "fs/read_text_file terminal/create terminal/output terminal/release terminal/wait_for_exit terminal/kill \
             elicitation/create mcp/message proxy/initialize proxy/successor"
}

kinds! {
    enum Update by "sessionUpdate" {
        "agent_message_chunk" => Message(Chunk),
        "agent_thought_chunk" => Thought(Chunk),
        "tool_call" | "tool_call_update" => Tool(ToolCall),
        "available_commands_update" => Commands(Commands),
        "current_mode_update" => Mode(ModeUpdate),
        "config_option_update" => Options(Session),
        "usage_update" => Usage(ContextUsage),
        "plan" | "session_info_update" => Progress,
    }
    // The first is the person's own text. The others go only to a client that asks for them.
    ignored "user_message_chunk plan_update plan_removed notice compaction_update compaction_summary_chunk \
             prompt_suggestions_update cursor_update subagent_update session_message session_message_chunk"
}

kinds! {
    enum Content by "type" {
        "text" => Text(Text),
        "resource_link" => Link(Link),
        "resource" => Resource(Embedded),
        "image" | "audio" => Media(Media),
    }
    ignored ""
}

kinds! {
    enum ToolContent by "type" {
        "content" => Content(Chunk),
        "diff" => Diff(Diff),
    }
    ignored "terminal session"
}

fields! {
    named "camelCase";

    struct OfSession { session_id: String }
    struct Cancel { request_id: Value }
    struct SessionUpdate { session_id: String, update: Update }
    struct Chunk { content: Content, #[serde(rename = "_meta")] meta: QwenMeta }
    struct QwenMeta { usage: Tokens, qwen_discrete_message: bool, tool_name: String }
    struct Text { text: String }
    struct Link { uri: String }
    struct Embedded { resource: Resource }
    struct Resource { text: Option<String>, uri: String }
    struct Media { r#type: String }
    struct Commands { available_commands: Vec<Named> }
    struct Named { name: String, #[serde(rename = "_meta")] meta: CommandMeta }
    struct CommandMeta { source: String }
    struct ModeUpdate { current_mode_id: String }

    /// An update has only the fields that have changed.
    struct ToolCall {
        tool_call_id: String,
        title: Option<String>,
        kind: Option<String>,
        status: Option<String>,
        content: Option<Vec<ToolContent>>,
        locations: Option<Vec<Location>>,
        raw_input: Option<Value>,
        #[serde(rename = "_meta")]
        meta: Option<QwenMeta>,
    }
    struct Diff { path: String, old_text: String, new_text: String }
    struct Location { path: String }
    struct PermissionRequest { session_id: String, tool_call: ToolCall, options: Vec<PermissionOption> }
    struct PermissionOption { option_id: Value, kind: String }

    struct Agent { agent_capabilities: Capabilities }
    struct Capabilities {
        load_session: bool,
        session_capabilities: SessionCapabilities,
        mcp_capabilities: McpCapabilities,
        prompt_capabilities: PromptCapabilities,
    }
    struct SessionCapabilities { resume: Option<Value>, list: Option<Value> }
    struct SessionList { sessions: Vec<OfSession>, next_cursor: Option<String> }
    struct McpCapabilities { http: bool }
    struct PromptCapabilities { image: bool }
    struct Session { session_id: Option<String>, modes: Modes, models: Models, config_options: Vec<ConfigOption> }
    struct Modes { current_mode_id: String, available_modes: Vec<Mode> }
    struct Mode { id: String }
    struct Models { current_model_id: String, available_models: Vec<Model> }
    struct Model { model_id: String }
    struct ContextUsage { used: u64, size: u64 }
    struct ConfigOption { id: String, category: String, current_value: String, options: Vec<ConfigValue> }
    /// Or a group of them.
    struct ConfigValue { value: String, options: Vec<ConfigValue> }
    struct PromptResult { stop_reason: String, usage: Option<Tokens> }
    struct Tokens { input_tokens: u64, output_tokens: u64 }
    struct QwenTasks { tasks: Vec<QwenTask> }
    struct QwenTask { id: String, kind: String, label: String, status: String }
}

impl ToolCall {
    /// This call, with what `newer` says of it.
    pub fn updated(self, newer: Self) -> Self {
        Self {
            tool_call_id: newer.tool_call_id,
            title: newer.title.or(self.title),
            kind: newer.kind.or(self.kind),
            status: newer.status.or(self.status),
            content: newer.content.or(self.content),
            locations: newer.locations.or(self.locations),
            raw_input: newer.raw_input.or(self.raw_input),
            meta: newer.meta.or(self.meta),
        }
    }

    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    /// Qwen Code's title for a tool of an MCP server has only its arguments.
    pub fn tool_name(&self) -> &str {
        self.meta.as_ref().map(|meta| &*meta.tool_name).filter(|name| !name.is_empty()).unwrap_or(self.title())
    }

    /// Where a command is to run, if it says.
    pub fn folder(&self) -> &str {
        let named = |field| self.raw_input.as_ref()?[field].as_str();
        ["workdir", "cwd", "directory", "dir_path"].into_iter().find_map(named).unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or_default()
    }

    /// Agents give it as a line, as a program with its arguments, or in the title alone.
    pub fn command(&self) -> String {
        match self.raw_input.as_ref().map(|input| &input["command"]) {
            Some(Value::String(line)) => line.clone(),
            Some(Value::Array(words)) => match &words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
                [shell, "-c" | "-lc", line]
                    if ["sh", "bash", "zsh"]
                        .contains(&shell.trim_start_matches("/usr/bin/").trim_start_matches("/bin/")) =>
                {
                    line.to_string()
                }
                words => words.iter().map(crate::workspace::quote).collect::<Vec<_>>().join(" "),
            },
            _ => self.title().into(),
        }
    }
}

impl Session {
    pub fn option(&self, category: &str) -> Option<&ConfigOption> {
        self.config_options.iter().find(|option| option.category == category)
    }

    pub fn model(&self) -> &str {
        self.option("model").map_or(&self.models.current_model_id, |option| &option.current_value)
    }

    pub fn effort(&self) -> &str {
        self.option(EFFORT).map_or("", |option| &option.current_value)
    }

    pub fn values(&self, category: &str) -> Vec<String> {
        let options = self.option(category).into_iter().flat_map(|option| &option.options);
        let values = options.flat_map(|option| [option].into_iter().chain(&option.options));
        values.map(|option| option.value.clone()).filter(|value| !value.is_empty()).collect()
    }

    pub fn mode(&self) -> &str {
        self.option("mode").map_or(&self.modes.current_mode_id, |option| &option.current_value)
    }

    pub fn has_mode(&self, id: &str) -> bool {
        let mut options = self.option("mode").into_iter().flat_map(|option| &option.options);
        options.any(|option| option.value == id) || self.modes.available_modes.iter().any(|mode| mode.id == id)
    }
}
