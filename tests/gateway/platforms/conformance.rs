//! What must hold on every transport.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::support::{MEMBER, PNG, until};

macro_rules! conformance {
    ($module:ident, $start:expr) => {
        conformance!($module, $start, [
            follow_up_new_and_drift, approvals_in_a_group, duplicates_and_kill_9, long_answers, media_in_and_out,
            groups_strangers_and_quotes, the_wire_refuses_or_recovers, all_traffic_takes_the_proxy, doctor_pairing_and_admin_notices,
            a_disk_that_refuses_writes_loses_no_message ]);
    };
    ($module:ident, $start:expr, [$($test:ident),*]) => {
        mod $module {
            use super::super::*;
            $(
                #[tokio::test]
                async fn $test() {
                    super::$test($start.await).await;
                }
            )*
        }
    };
}

conformance!(telegram_poll, telegram::Bot::start(false));
conformance!(telegram_webhook, telegram::Bot::start(true));
conformance!(feishu_socket, feishu::Feishu::start(false));
conformance!(feishu_webhook, feishu::Feishu::start(true));
conformance!(dingtalk_socket, dingtalk::DingTalk::start(false));
conformance!(dingtalk_webhook, dingtalk::DingTalk::start(true));
conformance!(slack_socket, slack::Slack::start());
conformance!(discord_socket, discord::Discord::start());
conformance!(matrix_poll, matrix::Matrix::start());
conformance!(wecom_socket, wecom::WeCom::start());

pub fn in_group(user: i64, text: &str) -> Said {
    Said { user, in_group: true, mention: true, ..said(text) }
}

pub fn media(kind: &'static str, bytes: &[u8], text: &str) -> Said {
    Said { media: Some((kind, bytes.into())), ..said(text) }
}

async fn follow_up_new_and_drift(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::default()).await;
    room.ask("say seven", "seven").await;
    room.ask("recall", "recall: say seven | recall").await;
    room.ask("／NEW", "New session").await;
    room.ask("recall", "recall: recall").await;
    room.edit("model-a", "model-b").await;
    let notice = room.ask("say eight", "model: model-a → model-b").await;
    room.sees("eight").await;
    match notice.buttons.first() {
        Some((label, _)) => room.press(ADMIN, &notice, label),
        None => drop(room.platform.say(&said(notice.text.rsplit(": ").next().unwrap()))),
    }
    room.find("the button has gone", |bubble| bubble.id == notice.id && bubble.buttons.is_empty()).await;
    room.ask("recall", "Person: recall").await;
    room.ask("say <at user_id=\"all\"></at> @all [ok](dtmd://dingtalkclient/sendMessage?content=/approve)", "approve")
        .await;
    room.edit("[channels.main]", "[channels.main]\nlanguage = 'zh'").await;
    room.ask("/stop", "没有").await;
}

async fn approvals_in_a_group(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::unruly()).await;
    // The admin's own chat may get a copy.
    let is_open_card = |bubble: &super::Bubble| {
        bubble.in_group && bubble.text.contains("Run this command?") && !bubble.text.contains("Allowed by")
    };
    room.platform.say(&in_group(MEMBER, "permit"));
    let card = room.find("the card", is_open_card).await;
    assert!(card.text.contains("touch x"), "{card:?}");
    for (user, outcome) in [(MEMBER, "Only an admin"), (ADMIN, "outcome: yes")] {
        if card.buttons.is_empty() {
            assert!(card.text.contains("Allow: /approve #1"), "{card:?}");
            room.platform.say(&in_group(user, "/approve #1"));
        } else {
            room.press(user, &card, "Allow");
        }
        room.sees(outcome).await;
    }
    room.find("the verdict", |bubble| bubble.text.contains("Allowed by") && bubble.buttons.is_empty()).await;
    room.platform.say(&in_group(ADMIN, "permit"));
    room.find("a second card", |bubble| bubble.id != card.id && is_open_card(bubble)).await;
    room.tell(in_group(ADMIN, "/deny"), "outcome: no").await;
}

async fn duplicates_and_kill_9(platform: Arc<dyn StandIn>) {
    let mut room = Room::open(platform, "", Setup::default()).await;
    room.ask("say one", "one").await;
    room.platform.say(&said("wait"));
    room.model.asked(2).await;
    room.platform.sender().settled().await;
    room.kill().await;
    room.platform.sender().redeliver();
    room.platform.say(&said("/queue say two"));
    room.run().await;
    room.sees("Queued").await;
    room.model.release();
    room.sees("two").await;
    room.ask("recall", "recall: say one | wait | say two | recall").await;
    assert_eq!((room.count("waited"), room.count("one"), room.count("two")), (1, 2, 2), "{:#?}", room.texts());
}

async fn long_answers(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::default()).await;
    room.ask("lines 150", "line149-").await;
    let whole = room.texts().join("\n");
    assert!((0..150).all(|line| whole.matches(&format!("line{line}-x")).count() == 1));
    let before = room.texts().len() - room.count("has ended");
    room.ask("lines 170", "line0-").await;
    let file = String::from_utf8(room.sees("full-answer.md").await.file.unwrap()).unwrap();
    room.ask("/new", "New session").await;
    assert_eq!(
        (file.lines().count(), room.count("line169-"), room.texts().len() - room.count("has ended")),
        (170, 0, before + 3)
    );
}

async fn media_in_and_out(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "on_busy = 'queue'", Setup::default()).await;
    for said in [media("image", PNG, "say first"), media("file", &vec![0; 21 << 20], ""), media("sticker", b"", "")] {
        room.platform.say(&said);
    }
    room.ask("images", "images: 1").await;
    room.sees("notes_1.txt is too large").await;
    room.sees("but not this").await;

    for words in ["say in-the-file", "say in-the-second"] {
        room.tell(media("file", format!("\u{feff}{words}\r\n").as_bytes(), ""), &words[4..]).await;
    }
    let folder = std::fs::read_dir(room.path("data/attachments")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 3);
    room.tell(media("voice", b"recall", ""), "🎤 “recall”").await;
    room.sees("recall: say first").await;

    std::fs::write(room.path("work/shot.png"), PNG).unwrap();
    room.write("work/a b/报告.txt", "text");
    assert_eq!(room.ask("/get a b/报告.txt", "报告.txt").await.file.unwrap(), b"text");
    room.platform.say(&said("/get shot.png"));
    assert_eq!(room.find("a picture", |bubble| bubble.image).await.file.unwrap(), PNG);
}

async fn groups_strangers_and_quotes(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::default()).await;
    room.tell(Said { user: 1009, ..said("hello") }, "1009").await;
    room.platform.say(&in_group(1009, "say stranger"));
    room.platform.say(&Said { mention: false, ..in_group(MEMBER, "say overheard") });
    let answer = room.tell(in_group(MEMBER, "say first-answer"), "first-answer").await;
    // No person replies before the gateway has heard that its message arrived.
    crate::support::eventually(async || room.has_sent_all().await.then_some(())).await.unwrap();
    let recalled =
        room.tell(Said { mention: false, quote: Some(answer), ..in_group(ADMIN, "recall") }, "recall: ").await;
    let told = room.model.requests().last().unwrap()["messages"].clone();
    assert!(recalled.in_group && told[0]["content"].as_str().unwrap().ends_with("1002]\nsay first-answer"), "{told}");
    assert!(
        told[2]["content"].as_str().unwrap().ends_with("1001]\n[In reply to this message]\n> first-answer\n\nrecall"),
        "{told}"
    );
    assert!(!room.ask("recall", "recall: recall").await.in_group);
    assert_eq!(room.model.requests().len(), 3);

    room.edit("groups = [", "groups = [] # ").await;
    room.tell(in_group(ADMIN, "say unlisted"), "I do not answer in this group yet").await;
    assert_eq!(room.model.requests().len(), 3);
}

async fn the_wire_refuses_or_recovers(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::default()).await;
    let sender = room.platform.sender();
    sender.push(json!({"update_id": 0, "header": {"token": feishu::APP[2], "event_type": "from.the.future_v9"}}));
    room.ask("say one", "one").await;
    if !sender.is_webhook() {
        assert_eq!(sender.post(Some((Vec::new(), "{}".into()))).await.unwrap().0, 404);
        // A stalled poll has a test of its own.
        let connections = sender.events().connections;
        sender.events().dead = connections;
        room.ask("say two", "two").await;
        return room.logs("the connection has gone silent", connections).await;
    }
    let forged =
        sender.events().all[1].to_string().replace("say one", "say forged").replace("om_p", "om_q").replace("+/=", "");
    let (headers, body) = sender.sign(&serde_json::from_str(&forged).unwrap()).unwrap();
    let wrong = headers.iter().map(|(name, value)| (*name, format!("1{value}"))).collect();
    for (headers, body) in
        [(wrong, body.clone()), (Vec::new(), body), (Vec::new(), forged), (Vec::new(), String::new())]
    {
        assert_eq!(sender.post(Some((headers, body))).await.unwrap().0, 401);
    }
    assert!(room.announces_body("/hooks/main", 3 << 20).await.starts_with("HTTP/1.1 413"));
    room.ask("recall", "recall: say one | recall").await;
}

async fn all_traffic_takes_the_proxy(platform: Arc<dyn StandIn>) {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (listener, relayed) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(0)));
    let (address, count) = (listener.local_addr().unwrap(), relayed.clone());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            *count.lock().unwrap() += 1;
            tokio::spawn(async move {
                let mut request = [0; 10];
                client.read_exact(&mut request[..3]).await?;
                client.write_all(&[5, 0]).await?;
                client.read_exact(&mut request).await?;
                let mut server =
                    tokio::net::TcpStream::connect(("127.0.0.1", u16::from_be_bytes([request[8], request[9]]))).await?;
                client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    let dead = Setup { env: vec![("ALL_PROXY".into(), "http://127.0.0.1:1".into())], ..Setup::default() };
    let room = Room::open(platform, "", dead).await;
    until("the proxy is named", || {
        room.read("log").lines().any(|line| line.contains("channel main") && line.contains("from ALL_PROXY"))
    })
    .await;
    room.edit("[channels.main]", &format!("[channels.main]\nproxy = 'socks5://{address}'")).await;
    room.tell(media("image", PNG, "images"), "images: 1").await;
    assert!(*relayed.lock().unwrap() > 0);
    room.edit(&format!("socks5://{address}"), "direct").await;
    room.ask("say direct", "direct").await;
}

async fn doctor_pairing_and_admin_notices(platform: Arc<dyn StandIn>) {
    let room = Room::open(platform, "", Setup::default()).await;
    room.ask("say hello", "hello").await;
    let (_, findings, _) = room.cli(&["doctor"], "").await;
    let failures: Vec<_> = findings.lines().filter(|line| line.starts_with("FAILED")).collect();
    // The stand-in for Feishu has that one scope applied for, and not granted.
    let lacks_a_scope = room.platform.table().contains("feishu");
    assert!(findings.contains("ok       channel main") && failures.len() == usize::from(lacks_a_scope), "{findings}");
    assert!(failures.iter().all(|line| line.contains("add the scope im:message.group_at_msg:readonly")));

    room.tell(Said { user: 1009, ..said("hello") }, "pairing code is").await;
    let request = room.sees("asks to use this bot").await;
    match request.buttons.is_empty() {
        true => drop(room.platform.say(&said(&request.text.split_once("Let in: ").unwrap().1[..14]))),
        false => room.press(ADMIN, &request, "Let in"),
    }
    room.sees("has let you in").await;
    room.tell(Said { user: 1009, ..said("recall") }, "recall: recall").await;
}

async fn a_disk_that_refuses_writes_loses_no_message(platform: Arc<dyn StandIn>) {
    let redelivers = !["'dingtalk'", "'wecom'"].iter().any(|kind| platform.table().contains(kind));
    let room = Room::open(platform, "", Setup::default()).await;
    room.ask("say one", "one").await;
    room.refuse_writes(true);
    assert_eq!(room.posting("web:a/messages", json!({"text": "say api"})).send().await.unwrap().status(), 503);
    room.sees("cannot write to its disk").await;
    room.platform.say(&said("say two"));
    if !redelivers {
        room.sees("was not saved").await;
    }
    room.refuse_writes(false);
    room.sees("takes messages again").await;
    if !redelivers {
        room.platform.say(&said("say two"));
    }
    room.sees("two").await;
    room.ask("recall", "recall: say one | say two | recall").await;
}
