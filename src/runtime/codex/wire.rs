//! What Codex writes. `codex app-server generate-json-schema --experimental` prints its schema.

use serde_json::Value;

use crate::runtime::wire::{fields, kinds};

kinds! {
    enum Notification {
        "turn/started" => TurnStarted(OfTurn),
        "turn/completed" => TurnCompleted(OfTurn),
        "item/started" => ItemStarted(OfItem),
        "item/completed" => ItemCompleted(OfItem),
        "item/agentMessage/delta" => Delta(Delta),
        "item/fileChange/patchUpdated" => PatchUpdated(PatchUpdated),
        "item/plan/delta" | "item/commandExecution/outputDelta" | "item/commandExecution/terminalInteraction"
        | "item/fileChange/outputDelta" | "item/mcpToolCall/progress" | "item/reasoning/summaryTextDelta"
        | "item/reasoning/summaryPartAdded" | "item/reasoning/textDelta" | "turn/plan/updated" | "hook/started"
        | "hook/completed" => Progress,
        "thread/tokenUsage/updated" => Usage(UsageUpdate),
        "serverRequest/resolved" => Resolved(Resolved),
        "account/rateLimits/updated" => RateLimits(RateLimitsUpdate),
        "error" => Error(ErrorNotice),
        "model/rerouted" => Rerouted(Rerouted),
        "warning" | "guardianWarning" | "configWarning" | "deprecationNotice" => ForTheLog(Advice),
    }
    // These repeat what the above say, or belong to features that the gateway does not ask for.
    ignored "thread/started thread/status/changed thread/readState/changed thread/archived thread/deleted \
             thread/unarchived thread/closed thread/reverted thread/name/updated thread/section/changed \
             thread/attachment/updated thread/goal/updated thread/goal/cleared thread/prediction/updated \
             thread/queue/changed thread/project/updated thread/environment/connected thread/environment/disconnected \
             thread/settings/updated thread/sample/textDelta thread/search/partial thread/compacted turn/diff/updated \
             turn/moderationMetadata item/autoApprovalReview/started item/autoApprovalReview/completed \
             autoApprovalReview/strictReviewRequired skills/changed project/changed command/exec/outputDelta \
             process/outputDelta process/exited mcpServer/oauthLogin/completed mcpServer/startupStatus/updated \
             mcpServer/event/stream/notification account/updated account/gatewayOAuth/changed account/login/completed \
             app/list/updated remoteControl/status/changed fs/changed \
             externalAgentConfig/import/progress externalAgentConfig/import/completed model/verification \
             model/safetyBuffering/updated modelProvider/authRecoveryStarted modelProvider/authRecoveryCompleted \
             fuzzyFileSearch/sessionUpdated fuzzyFileSearch/sessionCompleted thread/realtime/started \
             thread/realtime/itemAdded thread/realtime/item/started thread/realtime/item/transcript/delta \
             thread/realtime/item/completed thread/realtime/transcript/delta thread/realtime/transcript/done \
             thread/realtime/outputAudio/delta thread/realtime/sdp thread/realtime/error thread/realtime/closed \
             windows/worldWritableWarning windowsSandbox/setupCompleted"
}

kinds! {
    enum Request {
        "item/commandExecution/requestApproval" => Command(CommandApproval),
        "item/fileChange/requestApproval" => FileChange(FileApproval),
        "item/permissions/requestApproval" => Permissions(PermissionsApproval),
        "item/tool/requestUserInput" => Questions(Questions),
        "mcpServer/elicitation/request" => Elicitation(Elicitation),
        "item/tool/call" => ToolCall(ToolCall),
    }
    // These are refused. They are for a host that keeps the login, or that speaks the protocol's first version.
    ignored "account/chatgptAuthTokens/refresh attestation/generate applyPatchApproval execCommandApproval"
}

kinds! {
    enum Item by "type" {
        "userMessage" => UserMessage(UserMessage),
        "agentMessage" => AgentMessage(AgentMessage),
        "plan" => Plan(AgentMessage),
        "reasoning" => Reasoning,
        "contextCompaction" => Compaction,
        "commandExecution" => Command(Command),
        "fileChange" => FileChange(FileChange),
        "mcpToolCall" => McpCall(ToolItem),
        "dynamicToolCall" => OwnCall(ToolItem),
        "collabAgentToolCall" => SubAgentCall(ToolItem),
        "subAgentActivity" => SubAgentActivity(SubAgentActivity),
        "webSearch" => WebSearch(WebSearch),
        "imageGeneration" => Image(Image),
        "sleep" => Sleep,
    }
    // A review's text comes as an agent's message too.
    ignored "hookPrompt functionCallOutput imageView enteredReviewMode exitedReviewMode"
}

fields! {
    named "camelCase";

    struct OfTurn { turn: Turn }
    struct Turns { data: Vec<Turn> }
    struct Turn { id: String, status: String, error: TurnError }
    struct TurnError { message: String, additional_details: String, codex_error_info: Value }
    struct OfItem { item: Item }
    struct Delta { delta: String }
    struct PatchUpdated { item_id: String, changes: Vec<Change> }
    struct UsageUpdate { token_usage: TokenUsage }
    struct TokenUsage { total: Tokens, last: Tokens, model_context_window: u64 }
    struct RateLimitsUpdate { rate_limits: RateLimits }
    struct RateLimits { primary: Option<Window>, secondary: Option<Window> }
    struct Window { used_percent: f64, resets_at: Option<i64> }
    struct Models { data: Vec<Model> }
    struct Model { id: String, is_default: bool, default_reasoning_effort: String, supported_reasoning_efforts: Vec<Effort> }
    struct Effort { reasoning_effort: String }
    struct OfConfig { config: Config }
    struct Config { model: Option<String>, #[serde(rename = "model_reasoning_effort")] effort: Option<String> }
    struct Tokens { total_tokens: u64, input_tokens: u64, output_tokens: u64 }
    struct Resolved { request_id: Value }
    struct ErrorNotice { error: TurnError, will_retry: bool }
    struct Rerouted { from_model: String, to_model: String }
    struct Advice { #[serde(alias = "summary")] message: String }

    struct UserMessage { client_id: String }
    struct AgentMessage { text: String, phase: String, delivery: String, questions: Vec<AsyncQuestion> }
    struct AsyncQuestion { options: Vec<String> }
    struct Command { id: String, command: String, command_actions: Vec<CommandAction>, aggregated_output: String }
    struct CommandAction { command: String }
    struct FileChange { id: String, changes: Vec<Change> }
    /// `diff` is the whole text of a file that is added or deleted.
    struct Change { path: String, kind: ChangeKind, diff: String }
    struct ChangeKind { r#type: String, #[serde(rename = "move_path")] move_path: Option<String> }
    struct ToolItem {
        id: String,
        tool: String,
        status: String,
        read_only_hint: bool,
        receiver_thread_ids: Vec<String>,
        prompt: String,
        /// Of an MCP server's tool.
        result: ToolResult,
        error: ToolError,
        /// Of one of the gateway's tools.
        content_items: Value,
    }
    struct ToolResult { content: Value }
    struct ToolError { message: String }
    struct SubAgentActivity { kind: String, agent_thread_id: String }
    struct WebSearch { query: String }
    struct Image { saved_path: Option<String> }

    struct CommandApproval { command: Option<String>, cwd: Option<String>, reason: String, network_approval_context: Value }
    struct FileApproval { item_id: String, grant_root: Option<String> }
    struct PermissionsApproval { reason: String, permissions: Value }
    struct Questions { questions: Vec<Question> }
    struct Question { id: String, question: String, options: Vec<Choice> }
    struct Choice { label: String, description: String }
    struct Elicitation { mode: String, message: String, requested_schema: Form, #[serde(rename = "_meta")] meta: ElicitationMeta }
    struct Form { required: Vec<String> }
    struct ElicitationMeta { #[serde(rename = "tool_params")] tool_params: Option<Value> }
    struct ToolCall { tool: String, arguments: Value }

    struct Login { account: Option<Value>, requires_openai_auth: bool }
    struct OfThread { thread: Thread, model: String }
    struct Thread { id: Option<String>, parent_thread_id: Option<String>, agent_nickname: String, }
    struct Terminals { data: Vec<Terminal> }
    struct Terminal { item_id: String, process_id: String, command: String }
}
