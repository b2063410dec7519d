//! Each limit of `docs/admins/limits.md` that takes a socket or a file: at it, and one past it.

use reqwest::Method;
use rustix::process::{Resource, Rlimit, prlimit};
use serde_json::{Value, json};
use threadline_channels::Loose;

use crate::support::{ADMIN, Gateway, PNG, Setup, until};

const MB: usize = 1 << 20;

/// A gateway that the system ends if it takes over 256 MB or a minute of processor time.
async fn capped(setup: Setup) -> Gateway {
    let gateway = Gateway::start(setup).await;
    for (resource, most) in [(Resource::Data, 256 << 20), (Resource::Cpu, 60)] {
        prlimit(Some(gateway.pid()), resource, Rlimit { current: Some(most), maximum: Some(most) }).unwrap();
    }
    gateway
}

async fn upload(gateway: &Gateway, bytes: Vec<u8>) -> Value {
    let request = gateway.request(Method::POST, "/api/v1/conversations/web:a/attachments?name=a", true);
    request.body(bytes).send().await.unwrap().json::<Value>().await.unwrap()["id"].take()
}

#[tokio::test]
async fn a_message_a_mail_a_schema_and_a_body() {
    let gateway = capped(Setup::default()).await;
    for route in ["web:a/messages", "web:b/mail"] {
        for (length, reason) in [(100_000, ""), (100_001, "too_long")] {
            assert_eq!(gateway.post(route, json!({"text": "🧵".repeat(length)})).await["reason"].text(), reason);
        }
    }
    for (bytes, status) in [(64 << 10, 200), ((64 << 10) + 1, 400)] {
        let body = json!({"text": "a", "output_schema": {"title": "x".repeat(bytes - r#"{"title":""}"#.len())}});
        assert_eq!(gateway.posting("web:c/messages", body).send().await.unwrap().status(), status);
    }
    let padded = format!("{}{{\"text\":\"a\"}}", " ".repeat(2 * MB - 12));
    assert_eq!(gateway.posting("web:d/messages", json!({})).body(padded).send().await.unwrap().status(), 200);
    assert!(gateway.announces_body("/hooks/telegram", 2 * MB + 1).await.contains("413"));
}

#[tokio::test]
async fn the_queue_and_the_mailbox() {
    let gateway = capped(Setup::default().with("[conversations]\nqueue_limit = 30")).await;
    gateway.post("web:a/messages", json!({"text": "wait"})).await;
    let text = "字".repeat(100_000);
    for (route, body) in
        [("web:a/messages", json!({"text": text, "mode": "queue"})), ("web:b/mail", json!({"text": text}))]
    {
        for count in 1..=31 {
            assert_eq!(
                gateway.post(route, body.clone()).await["reason"] == "queue_full",
                count > 30,
                "{route} {count}"
            );
        }
    }
}

#[tokio::test]
async fn a_file_in_and_out() {
    let gateway = capped(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    for (name, bytes, says) in [("fits", 20 * MB, "fresh in"), ("over", 20 * MB + 1, "over is too large")] {
        gateway.telegram.records().files.insert(name.into(), vec![b'x'; bytes]);
        chat.send(json!({"document": {"file_id": name, "file_name": name}}));
        chat.sees(says).await;
        gateway.write(&format!("work/{name}"), &"x".repeat(bytes));
    }
    chat.ask("/get over", "over is too large").await;
    chat.say("/get fits");
    chat.find("the file", |shown| shown.file.as_ref().is_some_and(|bytes| bytes.len() == 20 * MB)).await;
    assert!(upload(&gateway, vec![0; 20 * MB]).await.is_string());
}

#[tokio::test]
async fn the_files_of_one_message_and_a_picture_for_a_model() {
    let gateway = capped(Setup::default()).await;
    for bytes in [3_700_001, 3_700_000] {
        let picture = upload(&gateway, PNG.iter().copied().chain(std::iter::repeat(0)).take(bytes).collect()).await;
        let before = gateway.model.requests().len();
        gateway.post("web:a/messages", json!({"text": "images", "attachments": [picture]})).await;
        gateway.idle("web:a").await;
        assert_eq!(gateway.model.requests()[before].to_string().contains("data:image/png"), bytes == 3_700_000);
    }
    let file = upload(&gateway, b"a".into()).await;
    for (count, status) in [(20, 200), (21, 400)] {
        let body = json!({"text": "a", "attachments": vec![&file; count]});
        assert_eq!(gateway.posting("web:a/messages", body).send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_line_from_an_agent() {
    let gateway = capped(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask(&format!("line-{}", 8 * MB), "it fits").await;
    chat.ask(&format!("line-{}", 8 * MB + 1), "too large to read").await;
    chat.sees("the end").await;
    assert_eq!((chat.count("it fits"), chat.count("too large to read")), (1, 1));
}

#[tokio::test]
async fn the_config_and_its_env_file() {
    let gateway = capped(Setup::default()).await;
    for (refusals, file) in [(1, "config.toml"), (2, ".env")] {
        let text = gateway.read(file);
        let padded = |bytes: usize| format!("{text}#{}", "x".repeat(bytes - text.len() - 1));
        gateway.write(file, &padded(4 * MB + 1));
        gateway.logs(&format!("{file} is over 4 MB"), 1).await;
        gateway.write(file, &padded(4 * MB));
        gateway.reloaded().await;
        assert_eq!(gateway.read("log").matches("is over 4 MB").count(), refusals);
    }
}

#[tokio::test]
async fn pairing_codes_and_notices_to_strangers() {
    let gateway = capped(Setup::default()).await;
    let strangers: Vec<_> = (1..=21).map(|id| gateway.chat(id)).collect();
    strangers.iter().for_each(|stranger| _ = stranger.say("hello"));
    gateway.chat(ADMIN).ask("say after them", "after them").await;
    until("twenty are told", || strangers[..20].iter().all(|stranger| !stranger.texts().is_empty())).await;
    assert_eq!(strangers[20].texts(), [""; 0]);
    assert_eq!(gateway.get("pairing").await["waiting"].items().len(), 5);
}
