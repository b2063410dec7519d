//! What is particular to Gemini CLI and the Agent Client Protocol.

use serde_json::json;

use super::{Agent, CHAT, Stage};
use crate::support::{ADMIN, MEMBER, Setup};

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn as_a_plain_acp_agent_it_shares_a_process_and_says_what_it_cannot_do() {
    let plain = |setup: Setup| Setup {
        provider: setup.provider.replace("kind = 'gemini'", "kind = 'acp'").replace("gemini']", "gemini', '--acp']"),
        ..setup
    };
    let stage = Stage::with(Agent::Gemini, plain).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say one", "one").await;
    assert_eq!(stage.chat(MEMBER).recall().await, "recall: recall");
    assert_eq!(stage.running("threadline --reap"), 1);

    chat.ask("/review", "not available").await;
    chat.ask("/compact", "not available").await;
    let route = format!("{CHAT}/messages");
    assert_eq!(stage.post(&route, json!({"text": "x", "output_schema": {}})).await["error"], "invalid_request");
    chat.say("fail 500");
    chat.sees_preview("Retrying the model").await;
    assert_eq!(stage.post(&route, json!({"text": "x", "mode": "steer"})).await["reason"], "runtime_cannot_steer");
    chat.sees("scripted failure 500").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn without_a_key_it_says_so() {
    let without_key =
        |setup: Setup| Setup { provider: setup.provider.replace("GEMINI_API_KEY", "UNUSED_KEY"), ..setup };
    let stage = Stage::with(Agent::Gemini, without_key).await;
    stage.chat(ADMIN).ask("say hello", "is not logged in").await;
}
