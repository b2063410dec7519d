//! `threadline hooks`, with a script in the agent's place. `agents/desk.rs` has the real ones.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::{ADMIN, Gateway, MEMBER, Setup};

const SETTINGS: &str = "home/.claude/settings.json";

async fn fire(gateway: &Gateway, input: Value) -> tokio::process::Child {
    let settings: Value = serde_json::from_str(&gateway.read(SETTINGS)).unwrap();
    let line =
        settings["hooks"][input["hook_event_name"].as_str().unwrap()][0]["hooks"][0]["command"].as_str().unwrap();
    let mut hook = tokio::process::Command::new("sh");
    let mut hook = hook
        .args(["-c", line])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap();
    hook.stdin.take().unwrap().write_all(input.to_string().as_bytes()).await.unwrap();
    hook
}

async fn printed(hook: tokio::process::Child) -> String {
    let output = hook.wait_with_output().await.unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn asks(tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PermissionRequest", "session_id": "s", "cwd": "/code/api", "tool_name": tool, "tool_input": input})
}

#[tokio::test]
async fn removing_the_hooks_leaves_the_settings_as_they_were() {
    let gateway = Gateway::prepare(Setup::default()).await;
    let own = "\u{feff}{\r\n\t\"z\": 1.50, \"hooks\": {\"Stop\": []},\"a\":\"é\"}";
    gateway.write("dotfiles/claude.json", own);
    std::fs::create_dir_all(gateway.path("home/.claude")).unwrap();
    std::os::unix::fs::symlink(gateway.path("dotfiles/claude.json"), gateway.path(SETTINGS)).unwrap();
    for _ in 0..2 {
        gateway.ok(&["hooks", "install"]).await;
    }
    assert_eq!(gateway.read("dotfiles/claude.json").matches("hooks relay claude").count(), 2);
    gateway.ok(&["hooks", "remove"]).await;
    assert_eq!(gateway.read(SETTINGS), own);
    assert!(gateway.path(SETTINGS).is_symlink() && !gateway.path("home/.codex").exists());
    assert_eq!(gateway.path("home/.claude").read_dir().unwrap().count(), 1);

    gateway.ok(&["hooks", "install"]).await;
    gateway.write(SETTINGS, &gateway.read(SETTINGS).replace("é", "changed"));
    gateway.ok(&["hooks", "remove"]).await;
    assert_eq!(gateway.read(SETTINGS), "{\n  \"z\": 1.5,\n  \"a\": \"changed\"\n}\n");

    gateway.write("home/.codex/hooks.json", "{oops");
    gateway.fails(&["hooks", "install"], "nothing was changed").await;
    assert!(!gateway.read(SETTINGS).contains("relay"));
}

#[tokio::test]
async fn only_an_admin_answers_a_terminal_and_no_hook_is_left_waiting() {
    let mut gateway = Gateway::start(Setup::default().with("groups = [-5]")).await;
    gateway.ok(&["hooks", "install"]).await;
    let (mut admin, mut member) = (gateway.in_group(ADMIN), gateway.in_group(MEMBER));
    let make = || asks("Bash", json!({"command": "make"}));
    assert_eq!(printed(fire(&gateway, make()).await).await, "");
    member.ask("/away", "Only an admin").await;
    admin.ask("/away now", "takes nothing after it").await;
    admin.ask("/away", "Until /back").await;

    let hook = fire(&gateway, make()).await;
    admin.sees("Claude Code asks in a terminal, in api").await;
    member.ask("/approve", "Only an admin").await;
    admin.say("/deny not now");
    assert!(printed(hook).await.contains(r#""behavior":"deny","message":"The person denied this: not now""#));

    let question = json!({"questions": [{"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}]});
    let hook = fire(&gateway, asks("AskUserQuestion", question)).await;
    let card = admin.sees("Which?").await;
    admin.press(&card, "Blue");
    assert!(printed(hook).await.contains(r#""answers":{"Which?":"Blue"}"#));
    let hook = fire(&gateway, asks("AskUserQuestion", json!({"questions": [{"question": "Why?"}]}))).await;
    admin.sees("Why?").await;
    admin.say("because");
    assert!(printed(hook).await.contains(r#""Why?":"because""#));

    let hook = fire(&gateway, make()).await;
    let card = admin.sees("asks in a terminal").await;
    rustix::process::kill_process_group(
        rustix::process::Pid::from_raw(hook.id().unwrap() as i32).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    admin.sees_closed(&card, "make").await;

    let hook = fire(&gateway, make()).await;
    let card = admin.sees("asks in a terminal").await;
    // A card whose sending is not recorded yet would come a second time.
    crate::support::eventually(async || gateway.has_sent_all().await.then_some(())).await.unwrap();
    gateway.signal(Signal::STOP);
    assert_eq!(printed(fire(&gateway, make()).await).await + &printed(hook).await, "");
    gateway.crash().await;
    admin.sees_closed(&card, "make").await;

    let hook =
        fire(&gateway, json!({"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "done"})).await;
    let finished = admin.sees("has finished").await;
    member.reply_to(&finished, "rm -rf");
    member.sees("Only an admin can do that").await;
    gateway.edit(&format!("admins = [{ADMIN}]"), &format!("admins = [{MEMBER}]")).await;
    admin.sees("no longer an admin").await;
    assert_eq!(printed(hook).await, "");
}
