//! The main flow in Firefox and WebKit, and behind Caddy as docs/users/web.md sets that up.

use tokio::process::Command;

use super::CHAT;
use crate::agents::{Agent, Stage};
use crate::support::browser::{Browser, Engine};
use crate::support::{PNG, eventually, free_port};

async fn main_flow(stage: &mut Stage, page: &Browser) {
    stage.sh("git init -q .");
    page.sees("h1", "Home").await;
    page.go(super::IN_THE_CHAT).await;
    page.sees(".controls", "Plan").await;
    std::fs::write(stage.path("a.png"), PNG).unwrap();
    page.run("document.querySelector('[type=file]').hidden = false").await;
    page.keys("[type=file]", stage.path("a.png").to_str().unwrap()).await;
    page.sees(".composer .chip", "a.png").await;
    page.client.refresh().await.unwrap();
    page.ask("images", "images: 1").await;

    page.say("slow 60").await;
    page.sees(".live", "tick2").await;
    page.click("Stop").await;
    page.sees(".answer", "tick0 tick1").await;
    stage.idle(CHAT).await;
    page.say("run echo new > made.txt").await;
    page.click("Allow").await;
    page.click("Diff").await;
    page.sees(".line.added", "new").await;
    page.click("Back to the chat").await;

    let listen = stage.request(reqwest::Method::GET, "", false).build().unwrap().url().authority().to_owned();
    stage.kill().await;
    stage.write("config.toml", &stage.read("config.toml").replace("127.0.0.1:0", &listen));
    page.say("recall").await;
    page.sees(".banner", "Not sent yet: 1").await;
    stage.run().await;
    page.sees(".answer", "made.txt | recall").await;
    page.click("Log out").await;
    page.sees(".login", "Log in").await;
}

async fn in_browser(engine: Engine) {
    let mut stage = Stage::start(Agent::Claude).await;
    let page = Browser::of(engine, &[], &stage.login_link().await).await;
    page.client.set_window_size(1100, 800).await.unwrap();
    main_flow(&mut stage, &page).await;
}

#[tokio::test]
#[ignore = "needs Firefox: run tests/run-browsers"]
async fn in_firefox() {
    in_browser(Engine::Firefox).await;
}

#[tokio::test]
#[ignore = "needs WebKit: run tests/run-browsers"]
async fn in_webkit() {
    in_browser(Engine::WebKit).await;
}

#[tokio::test]
#[ignore = "needs Caddy: run tests/run-browsers"]
async fn behind_an_https_proxy() {
    let (mut stage, port) = (Stage::start(Agent::Claude).await, free_port());
    let block = |language: &str| {
        include_str!("../../../docs/users/web.md")
            .split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split_once("```")
            .unwrap()
            .0
    };
    let listen = stage.request(reqwest::Method::GET, "", false).build().unwrap().url().authority().to_owned();
    // In place of a public certificate and port, Caddy's own on loopback.
    let local = format!(
        "{{\nadmin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\nhttps_port {port}\n}}\n"
    );
    stage.write("Caddyfile", &(local + &block("caddyfile").replace("127.0.0.1:8787", &listen)));
    let mut caddy = Command::new("caddy");
    caddy
        .arg("run")
        .current_dir(stage.path(""))
        .env("HOME", stage.path("home"))
        .stderr(std::fs::File::create(stage.path("caddy.log")).unwrap());
    let _caddy = caddy.kill_on_drop(true).spawn().unwrap();
    eventually(async || stage.read("caddy.log").contains("certificate obtained").then_some(()))
        .await
        .expect("Caddy serves");
    stage.edit("[server]\n", block("toml")).await;

    let link = stage.ok(&["open"]).await.lines().nth(1).unwrap().to_owned();
    let resolve = format!("--host-resolver-rules=MAP bot.example.com:443 127.0.0.1:{port}");
    let page = Browser::of(Engine::Chromium, &[&resolve, "--ignore-certificate-errors"], &link).await;
    page.holds("location.origin == 'https://bot.example.com' && navigator.serviceWorker.controller").await;
    assert_eq!(page.client.get_named_cookie("threadline").await.unwrap().secure(), Some(true));
    main_flow(&mut stage, &page).await;
}
