//! The vendors' own SDKs against the stand-ins, so that those mirror no mistake of the gateway's.
//!
//! Each script in `tests/sdks` is a bot that answers a message with "sdk: " and its text.

use std::path::Path;
use std::sync::Arc;

use tokio::process::Command;

use super::dingtalk::{self, DingTalk};
use super::feishu::{self, Feishu};
use super::{StandIn, discord, said, slack, wecom};
use crate::support::until;

async fn echoes(platform: Arc<dyn StandIn>, script: &str, arguments: &[&str], answers: usize) {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let program = if script.ends_with(".py") { root.join("target/sdks/bin/python") } else { "node".into() };
    let mut command = Command::new(program);
    command.arg(root.join("tests/sdks").join(script)).args(arguments).current_dir(&folder).kill_on_drop(true);
    let _bot = command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).spawn().unwrap();
    if platform.sender().is_webhook() {
        platform.sender().reach(folder.path().join("endpoint.json"), "main");
    }
    // It drops what comes between the handshake and its first ping.
    until("the SDK listens", || script != "feishu.cjs" || platform.sender().events().pings > 0).await;
    platform.say(&said("你好"));
    until("the SDK's answers", || platform.bubbles().len() >= answers).await;
    platform.sender().settled().await;
    assert!(platform.bubbles().iter().all(|bubble| bubble.text == "sdk: 你好"), "{:?}", platform.bubbles());
}

#[tokio::test]
#[ignore = "needs the pinned SDKs: run tests/run-real"]
async fn feishus_sdks_work_with_the_stand_in() {
    for (script, transport) in [("feishu.py", "socket"), ("feishu.py", "webhook"), ("feishu.cjs", "socket")] {
        let platform = Feishu::start(transport == "webhook").await;
        let url = platform.url.get().unwrap().clone();
        echoes(platform, script, &[&[&url, transport], &feishu::APP[..]].concat(), 2).await;
    }
}

#[tokio::test]
#[ignore = "needs the pinned SDKs: run tests/run-real"]
async fn dingtalks_sdks_work_with_the_stand_in() {
    for (script, answers) in [("dingtalk.py", 2), ("dingtalk.cjs", 1)] {
        let platform = DingTalk::start(false).await;
        let url = platform.url.get().unwrap().clone();
        echoes(platform, script, &[&[url.as_str()], &dingtalk::APP[..]].concat(), answers).await;
    }
}

#[tokio::test]
#[ignore = "needs the pinned SDKs: run tests/run-real"]
async fn slacks_sdk_discord_js_and_wecoms_sdk_work_with_their_stand_ins() {
    let (slack, discord, wecom) =
        (slack::Slack::start().await, discord::Discord::start().await, wecom::WeCom::start().await);
    echoes(slack.clone(), "slack.cjs", &[slack.url.get().unwrap(), slack::TOKENS[0], slack::TOKENS[1]], 2).await;
    echoes(discord.clone(), "discord.cjs", &[discord.url.get().unwrap(), discord::TOKEN], 2).await;
    echoes(wecom.clone(), "wecom.cjs", &[&wecom.socket_url(), wecom::BOT[0], wecom::BOT[1]], 3).await;
}
