//! Backups, retention, erasure and a full disk.

use std::path::PathBuf;

use serde_json::json;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, PNG, Setup, eventually, has_all, until};

async fn send_picture(gateway: &Gateway, user: i64) {
    gateway.telegram.records().files.insert("p".into(), PNG.into());
    gateway.chat(user).send(json!({"photo": [{"file_id": "p"}], "caption": "images"}));
    gateway.chat(user).sees("images: 1").await;
}

fn attachments(gateway: &Gateway) -> usize {
    std::fs::read_dir(gateway.path("data/attachments"))
        .unwrap()
        .flat_map(|folder| folder.unwrap().path().read_dir().unwrap())
        .count()
}

#[tokio::test]
async fn a_backup_under_traffic_is_one_moment_and_a_broken_one_is_refused() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let filler = format!("/whoami {}", "x".repeat(90_000));
    for number in 0..40 {
        gateway.post(&format!("web:{number}/messages"), json!({"text": filler})).await;
    }
    let traffic = async {
        for number in 0.. {
            gateway.post(&format!("web:{}/messages", number % 40), json!({"text": "/whoami"})).await;
        }
    };
    tokio::select! { _ = gateway.ok(&["backup", "b.jsonl"]) => {}, () = traffic => {} }
    gateway.fails(&["backup", "config.toml"], "is no backup").await;
    gateway.kill().await;

    let whole = gateway.read("b.jsonl");
    let last_line = whole.trim_end().rfind('\n').unwrap() + 1;
    let broken = [
        (&whole[..whole.len() / 2], "cut short"),
        (&whole[..last_line], "cut short"),
        (&whole.replacen("xxx", "xyx", 1), "digest"),
        ("", "no threadline backup"),
    ];
    for (text, why) in broken {
        gateway.write("broken.jsonl", text);
        gateway.fails(&["restore", "broken.jsonl", "--force"], why).await;
    }
    gateway.fails(&["restore", "b.jsonl"], "already has a store").await;
    gateway.write("b.jsonl", &format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    has_all(&gateway.ok(&["restore", "b.jsonl", "--force"]).await, &["before-restore-", "conversations: 40"]);
    gateway.run().await;
    for number in 0..40 {
        let (view, transcript) = (
            gateway.get(&format!("conversations/web:{number}")).await,
            format!("conversations/web:{number}/transcript?limit=1000"),
        );
        assert_eq!(view["last_entry"], gateway.get(&transcript).await["entries"].as_array().unwrap().len());
    }
}

#[tokio::test]
async fn what_is_old_goes_and_the_session_stays() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/new", "New session").await;
    chat.ask("/new", "New session").await;
    send_picture(&gateway, ADMIN).await;
    let keys =
        ["transcript", "attachment", "seen", "usage", "audit"].map(|kind| format!("{kind}_days = 0.00001\n")).concat();
    gateway.edit("[server]", &format!("[retention]\n{keys}[server]")).await;
    until("the attachment is gone", || attachments(&gateway) == 0).await;
    let only_the_state_is_left = eventually(async || {
        gateway.ok(&["backup", "b.jsonl"]).await;
        (!gateway
            .read("b.jsonl")
            .lines()
            .skip(1)
            .any(|line| ["\"at\"", "left_at", "ended_at"].iter().any(|dated| line.contains(dated))))
        .then_some(())
    });
    only_the_state_is_left.await.unwrap_or_else(|| panic!("{}", gateway.read("b.jsonl")));
    gateway.edit(&keys, "").await;
    assert_eq!(chat.recall().await, "recall: recall");
    chat.sees("older than transcripts are kept").await;
    assert_eq!(gateway.idle("telegram:1001").await["session"]["id"], 2);
}

#[tokio::test]
async fn an_erased_conversation_leaves_no_word_behind_and_its_chat_starts_afresh() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    send_picture(&gateway, MEMBER).await;
    send_picture(&gateway, ADMIN).await;
    chat.ask("say private-one", "private-one").await;
    chat.ask("/new private-two\nwait", "New session").await;
    chat.ask("/queue private-three", "Queued").await;
    assert!(!gateway.cli(&["erase", "telegram:1001"], "n\n").await.0);
    gateway.ok(&["backup", "earlier.jsonl"]).await;
    assert!(!gateway.files_with("data", "private-").is_empty());
    has_all(&gateway.ok(&["erase", "telegram:1001", "--yes"]).await, &["No file of the store holds", "earlier.jsonl"]);
    assert_eq!(gateway.files_with("data", "private-"), [] as [PathBuf; 0]);
    gateway.model.release();
    gateway.fails(&["transcript", "telegram:1001"], "no conversation").await;
    gateway.ok(&["backup", "b.jsonl"]).await;
    assert!(!gateway.read("b.jsonl").contains("private-") && !gateway.read("b.jsonl").contains("User 1001"));
    assert_eq!(
        (attachments(&gateway), gateway.get("conversations").await["conversations"].as_array().unwrap().len()),
        (1, 1)
    );
    gateway.telegram.redeliver();
    assert_eq!(chat.recall().await, "recall: recall");
    assert_eq!(gateway.said("telegram:1001", "user").await, ["recall"]);
}

#[tokio::test]
#[ignore = "needs a user namespace with a tmpfs; tests/run-real runs it"]
async fn a_nearly_full_disk_pauses_the_intake_and_running_turns_still_end() {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.kill().await;
    gateway.run_as(gateway.after(&["unshare", "-rm"], "mount -t tmpfs -o size=16m tmpfs data/store")).await;
    let filler = format!("/proc/{}/root{}", gateway.pid().as_raw_pid(), gateway.path("data/store/filler").display());
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    admin.ask("say one", "one").await;
    member.say("wait");
    gateway.model.asked(2).await;

    std::fs::write(&filler, vec![1; 14_800_000]).unwrap();
    admin.sees("disk is nearly full").await;
    let refusal = gateway.posting("web:a/messages", json!({"text": "say api"})).send().await.unwrap();
    assert_eq!(refusal.status(), 503);
    has_all(&refusal.text().await.unwrap(), &["store_unavailable", "nearly full"]);
    assert_eq!(gateway.post("telegram:1001/messages", json!({"text": "/stop"})).await["verdict"], "command");
    admin.say("say two");
    gateway.model.release();
    member.sees("waited").await;
    assert_eq!((gateway.metric("intake_paused").await, gateway.model.requests().len()), (1.0, 2));

    std::fs::remove_file(filler).unwrap();
    admin.sees("takes messages again").await;
    admin.sees("two").await;
    assert_eq!(admin.recall().await, "recall: say one | say two | recall");
}

#[tokio::test]
async fn an_erased_answer_that_was_waiting_is_never_sent() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.telegram.fail(|method, _| (method == "sendMessage").then_some(Fault::Refuse(502, "Bad Gateway")));
    let mut chat = gateway.chat(ADMIN);
    chat.say("say private-one");
    gateway.logs("will be retried", 1).await;
    gateway.ok(&["erase", "telegram:1001", "--yes"]).await;
    gateway.telegram.mend();
    chat.ask("say two", "two").await;
    assert_eq!(chat.count("private-one"), 0);
}

#[tokio::test]
async fn a_username_whose_first_message_meets_a_full_disk_still_gets_in() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.edit("allow = [", "allow = ['@user7', ").await;
    gateway.chat(ADMIN).ask("say one", "one").await;
    eventually(async || gateway.has_sent_all().await.then_some(())).await.unwrap();
    gateway.refuse_writes(true);
    let mut chat = gateway.chat(7);
    chat.say("say seven");
    gateway.health_is("paused").await;
    gateway.refuse_writes(false);
    chat.sees("seven").await;
    assert_eq!(chat.count("private"), 0);
}
