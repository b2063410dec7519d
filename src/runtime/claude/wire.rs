//! What Claude Code writes. `sdk.d.ts` of the Claude Agent SDK is its schema.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::runtime::wire::{fields, kinds};

kinds! {
    enum Line by "type" {
        "system" => System(System),
        "assistant" => Assistant(Assistant),
        "user" => User(User),
        "stream_event" => Stream(Stream),
        "result" => Result(TurnResult),
        "command_lifecycle" => Lifecycle(Lifecycle),
        "control_request" => Request(ControlRequest),
        "control_response" => Response(ControlResponse),
        "control_cancel_request" => Cancel(Cancel),
        "tool_progress" => ToolProgress,
        "rate_limit_event" => RateLimit(RateLimitEvent),
    }
    ignored "keep_alive auth_status tool_use_summary prompt_suggestion conversation_reset active_goal"
}

kinds! {
    enum System by "subtype" {
        "init" => Init(Init),
        "status" => Status(Status),
        "api_retry" => Retry(Retry),
        "commands_changed" => Commands(Commands),
        "task_started" => TaskStarted(Task),
        "task_notification" => TaskEnded(Task),
        "background_tasks_changed" => BackgroundTasks(BackgroundTasks),
        "task_progress" | "thinking_tokens" | "hook_progress" => Progress,
        "informational" => Information(Information),
        "model_refusal_fallback" | "model_refusal_no_fallback" => ModelRefused(Information),
        "session_writes_lost" => WritesLost,
    }
    // A command's output and a denial are in the result too. The rest is for a terminal's screen or a cloud host.
    ignored "local_command_output permission_denied task_updated compact_boundary control_request_progress hook_started \
             hook_response plugin_install session_state_changed worker_shutting_down notification files_persisted \
             memory_recall elicitation_complete mirror_error ui_invalidate"
}

kinds! {
    enum Request by "subtype" {
        "can_use_tool" => CanUseTool(Box<CanUseTool>),
        "mcp_message" => Mcp(Mcp),
        "hook_callback" => Hook(Box<Hook>),
    }
    // These are refused. The first two need a form on a screen, and the others go only from a host to Claude Code.
    ignored "elicitation request_user_dialog interrupt initialize set_permission_mode set_model set_max_thinking_tokens \
             rename_session set_color mcp_status get_context_usage get_session_cost list_models get_usage \
             get_binary_version mcp_call file_suggestions rewind_files cancel_async_message read_file seed_read_state \
             mcp_set_servers register_repo_root reload_plugins reload_skills reload_output_styles mcp_reconnect \
             mcp_toggle set_has_subscribers stop_task background_tasks get_task_output apply_flag_settings get_settings \
             get_hooks_listing update_settings list_permission_rules mcp_read_resource"
}

kinds! {
    enum Block by "type" {
        "text" => Text(Text),
        "tool_use" | "server_tool_use" | "mcp_tool_use" => ToolUse(ToolCall),
        "tool_result" => ToolResult(ToolResult),
    }
    ignored "thinking redacted_thinking image document compaction fallback container_upload mcp_tool_result \
             web_search_tool_result web_fetch_tool_result advisor_tool_result tool_search_tool_result \
             code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result"
}

fields! {
    named "snake_case";

    struct Init { session_id: String, model: String }
    struct RateLimitEvent { rate_limit_info: RateLimit }
    struct Status { status: String }
    struct Retry { error: String, attempt: u64, max_retries: u64 }
    struct Commands { commands: Vec<Command> }
    struct Command { name: String, builtin: bool }
    struct Task {
        task_id: String,
        task_type: String,
        description: String,
        parent_task_id: String,
        is_backgrounded: bool,
        /// Claude Code's own housekeeping.
        ambient: bool,
    }
    struct BackgroundTasks { tasks: Vec<Task> }
    struct Information { content: String, level: String, prevent_continuation: bool }

    /// `parent_tool_use_id` is set in what comes from a sub-agent.
    struct Assistant { message: Message, parent_tool_use_id: Option<String>, aborted: bool }
    struct User { message: Message, parent_tool_use_id: Option<String> }
    struct Message { model: String, content: Vec<Block>, usage: Tokens }
    struct Text { text: String }
    struct ToolCall { id: String, name: String, input: Value }
    struct ToolResult { tool_use_id: String, content: Value }
    struct Stream { event: StreamEvent, parent_tool_use_id: Option<String> }
    /// A response begins with its `message`, and ends with its `usage`.
    struct StreamEvent { delta: Delta, message: Option<Message>, usage: Option<Tokens> }
    struct Delta { text: Option<String>, thinking: Option<String> }

    struct TurnResult {
        result: String,
        errors: Vec<String>,
        is_error: bool,
        terminal_reason: String,
        stop_reason: String,
        api_error: String,
        api_error_status: u16,
        /// Of the main agent alone.
        usage: Tokens,
        #[serde(rename = "modelUsage")]
        models: BTreeMap<String, ModelUsage>,
        /// By model, with the sub-agents'.
        model_usage_since_last_result: BTreeMap<String, ModelUsage>,
    }
    struct Tokens { input_tokens: u64, cache_creation_input_tokens: u64, cache_read_input_tokens: u64, output_tokens: u64 }
    struct Lifecycle { command_uuid: String, state: String }

    struct ControlRequest { request_id: String, request: Value }
    struct ControlResponse { response: Response }
    struct Response { request_id: String, response: Answer, error: Option<String> }
    /// To any of the gateway's requests.
    struct Answer { commands: Vec<Command>, models: Vec<Model>, rewound: bool, effective: Settings }
    struct Settings { model: Option<String> }
    struct Cancel { request_id: String }
    struct CanUseTool {
        tool_name: String,
        input: Value,
        agent_id: Option<String>,
        decision_reason_type: String,
        permission_suggestions: Vec<Suggestion>,
    }
    struct Suggestion { r#type: String, behavior: String, rules: Vec<Rule> }
    struct Mcp { message: Value }
    struct Hook { input: HookInput }
    struct HookInput { tool_name: String, tool_input: ToolInput }

    /// The arguments of the built-in tools.
    struct ToolInput {
        command: Option<String>,
        #[serde(rename = "dangerouslyDisableSandbox")]
        outside_sandbox: bool,
        file_path: Option<String>,
        notebook_path: Option<String>,
        content: String,
        old_string: String,
        new_string: String,
        replace_all: bool,
        new_source: String,
        cell_id: String,
        edit_mode: Option<String>,
        pattern: Option<String>,
        path: String,
        url: Option<String>,
        query: Option<String>,
        description: Option<String>,
        isolation: Option<String>,
        plan: String,
        questions: Vec<Question>,
    }
    struct Choice { label: String, description: String }
}

fields! {
    named "camelCase";

    struct ModelUsage {
        input_tokens: u64,
        cache_creation_input_tokens: u64,
        cache_read_input_tokens: u64,
        output_tokens: u64,
        #[serde(rename = "costUSD")]
        cost_usd: Option<f64>,
        context_window: u64,
    }
    struct Model { value: String, resolved_model: String, supported_effort_levels: Vec<String> }
    /// `utilization` is a fraction, and `resets_at` is in seconds.
    struct RateLimit { status: String, utilization: f64, resets_at: Option<i64> }
    struct Rule { tool_name: String, rule_content: Option<String> }
    struct Question { question: String, options: Vec<Choice>, multi_select: bool }
}

impl Tokens {
    /// Cached ones included.
    pub fn input(&self) -> u64 {
        self.input_tokens.saturating_add(self.cache_creation_input_tokens).saturating_add(self.cache_read_input_tokens)
    }
}
