//! The web page in a real browser, and the guards around it.

mod admin;
mod buttons;
mod chat;
mod config;
mod logins;
mod other_browsers;
mod push;
mod screens;
mod unsent;
mod work;

use serde_json::json;

use crate::agents::{Agent, Stage};
use crate::support::browser::Browser;
use crate::support::network::Network;
use crate::support::{Gateway, Setup};

const CHAT: &str = "web:one";
const IN_THE_CHAT: &str = "#chat/web%3Aone";

/// A browser that is logged in, and shows the empty chat `CHAT`.
async fn visit(gateway: &Gateway) -> (Browser, Network) {
    let (network, link) = (Network::to(gateway).await, gateway.login_link().await);
    let page = Browser::open(&format!("{}{}", network.url, &link[link.find("/login").unwrap()..])).await;
    page.sees("h1", "Home").await;
    page.go(IN_THE_CHAT).await;
    page.sees(".controls", "Plan").await;
    (page, network)
}

async fn open(setup: Setup) -> (Gateway, Browser, Network) {
    let gateway = Gateway::start(setup).await;
    let (page, network) = visit(&gateway).await;
    (gateway, page, network)
}

async fn with_claude() -> (Stage, Browser, Network) {
    let stage = Stage::start(Agent::Claude).await;
    let (page, network) = visit(&stage).await;
    (stage, page, network)
}

/// What makes Claude Code ask two questions in a row.
fn two_questions() -> String {
    let question = |text, labels: [&str; 2]| {
        let options = labels.map(|label| json!({"label": label, "description": ""}));
        json!({"question": text, "header": "Pick", "multiSelect": false, "options": options})
    };
    format!(
        "tool AskUserQuestion {}",
        json!({"questions": [question("Colour?", ["Red", "Blue"]), question("Size?", ["Big", "Small"])]})
    )
}
