//! The command line that starts Claude Code.

use std::path::Path;

use serde_json::json;

use crate::model::{Choice, Opening, Permissions};
use crate::runtime::mcp;

const ARGUMENTS: &str = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages \
                         --permission-prompt-tool stdio --permission-mode manual";
/// Its own timers would not fire once its process is closed, so it has the gateway's `schedule_message` instead.
const TIMERS: &str = "--disallowedTools=CronCreate,CronDelete,CronList,ScheduleWakeup";

/// The command, and the arguments that only its start needs.
pub fn command(program: &[String], opening: &Opening, attachments: &Path) -> (Vec<String>, Vec<String>) {
    let option = |name: &str, value: &str| (!value.is_empty()).then(|| format!("--{name}={value}"));
    let mut command = program.to_vec();
    command.extend(ARGUMENTS.split_whitespace().map(String::from));
    command.extend(option("model", &opening.identity.model));
    command.extend(option("append-system-prompt", &opening.identity.instructions));
    command.extend(opening.output_schema.as_ref().map(|schema| format!("--json-schema={schema}")));
    // The gateway answers by the level itself. Naming it here makes a change of level a new process, with no grants.
    let mut settings = json!({
        "env": {"THREADLINE_PERMISSIONS": opening.permissions.name(), "CLAUDE_CODE_DISABLE_CRON": "1"},
        "permissions": {"allow": [format!("Read({}/**)", attachments.display()), format!("mcp__{}", mcp::SERVER)]},
    });
    if opening.permissions == Permissions::ReadOnly {
        // A skill's own commands run with no tool call, so the hook would not see them.
        settings["disableSkillShellExecution"] = true.into();
    }
    command.push(TIMERS.into());
    command.push(format!("--settings={settings}"));
    command
        .push(format!("--mcp-config={}", json!({"mcpServers": {mcp::SERVER: {"type": "sdk", "name": mcp::SERVER}}})));

    let resume = opening.resume.iter().filter_map(|id| option("resume", id));
    (command, resume.chain(opening.rules.iter().filter_map(|rule| option("allowedTools", rule))).collect())
}
