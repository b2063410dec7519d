//! Web Push, to a stand-in push service. Its messages are decrypted by `http_ece`, an implementation of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use p256::elliptic_curve::sec1::ToEncodedPoint;
use reqwest::Method;
use serde_json::{Value, json};

use super::logins::{cookie, with_cookie};
use super::{CHAT, open};
use crate::support::{ADMIN, Gateway, MEMBER, Setup, eventually, serve};

const PRIVATE_KEY: [u8; 32] = [7; 32];
const AUTH_SECRET: [u8; 16] = [9; 16];

#[derive(Clone, Default)]
struct PushService {
    url: String,
    received: Arc<Mutex<VecDeque<(HeaderMap, Bytes)>>>,
    /// These are answered first, and their messages are not kept.
    refusals: Arc<Mutex<VecDeque<StatusCode>>>,
}

impl PushService {
    async fn start() -> Self {
        let service = Self::default();
        let own = service.clone();
        let take = async move |headers: HeaderMap, body: Bytes| {
            let refusal = own.refusals.lock().unwrap().pop_front();
            own.received.lock().unwrap().extend(refusal.is_none().then_some((headers, body)));
            refusal.unwrap_or(StatusCode::CREATED)
        };
        Self { url: serve(axum::Router::new().route("/push/abc", axum::routing::post(take))).await, ..service }
    }

    fn subscription(&self) -> Value {
        let public = p256::SecretKey::from_slice(&PRIVATE_KEY).unwrap().public_key().to_encoded_point(false);
        json!({"endpoint": format!("{}/push/abc", self.url), "keys": {"p256dh": BASE64.encode(public), "auth": BASE64.encode(AUTH_SECRET)}})
    }

    /// The next message, once its signature has been checked.
    async fn next(&self) -> Value {
        let (headers, body) = eventually(async || self.received.lock().unwrap().pop_front()).await.expect("a push");
        let authorization = headers["authorization"].to_str().unwrap();
        let claims: Value =
            serde_json::from_slice(&BASE64.decode(authorization.split('.').nth(1).unwrap()).unwrap()).unwrap();
        assert!(claims["aud"] == self.url && headers["content-encoding"] == "aes128gcm" && headers.contains_key("ttl"));
        let mut node = tokio::process::Command::new("node");
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/read_push.cjs"));
        node.args([&BASE64.encode(PRIVATE_KEY), &BASE64.encode(AUTH_SECRET), authorization, &BASE64.encode(body)]);
        serde_json::from_slice(&node.output().await.unwrap().stdout).unwrap()
    }
}

#[tokio::test]
#[ignore = "needs http_ece: run tests/run-real"]
async fn a_request_and_a_finished_turn_are_pushed_until_the_subscription_is_gone() {
    let (mut gateway, service) = (Gateway::start(Setup::unruly()).await, PushService::start().await);
    let cookie = cookie(&gateway).await;
    let subscribe = async |body: Value| {
        with_cookie(&gateway, &cookie, Method::PUT, "/api/page/push").json(&body).send().await.unwrap().status()
    };
    let mut elsewhere = service.subscription();
    elsewhere["endpoint"] = "ftp://push.example.com/".into();
    assert_eq!([subscribe(elsewhere).await, subscribe(service.subscription()).await], [400, 200]);
    gateway.crash().await;

    // An admin who is asked in their own chat needs no push. A member's request does.
    gateway.chat(ADMIN).ask("permit", "touch x").await;
    service.refusals.lock().unwrap().push_back(StatusCode::SERVICE_UNAVAILABLE);
    gateway.chat(MEMBER).say("permit");
    let asks = service.next().await;
    assert_eq!(
        (&asks["title"], &asks["chat"], &asks["urgent"]),
        (&json!("Needs you: permit"), &json!("telegram:1002"), &json!(true))
    );
    assert!(asks["body"].as_str().unwrap().contains("touch x"));
    for (text, title, body) in
        [("job-1", "Finished: job-1", "did job-1"), ("die", "Did not finish: job-1", "out of memory")]
    {
        gateway.post(&format!("{CHAT}/messages"), json!({"text": text})).await;
        let ended = service.next().await;
        assert!(ended["title"] == title && ended["body"].as_str().unwrap().contains(body), "{ended}");
    }

    service.refusals.lock().unwrap().push_back(StatusCode::GONE);
    gateway.post(&format!("{CHAT}/messages"), json!({"text": "job-2"})).await;
    eventually(async || gateway.get("logins").await["logins"][0]["push"].is_null().then_some(()))
        .await
        .expect("it is forgotten");
    assert!(!gateway.read("log").contains("/push/abc"));
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_app_can_be_installed_and_is_pushed_to_only_when_nobody_looks() {
    let (gateway, page, network) = open(Setup::default()).await;
    let service = PushService::start().await;
    page.holds("navigator.serviceWorker.controller").await;
    assert_eq!(page.devtools("Page.getInstallabilityErrors", json!({})).await["installabilityErrors"], json!([]));
    page.devtools("Browser.grantPermissions", json!({"permissions": ["notifications"]})).await;
    // Chromium subscribes only with Google's service, so this one step is played.
    let subscription = service.subscription();
    page.run(&format!("PushManager.prototype.subscribe = async () => ({{toJSON: () => ({subscription})}})")).await;
    page.click("Devices").await;
    page.click("Turn on").await;
    page.click("Send a test").await;
    assert_eq!(service.next().await["body"], "Notifications work on this device.");

    page.go(super::IN_THE_CHAT).await;
    page.ask("say seen", "seen").await;
    page.say("wait").await;
    gateway.model.asked(2).await;
    page.sees(".activity", "Thinking").await;
    // The network fails, and the last thing that the tab said before that arrives after the turn's end.
    page.run(
        "const send = WebSocket.prototype.send; \
         WebSocket.prototype.send = function (text) { window.arrive ??= () => send.call(this, text) }; \
         dispatchEvent(new Event('focus'))",
    )
    .await;
    gateway.model.release();
    page.sees(".answer", "waited").await;
    page.run("window.arrive()").await;
    let message = service.next().await;
    assert_eq!(message["body"], "waited");

    page.devtools("ServiceWorker.enable", json!({})).await;
    let delivery = json!({"origin": network.url, "registrationId": "0", "data": message.to_string()});
    // Chromium can leave out a notification that was being shown while the list was read, so it is delivered again.
    let is_listed = "return navigator.serviceWorker.ready.then(worker => worker.getNotifications()) \
                     .then(shown => shown.some(n => n.title == 'Finished: say seen' && n.data == '#chat/web%3Aone'))";
    let deliver = async || {
        page.devtools("ServiceWorker.deliverPushMessage", delivery.clone()).await;
        (page.run(is_listed).await == true).then_some(())
    };
    eventually(deliver).await.expect("a notification");
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_turn_that_ends_while_the_phone_has_no_network_is_pushed() {
    let (gateway, page, network) = open(Setup::default()).await;
    let (service, cookie) = (PushService::start().await, cookie(&gateway).await);
    let subscribe = with_cookie(&gateway, &cookie, Method::PUT, "/api/page/push").json(&service.subscription());
    assert_eq!(subscribe.send().await.unwrap().status(), 200);
    page.go(super::IN_THE_CHAT).await;
    page.say("wait").await;
    gateway.model.asked(1).await;
    network.cut();
    gateway.model.release();
    assert_eq!(service.next().await["body"], "waited");
}
