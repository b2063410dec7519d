//! The agent starts before the first message of a session.

use serde_json::json;

use super::{Agent, CHAT, Stage, on_agents};
use crate::support::{ADMIN, eventually, has_all, until};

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

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_session_that_was_only_opened_ahead_moves_on_while_another_chat_works_in_its_process() {
    let other = format!("[providers.other]\n{}", crate::support::Setup::unruly().provider);
    let stage = Stage::with(Agent::Codex, |setup| setup.with(&other)).await;
    stage.chat(crate::support::MEMBER).say("slow 600");
    stage.model_hears("slow 600").await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("/new", "New session").await;
    chat.ask("/provider other", "Saved").await;
    chat.ask("hello", "fresh in").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn claude_builds_its_prompt_ahead_of_a_message_and_not_for_a_list_of_models() {
    let mut stage = Stage::prepare(Agent::Claude, |setup| setup).await;
    let copy_input = format!(r#"command = ['sh', '-c', 'tee -a {} | "$0" "$@"', "#, stage.path("input").display());
    stage.write("config.toml", &stage.read("config.toml").replacen("command = [", &copy_input, 1));
    stage.run().await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("/model", "The models of main").await;
    until("the agent has exited", || stage.processes().is_empty()).await;
    assert!(stage.read("input").contains("initialize") && !stage.read("input").contains("get_context_usage"));

    chat.ask("/new", "New session").await;
    until("it is asked to build its prompt", || stage.read("input").contains("get_context_usage")).await;
    assert!(stage.request_with("messages").is_none());
    chat.ask("say first", "first").await;
    assert_eq!(stage.read("input").matches("get_context_usage").count(), 1);
}
