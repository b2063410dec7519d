//! The log, health, metrics, and what admins hear of an edit.

use reqwest::Method;
use serde_json::Value;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

#[tokio::test]
async fn the_log_has_spans_and_no_message_text_until_asked() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("say unlogged", "unlogged").await;
    gateway.logs("conversation{id=\"telegram:1001\"}:turn{id=1}: turn ended", 1).await;
    chat.say("wait");
    gateway.model.asked(2).await;
    gateway.edit("[server]", "[log]\nformat = 'JSON'\nlevel = 'debug'\nmessage_text = true\n[server]").await;
    gateway.model.release();
    gateway.logs("turn ended", 2).await;
    let log = gateway.read("log");
    let line: Value = serde_json::from_str(log.lines().find(|line| line.contains("waited")).unwrap()).unwrap();
    assert_eq!((&line["spans"][0]["id"], &line["spans"][1]["id"]), (&"telegram:1001".into(), &2.into()));
    assert!(!log.contains("unlogged"));
}

#[tokio::test]
async fn health_and_metrics_follow_the_channel() {
    let gateway = Gateway::start(Setup::default()).await;
    let fetch = async |route, authorized| {
        let response = gateway.request(Method::GET, route, authorized).send().await.unwrap();
        format!("{} {}", response.status().as_u16(), response.text().await.unwrap())
    };
    gateway.chat(ADMIN).ask("say one", "one").await;
    assert_eq!(fetch("/healthz?strict=true", false).await, r#"200 {"status":"ok"}"#);
    assert!(fetch("/metrics", false).await.starts_with("401"));
    let counted = [
        r#"threadline_inputs_total{channel="telegram",verdict="started"} 1"#,
        r#"threadline_turns_total{provider="main",ending="completed"} 1"#,
        r#"threadline_tokens_total{provider="main",direction="in"} 100"#,
        r#"threadline_channel_up{channel="telegram"} 1"#,
    ];
    has_all(&fetch("/metrics", true).await, &counted);
    gateway.telegram.fail(|_, _| Some(Fault::Refuse(502, "Bad Gateway")));
    gateway.logs("retrying", 1).await;
    assert_eq!(fetch("/healthz", false).await, r#"200 {"status":"degraded"}"#);
    assert!(fetch("/healthz?strict=true", false).await.starts_with("503"));
    has_all(&fetch("/metrics", true).await, &[r#"threadline_channel_up{channel="telegram"} 0"#]);
}

#[tokio::test]
async fn admins_hear_of_a_refused_edit_and_see_who_would_drift() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let (mut chat, good) = (gateway.chat(ADMIN), gateway.read("config.toml"));
    chat.ask("say seven", "seven").await;
    gateway.write("config.toml", &good.replace("allow =", "alow ="));
    has_all(&chat.sees("was refused").await.text, &["did you mean `allow`?"]);
    has_all(&gateway.ok(&["conversations"]).await, &["telegram:1001"]);
    gateway.write("config.toml", &format!("data_dir = 'elsewhere'\n{good}"));
    chat.sees("needs a restart").await;
    has_all(&gateway.ok(&["doctor"]).await, &["it is running"]);
    assert!(gateway.chat(MEMBER).texts().is_empty());

    has_all(&gateway.ok(&["check", "--diff"]).await, &["No conversation would drift"]);
    gateway.write("next.toml", &good.replace("model-a", "model-b"));
    let diff = ["--config", "next.toml", "check", "--diff"];
    has_all(&gateway.ok(&diff).await, &["telegram:1001  model: model-a → model-b"]);
    gateway.kill().await;
    has_all(&gateway.ok(&diff).await, &["telegram:1001  model: model-a → model-b"]);
}

#[tokio::test]
async fn a_channel_that_is_taken_out_and_put_back_loses_nothing_and_disturbs_no_other() {
    let other = crate::support::telegram::Telegram::start().await;
    let table = format!("[channels.other]\nkind = 'telegram'\ntoken = '${{BOT_TOKEN}}'\napi_url = '{}'", other.url);
    let gateway = Gateway::start(Setup::default().with(&table)).await;
    let (mut chat, whole) = (gateway.chat(ADMIN), gateway.read("config.toml"));
    chat.say("wait");
    gateway.model.asked(1).await;
    let channel = &whole[whole.find("[channels.telegram]").unwrap()..whole.find("[channels.other]").unwrap()];
    gateway.edit(channel, "").await;
    gateway.model.release();
    gateway.idle("telegram:1001").await;
    chat.say("say meanwhile");
    gateway.write("config.toml", &whole);
    chat.sees("meanwhile").await;
    assert_eq!((chat.texts(), other.calls("getMe").len()), (vec!["waited".into(), "meanwhile".into()], 1));
}
