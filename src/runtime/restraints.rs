//! What an ACP agent has to be started with, so that the gateway's permissions bind it whatever its own settings say.

use super::acp::opencode;
use super::launch::{Plan, Start};
use super::mcp;
use crate::config::AcpAgent;
use crate::workspace::quote;
use crate::workspace::sandbox::invocation_in;

const LARGEST_OUTPUT: usize = 8 << 20;
/// An admin's policy beats the user's and the project's. The gateway then denies what Gemini CLI asks for.
const GEMINI_POLICY: &str = r#"[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "save_memory", "invoke_agent", "discovered_tool_*"]
decision = "ask_user"
priority = 999
[[rule]]
toolName = "*"
mcpName = "*"
decision = "ask_user"
priority = 999
"#;
/// No flag makes Qwen Code ask in spite of an allow rule, so it does without these.
const QWEN_WRITING_TOOLS: &str = "run_shell_command,write_file,edit,notebook_edit,monitor,save_memory,agent,workflow,\
                                  enter_worktree,exit_worktree,send_message";

pub async fn start_of(plan: &Plan) -> Result<Start, String> {
    let Plan { launch, start_arguments, .. } = plan;
    let (mut command, mut env) = ([&launch.command[..], start_arguments].concat(), launch.env.clone());
    match launch.acp_agent {
        Some(AcpAgent::Gemini) if launch.read_only => {
            let script = format!(
                r#"file="$HOME/.threadline/read-only.toml"
                mkdir -p "${{file%/*}}" && printf %s {} >"$file.$$" && mv "$file.$$" "$file" && printf %s "$file""#,
                quote(GEMINI_POLICY)
            );
            command.push(format!("--admin-policy={}", String::from_utf8_lossy(&output_of(plan, &script).await?)));
        }
        Some(AcpAgent::Qwen) => {
            // Its timers would not fire once its process is closed.
            env.insert("QWEN_CODE_DISABLE_CRON".into(), "1".into());
            if launch.read_only {
                command.extend([
                    format!("--exclude-tools={QWEN_WRITING_TOOLS}"),
                    format!("--allowed-mcp-server-names={}", mcp::SERVER),
                ]);
            }
        }
        Some(AcpAgent::OpenCode) => {
            let program = command.iter().take_while(|word| *word != "acp").cloned();
            let debug: Vec<_> = program.chain(["debug".into(), "config".into()]).collect();
            let script = format!(
                "{}\n{} </dev/null",
                plan.enter_folder(),
                invocation_in(launch.sandbox.as_ref(), &plan.backend, &debug)
            );
            let inherited = || {
                std::env::var(opencode::CONFIG).ok().filter(|_| !launch.machine.is_remote() && launch.sandbox.is_none())
            };
            let given = env.get(opencode::CONFIG).cloned().or_else(inherited);
            let config = opencode::config(&output_of(plan, &script).await?, given.as_deref());
            env.insert(opencode::CONFIG.into(), config.map_err(|error| format!("cannot read its config: {error}"))?);
        }
        Some(AcpAgent::Gemini | AcpAgent::Other) | None => {}
    }
    Ok(Start { command, env })
}

async fn output_of(Plan { launch, config, .. }: &Plan, script: &str) -> Result<Vec<u8>, String> {
    let ran = launch.machine.run(config, script, &[], LARGEST_OUTPUT).await?;
    if ran.code == Some(0) { Ok(ran.output) } else { Err(ran.complaint) }
}
