//! The agent starts before the first message of a session.

use serde_json::json;

use super::{Agent, CHAT, Stage, on_agents};
use crate::support::{ADMIN, eventually, has_all};

on_agents!([it_starts_at_once_and_follows_the_chat_to_another_folder] on claude: Claude, codex: Codex, gemini: Gemini);

async fn it_starts_at_once_and_follows_the_chat_to_another_folder(agent: Agent) {
    let stage = Stage::unasked(agent).await;
    let mut chat = stage.chat(ADMIN);
    let agent_runs = async || {
        let placed = async || (stage.get("agents").await["agents"].to_string().contains(CHAT)).then_some(());
        eventually(placed).await.expect("an agent starts");
    };
    chat.ask("/new", "New session").await;
    agent_runs().await;
    assert!(stage.request_with("messages").is_none() && stage.idle(CHAT).await["session"]["runtime_id"] == json!(null));

    stage.write("work/inner/file", "");
    chat.ask("/cd inner", "inner").await;
    chat.ask("run touch made-here", "result").await;
    assert!(stage.work("inner/made-here").exists());

    chat.ask("/new", "New session 2").await;
    chat.ask("say second", "second").await;
    chat.say("/exit");
    chat.ask("/resume 1", "touch made-here").await;
    agent_runs().await;
    has_all(&chat.recall().await, &["touch made-here"]);
    assert_eq!((stage.session().await["id"].as_u64(), chat.count("⚠️")), (Some(1), 0));
}
