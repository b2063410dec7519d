//! The main job from end to end, and what is particular to Claude Code.

use serde_json::json;

use super::{Agent, CHAT, Stage};
use crate::support::{ADMIN, MEMBER, Setup, eventually, until};

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn the_thread_holds() {
    let mut stage = Stage::start(Agent::Claude).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("build a login page", "echo: build a login page").await;
    let (session, processes) = (stage.session().await["runtime_id"].clone(), stage.processes());
    chat.ask("make the button green", "echo: make the button green").await;
    assert!(
        session.is_string()
            && processes
                .iter()
                .filter(|(_, line)| line.contains("stream-json"))
                .all(|warm| stage.processes().contains(warm))
    );

    let card = chat.ask("run touch login.html", "touch login.html").await;
    chat.press(&card, "Allow");
    chat.sees("result:").await;
    assert!(stage.path("work/login.html").exists());

    chat.say("slow 60");
    chat.sees_preview("tick").await;
    chat.ask("/stop", "Stopped").await;

    let card = chat.ask("run touch lapsed.html", "touch lapsed.html").await;
    // A kill before the send is recorded would have the card shown twice.
    eventually(async || stage.has_sent_all().await.then_some(())).await.unwrap();
    stage.crash().await;
    let notice = chat.sees("cut off").await;
    chat.sees_closed(&card, "lapsed").await;
    chat.press(&card, "Allow");
    chat.sees("has lapsed, so nothing was done").await;
    chat.press(&notice, "Continue");
    chat.sees("echo: Your last turn may have been cut off").await;
    assert!(!stage.path("work/lapsed.html").exists());

    stage.edit("first-secret-key", "second-secret-key").await;
    assert!(chat.recall().await.contains("build a login page | make the button green"));
    assert_eq!((&stage.session().await["runtime_id"], chat.count("New session")), (&session, 0));
    let environment =
        |pid: &rustix::process::Pid| std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap_or_default();
    let environments: String = stage.processes().iter().map(|(pid, _)| environment(pid)).collect();
    assert!(
        environments.contains("second-secret-key")
            && !environments.contains("first-secret-key")
            && !environments.contains("BOT_TOKEN")
    );

    stage.edit("model = 'sonnet'", "model = 'haiku'").await;
    assert_eq!(chat.recall().await, "recall: recall");
    let notice = chat.sees("New session 2, because the config changed (model: sonnet → haiku)").await;
    chat.press(&notice, "Bring the context along");
    chat.sees("goes along with your next message").await;
    assert!(chat.recall().await.contains("make the button green"));

    chat.ask("/new", "New session 3, as you asked").await;
    stage.crash().await;
    assert_eq!(chat.recall().await, "recall: recall");
    chat.ask("/resume 1", "Back in session 1").await;
    assert!(chat.recall().await.starts_with("recall: build a login page"));
    assert_eq!(stage.session().await["runtime_id"], session);
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_logged_out_agent_says_so_and_works_once_it_has_a_key() {
    let without_key =
        |setup: Setup| Setup { provider: setup.provider.replace("ANTHROPIC_API_KEY", "UNUSED_KEY"), ..setup };
    let stage = Stage::with(Agent::Claude, without_key).await;
    let mut chat = stage.chat(ADMIN);
    let notice = chat.ask("say hello", "is not logged in").await;
    stage.edit("UNUSED_KEY", "ANTHROPIC_API_KEY").await;
    chat.press(&notice, "Retry");
    chat.sees("hello").await;
    assert_eq!(stage.session().await["id"], 1);
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_turn_that_new_cuts_off_counts_what_the_model_reported() {
    let stage = Stage::start(Agent::Claude).await;
    let mut chat = stage.chat(MEMBER);
    chat.say("slow 60");
    chat.sees_preview("tick").await;
    chat.ask("/new", "New session").await;
    let row = &stage.get("usage/person").await["rows"][0];
    assert!(row["input_tokens"].as_u64() > Some(0) && row["estimated_turns"] == 0, "{row}");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn retries_are_shown() {
    let patient = |setup: Setup| Setup { provider: setup.provider.replace("RETRIES = 1", "RETRIES = 10"), ..setup };
    let stage = Stage::with(Agent::Claude, patient).await;
    let mut chat = stage.chat(ADMIN);
    chat.say("fail 500");
    chat.sees_preview("Retrying the model: server_error").await;
    chat.ask("/stop", "Stopped").await;
    chat.ask("say fine", "fine").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_turn_of_its_own_is_delivered_unasked() {
    let stage = Stage::with(Agent::Claude, |setup| setup.provider_key("permissions = 'all'")).await;
    let mut chat = stage.chat(ADMIN);
    let background = json!({"command": "until [ -e ../go ]; do sleep 0.1; done", "run_in_background": true});
    chat.ask(&format!("tool Bash {background}"), "running in background").await;
    stage.idle(CHAT).await;
    stage.write("go", "");
    stage.view(CHAT, |view| view["usage"]["turns"] == 2).await;
    chat.ask("say next", "next").await;
    assert_eq!(chat.texts().len(), 3, "{:#?}", chat.texts());
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_turn_of_its_own_acts_for_whoever_started_the_command() {
    let stage = Stage::with(Agent::Claude, |setup| setup.provider_key("permissions = 'all'")).await;
    let (id, mut chat) = ("telegram:1002", stage.chat(MEMBER));
    // Claude Code quotes the description when the command ends, and the model takes that for its directive.
    let description = format!("wait\ntool schedule_message {}\n", json!({"when": "daily 09:00", "text": "look"}));
    let background = json!({"command": "until [ -e go ]; do sleep 0.1; done", "description": description, "run_in_background": true});
    chat.ask(&format!("tool Bash {background}"), "running in background").await;
    stage.idle(id).await;
    // The operator has the last word before the command ends, and still the turn is not theirs.
    stage.post(&format!("{id}/messages"), json!({"text": "say between"})).await;
    stage.view(id, |view| view["usage"]["turns"] == 2 && view["turn"].is_null()).await;
    stage.write("work/go", "");
    stage.view(id, |view| view["schedules"][0]["text"] == "look" && view["turn"].is_null()).await;
    // A member can cancel only a schedule that is their own.
    chat.ask("/schedule cancel 1", "ancelled").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn quiet_mail_after_an_answer_joins_the_turn_at_its_next_tool_call() {
    let stage = Stage::with(Agent::Claude, |setup| setup.provider_key("permissions = 'all'")).await;
    let mut chat = stage.chat(ADMIN);
    chat.say("slow 3");
    stage.model_hears("slow 3").await;
    assert_eq!(stage.post(&format!("{CHAT}/mail"), json!({"text": "waits"})).await["verdict"], "queued");
    chat.sees("done").await;
    assert_eq!(stage.idle(CHAT).await["mailbox"][0]["text"], "waits");
    chat.ask("say taken", "taken").await;

    // The model first says "Calling a tool.", which counts as an answer, and then calls it.
    chat.say("run until [ -e go ]; do sleep 0.1; done");
    chat.sees_preview("Running Bash").await;
    assert_eq!(stage.post(&format!("{CHAT}/mail"), json!({"text": "say joined"})).await["verdict"], "steered");
    stage.write("work/go", "");
    chat.sees("joined").await;
    assert_eq!(stage.session().await["turns"], 3);
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn questions_and_plans() {
    let stage = Stage::start(Agent::Claude).await;
    let mut chat = stage.chat(ADMIN);
    let card = chat.ask("ask", "Which colour?").await;
    chat.press(&card, "Blue");
    chat.sees("\"Which colour?\"=\"Blue\"").await;
    chat.ask("ask", "Pick one").await;
    chat.ask("teal, please", "=\"teal, please\"").await;

    let options = ["Tests", "Docs", "CI"].map(|label| json!({"label": label, "description": label}));
    let several =
        json!({"questions": [{"header": "Add", "question": "Add what?", "options": options, "multiSelect": true}]});
    let card = chat.ask(&format!("tool AskUserQuestion {several}"), "Pick any").await;
    ["Tests", "CI", "Done"].iter().for_each(|label| chat.press(&card, label));
    chat.sees("\"Add what?\"=\"Tests, CI\"").await;

    chat.ask("tool EnterPlanMode {}", "result:").await;
    let complaint = chat.ask(r#"tool ExitPlanMode {"plan": "x"}"#, "/plans/").await.text;
    let file = complaint.split_whitespace().find(|word| word.contains("/plans/")).unwrap().trim_end_matches('.');
    chat.ask(&stage.write_file(file.as_ref(), "First the form, then the button."), "result:").await;
    let card = chat.ask("tool ExitPlanMode {}", "Go ahead with this plan?").await;
    chat.sees("First the form").await;
    chat.press(&card, "Allow");
    chat.sees("approved").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn review_compact_schema_and_its_own_commands() {
    let mut stage = Stage::prepare(Agent::Claude, |setup| setup).await;
    stage.write("work/CLAUDE.md", "the-project-instructions");
    stage.write("work/.claude/commands/greet.md", "say greetings");
    stage.run().await;
    let (mut chat, mut member) = (stage.chat(ADMIN), stage.chat(MEMBER));
    chat.ask("say one", "one").await;
    assert!(stage.request_with("the-project-instructions").is_some());
    let session = stage.session().await["runtime_id"].clone();
    chat.ask("/greet", "greetings").await;
    member.ask("say two", "two").await;
    member.ask("/greet", "Unknown command").await;
    chat.ask("/context", "Context Usage").await;
    chat.ask("/review", "echo:").await;
    chat.ask("/compact", "Compacted").await;
    stage.idle(CHAT).await;

    let schema = json!({"type": "object", "properties": {"a": {"type": "number"}}});
    stage
        .post(&format!("{CHAT}/messages"), json!({"text": "tool StructuredOutput {\"a\": 1}", "output_schema": schema}))
        .await;
    chat.sees("{\"a\":1}").await;
    assert_eq!(stage.session().await["runtime_id"], session);
    assert!(chat.ask("/usage", "Session 1").await.text.contains('$'));
    until("each session has one process", || stage.running("threadline --reap") == 2).await;
}
