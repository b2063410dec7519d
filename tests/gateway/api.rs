//! The HTTP API.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{ADMIN, Gateway, Setup};

#[tokio::test]
async fn every_route_needs_the_token() {
    let gateway = Gateway::start(Setup::default()).await;
    let reads = [
        "conversations",
        "conversations/web:a",
        "conversations/web:a/transcript",
        "conversations/web:a/events",
        "usage",
        "channels",
    ];
    let writes = ["conversations/web:a/messages", "conversations/web:a/mail"];
    for (method, route) in
        reads.map(|route| (Method::GET, route)).into_iter().chain(writes.map(|route| (Method::POST, route)))
    {
        let request =
            || gateway.request(method.clone(), &format!("/api/v1/{route}"), false).json(&json!({"text": "hi"}));
        assert_eq!(request().send().await.unwrap().status(), 401, "{route}");
        assert_eq!(request().bearer_auth("wrong").send().await.unwrap().status(), 401, "{route}");
    }
    assert_eq!(gateway.get("conversations").await["conversations"], json!([]));
}

#[tokio::test]
async fn of_100_concurrent_calls_one_starts() {
    let gateway = Gateway::start(Setup::default()).await;
    let calls = (0..100).map(|_| gateway.post("web:race/messages", json!({"text": "wait", "mode": "start_if_idle"})));
    let receipts = join_all(calls).await;
    assert_eq!(receipts.iter().filter(|receipt| receipt["verdict"] == "started").count(), 1);
    assert_eq!(receipts.iter().filter(|receipt| receipt["reason"] == "not_idle").count(), 99);

    let steer = |turn: Value| {
        gateway.post("web:race/messages", json!({"text": "more", "mode": "steer", "expected_turn": turn}))
    };
    assert_eq!(steer(json!(2)).await["reason"], "turn_mismatch");
    assert_eq!((&steer(json!(1)).await["verdict"], &steer(json!("1")).await["turn"]), (&json!("steered"), &json!(1)));
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause_and_changes_nothing() {
    let gateway = Gateway::start(Setup::default()).await;
    for (route, body, status, cause) in [
        ("web:a/messages", json!({}), 400, "missing field `text`"),
        ("web:a/messages", json!({"text": "x", "mode": "now"}), 400, "start_or_steer"),
        ("web:a/messages", json!({"text": "x", "settings": {"modle": "b"}}), 400, "unknown field `modle`"),
        (
            "web:a/messages",
            json!({"text": "x", "settings": {"model": "b", "provider": "none"}}),
            400,
            "not one of: main",
        ),
        ("web:a/messages", json!({"text": "x", "settings": {"workspace": "/"}}), 400, "/ is outside"),
        ("web:a/messages", json!({"text": "x", "output_schema": "object"}), 400, "expected a map"),
        ("web:a/messages", json!({"text": "x".repeat(100_001)}), 200, "too_long"),
        ("web:a/messages", json!({"text": "x".repeat(2 << 20)}), 413, "over 2 MB"),
        ("web:a/messages", json!({"text": "x", "mode": "steer", "settings": {"model": "b"}}), 200, "no_active_turn"),
        ("web:a/messages", json!({"text": " \n"}), 200, "ignored"),
        ("nameless/messages", json!({"text": "x"}), 400, "<channel>:<chat>"),
        ("telegram:99/mail", json!({"text": "x"}), 404, "no chat of a configured channel"),
    ] {
        let response = gateway.posting(route, body).send().await.unwrap();
        let (got, text) = (response.status(), response.text().await.unwrap());
        assert!(got == status && text.contains(cause), "{cause}: {got} {text}");
    }
    assert_eq!(gateway.get("conversations").await["conversations"], json!([]));
}

#[tokio::test]
async fn an_idempotency_key_repeats_the_receipt_across_a_restart() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let send = async |gateway: &Gateway, text: &str| {
        let request =
            gateway.posting("telegram%3A1001/messages", json!({"text": text})).header("Idempotency-Key", "k1");
        request.send().await.unwrap().json::<Value>().await.unwrap()
    };
    let (first, second) = tokio::join!(send(&gateway, "say once"), send(&gateway, "say once"));
    gateway.chat(ADMIN).sees("once").await;
    gateway.crash().await;
    assert_eq!(
        [&first, &second, &send(&gateway, "say once").await],
        [&json!({"verdict": "started", "turn": 1, "input": 1}); 3]
    );
    assert_eq!(send(&gateway, "say another").await["error"], "invalid_request");
    assert_eq!(gateway.model.requests().len(), 1);
}

#[tokio::test]
async fn the_transcript_is_paged_and_events_resume() {
    let gateway = Gateway::start(Setup::default()).await;
    for text in ["say one", "say two"] {
        gateway.post("web:a%2Fb/messages", json!({"text": text})).await;
        gateway.view("web:a%2Fb", |view| view["turn"].is_null()).await;
    }
    let page = gateway.get("conversations/web:a%2Fb/transcript?limit=3").await;
    assert_eq!(
        (&page["entries"][0]["text"], &page["entries"][1]["role"], &page["next"]),
        (&json!("say one"), &json!("assistant"), &json!(3))
    );
    let page = gateway.get("conversations/web:a%2Fb/transcript?after=3").await;
    assert_eq!((&page["entries"][0]["text"], &page["next"]), (&json!("two"), &Value::Null));
    assert_eq!(gateway.get("conversations/web:a%2Fb/transcript?after=99").await["entries"], json!([]));

    let request = gateway.request(Method::GET, "/api/v1/conversations/web:a%2Fb/events", true);
    let (mut events, mut stream) = (request.header("Last-Event-ID", "2").send().await.unwrap(), String::new());
    gateway.post("web:a%2Fb/messages", json!({"text": "say three"})).await;
    while !stream.contains("id: 6") {
        stream += str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert_eq!(stream.lines().filter_map(|line| line.strip_prefix("id: ")).collect::<Vec<_>>(), ["3", "4", "5", "6"]);
}

#[tokio::test]
#[ignore = "needs curl: run tests/run-real"]
async fn the_examples_of_the_api_reference_work() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.write("notes.txt", "notes");
    let url = gateway.request(Method::GET, "", false).build().unwrap().url().origin().ascii_serialization();
    let blocks = include_str!("../../docs/admins/api.md")
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split_once("```").unwrap().0);
    let script = blocks.collect::<String>().replace("http://127.0.0.1:8787", &url);
    let mut shell = tokio::process::Command::new("bash");
    shell.args(["-ec", &script]).current_dir(gateway.path("")).env_clear().env("PATH", "/usr/bin:/bin");
    let output = shell.output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    for expected in script.lines().filter_map(|line| line.strip_prefix("# → ")) {
        assert!(expected.split('…').all(|piece| printed.contains(piece)), "{expected} is not in {printed}");
    }
}
