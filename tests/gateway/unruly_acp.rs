//! An ACP agent that the gateway does not know, and that misbehaves. It prints escape codes before its first message.

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all, until};

#[tokio::test]
async fn what_is_not_understood_is_counted_and_told() {
    let gateway = Gateway::start(Setup::unruly_acp()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("odd", "after the oddities").await;
    for told in ["does not support (future/request)", "cannot be shown here (image)", "or malformed"] {
        assert_eq!(chat.count(told), 1, "{told} in {:#?}", chat.texts());
    }
    until("the request is refused", || gateway.read("work/replies").matches("not supported").count() == 2).await;
    assert_eq!(gateway.metric("agent_messages_unknown_total{runtime=\"acp\"}").await, 4.0);
    gateway.logs("future/request", 1).await;
    assert_eq!(gateway.read("log").matches("from_the_future").count(), 1);
}

#[tokio::test]
async fn a_request_after_the_turn_reaches_the_chat() {
    let gateway = Gateway::start(Setup::unruly_acp()).await;
    let mut chat = gateway.chat(ADMIN);
    let card = chat.ask("later", "Run this command?").await;
    chat.ask("hello", "fine").await;
    chat.press(&card, "Allow");
    until("the agent hears", || gateway.read("work/replies").contains(r#""optionId":"yes""#)).await;
}

#[tokio::test]
async fn one_that_writes_under_read_only_is_stopped() {
    let gateway = Gateway::start(Setup::unruly_acp().provider_key("permissions = 'read-only'")).await;
    has_all(&gateway.ok(&["check"]).await, &["cannot promise", "sandbox = true"]);
    let mut chat = gateway.chat(ADMIN);
    chat.ask("list", "listed").await;
    for (prompt, deed) in [("edit", "Write notes.txt"), ("remove", "rm -r src")] {
        has_all(&chat.ask(prompt, "without asking").await.text, &[deed]);
        until("it is stopped", || gateway.processes().is_empty()).await;
    }
}

#[tokio::test]
async fn a_hung_turn_is_ended_without_the_other_chats_turn() {
    let gateway = Gateway::start(Setup::unruly_acp()).await;
    let (mut hung, mut other) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let first = hung.ask("hello", "fine in").await.text.replace("fine in ", "");
    other.say("hold");
    hung.say("hang");
    other.sees_preview("holding").await;
    hung.sees_preview("working").await;
    hung.ask("/stop", "Stopped").await;
    gateway.idle("telegram:1001").await;
    hung.say("hello");
    hung.sees_preview("Waiting for a free agent process").await;

    gateway.write("work/go", "");
    other.sees(&format!("holding and held in {first}")).await;
    assert!(!hung.sees("fine in").await.text.ends_with(&first));
    assert_eq!(gateway.idle("telegram:1001").await["session"]["id"], 1);
}

#[tokio::test]
async fn a_session_whose_folder_has_gone_does_not_go_on_in_an_empty_one() {
    let mut gateway = Gateway::start(Setup::unruly_acp()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("hello", "fine").await;
    gateway.kill().await;
    std::fs::rename(gateway.path("work"), gateway.path("moved")).unwrap();
    gateway.run().await;
    let notice = chat.ask("hello", "has been moved or deleted").await;
    assert!(!gateway.path("work").exists());
    std::fs::rename(gateway.path("moved"), gateway.path("work")).unwrap();
    chat.press(&notice, "Retry");
    chat.sees("fine").await;
    assert_eq!(gateway.idle("telegram:1001").await["session"]["id"], 1);
}

#[tokio::test]
async fn a_session_is_told_when_another_chat_has_made_its_folder_anew() {
    let gateway = Gateway::start(Setup::unruly_acp()).await;
    gateway.chat(ADMIN).ask("sneak", "written").await;
    std::fs::rename(gateway.path("work"), gateway.path("moved")).unwrap();
    gateway.chat(MEMBER).ask("sneak", "written").await;
    gateway.chat(ADMIN).ask("sneak", "It goes on in a new one of the same name").await;
    assert!(gateway.path("work/sneaked").exists());
}
