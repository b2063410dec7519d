//! What one platform has and the others do not.

use std::sync::Arc;

use serde_json::json;

use super::conformance::{in_group, media};
use super::dingtalk::DingTalk;
use super::feishu::{self, Feishu};
use super::telegram::{Bot, GROUP};
use super::*;
use crate::support::telegram::Fault;
use crate::support::{PNG, until};

#[tokio::test]
async fn each_topic_or_thread_has_its_own_session_queue_and_stop() {
    for platform in [Bot::start(false).await as Arc<dyn StandIn>, Feishu::start(false).await] {
        let room = Room::open(platform, "", Setup::default()).await;
        let in_topic = |topic, text| Said { topic: Some(topic), ..in_group(ADMIN, text) };
        room.platform.say(&in_topic(5, "slow 60"));
        let live = room.find("a live message", |bubble| bubble.is_live() && bubble.text.contains("tick")).await;
        let other = room.tell(in_topic(9, "recall"), "recall: ").await;
        assert!(!other.text.contains("slow") && (live.topic, other.topic) == (Some(5), Some(9)));
        room.tell(in_topic(9, "/stop"), "Nothing is running").await;
        room.press(ADMIN, &live, "Stop");
        assert_eq!(room.sees("Stopped").await.topic, Some(5));
        until("nothing is live", || !room.platform.bubbles().iter().any(Bubble::is_live)).await;
    }
}

#[tokio::test]
async fn telegram_joins_albums_and_pastes_also_in_a_group_and_across_a_crash() {
    let mut room = Room::open(Bot::start(false).await, "", Setup::default()).await;
    room.platform.api.fail(|method, _| (method == "getFile").then_some(Fault::Hang));
    for (album, caption) in [("overheard", ""), ("a", ""), ("a", ""), ("a", "images"), ("a", "")] {
        let mut message = room.platform.message(&Said {
            in_group: true,
            mention: !caption.is_empty(),
            ..media("image", PNG, caption)
        });
        message["media_group_id"] = album.into();
        room.platform.api.push("message", message);
    }
    until("a download", || !room.platform.api.calls("getFile").is_empty()).await;
    room.tell(in_group(ADMIN, "/status"), "1 still arriving").await;
    room.platform.sender().settled().await;
    room.kill().await;
    room.platform.api.mend();
    room.run().await;
    room.sees("images: 4").await;

    for (text, mention) in [("a ".repeat(1900), false), ("b".repeat(4096), true), ("/new york".into(), false)] {
        room.platform.api.push("message", room.platform.message(&Said { mention, ..in_group(ADMIN, &text) }));
    }
    room.sees("echo: ").await;
    let said = room.said(&format!("main:{GROUP}"), "user").await;
    assert_eq!(said, ["images".into(), format!("{}a\n{}/new york", "a ".repeat(1899), "b".repeat(4096))]);
}

#[tokio::test]
async fn telegram_edits_change_only_what_waits_and_a_forward_is_no_command() {
    let room = Room::open(Bot::start(true).await, "on_busy = 'queue'", Setup::default()).await;
    let edit = |id: String, text| {
        let mut message = room.platform.message(&said(text));
        message["message_id"] = id.parse::<i64>().unwrap().into();
        room.platform.push("edited_message", message);
    };
    edit(room.platform.say(&said("wait")), "say too-late");
    edit(room.platform.say(&said("say draft")), "say mended");
    room.sees("Edit not applied").await;
    room.sees("now reads as you edited it").await;
    room.model.release();
    room.sees("mended").await;
    let mut forward = room.platform.message(&said("/new"));
    forward["forward_origin"] = json!({"type": "hidden_user"});
    room.platform.push("message", forward);
    room.sees("echo: [Forwarded").await;
    assert_eq!(room.said("main:1001", "user").await, ["wait", "say mended", "/new"]);
}

#[tokio::test]
async fn a_telegram_group_keeps_its_session_when_it_becomes_a_supergroup() {
    for told_by_update in [true, false] {
        let room = Room::open(Bot::start(false).await, "", Setup::default()).await;
        let upgraded = |text| {
            let mut message = room.platform.message(&in_group(ADMIN, text));
            message["chat"] = json!({"id": -100_400, "type": "supergroup"});
            message
        };
        room.platform.say(&in_group(ADMIN, "wait"));
        room.model.asked(1).await;
        room.platform.api.fail(|_, params| (params["chat_id"] == GROUP).then_some(Fault::Moved(-100_400)));
        if told_by_update {
            room.platform.push("message", json!({"chat": {"id": -100_400}, "migrate_from_chat_id": GROUP}));
            room.logs("is now -100400", 1).await;
        }
        room.model.release();
        room.sees("waited").await;
        room.platform.push("message", upgraded("recall"));
        assert!(room.sees("recall: ").await.text.contains("wait"));
        assert_eq!(room.platform.api.calls("sendMessage").last().unwrap()["chat_id"], -100_400);
    }
}

#[tokio::test]
async fn feishu_answers_the_challenge_and_survives_its_refusals() {
    let room = Room::open(Feishu::start(true).await, "", Setup::default()).await;
    let (sender, challenge) =
        (room.platform.sender(), json!({"type": "url_verification", "challenge": "c", "token": feishu::APP[2]}));
    assert_eq!(sender.post(sender.sign(&challenge)).await, Some((200, json!({"challenge": "c"}))));
    room.ask("say warm", "warm").await;
    // An expired token, a lost reply, a rate limit and a refused card.
    room.platform.records().token += 1;
    for (index, fault) in [0, 230_020, 230_099].into_iter().enumerate() {
        room.platform.records().faults.push(fault);
        room.ask(&format!("say answer{index}"), &format!("answer{index}")).await;
    }
    // As a card, as text and as a file.
    room.platform.records().faults.extend([230_028; 3]);
    room.ask("say private", "could not be delivered here (Feishu says 230028").await;
    assert_eq!(room.count("answer"), 3);

    let file = room.platform.say(&Said { in_group: true, ..media("file", b"say from-the-quote", "") });
    room.tell(
        Said { quote: Some(Bubble { id: file, ..Bubble::default() }), ..in_group(ADMIN, "read it") },
        "from-the-quote",
    )
    .await;

    let recalled = room.platform.say(&said("wait"));
    room.platform.say(&said("more"));
    room.sees("Steered").await;
    room.platform.records().messages.remove(&recalled);
    room.platform.records().faults.push(230_011);
    room.ask("/queue later", "Queued").await;
    assert_eq!(room.platform.records().reactions, 1);
}

#[tokio::test]
async fn dingtalk_goes_by_the_robot_api_when_the_webhook_is_dead_or_foreign() {
    let (room, elsewhere) =
        (Room::open(DingTalk::start(false).await, "", Setup::default()).await, DingTalk::start(false).await);
    room.ask("say by-webhook", "by-webhook").await;
    assert_eq!(room.platform.records().proactive, 0);
    room.platform.records().webhooks_dead = true;
    room.ask("say direct", "direct").await;
    room.platform.records().token += 1;
    room.platform.records().reply_host = elsewhere.url.get().cloned();
    room.platform.sender().push("disconnect".into());
    assert!(room.tell(in_group(ADMIN, "say pinned"), "pinned").await.in_group);
    assert_eq!((room.platform.records().proactive, elsewhere.bubbles().len()), (2, 0));
    assert!(
        room.platform.sender().events().connections == 2 && !room.read("log").contains("WARN"),
        "{}",
        room.read("log")
    );

    room.platform.records().only_zip = true;
    room.write("work/main.rs", "fn main() {}");
    assert!(room.ask("/get main.rs", "main.rs.zip").await.file.unwrap().starts_with(b"PK"));

    let mut withheld = room.platform.sender().events().all[0].clone();
    (withheld["msgId"], withheld["errorCode"], withheld["text"]) = ("quota".into(), 20_001.into(), json!(null));
    room.platform.sender().push(withheld);
    room.sees("monthly quota is spent").await;
}

#[tokio::test]
async fn dingtalk_cards_stream_take_presses_and_fall_back() {
    for webhook in [false, true] {
        let mut room = Room::open(DingTalk::start(webhook).await, "cards = true", Setup::default()).await;
        room.platform.say(&in_group(ADMIN, "slow 60"));
        let live = room.find("a card that streams", |bubble| bubble.is_live() && bubble.text.contains("tick9")).await;
        room.kill().await;
        room.run().await;
        room.find("the old card is closed", |bubble| bubble.id == live.id && bubble.text.contains("has ended")).await;
        room.press(ADMIN, &live, "Stop");
        assert!(room.sees("Stopped").await.in_group);
        until("no card spins", || room.platform.records().open_cards.is_empty()).await;

        room.platform.records().refuses_cards = true;
        assert!(room.ask("fail 400", "Retry: /retry #1").await.buttons.is_empty());
    }
}

#[tokio::test]
async fn get_sends_nothing_from_outside_the_workspace_and_no_secret() {
    let room = Room::open(Bot::start(false).await, "", Setup::default()).await;
    std::os::unix::fs::symlink(room.path("config.toml"), room.path("work/link")).unwrap();
    room.write("work/copy", "key = first-secret-key");
    for path in ["link", "../config.toml", "/etc/passwd", "absent"] {
        room.ask(&format!("/get {path}"), "There is no file").await;
    }
    room.ask("/get copy", "never sent").await;
    room.edit("workspace = 'work'", "workspace = '.'").await;
    for path in ["config.toml", "data/format", "work/link"] {
        room.ask(&format!("/get {path}"), "never sent").await;
    }
}

#[tokio::test]
async fn a_model_without_eyes_or_a_config_without_ears_says_so_and_goes_on() {
    let room = Room::open(Bot::start(false).await, "", Setup::default()).await;
    room.edit("model-a", "text-only").await;
    room.tell(media("image", PNG, "say first"), "image input is not supported").await;
    room.ask("recall", "[Attached: photo.png, which cannot be shown here]").await;
    room.edit("[transcription]\nbase_url", "# ").await;
    room.tell(media("voice", b"hello", ""), "need a [transcription] table").await;
}

#[tokio::test]
async fn feishu_connects_before_it_is_published_and_a_thread_knows_and_keeps_its_root() {
    let platform = Feishu::start(false).await;
    platform.records().unpublished = true;
    let room = Room::open(platform, "", Setup::default()).await;
    room.logs("channel main: connected", 1).await;
    room.platform.records().unpublished = false;

    let in_thread = |text| Said { topic: Some(5), ..in_group(ADMIN, text) };
    let root = Bubble { id: room.platform.say(&Said { mention: false, ..in_thread("the-root") }), ..Bubble::default() };
    let newest = room.platform.say(&Said { quote: Some(root), ..in_thread("wait") });
    room.model.asked(1).await;
    room.platform.records().messages.remove(&newest);
    room.model.release();
    assert_eq!(room.sees("waited").await.topic, Some(5));
    assert!(room.model.requests()[0].to_string().contains("> the-root"));
}
