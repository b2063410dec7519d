//! A store whose files are damaged, and records that are hard to read back.

use std::fs;
use std::path::PathBuf;

use rustix::process::Signal;

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

/// Two chats with a turn each, in a gateway that has stopped.
async fn stopped_after_two_chats() -> Gateway {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.chat(ADMIN).ask("say apricot", "apricot").await;
    gateway.chat(MEMBER).ask("say blueberry", "blueberry").await;
    gateway.signal(Signal::TERM);
    gateway.exited().await;
    gateway
}

/// Changes the journal wherever it has `text`.
fn spoil(gateway: &Gateway, text: &str, change: impl Fn(&mut [u8])) {
    let [journal] = &gateway.files_with("data/store", text)[..] else { panic!("{text} is not in one file") };
    let mut bytes = fs::read(journal).unwrap();
    let places: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(text.as_bytes())).collect();
    places.into_iter().for_each(|at| change(&mut bytes[at..at + text.len()]));
    fs::write(journal, bytes).unwrap();
}

fn set_aside(gateway: &Gateway) -> Vec<PathBuf> {
    gateway.path("data/set-aside").read_dir().unwrap().map(|folder| folder.unwrap().path()).collect()
}

#[tokio::test]
async fn a_flipped_bit_is_mended_at_the_start_and_the_admins_hear_of_it() {
    let mut gateway = stopped_after_two_chats().await;
    spoil(&gateway, r#""plain":"say blueberry"#, |bytes| bytes[14] ^= 4);
    gateway.run().await;
    gateway.chat(ADMIN).sees("Nothing was lost").await;
    assert_eq!(gateway.chat(MEMBER).recall().await, "recall: say blueberry | recall");
    assert!(set_aside(&gateway)[0].join("journal-000001").exists());
    has_all(&gateway.ok(&["repair"]).await, &["no new damage"]);
    has_all(&gateway.ok(&["doctor"]).await, &["damaged and repaired", "report.txt"]);
}

#[tokio::test]
async fn worse_damage_costs_its_own_records_and_names_them() {
    let mut gateway = stopped_after_two_chats().await;
    spoil(&gateway, "say blueberry", |bytes| bytes.fill(b'?'));
    gateway.run().await;
    has_all(&gateway.chat(ADMIN).sees("some records are lost").await.text, &["telegram:1002", "report.txt"]);
    gateway.chat(MEMBER).sees("records of this chat were damaged").await;
    assert_eq!(gateway.chat(ADMIN).recall().await, "recall: say apricot | recall");
    assert_eq!(gateway.said("telegram:1002", "assistant").await, ["blueberry"]);
    gateway.chat(MEMBER).ask("say cherry", "cherry").await;
    let report = fs::read_to_string(set_aside(&gateway)[0].join("report.txt")).unwrap();
    assert!(report.contains("telegram:1002") && !report.contains("telegram:1001"), "{report}");
    gateway.ok(&["backup", "b.jsonl"]).await;
    gateway.kill().await;
    gateway.ok(&["restore", "b.jsonl", "--force"]).await;
}

#[tokio::test]
async fn repair_works_on_a_stopped_gateway_and_a_lost_state_leaves_the_chat_usable() {
    let mut gateway = stopped_after_two_chats().await;
    spoil(&gateway, r#""issued""#, |bytes| bytes.fill(b'?'));
    has_all(&gateway.ok(&["repair"]).await, &["goes on without these", "telegram:1001", "set-aside"]);
    gateway.run().await;
    gateway.chat(ADMIN).ask("say cherry", "took this chat's session").await;
    gateway.chat(ADMIN).sees("cherry").await;
    assert_eq!(gateway.said("telegram:1001", "assistant").await, ["apricot", "cherry"]);
}

#[tokio::test]
async fn a_lost_marker_index_or_seal_and_a_tail_of_zeros_cost_nothing() {
    let mut gateway = stopped_after_two_chats().await;
    let store = gateway.path("data/store");
    let index = || store.read_dir().unwrap().map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    let (journal, format) = (store.join("journal-000001"), gateway.path("data/format"));
    let mishaps: [&dyn Fn(); 6] = [
        &|| fs::write(&format, [0; 80]).unwrap(),
        &|| fs::remove_file(&format).unwrap(),
        &|| fs::write(index().join("db"), "?".repeat(999)).unwrap(),
        &|| fs::remove_dir_all(index()).unwrap(),
        &|| fs::remove_file(store.join("seal")).unwrap(),
        &|| fs::write(&journal, [fs::read(&journal).unwrap(), vec![0; 5000]].concat()).unwrap(),
    ];
    for (number, mishap) in mishaps.iter().enumerate() {
        mishap();
        gateway.run().await;
        gateway.chat(ADMIN).ask(&format!("say round{number}"), &format!("round{number}")).await;
        gateway.kill().await;
    }
    gateway.run().await;
    assert_eq!(
        gateway.said("telegram:1001", "assistant").await,
        ["apricot", "round0", "round1", "round2", "round3", "round4", "round5"]
    );
    assert!(!gateway.path("data/set-aside").exists());
}

#[tokio::test]
async fn deeply_nested_tool_arguments_survive_a_restart_and_a_backup() {
    let setup = Setup::default().provider_key("delegate_to = ['echo']").with("[providers.echo]");
    let mut gateway = Gateway::start(setup).await;
    for depth in 120..130 {
        let nested = format!(r#"{{"deep":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        let id = format!("web:{depth}");
        gateway
            .post(&format!("{id}/messages"), serde_json::json!({"text": format!("tool check_tasks {nested}")}))
            .await;
        gateway.idle(&id).await;
    }
    gateway.ok(&["backup", "b.jsonl"]).await;
    gateway.kill().await;
    gateway.ok(&["restore", "b.jsonl", "--force"]).await;
    gateway.run().await;
    for depth in 120..130 {
        assert!(gateway.said(&format!("web:{depth}"), "assistant").await[0].starts_with("result: "), "{depth}");
    }
    has_all(&gateway.ok(&["repair"]).await, &["no new damage"]);
}

#[tokio::test]
async fn a_deleted_journal_is_written_again_and_a_deleted_snapshot_is_reported() {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.chat(ADMIN).ask("say apricot", "apricot").await;
    fs::remove_file(gateway.path("data/store/journal-000001")).unwrap();
    gateway.ok(&["repair"]).await;
    gateway.chat(MEMBER).ask("say blueberry", "blueberry").await;
    gateway.crash().await;
    assert_eq!(gateway.said("telegram:1001", "assistant").await, ["apricot"]);

    gateway.kill().await;
    ["snapshot-000002", "seal"].iter().for_each(|name| fs::remove_file(gateway.path("data/store").join(name)).unwrap());
    has_all(&gateway.cli(&["backup", "b.jsonl"], "").await.2, &["goes on without", "snapshot-000002"]);
}

#[tokio::test]
async fn a_backup_of_a_running_gateway_says_if_the_store_has_lost_records() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.chat(ADMIN).ask("say apricot", "apricot").await;
    spoil(&gateway, "say apricot", |bytes| bytes.fill(b'?'));
    has_all(&gateway.ok(&["backup", "b.jsonl"]).await, &["Wrote", "goes on without", "telegram:1001"]);
}
