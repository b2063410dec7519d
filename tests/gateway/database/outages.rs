//! A database that restarts, falls silent, or loses a reply.

use serde_json::json;

use super::{CHAT, on_database, through_relay};
use crate::support::postgres::Server;
use crate::support::relay::Line;
use crate::support::{ADMIN, MEMBER, Setup, has_all};

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn an_outage_within_the_lease_pauses_the_intake_and_costs_no_turn() {
    let server = Server::start();
    let mut gateway = on_database(&server.url(), Setup::default()).await;
    gateway.write("config.toml", &(gateway.read("config.toml") + "lease_seconds = 120"));
    gateway.run().await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    member.say("wait");
    gateway.model.asked(1).await;
    server.down();
    admin.sees("cannot use its database").await;
    let refused = gateway.post("web:a/messages", json!({"text": "say no"})).await;
    assert_eq!(refused["error"], "store_unavailable");
    gateway.health_is("paused").await;
    assert_eq!(gateway.probe("/healthz").await, Some(200));
    admin.say("say meanwhile");
    gateway.model.release();
    server.up();
    admin.sees("takes messages again").await;
    admin.sees("meanwhile").await;
    member.sees("waited").await;
    assert_eq!((member.texts().len(), gateway.model.requests().len()), (1, 2));
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn an_outage_beyond_the_lease_cuts_the_turn_off_and_the_same_process_goes_on() {
    let server = Server::start();
    let (relay, url) = through_relay(&server).await;
    let mut gateway = on_database(&url, Setup::unruly()).await;
    gateway.run().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("hello", "fresh in").await;
    chat.say("hang");
    crate::support::until("the agent hangs", || gateway.running("tail") == 1).await;
    relay.line.send_replace(Line::Silent);
    gateway.logs("waiting for the database", 1).await;
    assert_eq!((gateway.probe("/healthz").await, gateway.probe("/readyz").await), (Some(200), Some(503)));
    assert_eq!(gateway.running("tail"), 0);
    chat.say("meanwhile");
    relay.line.send_replace(Line::Works);
    chat.sees("a turn was cut off (“hang”)").await;
    chat.sees("resumed in").await;
    has_all(&chat.texts().concat(), &["cannot use its database", "Messages are taken again"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_commit_whose_reply_was_lost_is_applied_once() {
    let server = Server::start();
    let (relay, url) = through_relay(&server).await;
    let mut gateway = on_database(&url, Setup::default()).await;
    gateway.run().await;
    let mut chat = gateway.chat(ADMIN);
    for (lost, text, answer) in [("say one", "say one", "one"), ("echo: two", "two", "echo: two")] {
        relay.line.send_replace(Line::LosesReplyTo(lost));
        chat.ask(text, answer).await;
        assert!(*relay.line.borrow() == Line::Works, "no reply was lost");
    }
    assert_eq!(gateway.idle(CHAT).await["usage"]["turns"], 2);
    assert_eq!((chat.texts(), gateway.model.requests().len()), (vec!["one".to_owned(), "echo: two".into()], 2));
    assert!(!gateway.read("log").contains("no longer leads"));
}
