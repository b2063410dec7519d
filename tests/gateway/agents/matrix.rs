//! The real Claude Code behind a real Synapse, with matrix-nio as the person.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use threadline_channels::Loose;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::{Agent, Stage};
use crate::support::{eventually, free_port, until};

const BOT: &str = "@bot:localhost";

struct Synapse {
    url: String,
    folder: tempfile::TempDir,
    _process: Child,
}

fn python(folder: &Path) -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("target/synapse/bin/python"));
    command.env_clear().current_dir(folder).kill_on_drop(true);
    command
}

impl Synapse {
    async fn start() -> Self {
        let (folder, port, plenty) =
            (tempfile::tempdir().unwrap(), free_port(), json!({"per_second": 1000, "burst_count": 1000}));
        let config = json!({
            "server_name": "localhost", "report_stats": false, "signing_key": format!("ed25519 a {}", "A".repeat(43)),
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}}, "trusted_key_servers": [], "federation_domain_whitelist": [],
            "listeners": [{"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}],
            "enable_registration": true, "enable_registration_without_verification": true, "bcrypt_rounds": 4, "rc_message": plenty,
        });
        std::fs::write(folder.path().join("synapse.yaml"), config.to_string()).unwrap();
        let log = std::fs::File::create(folder.path().join("log")).unwrap();
        let process = python(folder.path())
            .args(["-m", "synapse.app.homeserver", "-c", "synapse.yaml"])
            .stderr(log)
            .spawn()
            .unwrap();
        let synapse = Self { url: format!("http://127.0.0.1:{port}"), folder, _process: process };
        until("Synapse listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        synapse
    }

    async fn post(&self, route: &str, token: &str, body: Value) -> Value {
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .post(format!("{}/_matrix/client/v3/{route}", self.url));
        let request = if token.is_empty() { request } else { request.bearer_auth(token) };
        request.json(&body).send().await.unwrap().error_for_status().unwrap().json().await.unwrap()
    }

    /// Returns the access token.
    async fn register(&self, name: &str) -> String {
        let account = json!({"username": name, "password": "password", "auth": {"type": "m.login.dummy"}});
        self.post("register", "", account).await["access_token"].text().into()
    }
}

struct Person<'a> {
    stage: Stage,
    synapse: &'a Synapse,
    client: Child,
    steps: usize,
    /// How many of the bot's messages have been looked at.
    read: usize,
}

impl<'a> Person<'a> {
    async fn join(synapse: &'a Synapse, token: &str, kind: &str) -> Self {
        synapse.register("ada").await;
        let table = format!(
            "[channels.matrix]\nhomeserver = '{}'\naccess_token = '{token}'\nallow = '@ada:localhost'\non_busy = 'queue'",
            synapse.url
        );
        let stage = Stage::with(Agent::Claude, |setup| setup.with(&table)).await;
        stage.logs("connected as @bot", 1).await;
        let (script, output) = (
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/synapse/person.py"),
            std::fs::File::create(synapse.folder.path().join("seen")),
        );
        let client = python(synapse.folder.path())
            .arg(script)
            .args([&synapse.url, "ada", BOT, kind])
            .stdin(Stdio::piped())
            .stdout(output.unwrap())
            .spawn();
        Self { stage, synapse, client: client.unwrap(), steps: 0, read: 0 }
    }

    fn lines_with(&self, field: &str) -> Vec<Value> {
        let seen = std::fs::read_to_string(self.synapse.folder.path().join("seen")).unwrap();
        seen.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|line| !line[field].is_null())
            .collect()
    }

    async fn does(&mut self, step: Value) {
        self.client.stdin.as_mut().unwrap().write_all(format!("{step}\n").as_bytes()).await.unwrap();
        self.steps += 1;
        until("the step is done", || self.lines_with("sent").len() == self.steps).await;
    }

    async fn sees(&mut self, text: &str) -> Value {
        let has_it =
            |(_, line): &(usize, Value)| line["text"].text().contains(text) && !line["text"].text().starts_with('⏳');
        let found =
            eventually(async || self.lines_with("id").into_iter().enumerate().skip(self.read).find(has_it)).await;
        let (index, line) = found.unwrap_or_else(|| {
            panic!("never {text:?} in {:#}\n{}", json!(self.lines_with("id")), self.stage.read("log"))
        });
        self.read = index + 1;
        line
    }

    async fn asks(&mut self, text: &str, answer: &str) -> Value {
        self.does(json!({"text": text})).await;
        self.sees(answer).await
    }
}

async fn the_thread_holds(kind: &str) {
    let synapse = Synapse::start().await;
    let token = synapse.register("bot").await;
    let mut ada = Person::join(&synapse, &token, kind).await;
    ada.asks("say one", "one").await;
    ada.asks("recall", "recall: say one | recall").await;
    let card = ada.asks("run touch made.txt", "1️⃣ Allow: !approve").await;
    ada.does(json!({"react": "1️⃣", "to": card["id"]})).await;
    ada.sees("result:").await;
    assert!(ada.stage.work("made.txt").exists());

    // More is said than one sync gives, and the bot does not answer notices.
    ada.stage.kill().await;
    ada.does(json!({"text": "say two"})).await;
    for _ in 0..55 {
        ada.does(json!({"text": "talk", "msgtype": "m.notice"})).await;
    }
    ada.does(json!({"text": "recall"})).await;
    ada.stage.run().await;
    ada.sees("recall: say one | recall | run touch made.txt | say two | recall").await;

    ada.does(json!({"file": "in the file", "text": "say got-it"})).await;
    ada.sees("got-it").await;
    assert_eq!(ada.stage.files_with("data/attachments", "in the file").len(), 1);
    std::fs::write(ada.stage.work("out.txt"), "from the folder").unwrap();
    assert_eq!(ada.asks("!get out.txt", "out.txt").await["file"], "from the folder");

    let keys = async || synapse.post("keys/query", &token, json!({"device_keys": {BOT: []}})).await;
    let device = keys().await["device_keys"][BOT].as_object().unwrap().keys().next().unwrap().clone();
    ada.stage.ok(&["backup", "backup.file"]).await;
    // Each claim has the bot publish one more key, so the restored one tries an id that is taken.
    let claim = json!({"one_time_keys": {BOT: {device: "signed_curve25519"}}});
    assert!(synapse.post("keys/claim", &token, claim.clone()).await["one_time_keys"][BOT].is_object());
    ada.does(json!({"text": "!whoami", "reply_to": ".."})).await;
    ada.sees("admin").await;
    ada.stage.kill().await;
    synapse.post("keys/claim", &token, claim).await;
    std::fs::remove_dir_all(ada.stage.path("data")).unwrap();
    ada.stage.ok(&["restore", "backup.file"]).await;
    ada.stage.run().await;
    ada.asks("!new", "New session").await;
    ada.asks("recall", "recall: recall").await;
    assert!(ada.lines_with("id").iter().all(|line| line["encrypted"] == (kind == "encrypted")));
    assert!(!ada.stage.read("log").contains("not cross-signed"));

    // A data folder that lacks the device's keys must not replace them.
    let before = keys().await;
    assert!(before["master_keys"][BOT].is_object(), "{before}");
    ada.stage.kill().await;
    std::fs::remove_dir_all(ada.stage.path("data")).unwrap();
    ada.stage.run().await;
    ada.stage.logs("log in again for a token that nothing else uses", 1).await;
    assert_eq!(keys().await, before);
}

#[tokio::test]
#[ignore = "needs Synapse, the pinned agents and the feature matrix-encryption: run tests/run-real"]
async fn the_thread_holds_in_a_plain_room() {
    the_thread_holds("plain").await;
}

#[tokio::test]
#[ignore = "needs Synapse, the pinned agents and the feature matrix-encryption: run tests/run-real"]
async fn the_thread_holds_in_an_encrypted_room() {
    the_thread_holds("encrypted").await;
}
