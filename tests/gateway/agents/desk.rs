//! The hooks, in the agents' real terminal UIs.

use super::terminal::Terminal;
use super::{Agent, Stage, on_agents, pinned};
use crate::support::{ADMIN, has_all};

on_agents!([a_terminal_asks_the_chat_between_away_and_back] on claude: Claude, codex: Codex);

pub async fn terminal_with_hooks(stage: &Stage, agent: Agent) -> Terminal {
    let (command, ready): (&[&str], _) = match agent {
        Agent::Claude => (&["claude", "--permission-mode=manual"], "❯"),
        _ => (&["codex", "--no-daemon", "--model=fake-model", "--sandbox=read-only"], "fake-model"),
    };
    stage.ok(&["hooks", "install"]).await;
    let program = pinned().join("node_modules/.bin").join(command[0]);
    let desk = Terminal::open(stage, &[&["env", program.to_str().unwrap()], &command[1..]].concat());
    if agent == Agent::Codex {
        desk.shows("Trust all").await;
        // It drops the keys that come right after the question.
        crate::support::until("the hooks are trusted", || {
            let screen = desk.screen();
            let key = if screen.contains("› 2. Trust all") { "Enter" } else { "2" };
            !screen.contains("Trust all") || !desk.tmux(&["send-keys", key]).status().unwrap().success()
        })
        .await;
    }
    desk.shows(ready).await;
    // One of those keys may have landed in the prompt.
    desk.tmux(&["send-keys", "C-u"]).status().unwrap();
    desk
}

async fn a_terminal_asks_the_chat_between_away_and_back(agent: Agent) {
    let mut stage = Stage::start(agent).await;
    let (mut chat, desk) = (stage.chat(ADMIN), terminal_with_hooks(&stage, agent).await);
    let touch = |file: &str| match agent {
        Agent::Claude => format!("run touch {file}"),
        _ => format!(
            r#"tool exec_command {{"cmd": "touch {file}", "sandbox_permissions": "require_escalated", "justification": "x"}}"#
        ),
    };
    chat.ask("/away", "Until /back").await;
    desk.ask(&touch("allowed"), "").await;
    let card = chat.sees("asks in a terminal, in work").await;
    has_all(&card.text, &["touch allowed"]);
    assert_eq!(card.labels(), ["Allow", "Deny"]);
    chat.press(&card, "Allow");
    let finished = chat.sees("has finished in a terminal").await;
    assert!(stage.work("allowed").exists());

    // The chat's own session goes on meanwhile, and its hooks stay still.
    let own = chat.ask("run touch own", "Run this command?").await;
    assert!(own.text.contains("📁 work") && !own.text.contains("terminal"));
    chat.press(&own, "Allow");
    chat.sees("📝 1 file").await;
    assert_eq!(chat.count("has finished"), 1);

    chat.reply_to(&finished, "from-the-phone");
    chat.sees("has finished in a terminal").await;
    stage.model_hears("from-the-phone").await;
    chat.ask("/back", "Welcome back").await;
    chat.reply_to(&finished, "too late");
    chat.sees("no longer waits, so nothing was sent").await;
    desk.ask("at-the-desk", "echo: at-the-desk").await;
    desk.ask("once-more", "echo: once-more").await;
    assert_eq!(chat.count("has finished"), 2);

    chat.ask("/away", "Until /back").await;
    stage.kill().await;
    desk.ask("gateway-down", "echo: gateway-down").await;
    desk.ask("still-free", "echo: still-free").await;
}
