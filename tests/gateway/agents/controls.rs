//! Models, effort, plans, the context and usage limits.

use serde_json::Value;

use super::{Agent, CHAT, Stage, on_agents};
use crate::support::{ADMIN, has_all};

mod on_all {
    use super::*;
    on_agents!([models_are_picked_from_the_agents_list, a_plan_writes_nothing_until_it_is_accepted]
        on claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode, qwen: Qwen);
}

on_agents!([effort_lasts_across_a_restart_and_goes_back, the_chat_is_warned_once_and_waits_out_a_limit] on claude: Claude, codex: Codex);

async fn models_are_picked_from_the_agents_list(agent: Agent) {
    let mut stage = Stage::prepare(agent, |setup| setup).await;
    let config = stage.read("config.toml");
    stage.write(
        "config.toml",
        &config.lines().filter(|line| !line.starts_with("model = ")).collect::<Vec<_>>().join("\n"),
    );
    stage.write("home/.claude/settings.json", r#"{"model": "haiku"}"#);
    if agent == Agent::Gemini {
        stage.add_settings("home/.gemini/settings.json", serde_json::json!({"model": {"name": "gemini-2.5-flash"}}));
    }
    stage.run().await;
    let mut chat = stage.chat(ADMIN);
    let picker = chat.ask("/model", "The models of main").await;
    assert!(stage.request_with("user").is_none());

    chat.ask("say first", "first").await;
    let model_of = |stage: &Stage, text| stage.request_with(text).unwrap()["model"].as_str().unwrap().to_owned();
    let (default, labels) = (model_of(&stage, "say first"), picker.labels());
    let is_other = |label: &&String| {
        !label.contains("default") && !default.contains(label.trim_start_matches("fake/").split('(').next().unwrap())
    };
    let other = labels.iter().rfind(is_other).unwrap();
    chat.press(&picker, other);
    chat.sees("in the same session").await;
    chat.ask("say second", "second").await;
    assert_ne!(model_of(&stage, "say second"), default, "{labels:?}");

    assert_eq!(
        chat.ask(&format!("/model {}", other.replacen(&other[1..2], "", 1)), "is not among").await.labels(),
        std::slice::from_ref(other)
    );
    stage.idle(CHAT).await;
    stage.crash().await;
    chat.ask("/model default", "“default”, in the same session (1)").await;
    has_all(&chat.recall().await, &["say first", "say second"]);
    assert_eq!(model_of(&stage, "say second"), default);
    stage.idle(CHAT).await;
    has_all(&chat.ask("/status", "Session 1").await.text, &["🧠 ", "nothing uncommitted"]);
}

async fn a_plan_writes_nothing_until_it_is_accepted(agent: Agent) {
    let stage = Stage::unasked(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say before", "before").await;
    let first = chat.ask("/plan this:\nrun touch early", "That is the plan").await;
    chat.press(&first, "Revise");
    chat.sees("What should change?").await;
    let second = chat.ask(&stage.write_file(&stage.work("early"), "x"), "That is the plan").await;
    assert!(!stage.work("early").exists());
    chat.press(&first, "Accept");
    chat.sees("No plan is waiting").await;
    chat.press(&second, "Accept");
    chat.sees("echo: I accept the plan").await;
    chat.ask("run touch late", "📝 1 file").await;
    has_all(&chat.recall().await, &["say before", "Plan this"]);
}

async fn effort_lasts_across_a_restart_and_goes_back(agent: Agent) {
    let mut stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    let effort_of = |body: Value| {
        body["output_config"]["effort"].as_str().or(body["reasoning"]["effort"].as_str()).map(String::from)
    };
    if agent == Agent::Codex {
        chat.ask("/model gpt-5.5", "Saved").await;
    }
    chat.ask("/effort hihg", "“hihg” is not one of: low, medium, high").await;
    let picker = chat.ask("/effort", "Effort: default").await;
    chat.press(&picker, "high");
    chat.sees("Effort: high").await;
    for (text, effort) in [("say one", "high"), ("say two", "high"), ("say three", "medium")] {
        chat.ask(text, &text[4..]).await;
        assert_eq!(effort_of(stage.request_with(text).unwrap()).as_deref(), Some(effort), "{text}");
        stage.idle(CHAT).await;
        stage.crash().await;
        if text == "say two" {
            chat.ask("/effort default", "Effort: default").await;
        }
    }
}

/// Claude Code hears of a plan's limits only with a subscriber's token.
pub async fn subscribed(agent: Agent, more: &str) -> Stage {
    let stage = Stage::prepare(agent, |setup| setup.provider_key("permissions = 'all'").with(more)).await;
    stage.write("config.toml", &stage.read("config.toml").replace("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"));
    stage
}

async fn the_chat_is_warned_once_and_waits_out_a_limit(agent: Agent) {
    let mut stage = subscribed(agent, "").await;
    stage.run().await;
    let mut chat = stage.chat(ADMIN);
    has_all(&chat.ask("used 92", "has used 92% of its usage limit").await.text, &["It resets at", "in 59 min"]);
    chat.ask("used 93", "93% used").await;
    let tokens = if agent == Agent::Claude { 850_000 } else { 220_000 };
    assert_eq!(chat.ask(&format!("tokens {tokens}"), "The context is 85% full").await.labels(), ["Compact"]);
    chat.ask("/status", "context 85% of").await;
    chat.ask(&format!("tokens {}", tokens + 1), "1 tokens").await;
    chat.ask("/new", "session").await;
    assert_eq!((chat.count("usage limit"), chat.count("The context is")), (1, 1));

    let failed = chat.ask("limit 10", "It resets at").await;
    chat.press(&failed, "Continue then");
    chat.sees("The work goes on at").await;
    chat.ask("say behind", "the chat waits for the usage limit").await;
    stage.crash().await;
    chat.sees("echo: Your last turn may have been cut off").await;
    chat.find("the next answer", |shown| shown.text == "behind").await;
    assert_eq!(chat.count("reached its usage limit"), 1);
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn gemini_names_no_reset_so_the_wait_is_a_guess() {
    let stage = Stage::start(Agent::Gemini).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("/effort high", "has no levels of effort").await;
    chat.ask("tokens 900000", "The context is 85% full. /new").await;
    let failed = chat.ask("/new limit 60", "reached its usage limit").await;
    chat.press(&failed, "Continue later");
    chat.sees("in 30 min").await;
}
