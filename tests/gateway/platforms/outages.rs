//! Slack, Discord, Matrix and WeCom while the gateway is away, or its bot is set up wrongly.

use serde_json::json;

use super::conformance::in_group;
use super::discord::Discord;
use super::matrix::Matrix;
use super::slack::Slack;
use super::wecom::WeCom;
use super::*;
use crate::support::{MEMBER, has_all, until};

async fn what_was_missed_runs_in_order_and_once(platform: Arc<dyn StandIn>, first_messages_too: bool) {
    platform.sender().events().conditions.events_expire = true;
    platform.say(&in_group(ADMIN, "say before-the-bot"));
    platform.sender().events().conditions.events_expire = false;
    let mut room = Room::open(platform.clone(), "on_busy = 'queue'", Setup::default()).await;
    room.ask("say one", "one").await;
    room.tell(Said { topic: Some(1), ..in_group(ADMIN, "say in-old-thread") }, "in-old-thread").await;
    platform.sender().settled().await;
    room.kill().await;

    platform.sender().events().conditions.events_expire = true;
    let thread = |topic, text| Said { topic: Some(topic), ..in_group(MEMBER, text) };
    for said in [
        said("say two"),
        said("say three"),
        in_group(MEMBER, "say early"),
        thread(1, "say again"),
        thread(2, "say anew"),
    ] {
        platform.say(&said);
    }
    (0..120).for_each(|_| drop(platform.say(&Said { mention: false, ..in_group(MEMBER, "talk") })));
    platform.say(&in_group(MEMBER, "say late"));
    platform.say(&Said { user: MEMBER, ..said("say first-ever") });
    // The history is slow, so the live message comes first.
    platform.sender().events().conditions = event_sender::Conditions { rate_limits: 1, ..Default::default() };
    platform.say(&said("recall"));
    room.run().await;
    room.sees("recall: say one | say two | say three | recall").await;
    for (text, topic) in [("early", None), ("late", None), ("again", Some(1)), ("anew", Some(2))] {
        room.find(text, |bubble| bubble.text == text && bubble.in_group && bubble.topic == topic).await;
    }
    if first_messages_too {
        room.sees("first-ever").await;
    }

    room.kill().await;
    room.run().await;
    room.ask("recall", "recall: say one | say two | say three | recall | recall").await;
    room.tell(in_group(ADMIN, "recall"), "say late").await;
    assert_eq!((room.count("before-the-bot"), room.model.requests().len()), (0, 11 + usize::from(first_messages_too)));
}

#[tokio::test]
async fn slack_reads_what_it_missed() {
    what_was_missed_runs_in_order_and_once(Slack::start().await, true).await;
}

#[tokio::test]
async fn discord_reads_what_it_missed() {
    what_was_missed_runs_in_order_and_once(Discord::start().await, false).await;
}

/// Waits until the API has `text` as a problem or an error of the channel, or has none.
async fn shows(room: &Room, text: Option<&str>) {
    let shown = eventually(async || {
        let channel = room.get("channels").await["channels"][0].clone();
        let is_well = channel["state"] == "connected" && channel["problems"] == json!([]);
        text.map_or(is_well, |text| json!([channel["problems"], channel["error"]]).to_string().contains(text))
            .then_some(())
    });
    shown.await.unwrap_or_else(|| panic!("never {text:?}: {}", room.read("log")));
}

#[tokio::test]
async fn each_fault_of_the_set_up_is_named_with_its_fix_and_mends_without_a_restart() {
    type Cause = fn(&mut event_sender::Conditions);
    let (revoke, withhold, remove): (Cause, Cause, Cause) =
        (|c| c.revoked = true, |c| c.lacks_right = true, |c| c.removed_from_group = true);
    let cases: [(Arc<dyn StandIn>, _, _); 9] = [
        (Slack::start().await, revoke, "copy its token from OAuth & Permissions"),
        (Slack::start().await, withhold, "add the bot scope files:read"),
        (Slack::start().await, remove, "send /invite @threadline"),
        (Discord::start().await, revoke, "reset it on the portal"),
        (Discord::start().await, withhold, "switch on Message Content Intent"),
        (Discord::start().await, remove, "invite it with https://discord.com/oauth2/authorize?client_id=7"),
        (Matrix::start().await, revoke, "log in again"),
        (Matrix::start().await, remove, "invite @bot:e.com there"),
        (WeCom::start().await, revoke, "copy bot_id and secret"),
    ];
    let check = async |(platform, cause, fix): (Arc<dyn StandIn>, Cause, &str)| {
        cause(&mut platform.sender().events().conditions);
        let room = Room::open(platform.clone(), "", Setup::default()).await;
        shows(&room, Some(fix)).await;
        room.logs(fix, 1).await;
        let (passed, findings, _) = room.cli(&["doctor"], "").await;
        assert!(!passed && findings.contains(fix), "{findings}");
        platform.sender().events().conditions = Default::default();
        shows(&room, None).await;
        room.ask("say mended", "mended").await;
    };
    futures_util::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn a_stated_pause_is_kept() {
    for platform in [Slack::start().await as Arc<dyn StandIn>, Discord::start().await, Matrix::start().await] {
        let room = Room::open(platform.clone(), "", Setup::default()).await;
        room.ask("say one", "one").await;
        room.tell(in_group(ADMIN, "say all-is-read"), "all-is-read").await;
        platform.sender().events().conditions = event_sender::Conditions { rate_limits: 2, ..Default::default() };
        room.ask("say two", "two").await;
        assert_eq!((platform.sender().events().conditions.too_early, room.count("two")), (0, 1));
    }
}

#[tokio::test]
async fn restarts_resume_discords_session_and_spare_its_logins() {
    let mut room = Room::open(Discord::start().await, "", Setup::default()).await;
    for word in ["one", "two", "three"] {
        room.ask(&format!("say {word}"), word).await;
        room.kill().await;
        room.run().await;
    }
    assert_eq!(room.platform.records().identifies, 1);

    room.kill().await;
    room.platform.records().identifies = 950;
    room.platform.sender().events().conditions.events_expire = true;
    room.platform.say(&said("say late"));
    room.run().await;
    room.logs("only 50 more logins today", 1).await;
    assert_eq!(room.platform.records().identifies, 950);
}

#[tokio::test]
async fn slack_moves_to_a_new_socket_with_no_outage() {
    let room = Room::open(Slack::start().await, "", Setup::default()).await;
    room.ask("say one", "one").await;
    room.platform.sender().push(json!({"type": "disconnect", "reason": "refresh_requested"}));
    room.ask("say two", "two").await;
    assert!(room.platform.sender().events().connections == 2 && !room.read("log").contains("retrying"));
}

#[tokio::test]
async fn wecom_is_not_ejected_by_doctor_and_keeps_what_comes_during_a_shutdown() {
    let mut room = Room::open(WeCom::start().await, "", Setup::default()).await;
    room.platform.say(&said("wait"));
    room.model.asked(1).await;
    has_all(&room.ok(&["doctor"]).await, &["would eject it"]);
    assert_eq!(room.platform.sender().events().connections, 1);

    room.signal(rustix::process::Signal::TERM);
    room.logs("stopping", 1).await;
    room.platform.say(&said("say meanwhile"));
    room.platform.sender().settled().await;
    room.model.release();
    room.sees("waited").await;
    assert!(room.exited().await);
    room.run().await;
    until("the message is answered", || room.texts().contains(&"meanwhile".into())).await;
}
