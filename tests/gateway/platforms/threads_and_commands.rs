//! How Slack, Discord, Matrix and WeCom each do threads, commands, buttons and previews.

use serde_json::json;
use threadline_channels::Loose;

use super::conformance::in_group;
use super::discord::Discord;
use super::matrix::Matrix;
use super::slack::Slack;
use super::wecom::WeCom;
use super::*;
use crate::support::{MEMBER, has_all, until};

#[tokio::test]
async fn a_thread_is_a_conversation_that_knows_its_root() {
    for platform in [Slack::start().await as Arc<dyn StandIn>, Discord::start().await, Matrix::start().await] {
        let room = Room::open(platform, "", Setup::default()).await;
        room.tell(in_group(ADMIN, "say outside"), "outside").await;
        let answer = room.tell(Said { topic: Some(4), ..in_group(ADMIN, "recall") }, "recall: ").await;
        let told = room.model.requests().last().unwrap().to_string();
        assert!(
            answer.topic == Some(4) && told.contains("> the root") && !told.contains("outside"),
            "{answer:?} {told}"
        );
    }
}

#[tokio::test]
async fn a_running_turn_shows_and_an_answer_notifies_nobody() {
    let platforms =
        [Slack::start().await as Arc<dyn StandIn>, Discord::start().await, Matrix::start().await, WeCom::start().await];
    let check = async |platform: Arc<dyn StandIn>| {
        let room = Room::open(platform, "", Setup::default()).await;
        room.platform.say(&said("wait"));
        room.find("the preview", Bubble::is_live).await;
        room.model.release();
        room.sees("waited").await;
        until("the preview is over", || !room.platform.bubbles().iter().any(Bubble::is_live)).await;
        // Each stand-in panics at a mention that would be live.
        room.ask("say @everyone <!channel> `<!here>` <@U1> @room @all a_b_c", "a_b_c").await;
    };
    futures_util::future::join_all(platforms.map(check)).await;
}

#[tokio::test]
async fn where_a_slash_is_swallowed_notices_spell_commands_with_an_exclamation_mark() {
    for platform in [Slack::start().await as Arc<dyn StandIn>, Matrix::start().await] {
        let room = Room::open(platform, "", Setup::default()).await;
        room.ask("!nwe", "Unknown command !nwe. Did you mean !new?").await;
        room.ask("!HELP", "\n!stop – ").await;
        room.ask("!!new", "echo: !new").await;
        room.tell(Said { mention: false, ..in_group(MEMBER, "!whoami") }, "1002").await;
    }
}

#[tokio::test]
async fn slacks_and_discords_own_commands_work() {
    let room = Room::open(Slack::start().await, "", Setup::default()).await;
    for (text, answer) in [("", "!stop – "), ("queue say one", "one")] {
        room.platform.sender().push(json!({"command": "/threadline", "text": text, "user_id": "U1001", "channel_id": "D1001", "trigger_id": answer}));
        room.sees(answer).await;
    }

    let room = Room::open(Discord::start().await, "", Setup::default()).await;
    until("the menu is there", || {
        room.platform.records().commands.items().iter().any(|command| command["name"] == "new")
    })
    .await;
    room.platform.interact(
        MEMBER,
        discord::GROUP,
        2,
        json!({"name": "queue", "options": [{"value": "say one"}]}),
        &Value::Null,
    );
    assert!(room.sees("one").await.in_group);
    until("it is confirmed in private", || {
        room.platform.records().callbacks.iter().any(|callback| callback["data"]["flags"] == 64)
    })
    .await;
    std::fs::write(room.path("work/big.bin"), vec![0; 11 << 20]).unwrap();
    room.ask("/get big.bin", "big.bin is too large for this platform, whose limit is 10 MB").await;
}

#[tokio::test]
async fn on_matrix_only_its_sender_can_edit_a_message() {
    let room = Room::open(Matrix::start().await, "on_busy = 'queue'", Setup::default()).await;
    room.platform.say(&in_group(ADMIN, "wait"));
    let queued = room.platform.say(&in_group(ADMIN, "say first"));
    room.sees("Queued").await;
    for (user, text) in [(ADMIN, "Bot: say mended"), (MEMBER, "say forged")] {
        let (new, relation) =
            (json!({"msgtype": "m.text", "body": text}), json!({"rel_type": "m.replace", "event_id": queued}));
        room.platform.push(
            matrix::GROUP,
            user,
            "m.room.message",
            json!({"msgtype": "m.text", "body": "* x", "m.new_content": new, "m.relates_to": relation}),
        );
    }
    room.platform.sender().settled().await;
    room.model.release();
    room.find("the edited message's answer", |bubble| bubble.text == "mended").await;
}

#[tokio::test]
async fn matrix_says_that_it_cannot_decrypt() {
    let room = Room::open(Matrix::start().await, "", Setup::default()).await;
    room.platform.push(
        "!dm:1001",
        ADMIN,
        "m.room.encrypted",
        json!({"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AA"}),
    );
    if cfg!(feature = "matrix-encryption") {
        room.sees("did not give me the key").await;
    } else {
        room.sees("this room is encrypted").await;
        has_all(&room.ok(&["doctor"]).await, &["--features matrix-encryption"]);
    }
}

#[tokio::test]
async fn wecoms_card_can_be_pressed_in_a_group_that_refuses_pushes() {
    let room = Room::open(WeCom::start().await, "", Setup::unruly()).await;
    room.platform.records().refuses_group_pushes = true;
    room.platform.say(&in_group(ADMIN, "permit"));
    let card = room.find("the card", |bubble| bubble.in_group && !bubble.buttons.is_empty()).await;
    room.press(ADMIN, &card, "Allow");
    room.sees("outcome: yes").await;
    until("no stream spins", || room.platform.records().open_streams.is_empty()).await;
}

#[tokio::test]
async fn init_sets_each_up_from_a_first_message() {
    let (slack, discord, matrix, wecom) =
        (Slack::start().await, Discord::start().await, Matrix::start().await, WeCom::start().await);
    let api = |url: &std::sync::OnceLock<String>| format!("--api-url {}/api", url.get().unwrap());
    let cases: [(Arc<dyn StandIn>, _, _); 4] = [
        (
            slack.clone(),
            format!("--app-token {} --bot-token {} {}", slack::TOKENS[0], slack::TOKENS[1], api(&slack.url)),
            "U1001",
        ),
        (
            discord.clone(),
            format!("--channel discord --token {} {}", discord::TOKEN, api(&discord.url)),
            "oauth2/authorize?client_id=7",
        ),
        (
            matrix.clone(),
            format!("--homeserver {} --access-token {}", matrix.url.get().unwrap(), matrix::TOKEN),
            "@user:1001",
        ),
        (
            wecom.clone(),
            format!("--bot-id {} --secret {} --api-url {}", wecom::BOT[0], wecom::BOT[1], wecom.socket_url()),
            "user1001",
        ),
    ];
    for (platform, flags, printed) in cases {
        let gateway = Gateway::prepare(Setup::default()).await;
        let arguments: Vec<_> = "init --yes --force --provider echo".split(' ').chain(flags.split(' ')).collect();
        let mut init = gateway
            .command(&arguments)
            .stdout(std::fs::File::create(gateway.path("printed")).unwrap())
            .spawn()
            .unwrap();
        until("it waits", || gateway.read("printed").contains("Waiting…")).await;
        platform.say(&said(gateway.read("printed").split_once("the code ").unwrap().1));
        assert!(crate::support::eventually(async || init.try_wait().unwrap()).await.unwrap().success());
        has_all(&gateway.read("printed"), &[printed, "Wrote"]);
        assert!(!gateway.read("config.toml").contains("-secret") && gateway.read("config.toml").contains("1001\"]"));
    }
    let (_, printed, _) = Gateway::prepare(Setup::default())
        .await
        .cli(&["init", "--force", "--provider", "echo", "--channel", "slack"], "")
        .await;
    has_all(&printed, &["socket_mode_enabled: true"]);
}
