//! One gateway leads, and another takes over.

use reqwest::Method;
use rustix::process::Signal;
use serde_json::json;

use super::{CHAT, on_database, pair, through_relay};
use crate::support::postgres::Server;
use crate::support::relay::Line;
use crate::support::{ADMIN, MEMBER, PNG, Setup, has_all, until};

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_standby_takes_over_from_a_dead_leader_with_its_sessions_files_token_and_logins() {
    let server = Server::start();
    let (mut leader, standby) = pair(on_database(&server.url(), Setup::default()).await).await;
    let mut chat = leader.chat(ADMIN);
    leader.telegram.records().files.insert("p".into(), PNG.into());
    chat.send(json!({"photo": [{"file_id": "p"}], "caption": "say one"}));
    chat.sees("one").await;
    let token = leader.read("data/api_token");
    let login = leader.request(Method::POST, "/login", false).json(&json!({"code": token})).send().await.unwrap();
    let cookie = login.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();

    for (route, of_leader, of_standby) in [("/readyz", 200, 503), ("/healthz", 200, 200), ("/", 200, 503)] {
        assert_eq!(
            (leader.probe(route).await, standby.probe(route).await),
            (Some(of_leader), Some(of_standby)),
            "{route}"
        );
    }
    standby.fails(&["conversations"], "this gateway stands by").await;
    has_all(&standby.ok(&["doctor"]).await, &["stands by"]);
    leader.twin().fails(&["conversations"], "leads; run this there").await;
    // An edit that a standby has slept through must not be served stale.
    standby.write("config.toml", &standby.read("config.toml").replace(&format!(", {MEMBER}]"), "]"));

    chat.say("wait");
    leader.model.asked(2).await;
    leader.kill().await;
    let mut member = leader.chat(MEMBER);
    member.say("say let in");
    standby.leads().await;
    chat.sees("Messages are taken again").await;
    member.sees("pairing code").await;
    // A model with no tools can safely be asked again.
    leader.model.release();
    chat.sees("waited").await;
    chat.ask("images", "images: 1").await;
    has_all(&standby.ok(&["audit"]).await, &["the gateway", "took over"]);
    assert_eq!(standby.idle(CHAT).await["session"]["id"], 1);
    let gateway = || standby.request(Method::GET, "/api/v1/gateway", false);
    for request in [gateway().bearer_auth(token), gateway().header("cookie", cookie)] {
        assert_eq!(request.send().await.unwrap().status(), 200);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_frozen_leaders_agent_ends_before_the_takeover_and_the_leader_wakes_as_a_standby() {
    let server = Server::start();
    let (leader, standby) = pair(on_database(&server.url(), Setup::unruly()).await).await;
    let mut chat = leader.chat(ADMIN);
    chat.ask("hello", "fresh in").await;
    // This agent ignores SIGTERM.
    chat.say("hang");
    until("the agent hangs", || leader.running("tail") == 1).await;
    leader.post("web:shell/messages", json!({"text": "/run tail -f /dev/null"})).await;
    until("the command runs", || leader.running("tail") == 2).await;
    let term = server.sql("SELECT term FROM threadline_leader");
    leader.signal(Signal::STOP);
    until("both have gone", || leader.running("tail") == 0).await;
    assert_eq!(server.sql("SELECT term FROM threadline_leader"), term, "it outlived the lease");
    chat.sees("cut off").await;
    chat.ask("hello", "resumed in").await;

    leader.signal(Signal::CONT);
    leader.logs("standing by", 1).await;
    assert_eq!((leader.probe("/readyz").await, standby.probe("/readyz").await), (Some(503), Some(200)));
    assert_eq!(standby.said(CHAT, "user").await, ["hello", "hang", "hello"]);
    assert_eq!(chat.count("ended in mid-turn"), 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_leader_that_has_been_replaced_cannot_commit_whatever_it_believes() {
    let server = Server::start();
    let (relay, url) = through_relay(&server).await;
    let mut leader = on_database(&url, Setup::default()).await;
    leader.run().await;
    leader.chat(ADMIN).ask("say one", "one").await;
    // The commit is held up on its way, and arrives once another gateway leads.
    relay.line.send_replace(Line::HoldsUp("too late"));
    let late = tokio::spawn(leader.posting("web:late/messages", json!({"text": "too late"})).send());
    relay.line.subscribe().wait_for(|line| *line == Line::Silent).await.unwrap();
    server.sql("UPDATE threadline_leader SET term = term + 1, expires = 'infinity'");
    relay.line.send_replace(Line::Works);
    assert!(!late.await.unwrap().is_ok_and(|reply| reply.status() == 200));
    leader.logs("another gateway has taken over", 1).await;
    leader.logs("standing by", 1).await;
    assert_eq!(server.sql("SELECT count(*) FROM threadline_records WHERE position('too late' IN value) > 0"), "0");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn on_sigterm_the_leader_finishes_its_turn_and_hands_over_with_no_wait_for_the_lease() {
    let server = Server::start();
    let leader = on_database(&server.url(), Setup::default()).await;
    leader.write("config.toml", &(leader.read("config.toml") + "lease_seconds = 600"));
    let (mut leader, standby) = pair(leader).await;
    let mut chat = leader.chat(ADMIN);
    chat.say("wait");
    leader.model.asked(1).await;
    leader.signal(Signal::TERM);
    leader.health_is("stopping").await;
    assert_eq!((leader.probe("/readyz").await, standby.probe("/readyz").await), (Some(503), Some(503)));
    chat.say("say meanwhile");
    leader.model.release();
    assert!(leader.exited().await);
    chat.sees("meanwhile").await;
    assert_eq!(chat.texts(), ["waited", "meanwhile"]);
}
