//! Sessions that go between a chat and the agents' real terminal UIs, which run in tmux; and the assistant with a real
//! agent.

use super::terminal::Terminal;
use super::{Agent, CHAT, Stage, pinned};
use crate::support::{ADMIN, MEMBER, Setup, eventually, has_all};

async fn from_the_desk_to_the_phone_and_back(agent: Agent, command: &[&str], ready: &str) {
    let mut stage = Stage::start(agent).await;
    let (mut chat, program) = (stage.chat(ADMIN), pinned().join("node_modules/.bin").join(command[0]));
    let desk = Terminal::open(&stage, &[&["env", program.to_str().unwrap()], &command[1..]].concat());
    desk.shows(ready).await;
    desk.ask("at-the-desk", "echo: at-the-desk").await;
    assert!(!stage.chat(MEMBER).ask("/sessions", "No session yet").await.text.contains("at-the-desk"));
    let listed = eventually(async || {
        Some(chat.ask("/sessions", "No session yet").await.text).filter(|text| text.contains("at-the-desk"))
    });
    has_all(&listed.await.unwrap(), &["1. main", "in a terminal"]);
    chat.ask("/resume 1", "Refused: that session is open in a terminal").await;
    desk.close().await;
    chat.ask("/resume 1", "Last asked: at-the-desk\n\nLast answer: echo: at-the-desk").await;
    chat.ask("on-the-phone", "echo: on-the-phone").await;
    assert!(!stage.ok(&["send", "web:other", "/sessions"]).await.contains("at-the-desk"));

    let config = stage.path("config.toml");
    let desk = Terminal::open(
        &stage,
        &[env!("CARGO_BIN_EXE_threadline"), "--config", config.to_str().unwrap(), "attach", CHAT],
    );
    chat.sees("now open in a terminal").await;
    desk.shows("echo: on-the-phone").await;
    stage.fails(&["attach", CHAT], "open in another terminal").await;
    chat.ask("recall", "the session is open in a terminal").await;
    stage.crash().await;
    desk.ask("back-at-the-desk", "echo: back-at-the-desk").await;
    chat.ask("/status", "💻").await;
    desk.ask(if agent == Agent::Claude { "/exit" } else { "/quit" }, "").await;

    chat.sees("the session is back here").await;
    has_all(&chat.sees("recall: ").await.text, &["at-the-desk", "on-the-phone", "back-at-the-desk"]);
    assert_eq!(stage.session().await["id"], 1);

    let id = stage.session().await["runtime_id"].as_str().unwrap().to_owned();
    chat.ask("/exit", "released").await;
    crate::support::until("the process has exited", || stage.processes().is_empty()).await;
    let resume = if agent == Agent::Claude { "--resume" } else { "resume" };
    chat.sees(&format!("/work && {} {resume} {id}", command[0])).await;
    let desk = Terminal::open(&stage, &[&[program.to_str().unwrap(), resume, &id], &command[1..]].concat());
    desk.shows("echo: back-at-the-desk").await;
    desk.ask("by-hand", "echo: by-hand").await;
    chat.ask("say second-writer", "Refused: that session is open in a terminal").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn claude_goes_from_the_desk_to_the_phone_and_back() {
    from_the_desk_to_the_phone_and_back(Agent::Claude, &["claude"], "❯").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn codex_goes_from_the_desk_to_the_phone_and_back() {
    from_the_desk_to_the_phone_and_back(Agent::Codex, &["codex", "--no-daemon", "--model=fake-model"], "fake-model")
        .await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn the_assistant_delegates_to_claude_and_a_follow_up_lands_in_the_same_session() {
    let assistant =
        format!("provider = 'assistant'\n[providers.assistant]\ndelegate_to = ['main']\n{}", Setup::default().provider);
    let stage = Stage::with(Agent::Claude, |setup| setup.with(&assistant)).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask(r#"tool start_task {"prompt": "build a login page"}"#, "Task 1 started on main").await;
    has_all(&chat.sees("reporting: ").await.text, &["echo: build a login page"]);
    chat.ask(r#"tool start_task {"prompt": "recall", "task": 1}"#, "Sent to task 1").await;
    has_all(&chat.sees("reporting: ").await.text, &["recall: build a login page | recall"]);
    assert_eq!(stage.get("conversations/telegram:1001%231").await["session"]["turns"], 2);
}
