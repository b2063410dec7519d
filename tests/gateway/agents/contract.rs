//! What must hold on every runtime.

use serde_json::json;

use super::{Agent, CHAT, Stage};
use crate::support::{ADMIN, MEMBER, PNG, until};

macro_rules! contract {
    ($module:ident, $agent:expr, $ignore:meta, [$($test:ident),*]) => {
        mod $module {
            $(
                #[tokio::test]
                #[$ignore]
                async fn $test() {
                    super::super::THROUGH_SSH.set(stringify!($module).ends_with("ssh"));
                    super::$test($agent).await;
                }
            )*
        }
    };
    ($module:ident, $agent:expr) => {
        contract!($module, $agent, ignore = "needs the pinned agents: run tests/run-real", [
            follow_ups_errors_and_stops_keep_the_session, a_mid_turn_message_is_answered_once, a_message_racing_the_end_runs_once,
            the_session_survives_kill_9, model_and_key_change_inside_the_session, mail_rides_along_or_starts_a_turn,
            approvals_allow_deny_and_remember, permission_levels_decide_unasked, a_lost_session_is_replaced_with_a_recap,
            stop_and_kill_9_end_the_running_command, chat_text_is_never_the_agents_command,
            pictures_and_files_reach_the_model, the_agent_uses_the_gateways_tools, a_link_moves_the_agents_session,
            a_tools_output_is_kept_with_no_secret_in_it ]);
    };
}

contract!(claude, super::Agent::Claude);
contract!(codex, super::Agent::Codex);
contract!(gemini, super::Agent::Gemini);
contract!(opencode, super::Agent::OpenCode);
contract!(qwen, super::Agent::Qwen);
contract!(claude_through_ssh, super::Agent::Claude);
contract!(codex_through_ssh, super::Agent::Codex);
contract!(gemini_through_ssh, super::Agent::Gemini);
// It has no tools and no process, and its history is the gateway's own, so it has nothing to approve or to lose.
contract!(
    openai,
    super::Agent::OpenAi,
    cfg(test),
    [
        follow_ups_errors_and_stops_keep_the_session,
        a_mid_turn_message_is_answered_once,
        a_message_racing_the_end_runs_once,
        the_session_survives_kill_9,
        model_and_key_change_inside_the_session,
        mail_rides_along_or_starts_a_turn
    ]
);

async fn follow_ups_errors_and_stops_keep_the_session(agent: Agent) {
    let stage = Stage::with(agent, |setup| setup.provider_key("instructions = 'Answer like a pirate.'")).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    let first = stage.session().await;
    assert!(stage.request_with("Answer like a pirate.").is_some());
    assert_eq!(stage.idle(CHAT).await["usage"]["input_tokens"], 100);

    let failure = chat.ask("fail 400", "The model failed").await;
    assert!(failure.text.contains("scripted failure 400") && failure.labels() == ["Retry"], "{failure:?}");
    chat.say("slow 60");
    chat.press(&chat.sees_preview("tick").await, "Stop");
    chat.sees("Stopped").await;

    let recalled = chat.recall().await;
    assert!(
        recalled.contains("say seven") && recalled.contains("slow 60") && !recalled.contains("/stop"),
        "{recalled}"
    );
    let last = stage.session().await;
    assert_eq!((&last["id"], &last["runtime_id"]), (&first["id"], &first["runtime_id"]));
    until("the preview is gone", || !chat.shown().iter().any(|shown| shown.is_preview())).await;
    assert_eq!(chat.texts().len(), 4, "{:#?}", chat.texts());
    let kept = [stage.said(CHAT, "unfinished").await, stage.said(CHAT, "commentary").await].concat();
    assert!(kept[0].starts_with("tick0") && kept.concat().matches("tick0").count() == 1, "{kept:?}");
}

async fn a_mid_turn_message_is_answered_once(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.say("slow 3");
    stage.model_hears("slow 3").await;
    chat.ask("say use-YAML", if agent.speaks_acp() { "Queued, number 1" } else { "Steered" }).await;
    chat.sees("use-YAML").await;
    assert_eq!(stage.session().await["turns"], if agent.speaks_acp() { 2 } else { 1 });
    assert_eq!(stage.said(CHAT, "user").await, ["slow 3", "say use-YAML"]);
    assert_eq!(chat.recall().await.matches("use-YAML").count(), 1);
}

async fn a_message_racing_the_end_runs_once(agent: Agent) {
    let stage = Stage::start(agent).await;
    let send = async |text: String| stage.post("web:race/messages", json!({"text": text})).await;
    send("say warm".into()).await;
    stage.idle("web:race").await;
    // The delay is the test's input, not a wait: it homes in on the end of the turn, and then straddles it.
    let (mut delay, mut mid_turn) = (std::time::Duration::from_millis(30), 0);
    for round in 0..50 {
        send(format!("say first{round}.")).await;
        tokio::time::sleep(delay).await;
        let too_late = send(format!("say racer{round}.")).await["verdict"] == "started";
        delay = delay.mul_f64(if too_late { 0.7 } else { 1.3 });
        mid_turn += usize::from(!too_late);
        stage.idle("web:race").await;
    }
    assert!((1..50).contains(&mid_turn), "the race was never close: {mid_turn}");
    send("recall".into()).await;
    stage.idle("web:race").await;
    let mut answers = stage.said("web:race", "assistant").await;
    let (recalled, answers) = (answers.pop().unwrap(), answers.join("\n"));
    for racer in (0..50).map(|round| format!("racer{round}.")) {
        assert_eq!(
            (recalled.matches(&racer).count(), answers.matches(&racer).count()),
            (1, 1),
            "{racer} in {recalled}\n{answers}"
        );
    }
    assert_eq!(stage.said("web:race", "notice").await, [""; 0]);
}

async fn the_session_survives_kill_9(agent: Agent) {
    let mut stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    let before = stage.session().await;
    chat.say("slow 5");
    let preview = chat.sees_preview("tick").await;
    stage.post(&format!("{CHAT}/messages"), json!({"text": "say queued-one", "mode": "queue"})).await;
    stage.crash().await;

    chat.sees(if agent == Agent::OpenAi { "done" } else { "a turn was cut off (“slow 5”)" }).await;
    chat.sees("queued-one").await;
    let recalled = chat.recall().await;
    assert!(recalled.contains("say seven") && recalled.matches("queued-one").count() == 1, "{recalled}");
    assert_eq!(stage.session().await["runtime_id"], before["runtime_id"]);
    assert_eq!((chat.count("New session"), chat.count("seven")), (0, 2), "{:#?}", chat.texts());
    until("the old preview is gone", || !chat.shown().iter().any(|shown| shown.id == preview.id)).await;
}

async fn model_and_key_change_inside_the_session(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    let model = match agent {
        Agent::Claude => "haiku",
        Agent::Gemini => "gemini-2.5-pro",
        Agent::OpenCode => "fake/model-b",
        Agent::Codex | Agent::Qwen | Agent::OpenAi => "model-b",
    };
    chat.ask(&format!("/model {model}"), "in the same session").await;
    assert!(chat.recall().await.contains("say seven"));
    let request = stage.request_with("recall").unwrap();
    assert!(request["model"].as_str().unwrap().contains(model.trim_start_matches("fake/")), "{}", request["model"]);

    stage.edit("first-secret-key", "second-secret-key").await;
    assert!(chat.recall().await.contains("say seven"));
    assert_eq!((&stage.session().await["id"], chat.count("New session")), (&json!(1), 0));
}

async fn mail_rides_along_or_starts_a_turn(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    let quiet = stage.post(&format!("{CHAT}/mail"), json!({"text": "/new build is green", "from": "ci"})).await;
    assert_eq!((&quiet["verdict"], &stage.idle(CHAT).await["session"]), (&json!("queued"), &json!(null)));
    let recalled = chat.recall().await;
    assert!(recalled.contains("Mail from ci") && recalled.contains("/new build is green"), "{recalled}");
    stage.idle(CHAT).await;
    assert_eq!(stage.cli(&["mail", CHAT, "say woken", "--trigger"], "").await.1, "started\n");
    chat.sees("woken").await;
}

async fn approvals_allow_deny_and_remember(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    let card = chat.ask("run touch denied.txt", "Run this command?").await;
    assert!(card.text.contains("touch denied.txt") && card.labels() == ["Allow", "Always allow", "Deny"], "{card:?}");
    stage.chat(MEMBER).press(&card, "Allow");
    chat.sees("Only an admin").await;
    chat.press(&card, "Deny");
    // Qwen Code ends its turn at a denial.
    chat.sees(if agent == Agent::Qwen { "no answer in words" } else { "result:" }).await;
    assert!(chat.sees_closed(&card, "Denied by User 1001").await.text.contains("touch denied.txt"));
    assert!(!stage.work("denied.txt").exists());

    let card = chat.ask(&stage.write_file(&stage.work("page.html"), "green-button"), "Edit this file?").await;
    assert!(card.text.contains("page.html") && card.text.contains("+green-button"), "{card:?}");
    chat.ask("/approve", "result:").await;
    assert!(std::fs::read_to_string(stage.work("page.html")).unwrap().contains("green-button"));

    let card = chat.ask("run touch always.txt", "Run this command?").await;
    chat.press(&card, "Always allow");
    chat.sees("result:").await;
    std::fs::remove_file(stage.work("always.txt")).unwrap();
    chat.ask("/exit", "released").await;
    until("the process has exited", || stage.processes().is_empty()).await;
    chat.ask("run touch always.txt", "result:").await;
    let files = std::fs::read_dir(stage.work("")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        files.collect::<std::collections::BTreeSet<_>>(),
        [".git", "always.txt", "page.html"].map(String::from).into()
    );

    chat.ask("/new", "New session").await;
    let card = chat.ask("run touch always.txt", "Run this command?").await;
    chat.ask("/stop", "Stopped").await;
    chat.sees_closed(&card, "lapsed").await;
    chat.ask("say still-here", "still-here").await;
}

async fn permission_levels_decide_unasked(agent: Agent) {
    let stage = Stage::with(agent, |setup| setup.provider_key("permissions = 'all'")).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("run touch all.txt", "result:").await;
    assert!(stage.work("all.txt").exists());

    chat.ask("/permissions edits", "Saved").await;
    chat.ask(&stage.write_file(&stage.work("edit.txt"), "text"), "result:").await;
    assert!(stage.work("edit.txt").exists());
    chat.ask("run touch command.txt", "Run this command?").await;
    chat.ask("/approve always", "result:").await;
    std::fs::remove_file(stage.work("command.txt")).unwrap();

    stage.edit("permissions = 'all'", "permissions = 'read-only'").await;
    let has_shell = !matches!(agent, Agent::Qwen | Agent::OpenCode);
    chat.ask("run touch command.txt", if has_shell { "result:" } else { "no such tool" }).await;
    chat.say(&stage.write_file(&stage.work("never.txt"), "text"));
    stage.view(CHAT, |view| view["session"]["turns"] == 5 && view["turn"].is_null()).await;
    assert!(!stage.work("command.txt").exists() && !stage.work("never.txt").exists());
    let listing = match agent {
        Agent::Qwen => r#"tool glob {"pattern": "*.txt"}"#.into(),
        Agent::OpenCode => format!("tool read {}", json!({"filePath": stage.work("")})),
        _ => "run ls".into(),
    };
    chat.ask(&listing, "edit.txt").await;
    assert_eq!((chat.count("🔐"), chat.count("New session")), (1, 0));
}

async fn a_lost_session_is_replaced_with_a_recap(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say seven", "seven").await;
    chat.ask("/exit", "released").await;
    until("the process has exited", || stage.processes().is_empty()).await;
    let history = match agent {
        Agent::Claude => "home/.claude/projects",
        Agent::Codex => "home/.codex/sessions",
        Agent::OpenCode => "home/.local/share/opencode",
        Agent::Qwen => "home/.qwen/projects",
        Agent::Gemini | Agent::OpenAi => "home/.gemini/tmp",
    };
    std::fs::remove_dir_all(stage.path(history)).unwrap();

    chat.ask("say eight", "the agent no longer has session 1").await;
    chat.sees("eight").await;
    let recalled = chat.recall().await;
    assert!(recalled.contains("Person: say seven") && recalled.contains("say eight"), "{recalled}");
    let session = stage.session().await;
    assert_eq!((&session["id"], &session["cause"], chat.count("New session")), (&json!(2), &json!("lost"), 1));
}

async fn stop_and_kill_9_end_the_running_command(agent: Agent) {
    let mut stage = Stage::with(agent, |setup| setup.provider_key("permissions = 'all'")).await;
    let mut chat = stage.chat(ADMIN);
    chat.say("run tail -f /dev/null");
    until("the command runs", || stage.running("tail -f") == 1).await;
    chat.sees_preview("tail -f").await;
    chat.ask("stop", "Stopped").await;
    until("/stop has ended the command", || stage.running("tail -f") == 0).await;

    chat.say("run setsid tail -f /dev/null & tail -f /dev/null");
    until("the commands run", || stage.running("tail -f") == 2).await;
    stage.kill().await;
    until("nothing is left", || stage.processes().is_empty()).await;
}

async fn chat_text_is_never_the_agents_command(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    stage.write("private.txt", "the-private-words");
    chat.ask(&format!("look at @{}", stage.path("private.txt").display()), "echo: look at").await;
    for text in ["//clear", "//help", "$help"] {
        chat.ask(text, &text[1..]).await;
        stage.model_hears(&format!("{}\"", text.strip_prefix('/').unwrap_or(text))).await;
    }
    assert!(chat.recall().await.contains("look at"));
    assert!(stage.request_with("the-private-words").is_none());
}

async fn pictures_and_files_reach_the_model(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    stage
        .telegram
        .records()
        .files
        .extend([("p".into(), PNG.into()), ("d".into(), "the-attached-words\nsay got-it".into())]);
    chat.send(json!({"photo": [{"file_id": "p"}], "caption": "images"}));
    chat.sees("images: 1").await;
    chat.send(json!({"document": {"file_id": "d", "file_name": "notes.txt"}, "caption": "say got-it"}));
    stage.model_hears("notes.txt").await;
    stage.idle(CHAT).await;

    let request = stage.request_with("notes.txt").unwrap().to_string();
    let path = request.rsplit_once("[Attached: ").unwrap().1.split_once(']').unwrap().0;
    match agent {
        Agent::Claude => {
            drop(chat.ask(&format!("tool Read {}", json!({"file_path": path})), "the-attached-words").await)
        }
        // It reads by commands, and under `ask` each of those asks.
        Agent::Codex => {
            chat.ask("/permissions read-only", "Saved").await;
            chat.ask(&format!("run cat \"{path}\""), "the-attached-words").await;
        }
        Agent::Qwen => {
            drop(chat.ask(&format!("tool read_file {}", json!({"file_path": path})), "the-attached-words").await)
        }
        Agent::Gemini | Agent::OpenCode | Agent::OpenAi => {
            assert!(request.contains("the-attached-words"), "{:?}", chat.texts())
        }
    }
    assert_eq!(chat.count("🔐"), 0);
}

async fn the_agent_uses_the_gateways_tools(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    std::fs::write(stage.work("report.txt"), "the-report").unwrap();
    // An ACP agent reaches them over loopback, so a far one has none.
    if agent == Agent::Gemini && stage.sshd.is_some() {
        chat.ask("say one", "one").await;
        assert!(stage.request_with("start_task").is_none());
        return assert_eq!(chat.ask("/get report.txt", "report.txt").await.file.unwrap(), b"the-report");
    }
    // Qwen Code reaches an MCP server's tools through one of its own.
    let call = |name: &str, arguments| match agent {
        Agent::Qwen => {
            format!(
                "tool tool_call {}",
                json!({"name": format!("mcp__threadline__threadline_{name}"), "arguments": arguments})
            )
        }
        _ => format!("tool {name} {arguments}"),
    };
    chat.ask(&call("send_file", json!({"path": "report.txt"})), "on its way").await;
    assert_eq!(chat.find("the file", |shown| shown.file.is_some()).await.file.unwrap(), b"the-report");
    chat.ask("/exit", "released").await;
    chat.ask(&call("send_file", json!({"path": stage.path("config.toml")})), "There is no file").await;
    assert_eq!(chat.count("🔐"), 0);
    chat.ask(&call("schedule_message", json!({"when": "daily 09:00", "text": "look"})), "Use this tool?").await;
    chat.ask("/approve", "result: ").await;
    assert_eq!(stage.idle(CHAT).await["schedules"][0]["text"], "look");
}

async fn a_link_moves_the_agents_session(agent: Agent) {
    let stage = Stage::start(agent).await;
    let (mut chat, mut other) = (stage.chat(ADMIN), stage.chat(MEMBER));
    chat.ask("say seven", "seven").await;
    let before = stage.session().await;
    other.ask(chat.ask("/link", "It works once").await.text.lines().last().unwrap(), "has moved here").await;
    assert!(other.recall().await.contains("say seven"));
    assert_eq!(stage.idle("telegram:1002").await["session"]["runtime_id"], before["runtime_id"]);
    assert!(!chat.recall().await.contains("seven"));
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_cut_connection_ends_the_turn_alone() {
    super::THROUGH_SSH.set(true);
    let stage = Stage::start(Agent::Claude).await;
    let mut chat = stage.chat(ADMIN);
    crate::support::has_all(&stage.ok(&["doctor"]).await, &["version 2.", "it has a login", "it's far"]);
    chat.ask("say seven", "seven").await;
    chat.say("slow 60");
    chat.sees_preview("tick").await;
    let key = stage.path("user_key").display().to_string();
    assert!(
        std::process::Command::new("pkill")
            .args(["-KILL", "-f", &format!("^[^ ]*ssh .*{key}")])
            .status()
            .unwrap()
            .success()
    );
    chat.sees("ended in mid-turn").await;
    until("the far agent has gone", || stage.processes().is_empty()).await;
    assert!(chat.recall().await.contains("say seven"));
}

async fn a_tools_output_is_kept_with_no_secret_in_it(agent: Agent) {
    let stage = Stage::unasked(agent).await;
    std::fs::write(stage.work("notes.txt"), format!("the-output {}\n", crate::support::telegram::TOKEN)).unwrap();
    stage.complete("run cat notes.txt").await;
    let transcript = stage.get(&format!("conversations/{CHAT}/transcript")).await;
    let call = transcript["entries"].as_array().unwrap().iter().find(|entry| entry["role"] == "tool").unwrap();
    let output = stage.get(&format!("conversations/{CHAT}/transcript/{}/output", call["seq"])).await;
    assert!(output["text"].as_str().is_some_and(|text| text.contains("the-output [secret]")), "{output}");
}
