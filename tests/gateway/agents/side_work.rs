//! Sub-agents, background commands and timers.

use serde_json::json;

use super::{Agent, CHAT, Stage, on_agents};
use crate::support::{ADMIN, Chat, Setup, has_all, until};

on_agents!([a_background_command_is_listed_kept_and_stopped, a_sub_agent_is_listed_and_stopped]
    on claude: Claude, codex: Codex, qwen: Qwen);
mod with_approvals {
    use super::*;
    on_agents!([a_sub_agent_asks_after_its_turn_has_ended, waiting_for_a_sub_agent_is_no_hang] on claude: Claude, codex: Codex);
}

const FOR_EVER: &str = "tail -f /dev/null";

fn unasked(setup: Setup) -> Setup {
    setup.provider_key("permissions = 'all'")
}

fn in_background(agent: Agent, command: &str) -> String {
    match agent {
        Agent::Claude => format!("tool Bash {}", json!({"command": command, "run_in_background": true})),
        Agent::Codex => format!("tool exec_command {}", json!({"cmd": command, "yield_time_ms": 250})),
        _ => format!("tool run_shell_command {}", json!({"command": command, "is_background": true})),
    }
}

fn sub_agent(agent: Agent, prompt: &str) -> String {
    let task = json!({"description": "the-helper", "prompt": prompt, "subagent_type": "general-purpose"});
    match agent {
        Agent::Claude => format!("tool Agent {task}"),
        Agent::Codex => format!("tool spawn_agent {}", json!({"message": format!("the-helper\n{prompt}")})),
        _ => format!("tool agent {task}"),
    }
}

async fn side_jobs(stage: &Stage, count: usize) {
    stage.view(CHAT, |view| view["turn"].is_null() && view["side_work"].as_array().unwrap().len() == count).await;
}

async fn start_command(stage: &Stage, chat: &mut Chat) {
    chat.ask(&in_background(stage.agent, FOR_EVER), "result:").await;
    side_jobs(stage, 1).await;
    until("the command runs", || stage.running("tail -f") == 1).await;
}

async fn a_background_command_is_listed_kept_and_stopped(agent: Agent) {
    let mut stage = Stage::with(agent, |setup| unasked(setup).with("[pool]\nidle_seconds = 1")).await;
    let mut chat = stage.chat(ADMIN);
    start_command(&stage, &mut chat).await;
    has_all(&chat.ask("/status", "in the background").await.text, &["command: tail -f"]);
    has_all(&stage.ok(&["drain"]).await, &["will end with the gateway", "can be stopped"]);
    stage.ok(&["drain", "--cancel"]).await;
    let idle_for_long = crate::support::eventually(async || {
        (stage.get("agents").await["agents"][0]["idle_seconds"].as_u64().expect("it is not closed") >= 3).then_some(())
    });
    idle_for_long.await.unwrap();
    chat.ask("/stop", "command: tail -f").await;
    until("the command and then the idle process have ended", || stage.processes().is_empty()).await;
    chat.ask("/stop", "Nothing is running").await;

    start_command(&stage, &mut chat).await;
    chat.say("/new");
    has_all(&chat.sees("ended with it").await.text, &["tail -f"]);
    until("/new has ended the command", || stage.running("tail -f") == 0).await;
    start_command(&stage, &mut chat).await;
    stage.crash().await;
    has_all(&chat.sees("ended with it").await.text, &["tail -f"]);
}

async fn a_sub_agent_is_listed_and_stopped(agent: Agent) {
    let stage = Stage::with(agent, unasked).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask(&sub_agent(agent, "slow 60"), "result:").await;
    side_jobs(&stage, 1).await;
    has_all(&chat.ask("/status", "in the background").await.text, &["sub-agent: ", "the-helper"]);
    chat.ask("say meanwhile", "meanwhile").await;
    chat.ask("/stop", "the-helper").await;
    side_jobs(&stage, 0).await;
    chat.ask("say after", "after").await;
    assert_eq!(chat.texts().len(), 5, "{:#?}", chat.texts());
}

async fn a_sub_agent_asks_after_its_turn_has_ended(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask(&sub_agent(agent, "run touch sub.txt"), "result:").await;
    let card = chat.sees("Run this command?").await;
    has_all(&card.text, &["The sub-agent", "the-helper", "touch sub.txt"]);
    side_jobs(&stage, 1).await;
    chat.ask("say meanwhile", "meanwhile").await;
    stage.idle(CHAT).await;
    chat.press(&card, "Allow");
    until("the sub-agent has run its command", || stage.work("sub.txt").exists()).await;
    // Claude Code answers its end with a turn, and Codex leaves that to the person.
    let (told, requests) = if agent == Agent::Claude { ("meanwhile", 6) } else { ("has finished", 5) };
    chat.sees(told).await;
    stage.view(CHAT, |view| view["usage"]["input_tokens"] == 100 * requests).await;

    stage.idle(CHAT).await;
    chat.say(&sub_agent(agent, "run touch never.txt"));
    let card = chat.find("its request", |shown| shown.text.starts_with('🔐') && shown.text.contains("never.txt")).await;
    side_jobs(&stage, 1).await;
    chat.ask("/stop", "the-helper").await;
    chat.sees_closed(&card, "lapsed").await;
    side_jobs(&stage, 0).await;
    assert!(!stage.work("never.txt").exists());
}

async fn waiting_for_a_sub_agent_is_no_hang(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say warm", "warm").await;
    stage.edit("[server]", "[conversations]\nsilence_seconds = 2\n[server]").await;
    let wait = match agent {
        Agent::Claude => {
            format!("tool Agent {}", json!({"description": "d", "prompt": "slow 5", "run_in_background": false}))
        }
        _ => {
            let spawned = chat.ask(&sub_agent(agent, "run sleep 60"), "agent_id").await.text;
            let card = chat.sees("Run this command?").await;
            chat.press(&card, "Allow");
            let id = spawned.split('"').nth(3).unwrap();
            format!("tool wait_agent {}", json!({"targets": [id], "timeout_ms": 10_000}))
        }
    };
    chat.ask(&wait, "result:").await;
    assert_eq!(chat.count("⚠️"), 0, "{:#?}", chat.texts());
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn agents_have_the_gateways_schedules_in_place_of_their_own_timers() {
    for agent in [Agent::Claude, Agent::Qwen] {
        let stage = Stage::start(agent).await;
        stage.chat(ADMIN).ask("say seven", "seven").await;
        let request = stage.request_with("say seven").unwrap();
        assert!(
            ["\"CronCreate\"", "\"ScheduleWakeup\"", "cron_create", "loop_wakeup"]
                .iter()
                .all(|timer| !request.to_string().contains(timer))
        );
        assert!(agent == Agent::Qwen || request["tools"].to_string().contains("schedule_message"));
    }
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn side_work_ends_with_its_owners_access_and_with_a_tightening() {
    let stage = Stage::with(Agent::Claude, unasked).await;
    let (mut chat, mut member) = (stage.chat(ADMIN), stage.chat(crate::support::MEMBER));
    start_command(&stage, &mut chat).await;
    chat.ask("/permissions read-only", "Stopped this background work").await;
    until("the command has ended", || stage.running("tail -f") == 0).await;

    member.ask(&in_background(Agent::Claude, FOR_EVER), "result:").await;
    until("the member's command runs", || stage.running("tail -f") == 1).await;
    stage.edit("1001, 1002", "1001").await;
    until("it has ended with their access", || stage.running("tail -f") == 0).await;
}
