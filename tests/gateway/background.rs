//! Background tasks, schedules, the resident assistant and `/link`.

use serde_json::json;

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all, until};

const CHAT: &str = "telegram:1001";

fn assistant() -> Setup {
    let coder = format!("[providers.coder]\nworkspace = 'work'\npermissions = 'all'\n{}", Setup::unruly().provider);
    Setup::default().provider_key("delegate_to = ['Coder']").with(&coder)
}

fn call(tool: &str, arguments: serde_json::Value) -> String {
    format!("tool {tool} {arguments}")
}

#[tokio::test]
async fn a_task_runs_beside_the_chat_and_its_result_reaches_the_session_quietly() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    chat.ask("/bg wait", "Task 1 started on main: “wait”").await;
    chat.ask("say meanwhile", "meanwhile").await;
    chat.ask("/stop", "/tasks stops what runs").await;
    gateway.model.release();
    chat.sees("Task 1\n\nwaited").await;
    gateway.view(CHAT, |view| view["mailbox"][0]["trigger_turn"] == false && view["turn"].is_null()).await;
    has_all(&chat.recall().await, &["say seven", "Mail from background task 1", "has finished.\nwaited"]);
    chat.ask("/bg #1 recall", "recall: wait | recall").await;
    chat.ask("/bg #9 recall", "no task 9").await;
    gateway.chat(MEMBER).ask("/tasks stop 1", "no task 1").await;
}

#[tokio::test]
async fn tasks_are_bounded_ask_in_the_chat_stop_and_report_a_restart() {
    let mut gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    let card = chat.ask("/bg permit", "Run this command?").await;
    assert!(card.text.starts_with("🧩 Task 1"), "{card:?}");
    chat.press(&card, "Deny");
    chat.sees("outcome: no").await;
    chat.sees_closed(&card, "Denied by User 1001").await;
    chat.ask("/bg permit", "Run this command?").await;
    gateway.view(CHAT, |view| view["tasks"][1]["asking"] == true).await;
    chat.ask("/approve", "outcome: yes").await;
    gateway.view(CHAT, |view| view["tasks"][1]["ending"] == "completed").await;

    for number in 3..=5 {
        chat.ask("/bg hang", &format!("Task {number} started")).await;
    }
    chat.ask("/bg hang", "3 tasks are running").await;
    until("all three hang", || gateway.running("tail") == 3).await;
    let listing = chat.ask("/tasks", "5. ⏳ running").await;
    chat.press(&listing, "Stop task 3");
    chat.sees("Task 3: ⏹ Stopped").await;
    gateway.crash().await;
    has_all(&chat.sees("Task 4: ⚠️ The gateway restarted").await.text, &["/for #4 /continue"]);
    assert_eq!(chat.sees("Task 5: ⚠️ The gateway restarted").await.buttons()[0].1, "/for #5 /continue #1");
    gateway.view(CHAT, |view| view["tasks"].as_array().unwrap().iter().all(|task| !task["ending"].is_null())).await;
}

#[tokio::test]
async fn the_assistant_delegates_under_its_own_permissions_and_reports() {
    let gateway = Gateway::start(assistant()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask(&call("start_task", json!({"prompt": "permit"})), "result: Task 1 is running").await;
    let card = chat.sees("Run this command?").await;
    chat.ask(&call("check_tasks", json!({})), "Task 1 on coder (“permit”) waits for an approval").await;
    chat.press(&card, "Allow");
    has_all(&chat.sees("reporting: ").await.text, &["has finished.\noutcome: yes"]);
    assert_eq!(chat.count("outcome: yes"), 1);
    chat.ask(&call("start_task", json!({"prompt": "x", "provider": "main"})), "provider is one of: coder").await;
    chat.ask(&call("stop_task", json!({"task": "7"})), "Error: This chat has no task 7").await;
    let messages = gateway.model.requests().pop().unwrap()["messages"].clone();
    assert_eq!(
        (&messages[2]["tool_calls"][0]["id"], &messages[3]["role"]),
        (&messages[3]["tool_call_id"], &json!("tool"))
    );

    let before = gateway.model.requests().len();
    chat.ask("loop check_tasks {}", "after 8 steps").await;
    assert_eq!(gateway.model.requests().len() - before, 9);
}

#[tokio::test]
async fn an_agent_schedules_only_as_its_permissions_allow() {
    let gateway = Gateway::start(assistant()).await;
    let mut chat = gateway.chat(ADMIN);
    let schedule = call("schedule_message", json!({"when": "in 1s", "text": "say it-is-time"}));
    chat.ask(&call("schedule_message", json!({"when": "soon", "text": "x"})), "Error: Write a time").await;
    chat.ask(&schedule, "Use this tool? schedule_message").await;
    chat.ask("/deny not now", "Error: The person denied this: not now").await;
    chat.ask(&schedule, "Use this tool?").await;
    chat.ask("/approve", "result: ⏰ Scheduled as 1").await;
    chat.find("its answer", |shown| shown.text == "it-is-time").await;
    chat.ask("/permissions read-only", "Saved").await;
    chat.ask(&schedule, "Error: This chat is read-only").await;
}

#[tokio::test]
async fn a_schedule_outlives_a_kill() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/schedule daily 09:00 say morning", "daily 09:00; next at").await;
    chat.ask("/schedule in 2s say woken", "Scheduled as 2").await;
    gateway.crash().await;
    chat.find("its answer", |shown| shown.text == "woken").await;
    let listing = chat.ask("/schedules", "1. “say morning”").await;
    chat.press(&listing, "Cancel 1");
    chat.sees("Schedule 1 is cancelled").await;
    assert_eq!(gateway.idle(CHAT).await["schedules"], json!([]));
}

#[tokio::test]
async fn a_link_moves_the_session_once_and_tells_both_chats() {
    let gateway = Gateway::start(Setup::default()).await;
    let (mut chat, mut other) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    chat.ask("/link", "No session yet").await;
    chat.ask("say seven", "seven").await;
    let offer = chat.ask("/link", "It works once").await.text;
    let line = offer.lines().last().unwrap();
    chat.ask(line, "this chat's own").await;
    other.ask("/link NOSUCHCODE", "unknown, used or expired").await;
    chat.say("wait");
    gateway.model.asked(2).await;
    other.ask(line, "is busy").await;
    gateway.model.release();
    chat.sees("waited").await;
    gateway.ok(&["send", "web:desk", &format!(" {} ", line.to_lowercase())]).await;
    chat.sees("Session 1 has moved to web:desk").await;
    gateway.view("web:desk", |view| view["session"]["cause"] == "linked").await;
    assert!(gateway.said("web:desk", "notice").await[0].contains("has moved here from telegram:1001"));
    assert_eq!(gateway.ok(&["send", "web:desk", "recall", "--wait"]).await, "recall: say seven | wait | recall\n");
    other.ask(line, "unknown, used or expired").await;
    chat.ask("/resume 1", "has moved to another chat").await;
    assert_eq!(chat.recall().await, "recall: recall");
}

#[tokio::test]
async fn a_result_that_the_budget_keeps_from_the_assistant_is_shown_and_kept() {
    let setup = assistant();
    let tables = format!("{}\n[budgets]\nconversation.turns = 1", setup.tables);
    let gateway = Gateway::start(setup.with(&tables)).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask(&call("start_task", json!({"prompt": "hold"})), "result: ").await;
    gateway.idle(CHAT).await;
    gateway.write("work/go", "");
    chat.sees("Task 1\n\nheld").await;
    gateway.edit("conversation.turns = 1", "conversation.turns = 9").await;
    has_all(&chat.recall().await, &["Mail from background task 1", "held"]);
}

#[tokio::test]
async fn a_command_gets_all_of_a_paste_that_the_client_has_split() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let halves = |command: &str| [format!("{command} {}", "x".repeat(4095 - command.len())), "y-the-end".into()];
    halves("/bg say").iter().for_each(|half| _ = chat.say(half));
    chat.sees("Task 1 started").await;
    gateway.view(CHAT, |view| view["tasks"][0]["ending"] == "completed").await;
    assert_eq!(gateway.said("telegram:1001%231", "user").await, [halves("/bg say").concat().replace("/bg ", "")]);
    halves("/schedule in 1h").iter().for_each(|half| _ = chat.say(half));
    chat.sees("Scheduled as 1").await;
    assert!(gateway.idle(CHAT).await["schedules"][0]["text"].as_str().unwrap().ends_with("xy-the-end"));

    for caption in ["/bg look at these", ""] {
        chat.send(json!({"photo": [{"file_id": "p"}], "media_group_id": "album", "caption": caption}));
    }
    chat.sees("takes no files").await;
    chat.ask("/status", "No session yet").await;
    assert_eq!((gateway.said(CHAT, "user").await.len(), gateway.model.requests().len()), (0, 1));
}

#[tokio::test]
async fn a_failed_task_quotes_its_error_untouched_and_addresses_its_own_commands() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let notice = gateway.chat(ADMIN).ask("/bg miscompile", "cannot compile").await;
    has_all(&notice.text, &["cannot compile src/retry.rs; see /continue.log", "/for #1 /retry"]);
}
