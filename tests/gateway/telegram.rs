//! Receiving: who gets in, what is confirmed when, and trouble with the poll.

use serde_json::json;

use crate::support::telegram::{Fault, TOKEN};
use crate::support::{ADMIN, Gateway, MEMBER, Setup, eventually, until};

async fn channel_is(gateway: &Gateway, state: &str, error: &str) {
    let found = eventually(async || {
        let channel = gateway.get("channels").await["channels"][0].clone();
        (channel["state"] == state && channel["error"].as_str().unwrap_or("").contains(error)).then_some(())
    });
    found.await.unwrap_or_else(|| panic!("never {state}: {}", gateway.read("log")));
}

#[tokio::test]
async fn the_backlog_runs_in_order_and_a_redelivery_is_recognised() {
    let mut gateway = Gateway::prepare(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("say first");
    chat.say("/queue say second");
    gateway.telegram.redeliver();
    gateway.run().await;
    chat.sees("second").await;

    gateway.idle("telegram:1001").await;
    gateway.kill().await;
    gateway.telegram.redeliver();
    gateway.run().await;
    assert_eq!(chat.recall().await, "recall: say first | say second | recall");
    assert_eq!(gateway.said("telegram:1001", "assistant").await[..2], ["first", "second"]);
    assert!(
        gateway.telegram.calls("setMyCommands")[0]["commands"]
            .as_array()
            .unwrap()
            .iter()
            .any(|entry| entry["command"] == "new")
    );
}

#[tokio::test]
async fn a_confirmed_message_survives_kill_9() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    gateway.crash().await;
    gateway.model.release();
    chat.sees("waited").await;
    assert_eq!(gateway.said("telegram:1001", "user").await, ["wait"]);
}

#[tokio::test]
async fn a_stranger_is_told_their_id_once_and_nothing_of_theirs_is_stored() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let mut stranger = gateway.chat(99);
    stranger.ask("say let me in", "Your id is 99").await;
    gateway.chat(ADMIN).ask("say one", "one").await;
    gateway.crash().await;
    stranger.say("/approve");
    gateway.chat(ADMIN).ask("say two", "two").await;
    assert_eq!(gateway.get("conversations").await["conversations"].as_array().unwrap().len(), 1);

    gateway.edit("allow = [", "allow = ['99', ").await;
    assert_eq!(stranger.recall().await, "recall: recall");
    assert_eq!(stranger.count("Your id is"), 1);
}

#[tokio::test]
async fn a_username_is_pinned_to_its_first_holder() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.edit("allow = [", "allow = ['@user7', ").await;
    gateway.chat(7).ask("/whoami", "You are a member").await;
    let mut usurper = gateway.chat(8);
    usurper.send(json!({"text": "hello", "from": {"id": 8, "first_name": "Other", "username": "user7"}}));
    usurper.sees("This bot is private").await;
    let mut renamed = gateway.chat(7);
    renamed.send(json!({"text": "say still me", "from": {"id": 7, "first_name": "Same", "username": "new_name"}}));
    renamed.sees("still me").await;
}

#[tokio::test]
async fn a_message_that_cannot_be_used_is_explained_and_blocks_nothing() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let video = chat.send(json!({"video": {"file_id": "x", "file_size": 200_000_000}}));
    chat.send(json!({"chat": "not an object"}));
    gateway.telegram.push("a_kind_from_the_future", json!({}));
    chat.say(&"x".repeat(100_001));
    chat.send(json!({"text": "/new", "forward_origin": {"type": "hidden_user"}}));
    assert_eq!(chat.sees("video.mp4 could not be read").await.request["reply_parameters"]["message_id"], video);
    chat.sees("over 100000 characters").await;
    chat.sees("words]\n/new").await;
}

#[tokio::test]
async fn chats_and_topics_are_apart_and_one_cannot_hold_up_another() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    assert_eq!(gateway.chat(MEMBER).recall().await, "recall: recall");
    chat.send(json!({"text": "recall", "message_thread_id": 5, "is_topic_message": true}));
    let answer = chat.sees("recall: ").await;
    assert_eq!((answer.text.as_str(), &answer.request["message_thread_id"]), ("recall: recall", &json!(5)));
}

#[tokio::test]
async fn a_409_and_a_stalled_poll_are_reported_and_mend_unaided() {
    let mut gateway = Gateway::prepare(Setup::default().with("poll_seconds = 1")).await;
    gateway.telegram.fail(|method, _| {
        (method == "getUpdates").then_some(Fault::Refuse(409, "Conflict: terminated by other getUpdates request"))
    });
    gateway.run().await;
    channel_is(&gateway, "down", "another program seems to use this bot's token").await;
    gateway.telegram.mend();
    channel_is(&gateway, "connected", "").await;

    gateway.telegram.fail(|method, _| (method == "getUpdates").then_some(Fault::Hang));
    channel_is(&gateway, "down", "no answer in time").await;
    let health = gateway.request(reqwest::Method::GET, "/healthz", false).send().await.unwrap();
    assert!(health.text().await.unwrap().contains("degraded"));
    gateway.telegram.mend();
    gateway.chat(ADMIN).ask("say back", "back").await;
}

#[tokio::test]
async fn a_bad_token_or_a_dead_proxy_is_named_without_the_token_and_mended_by_an_edit() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.edit("${BOT_TOKEN}", "1:wrong-secret-token").await;
    channel_is(&gateway, "down", "refuses the token").await;

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    gateway
        .edit("'1:wrong-secret-token'", &format!("'${{BOT_TOKEN}}'\nproxy = 'http://me:proxy-secret@{closed}'"))
        .await;
    channel_is(&gateway, "down", &format!("proxy: http://{closed}")).await;
    gateway.edit(&format!("http://me:proxy-secret@{closed}"), "direct").await;
    gateway.chat(ADMIN).ask("say back", "back").await;
    until("the poll is confirmed", || gateway.telegram.records().unconfirmed.is_empty()).await;
    let log = gateway.read("log");
    assert!(!log.contains("secret") && !log.contains(TOKEN), "{log}");
}
