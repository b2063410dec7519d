//! What each release stored must open, whole, in every later one.
//!
//! `tests/stores/N` has a data folder and a backup of format N. They are never made again; a new format adds a folder.

use std::process::Command;

use serde_json::json;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, PNG, Setup, has_all};

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");
const CHAT: &str = "telegram:1001";

/// No identity in it holds a path or a port of the test's own.
async fn gateway() -> Gateway {
    let agent = "[providers.agent]\nkind = 'claude'\ncommand = ['unruly_agent.sh']\nworkspace = '/'";
    let retention =
        ["transcript", "attachment", "seen", "usage", "audit"].map(|kind| format!("{kind}_days = 36500\n")).concat();
    let env = vec![("PATH".into(), format!("/usr/bin:/bin:{}/tests/gateway", env!("CARGO_MANIFEST_DIR")))];
    let gateway = Gateway::prepare(Setup {
        provider: "kind = 'echo'".into(),
        env,
        tables: format!("{agent}\n[retention]\n{retention}"),
    })
    .await;
    gateway.write("config.toml", &gateway.read("config.toml").replace("'work'", "'/'"));
    gateway
}

/// Fills a store with every kind of record, and kills the gateway with work unfinished.
async fn fill(gateway: &mut Gateway) {
    gateway.run().await;
    let (mut chat, mut member, mut guest) = (gateway.chat(ADMIN), gateway.chat(MEMBER), gateway.chat(77));
    chat.ask("first", "first").await;
    chat.ask("/new second", "second").await;
    gateway.telegram.records().files.insert("p".into(), PNG.into());
    chat.send(json!({"photo": [{"file_id": "p"}], "caption": "a picture"}));
    chat.sees("a picture").await;
    chat.ask("/bg in the background", "Echo").await;
    chat.ask("/schedule in 30000d much later", "Scheduled").await;
    guest.ask("hello", "pairing code").await;
    chat.press(&gateway.chat(ADMIN).sees("asks to use").await, "Let in");
    guest.sees("has let you in").await;
    // An erasure writes a snapshot, so that some records are packed in that and some are in the journal.
    gateway.ok(&["send", "web:erased", "hello", "--wait"]).await;
    gateway.ok(&["erase", "--yes", "web:erased"]).await;
    member.ask("/provider agent", "Saved").await;
    member.ask("permit", "they have been asked").await;
    member.ask("/queue queued", "Queued").await;
    gateway.telegram.fail(|method, sent| match sent["text"].as_str().unwrap_or_default() {
        text if method == "sendMessage" && text.contains("refused-for-good") => Some(Fault::Refuse(403, "Forbidden")),
        text if method == "sendMessage" && text.contains("still-unsent") => Some(Fault::Refuse(502, "Bad Gateway")),
        _ => None,
    });
    chat.ask("refused-for-good", "could not be delivered").await;
    chat.say("still-unsent");
    gateway.logs("will be retried", 1).await;
    // The command would store the file's path, which is of this machine.
    let backup = gateway.request(reqwest::Method::GET, "/api/v1/backup", true).send().await.unwrap();
    gateway.write("backup.jsonl", &backup.text().await.unwrap());
    gateway.kill().await;
}

async fn is_whole(mut gateway: Gateway) {
    // As Telegram would, the stand-in numbers on from what the store has seen.
    (0..1000).for_each(|_| drop(gateway.telegram.update("nothing", json!({}))));
    has_all(&gateway.ok(&["audit", "--days", "36500"]).await, &["paired"]);
    has_all(&gateway.ok(&["usage", "--days", "36500"]).await, &["telegram:1001#1"]);
    gateway.run().await;
    let (mut chat, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    chat.sees("still-unsent").await;
    member.sees("a turn was cut off (“permit”)").await;
    member.sees("resumed in").await;
    gateway.chat(77).ask("/whoami", "You are a member").await;
    assert_eq!(gateway.said(CHAT, "user").await, ["first", "second", "a picture", "refused-for-good", "still-unsent"]);
    let (view, transcript) = (gateway.idle(CHAT).await, gateway.get("conversations/telegram:1001/transcript").await);
    assert_eq!((&view["undelivered"], &view["schedules"][0]["text"]), (&json!(1), &json!("much later")));
    let picture =
        transcript["entries"].as_array().unwrap().iter().find_map(|entry| entry["attachments"][0]["id"].as_str());
    let route = format!("/api/v1/conversations/{CHAT}/attachments/{}", picture.unwrap());
    assert_eq!(gateway.request(reqwest::Method::GET, &route, true).send().await.unwrap().bytes().await.unwrap(), PNG);
    has_all(&chat.ask("/usage all 36500", "By person").await.text, &["telegram:1001"]);
    chat.ask("on", "(session 2, turn 5)").await;
    chat.ask("/bg #1 on", "(session 1, turn 2)").await;
    chat.ask("/resume 1", "“first”").await;
}

#[tokio::test]
async fn every_released_store_and_backup_opens_whole() {
    let releases: Vec<_> = std::fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let (opened, restored) = (gateway().await, gateway().await);
        assert!(
            Command::new("tar")
                .arg("-xzf")
                .arg(release.join("data.tar.gz"))
                .current_dir(opened.path(""))
                .status()
                .unwrap()
                .success()
        );
        if release.ends_with("1") {
            // The migration keeps a backup, which holds all that the store did.
            let earlier = gateway().await;
            opened.ok(&["conversations"]).await;
            earlier.ok(&["restore", opened.path("data/before-format-2.jsonl").to_str().unwrap()]).await;
            is_whole(earlier).await;
        }
        is_whole(opened).await;
        restored.ok(&["restore", release.join("backup.jsonl").to_str().unwrap()]).await;
        is_whole(restored).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn every_released_backup_opens_whole_in_a_database() {
    for release in std::fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()) {
        let (server, restored) = (crate::support::postgres::Server::start(), gateway().await);
        restored.write("config.toml", &format!("{}[store]\nurl = '{}'", restored.read("config.toml"), server.url()));
        restored.ok(&["restore", release.join("backup.jsonl").to_str().unwrap()]).await;
        is_whole(restored).await;
    }
}

/// With `SAVE_STORE=<folder>`, it also keeps what it has made, as the fixture of a new format.
#[tokio::test]
async fn so_does_todays() {
    let (mut filled, restored) = (gateway().await, gateway().await);
    fill(&mut filled).await;
    if let Some(folder) = std::env::var_os("SAVE_STORE").map(std::path::PathBuf::from) {
        std::fs::copy(filled.path("backup.jsonl"), folder.join("backup.jsonl")).unwrap();
        let mut tar = Command::new("tar");
        tar.arg("-czf").arg(folder.join("data.tar.gz")).args(["data/store", "data/attachments", "data/format"]);
        assert!(tar.current_dir(filled.path("")).status().unwrap().success());
    }
    restored.ok(&["restore", filled.path("backup.jsonl").to_str().unwrap()]).await;
    is_whole(restored).await;
}

/// The released backup, with its admin's chat loosened as format 1 stored that.
fn loosened_backup() -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use sha2::{Digest, Sha256};
    let released = std::fs::read_to_string(format!("{STORES}/1/backup.jsonl")).unwrap();
    let (lines, key) =
        (released.lines().filter(|line| !line.contains("sha256")), BASE64_STANDARD.encode(format!("c{CHAT}\0")));
    let loosen = |line: &str| {
        let mut line: serde_json::Value = serde_json::from_str(line).unwrap();
        if line["record"]["key"] == key {
            let state = &mut line["record"]["value"];
            state["overrides"]["permissions"] = json!(["all", "ask"]);
            state["session"]["grants"]["actions"] = json!(["edits"]);
        }
        format!("{line}\n")
    };
    let body: String = lines.map(loosen).collect();
    format!("{body}{}\n", json!({"sha256": BASE64_STANDARD.encode(Sha256::digest(&body))}))
}

#[tokio::test]
async fn what_was_loosened_with_no_author_is_the_operators_and_doctor_lists_it() {
    let mut gateway = gateway().await;
    (0..1000).for_each(|_| drop(gateway.telegram.update("nothing", json!({}))));
    gateway.write("loosened.jsonl", &loosened_backup());
    gateway.ok(&["restore", "loosened.jsonl"]).await;
    let listed = "telegram:1001 has permissions all and \"Always allow\" grants from before authors were recorded";
    let findings = gateway.cli(&["doctor"], "").await.1;
    assert_eq!((findings.contains(listed), findings.matches("before authors").count()), (true, 1), "{findings}");

    gateway.run().await;
    let mut chat = gateway.chat(ADMIN);
    gateway.edit("admins = [1001]", "admins = [1002]").await;
    chat.ask("/permissions", "Permissions: all").await;
    has_all(&gateway.cli(&["doctor"], "").await.1, &[listed]);
    gateway.edit("admins = [1002]", "admins = [1001]").await;
    chat.ask("/permissions all", "Saved").await;
    chat.ask("/new", "New session").await;
    assert!(!gateway.cli(&["doctor"], "").await.1.contains("before authors"));
}
