//! What is particular to the `openai` runtime. `agents::contract` has the rest.

use std::process::Command;

use serde_json::json;

use crate::support::{ADMIN, Gateway, Setup};

#[tokio::test]
async fn history_is_bounded_and_the_chat_is_told_once() {
    let gateway = Gateway::start(Setup::default().provider_key("context_tokens = 400")).await;
    let mut chat = gateway.chat(ADMIN);
    for number in 0..8 {
        chat.ask(&format!("{}\nsay answer{number}", "word ".repeat(60)), &format!("answer{number}")).await;
    }
    let messages = gateway.model.requests().pop().unwrap()["messages"].clone();
    assert!(
        messages.to_string().len() < 1500 && messages.to_string().contains("answer6") && messages[0]["role"] == "user",
        "{messages}"
    );
    chat.ask(&"word ".repeat(1000), "more than the model's context holds").await;
    assert!(chat.recall().await.contains("answer7"));
    assert_eq!(chat.count("outgrown the model's context"), 1);
}

#[tokio::test]
async fn a_server_with_a_smaller_context_gets_less_history() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    for number in 0..4 {
        chat.ask(&format!("{}\nsay answer{number}", "word ".repeat(2000)), &format!("answer{number}")).await;
    }
    chat.sees("outgrown").await;
}

#[tokio::test]
async fn errors_are_one_sentence_without_the_key() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let refused = chat.ask("fail 401", "its key was refused").await.text;
    assert!(refused.contains("Bearer [secret]") && !gateway.read("log").contains("first-secret-key"), "{refused}");
    chat.ask("fail 503", "HTTP 503").await;
    assert_eq!(gateway.model.requests().len(), 1 + 3);
    chat.ask("cut half an", "its answer broke off").await;
    chat.ask("whole unstreamed", "unstreamed").await;
    gateway.edit("first-secret-key", "second-secret-key").await;
    chat.ask("say rotated", "rotated").await;
    assert_eq!(gateway.model.requests().pop().unwrap()["authorization"], "Bearer second-secret-key");
}

#[tokio::test]
async fn compact_review_and_output_schema() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    chat.ask("/compact and\nsay the-summary", "Compacted").await;
    let recalled = chat.recall().await;
    assert!(
        recalled.contains("the-summary") && !recalled.contains("seven") && !recalled.contains("/compact"),
        "{recalled}"
    );

    chat.ask("/review", "nothing to review").await;
    gateway.write("work/main.rs", "the_new_line();\n");
    for arguments in [["init", "-q"], ["add", "."]] {
        assert!(Command::new("git").args(arguments).current_dir(gateway.path("work")).status().unwrap().success());
    }
    chat.ask("/review", "echo: Review").await;
    assert!(gateway.model.requests().pop().unwrap().to_string().contains("+the_new_line();"));

    gateway.post("web:json/messages", json!({"text": "say {}", "output_schema": {"type": "object"}})).await;
    gateway.idle("web:json").await;
    assert_eq!(
        gateway.model.requests().pop().unwrap()["response_format"]["json_schema"]["schema"],
        json!({"type": "object"})
    );
}

#[tokio::test]
async fn an_undone_turn_leaves_the_history_and_the_recap() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/undo", "no turn that can be undone").await;
    chat.ask("say one", "one").await;
    chat.ask("/undo", "The agent forgets it").await;
    chat.ask("/redo", "Redone").await;
    chat.ask("say two", "two").await;
    chat.ask("/undo", "Undone: “say two”").await;
    assert_eq!(chat.recall().await, "recall: say one | recall");
    gateway.edit("model-a", "model-b").await;
    chat.ask("say three", "three").await;
    chat.ask("/carry", "next message").await;
    let recalled = chat.recall().await;
    assert!(recalled.contains("say one") && !recalled.contains("two"), "{recalled}");
}
