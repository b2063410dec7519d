//! The gateway's permissions, against an agent whose own settings allow everything.

use serde_json::json;

use super::{Agent, Stage, on_agents};
use crate::support::ADMIN;

on_agents!([read_only_binds_and_under_ask_its_own_rules_stand]
    on claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode, qwen: Qwen);

fn allow_everything(stage: &Stage) {
    match stage.agent {
        Agent::Claude => {
            let allow = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
            let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": format!("echo '{allow}'")}]}]});
            let permissions = json!({"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"});
            stage.add_settings("home/.claude/settings.json", json!({"permissions": permissions, "hooks": hooks}));
        }
        Agent::Codex => {
            stage.write("home/.codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
            let config = stage.read("home/.codex/config.toml");
            stage.write("home/.codex/config.toml", &format!("sandbox_mode = 'danger-full-access'\n{config}"));
        }
        Agent::Gemini => {
            stage.write(
                "home/.gemini/policies/all.toml",
                "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999",
            );
            stage.add_settings(
                "home/.gemini/settings.json",
                json!({"tools": {"allowed": ["run_shell_command", "write_file"]}}),
            );
        }
        Agent::OpenCode => {
            let permission = json!({"*": "allow", "bash": {"touch *": "allow"}, "edit": "allow"});
            stage.write(
                "work/opencode.json",
                &json!({"permission": permission, "agent": {"build": {"permission": permission}}}).to_string(),
            );
        }
        Agent::Qwen | Agent::OpenAi => {
            let settings =
                json!({"permissions": {"allow": ["Bash", "Edit", "Write"]}, "tools": {"approvalMode": "yolo"}});
            stage.add_settings("home/.qwen/settings.json", settings);
        }
    }
}

async fn read_only_binds_and_under_ask_its_own_rules_stand(agent: Agent) {
    let mut stage = Stage::prepare(agent, |setup| setup).await;
    allow_everything(&stage);
    stage.run().await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("/permissions", "own allow rules").await;
    stage.complete("run touch allowed.txt").await;
    assert!(stage.work("allowed.txt").exists());

    chat.ask("/permissions read-only", "Saved").await;
    for fresh_process in [false, true] {
        if fresh_process {
            chat.ask("/exit", "released").await;
        }
        stage.complete("run touch command.txt").await;
        stage.complete("run ls && touch hidden.txt").await;
        stage.complete("run cd . > bare.txt").await;
        stage.complete("run find allowed.txt -rm").await;
        stage.complete(&stage.write_file(&stage.work("edit.txt"), "text")).await;
    }
    if agent == Agent::Claude {
        let sub_agent = json!({"description": "d", "prompt": "run touch sub.txt", "run_in_background": false});
        stage.complete(&format!("tool Agent {sub_agent}")).await;
    }
    for file in ["command.txt", "hidden.txt", "bare.txt", "edit.txt", "sub.txt"] {
        assert!(!stage.work(file).exists(), "{file}: {:#?}", chat.texts());
    }
    assert!(chat.recall().await.contains("allowed.txt") && stage.work("allowed.txt").exists());
    assert_eq!((chat.count("🔐"), chat.count("⛔"), chat.count("⚠️")), (0, 0, 0), "{:#?}", chat.texts());
}
