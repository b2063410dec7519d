//! `init`, `doctor`, `service`, and an admin's day from an empty home folder.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::telegram::{Fault, TOKEN};
use crate::support::{ADMIN, Gateway, PNG, Setup, has_all, until};

const CONFIG: &str = "home/.config/threadline/config.toml";

async fn empty_home() -> Gateway {
    let gateway = Gateway::prepare(Setup { env: vec![("PATH".into(), String::new())], ..Setup::default() }).await;
    std::fs::remove_file(gateway.path("config.toml")).unwrap();
    gateway
}

#[tokio::test]
async fn from_an_empty_home_through_a_live_edit_and_a_restore_the_thread_holds() {
    let mut gateway = empty_home().await;
    let (mut chat, model) = (gateway.chat(ADMIN), gateway.model.url.clone());
    gateway.chat(66).say("an old message from someone else");
    chat.say("say seven");
    let typed = format!("opnai\nOpenAI\n{model}/\nmodel-a\n\n\n1:mistyped-token\n {TOKEN} \r\nn\nY\n");
    let (done, output, questions) =
        gateway.cli(&["init", "--api-url", &gateway.telegram.url, "--listen", "127.0.0.1:0"], &typed).await;
    assert!(done, "{output}{questions}");
    has_all(&(output + &questions), &["refuses the token", "@test_bot", "User 1001 (@User1001, id 1001) wrote"]);
    let dotenv = gateway.path("home/.config/threadline/.env");
    assert_eq!(dotenv.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(gateway.read(CONFIG).contains("admins = [\"1001\"]   #") && !gateway.read(CONFIG).contains(TOKEN));
    gateway.ok(&["doctor"]).await;
    gateway.run().await;
    chat.sees("seven").await;
    gateway.telegram.records().files.insert("p".into(), PNG.into());
    chat.send(json!({"photo": [{"file_id": "p"}], "caption": "images"}));
    chat.sees("images: 1").await;

    for round in 0..4 {
        let speeds = format!(
            "{}chat_sends_per_second = {}\n",
            gateway.read(CONFIG).split("chat_sends").next().unwrap(),
            500 + round
        );
        gateway.write(CONFIG, &speeds);
        let traffic = async {
            for number in 0..10 {
                chat.ask(&format!("say n{round}-{number}."), &format!("n{round}-{number}.")).await;
            }
        };
        tokio::join!(gateway.reloaded(), traffic);
    }
    until("each edit has reopened the channel", || gateway.telegram.calls("setMyCommands").len() == 6).await;
    has_all(&gateway.ok(&["backup", "day.jsonl"]).await, &["conversations: 1, attachments: 1"]);
    gateway.fails(&["restore", "day.jsonl", "--force"], "already running").await;
    gateway.kill().await;
    std::fs::remove_dir_all(gateway.path("home/.local/share/threadline")).unwrap();
    gateway.ok(&["restore", "day.jsonl"]).await;
    gateway.run().await;
    let recalled = chat.recall().await;
    assert!(recalled.starts_with("recall: say seven") && recalled.matches("say n").count() == 40, "{recalled}");
    chat.ask("images", "images: 1").await;
    assert_eq!(chat.count("New session"), 0);
}

#[tokio::test]
async fn init_runs_on_flags_alone_and_overwrites_nothing_unasked() {
    let mut gateway = empty_home().await;
    let url = gateway.telegram.url.clone();
    let flags = ["init", "--yes", "--api-url", &url, "--listen", "127.0.0.1:0", "--admin", "@User1001", "--token"];
    gateway.fails(&[&flags[..], &["1:wrong-token"]].concat(), "nothing was written").await;
    gateway.fails(&["init"], "give --provider").await;
    gateway.write("home/.config/threadline/.env", "KEPT=1\r\nTELEGRAM_BOT_TOKEN=old");
    gateway.ok(&[&flags[..], &[TOKEN]].concat()).await;
    assert_eq!(gateway.read("home/.config/threadline/.env"), format!("KEPT=1\nTELEGRAM_BOT_TOKEN='{TOKEN}'\n"));
    gateway.run().await;
    gateway.chat(ADMIN).ask("/whoami", "You are an admin").await;

    let before = gateway.read(CONFIG);
    gateway.fails(&["init", "--yes"], "--force replaces it").await;
    gateway
        .ok(&["init", "--yes", "--force", "--provider", "claude", "--workspace", "a \"b\" ${c}", "--roots", "~/code"])
        .await;
    assert!(gateway.read(CONFIG).contains(&format!("\nroots = [\"{}\"]", gateway.path("home/code").display())));
    assert_eq!(gateway.read(&format!("{CONFIG}.bak")), before);
    has_all(&gateway.ok(&["check"]).await, &["/a \"b\" ${c}, permissions ask", ".local/share/threadline"]);
}

#[tokio::test]
async fn doctor_names_each_fault_with_its_fix_and_leaves_a_running_gateway_alone() {
    let mut gateway = Gateway::prepare(Setup::default().with("groups = [-5]")).await;
    gateway.chat(ADMIN).say("say waiting");
    has_all(&gateway.ok(&["doctor"]).await, &["has model-a", "@test_bot", "/setprivacy"]);
    gateway.telegram.fail(|method, _| (method == "getUpdates").then_some(Fault::Refuse(409, "Conflict")));
    gateway.fails(&["doctor"], "another program seems to use this bot's token; stop it").await;
    gateway.telegram.mend();
    gateway.telegram.records().webhook = Some(json!({"url": "https://other.example/hidden-path"}));
    assert!(!gateway.fails(&["doctor"], "a webhook at other.example;").await.contains("hidden-path"));
    assert!(gateway.model.requests().is_empty() && !gateway.path("data").exists());

    gateway.run().await;
    gateway.chat(ADMIN).sees("waiting").await;
    let trial_polls = || gateway.telegram.calls("getUpdates").iter().filter(|poll| poll["limit"] == 1).count();
    has_all(&gateway.ok(&["doctor", "--json"]).await, &["it is running"]);
    assert_eq!(trial_polls(), 2);
    gateway.edit("groups = [-5]", "[providers.claude]\ncommand = './absent'\nworkspace = 'config.toml/x'").await;
    gateway.edit("'model-a'", "'modl-a'").await;
    has_all(
        &gateway.fails(&["doctor"], "2 of the checks failed").await,
        &["install it", "fix `workspace`", "meant to be model-a?"],
    );
}

#[tokio::test]
async fn a_service_file_carries_any_path_and_completions_are_printed() {
    let gateway =
        Gateway::prepare(Setup { env: vec![("PATH".into(), "/a b/100%:.".into())], ..Setup::default() }).await;
    gateway.write("it's <$1>/config.toml", "provider = 'echo'");
    let service = ["--config", "it's <$1>/config.toml", "service"];
    gateway.fails(&[&service[..], &["install"]].concat(), "cannot run `systemctl --user daemon-reload`").await;
    let unit = "home/.config/systemd/user/threadline.service";
    has_all(&gateway.read(unit), &["/it's <$$1>/config.toml\" \"run\"\n", "Environment=\"PATH=/a b/100%%\"\n"]);
    has_all(
        &gateway.ok(&[&service[..], &["show", "--manager", "launchd"]].concat()).await,
        &["&lt;$1&gt;/config.toml</string>"],
    );
    gateway.ok(&["service", "uninstall", "--no-start"]).await;
    assert!(!gateway.path(unit).exists());
    has_all(&gateway.ok(&["completions", "bash"]).await, &["doctor", "--app-secret"]);
}
