//! The binary's commands.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::telegram::TOKEN;
use crate::support::{Gateway, Setup};

#[tokio::test]
async fn the_shipped_config_starts_with_no_edit_and_no_credentials() {
    let mut gateway = Gateway::prepare(Setup { env: vec![("PATH".into(), String::new())], ..Setup::default() }).await;
    gateway.write("config.toml", &include_str!("../../config.toml").replace(":8787", ":0"));
    gateway.run().await;
    gateway.logs("[channels.telegram]", 1).await;
    let welcome = gateway.read("log");
    assert!(welcome.contains("echo (no agent was found on PATH") && welcome.contains("threadline chat"), "{welcome}");
    assert!(!welcome.contains(&gateway.read("data/api_token")));
    assert_eq!(gateway.path("data/gateway.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let (ended_well, chat, _) = gateway.cli(&["chat"], "hello\r\n\nagain\n/new\nfresh\n").await;
    let expected = [
        "a wiring check",
        "(session 1, turn 1):\n\nhello",
        "(session 1, turn 2):\n\nagain",
        "New session 2",
        "(session 2, turn 1):\n\nfresh",
    ];
    assert!(ended_well && expected.iter().all(|text| chat.contains(text)), "{chat}");
}

#[tokio::test]
async fn send_prints_the_verdict_or_waits_for_the_answer() {
    let gateway = Gateway::start(Setup::default()).await;
    assert_eq!(gateway.cli(&["send", "web:a", "-", "--wait"], "say \u{1b}[2Jhello\n").await.1, "\u{fffd}[2Jhello\n");
    let (succeeded, answer, error) = gateway.cli(&["send", "web:a", "fail 400", "--wait"], "").await;
    assert!(!succeeded && answer.is_empty() && error.contains("The model failed"), "{error}");
    assert!(gateway.cli(&["send", "web:a", "/status", "--wait"], "").await.1.contains("Session 1"));

    assert_eq!(gateway.cli(&["send", "web:a", "wait"], "").await.1, "started\n");
    let (succeeded, _, error) = gateway.cli(&["send", "web:a", "x", "--mode", "start_if_idle"], "").await;
    assert!(!succeeded && error.contains("not_idle"), "{error}");
    let release = async {
        gateway.view("web:a", |view| view["turn"]["unread_steers"][0].is_number()).await;
        gateway.model.release();
    };
    let (steered, ()) = tokio::join!(gateway.cli(&["send", "web:a", "say mine", "--wait"], ""), release);
    assert_eq!(steered, (true, "mine\n".into(), String::new()));
}

#[tokio::test]
async fn listings_work_with_the_gateway_running_or_not() {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.cli(&["send", "web:a", "say hello", "--wait"], "").await;
    for running in [true, false] {
        if !running {
            gateway.kill().await;
        }
        assert!(gateway.cli(&["conversations"], "").await.1.contains("web:a"));
        assert!(gateway.cli(&["transcript", "web:a"], "").await.1.contains("assistant: hello"));
        let usage: Value = serde_json::from_str(&gateway.cli(&["usage", "--json"], "").await.1).unwrap();
        assert_eq!(
            (usage["rows"][0]["model"].as_str(), usage["total"]["input_tokens"].as_u64()),
            (Some("model-a"), Some(100))
        );
    }
    let (sent, _, error) = gateway.cli(&["send", "web:a", "hi"], "").await;
    assert!(!sent && error.contains("no gateway is running"), "{error}");
}

#[tokio::test]
async fn check_explains_the_config_without_its_secrets() {
    let gateway =
        Gateway::prepare(Setup::default().with("[providers.claude]\ncommand = ['./absent']\nworkspace = '.'")).await;
    let (valid, meaning, _) = gateway.cli(&["check"], "").await;
    let expected = ["main: kind openai, model model-a", "2 allowed", "absent is not installed", "its workspace holds"];
    assert!(valid && expected.iter().all(|text| meaning.contains(text)), "{meaning}");
    assert!(!meaning.contains(TOKEN) && !meaning.contains("secret-key"));
    let (valid, _, error) = gateway.cli(&["--config", "absent.toml", "check"], "").await;
    assert!(!valid && error.contains("cannot read") && error.contains("absent.toml"), "{error}");
}
