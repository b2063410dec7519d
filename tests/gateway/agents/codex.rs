//! What is particular to Codex.

use serde_json::json;

use super::{Agent, CHAT, Stage};
use crate::support::{ADMIN, MEMBER};

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn chats_share_a_process_and_nothing_else() {
    let stage = Stage::start(Agent::Codex).await;
    let (mut one, mut two) = (stage.chat(ADMIN), stage.chat(MEMBER));
    one.say("slow 60");
    stage.model_hears("slow 60").await;
    assert_eq!(two.recall().await, "recall: recall");
    two.sees("Another chat is running a turn in this folder").await;
    assert_eq!(stage.running("threadline --reap"), 1);
    one.ask("/new", "The running turn was stopped").await;
    assert_eq!(one.recall().await, "recall: recall");
    assert_eq!(two.recall().await, "recall: recall | recall");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_stop_right_behind_the_prompt_stops_it() {
    let stage = Stage::start(Agent::Codex).await;
    stage.chat(ADMIN).ask("say warm", "warm").await;
    let processes = stage.running("threadline --reap");
    for _ in 0..5 {
        stage.idle(CHAT).await;
        stage.post(&format!("{CHAT}/messages"), json!({"text": "slow 60"})).await;
        stage.view(CHAT, |view| view["turn"]["stage"] == "running").await;
        stage.post(&format!("{CHAT}/messages"), json!({"text": "/stop"})).await;
    }
    stage.idle(CHAT).await;
    assert_eq!(stage.running("threadline --reap"), processes, "a stop that is ignored ends in a kill");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn review_refuses_steering_and_can_be_stopped() {
    let stage = Stage::start(Agent::Codex).await;
    let mut chat = stage.chat(ADMIN);
    chat.say("/review slow 60");
    stage.model_hears("slow 60").await;
    let refusal = chat.ask("say later", "Not sent").await;
    chat.press(&refusal, "Queue it");
    chat.sees("Queued").await;
    let held = chat.ask("/stop", "1 queued message held").await;
    chat.press(&held, "Run the queue");
    chat.sees("later").await;
    chat.ask("/review say looks-fine", "looks-fine").await;
    chat.ask("/compact", "Compacted").await;
    stage.idle(CHAT).await;
    assert_eq!(chat.count("looks-fine"), 1);

    stage
        .post(
            &format!("{CHAT}/messages"),
            json!({"text": "say {}", "output_schema": {"type": "object", "title": "the-schema"}}),
        )
        .await;
    stage.model_hears("the-schema").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn blocking_and_asynchronous_questions() {
    let stage = Stage::start(Agent::Codex).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("ask", "Which colour?").await;
    chat.ask("2", "{\"answers\":[\"Blue\"]}").await;

    stage.edit("fake-model", "gpt-6.3-astra").await;
    let question = chat
        .ask(
            "tool request_user_input_async {\"questions\":[{\"title\":\"Shade?\",\"options\":[\"Dark\",\"/new\"]}]}",
            "Shade?",
        )
        .await;
    assert_eq!(question.labels(), ["Dark"]);
    stage.idle(CHAT).await;
    chat.press(&question, "Dark");
    chat.sees("echo: Dark").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn without_a_login_no_turn_starts() {
    let mut stage = Stage::prepare(Agent::Codex, |setup| setup).await;
    let config = stage.read("home/.codex/config.toml");
    stage.write("home/.codex/config.toml", &config.replace("env_key = 'FAKE_API_KEY'", "requires_openai_auth = true"));
    stage.run().await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say hello", "is not logged in").await;
    stage.write("home/.codex/config.toml", &config);
    chat.ask("/retry", "hello").await;
}
