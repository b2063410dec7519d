//! `on_limit` and `fallback`.

use serde_json::json;

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

async fn with_fallback(on_limit: &str, fallback: &str) -> Gateway {
    let other = format!(
        "[conversations]\non_limit = '{on_limit}'\n[providers.spare]\nkind = 'echo'\npermissions = 'all'\n{fallback}"
    );
    Gateway::start(Setup::default().provider_key("fallback = ' Spare'").with(&other)).await
}

fn run_out(gateway: &Gateway) {
    gateway.model.refuses(402, json!({"error": {"message": "Insufficient balance"}}));
}

#[tokio::test]
async fn the_fallback_gets_the_folder_a_recap_the_message_and_the_queue_and_no_more_permissions() {
    let gateway = with_fallback("switch", "roots = ['work']").await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("say earlier", "earlier").await;
    chat.say("wait");
    gateway.model.asked(2).await;
    chat.ask("/queue queued", "Queued").await;
    run_out(&gateway);
    gateway.model.release();
    chat.sees("spare takes over in work").await;
    has_all(&chat.sees("Person: say earlier").await.text, &["The request was:", "wait"]);
    chat.sees("queued").await;
    has_all(&chat.ask("/settings", "Provider: spare").await.text, &["/work\n", "Permissions: ask"]);
}

#[tokio::test]
async fn a_fallback_that_may_not_work_in_the_folder_leaves_the_choice_to_the_chat() {
    let gateway = with_fallback("switch", "").await;
    let mut chat = gateway.chat(MEMBER);
    run_out(&gateway);
    assert_eq!(chat.ask("say one", "spare cannot take over").await.labels(), ["Continue later", "Continue on spare"]);
    chat.ask("/continue on nope", "is not one of").await;
    chat.ask("/retry", "one").await;
    gateway.idle("telegram:1002").await;
    chat.ask("/continue then", "No turn waits at a usage limit").await;
}

#[tokio::test]
async fn a_wait_survives_a_restart_grows_and_can_be_cut_short_or_called_off() {
    let mut gateway = with_fallback("wait", "").await;
    let mut chat = gateway.chat(ADMIN);
    run_out(&gateway);
    chat.ask("say one", "in 30 min").await;
    gateway.crash().await;
    chat.ask("/status", "Waiting for the usage limit").await;
    chat.ask("say two", "number 2 in line").await;
    run_out(&gateway);
    chat.ask("/queue run", "in 60 min").await;
    let stopped = chat.ask("/stop", "Stopped").await;
    assert_eq!(gateway.model.requests().len(), 2);
    chat.press(&stopped, "Run the queue");
    chat.find("the last answer", |shown| shown.text == "two").await;
    assert_eq!(gateway.model.requests().len(), 4);
}

#[tokio::test]
async fn what_a_second_failure_finds_waiting_comes_along() {
    let gateway = with_fallback("ask", "roots = ['work']").await;
    let mut chat = gateway.chat(ADMIN);
    run_out(&gateway);
    let first = chat.ask("say first", "usage limit").await;
    run_out(&gateway);
    chat.ask("say second", "usage limit").await;
    chat.press(&first, "Continue on spare");
    chat.sees("The request was:\n\nsay first").await;
    chat.sees("The request was:\n\nsay second").await;
}

#[tokio::test]
async fn a_wait_does_not_follow_the_chat_elsewhere_and_a_waiting_task_can_be_stopped() {
    let gateway = with_fallback("wait", "").await;
    let mut chat = gateway.chat(ADMIN);
    gateway.write("work/other/file", "");
    run_out(&gateway);
    chat.ask("push my branch", "in 30 min").await;
    chat.ask("/cd other", "written for work, so they are held:\n• push my branch").await;
    chat.ask("say here", "here").await;
    assert_eq!(gateway.model.requests().len(), 2);

    run_out(&gateway);
    chat.ask("/bg job --worktre", "shares the chat's folder").await;
    chat.sees("Task 1: ⏸").await;
    chat.ask("/tasks", "running for").await;
    chat.ask("/tasks stop all", "Task 1: ⏹ Stopped").await;
    crate::support::eventually(async || chat.ask("/tasks", "\n    “job").await.text.contains("stopped").then_some(()))
        .await
        .unwrap();
}
