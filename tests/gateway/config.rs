//! Edits to the config of a running gateway, and its start and stop.

use rustix::process::Signal;

use crate::support::{ADMIN, Gateway, Setup};

#[tokio::test]
async fn a_bad_edit_is_logged_once_and_the_last_good_config_serves() {
    let gateway = Gateway::start(Setup::default()).await;
    let (mut chat, good) = (gateway.chat(ADMIN), gateway.read("config.toml"));
    chat.ask("say seven", "seven").await;
    gateway.write("config.toml", &good[..good.find("secret-key").unwrap()]);
    gateway.logs("the last good config keeps serving", 1).await;
    gateway.write("config.toml", "");
    gateway.logs("the file is empty", 1).await;
    gateway.write("config.toml", &good.replace("model =", "modle ="));
    gateway.logs("line 9: unknown key `modle` in [providers.main]; did you mean `model`?", 1).await;
    assert!(chat.recall().await.contains("seven"));

    gateway.edit("modle = 'model-a'", "model = 'model-b'").await;
    assert_eq!(chat.recall().await, "recall: recall");
    chat.sees("model: model-a → model-b").await;
    assert_eq!(gateway.read("log").matches("keeps serving").count(), 3);
    assert!(!gateway.read("log").contains("first-"));
}

#[tokio::test]
async fn a_second_gateway_and_a_foreign_store_get_a_clear_error() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let (started, _, error) = gateway.cli(&["run"], "").await;
    assert!(!started && error.contains("another threadline is already running on"), "{error}");
    assert!(gateway.cli(&["send", "web:a", "/whoami"], "").await.0);
    gateway.kill().await;
    gateway.write("data/format", "threadline store 99");
    let (started, _, error) = gateway.cli(&["run"], "").await;
    assert!(!started && error.contains("has the format “threadline store 99”"), "{error}");
}

#[tokio::test]
async fn sigterm_finishes_the_running_turn_and_leaves_the_rest_for_the_next_start() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    chat.ask("/queue say queued", "Queued").await;
    gateway.signal(Signal::TERM);
    gateway.logs("stopping", 1).await;
    assert_eq!(gateway.post("web:late/messages", serde_json::json!({"text": "hi"})).await["error"], "stopping");
    chat.say("/queue say late");
    gateway.model.release();
    assert!(gateway.exited().await);
    assert_eq!((chat.count("waited"), gateway.model.requests().len()), (1, 1));

    gateway.run().await;
    chat.sees("late").await;
    assert_eq!(gateway.said("telegram:1001", "assistant").await, ["waited", "queued", "late"]);
}

#[tokio::test]
async fn a_turn_that_outlasts_the_grace_period_is_left_to_recovery() {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.edit("[server]", "[server]\nshutdown_seconds = 0").await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    gateway.model.asked(1).await;
    gateway.signal(Signal::TERM);
    assert!(gateway.exited().await);
    gateway.model.release();
    gateway.run().await;
    chat.sees("waited").await;
    assert_eq!(chat.texts(), ["waited"]);
}

#[tokio::test]
async fn what_a_paste_has_left_in_the_config_is_named() {
    let gateway = Gateway::prepare(Setup::default()).await;
    for (config, cause) in [
        ("```toml\nprovider = 'echo'\n```", "Markdown fence"),
        ("provider =\u{a0}'echo'", "non-breaking space"),
        ("\u{a0}\u{a0}provider = 'echo'", "non-breaking space"),
        ("provider = “echo”", "curly quote"),
        ("provider\u{200b} = 'echo'", "invisible character"),
    ] {
        gateway.write("config.toml", config);
        gateway.fails(&["check"], cause).await;
    }
}
