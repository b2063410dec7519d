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
    // Starting over is no restart: one edit applies, but for its URL, and the other is refused.
    gateway.edit(&format!(", {MEMBER}]"), "]").await;
    gateway.edit("${DATABASE_URL}", "postgres://nobody@127.0.0.1:1/other").await;
    gateway.write("config.toml", "mistake");
    relay.line.send_replace(Line::Silent);
    gateway.logs("waiting for the database", 1).await;
    gateway.health_is("paused").await;
    assert_eq!((gateway.probe("/healthz").await, gateway.probe("/readyz").await), (Some(200), Some(503)));
    assert_eq!(gateway.running("tail"), 0);
    chat.say("meanwhile");
    relay.line.send_replace(Line::Works);
    chat.sees("a turn was cut off (“hang”)").await;
    chat.sees("resumed in").await;
    has_all(&chat.texts().concat(), &["cannot use its database", "Messages are taken again"]);
    gateway.chat(MEMBER).ask("hello", "pairing code").await;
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

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_gateway_that_has_led_outlasts_a_login_that_is_refused_for_a_while() {
    let server = Server::start();
    server.sql("CREATE USER other PASSWORD 'other'; GRANT CREATE ON SCHEMA public TO other");
    let mut gateway =
        on_database(&format!("postgres://other:other@127.0.0.1:{}/postgres", server.port), Setup::default()).await;
    gateway.run().await;
    gateway.leads().await;
    server.sql(
        "ALTER USER other NOLOGIN; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'other'",
    );
    gateway.logs("not permitted to log in; waiting for the database", 1).await;
    gateway.fails(&["doctor"], "cannot use its database").await;
    server.sql("ALTER USER other LOGIN");
    gateway.chat(ADMIN).ask("say back", "back").await;
}
