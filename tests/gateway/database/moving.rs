//! From the data folder into a database, and back.

use super::CHAT;
use crate::support::postgres::Server;
use crate::support::{ADMIN, Gateway, PNG, Setup, has_all};

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn a_backup_moves_a_gateway_either_way_and_no_start_hides_a_store() {
    let (server, mut gateway) = (Server::start(), Gateway::start(Setup::default()).await);
    let (in_folder, token) = (gateway.read("config.toml"), gateway.read("data/api_token"));
    let in_database = format!("{in_folder}[store]\nurl = '{}'", server.url());
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.records().files.insert("p".into(), PNG.into());
    chat.send(serde_json::json!({"photo": [{"file_id": "p"}], "caption": "say one"}));
    chat.sees("one").await;

    for (config, refusal, word) in [(&in_database, "holds a store", "two"), (&in_folder, "is in PostgreSQL", "three")] {
        gateway.ok(&["backup", "moving"]).await;
        gateway.signal(rustix::process::Signal::TERM);
        assert!(gateway.exited().await && !gateway.read("moving").contains(&token));
        gateway.write("config.toml", config);
        gateway.fails(&["run"], refusal).await;
        gateway.fails(&["restore", "moving"], "--force").await;
        has_all(&gateway.ok(&["restore", "--force", "moving"]).await, &["conversations: 1, attachments: 1"]);
        has_all(&gateway.ok(&["doctor"]).await, &["conversations in it: 1"]);
        gateway.run().await;
        chat.ask("images", "images: 1").await;
        chat.ask(&format!("say {word}"), word).await;
        assert_eq!(
            (gateway.idle(CHAT).await["session"]["id"].as_u64(), gateway.read("data/api_token")),
            (Some(1), token.clone())
        );
    }
    has_all(&chat.recall().await, &["say one", "say two", "say three"]);

    // What a restore replaces in the database is kept as a backup.
    let other = gateway.twin();
    other.write("config.toml", &in_database);
    other.fails(&["restore", gateway.path("moving").to_str().unwrap()], "the database already has a store").await;
    other.ok(&["restore", "--force", gateway.path("moving").to_str().unwrap()]).await;
    assert!(other.files_with("data", "say two")[0].ends_with("database.jsonl"));
    has_all(&other.ok(&["erase", "--yes", CHAT]).await, &["The database's own files", "before-restore-"]);
    let left =
        "SELECT count(*) FROM threadline_records WHERE position('say two' IN value) + position('PNG' IN value) > 0";
    assert_eq!(server.sql(left), "0");
}
