//! Every screen, on a desktop and a phone, in light and dark. With `SCREENSHOTS=folder`, each is saved there.

use serde_json::{Value, json};

use super::{CHAT, IN_THE_CHAT, two_questions, visit};
use crate::agents::{Agent, Stage};
use crate::support::browser::{Browser, ENTER};
use crate::support::{MEMBER, Setup, eventually};

const SERIOUS_FINDINGS: &str = "return axe.run().then(({violations}) => violations.filter(v => ['serious', 'critical'].includes(v.impact)) \
                                .flatMap(v => v.nodes.map(n => `${v.id}: ${n.html} ${n.failureSummary}`)))";
/// A link in a sentence is as high as its line.
const TOO_SMALL_OR_TOO_WIDE: &str = "const small = [...document.querySelectorAll('a, button, input, select, textarea, [role=option]')] \
    .filter(e => e.checkVisibility() && !e.closest('.prose p') && Math.min(e.offsetWidth, e.offsetHeight) < 44); \
    const wide = [...document.querySelectorAll('html, .scroller, .composer, dialog')].filter(e => e.scrollWidth > e.clientWidth); \
    return [...small, ...wide].map(e => e.outerHTML.slice(0, 200))";

async fn examine(page: &Browser, name: &str, on_a_phone: bool) {
    page.counts(".faint", "Loading", 0).await;
    for scheme in ["dark", "light"] {
        page.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )
        .await;
        assert_eq!(page.run(SERIOUS_FINDINGS).await, json!([]), "{name} in {scheme}");
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            let file = format!("{folder}/{}-{scheme}-{name}.png", if on_a_phone { "phone" } else { "desktop" });
            std::fs::write(file, page.client.screenshot().await.unwrap()).unwrap();
        }
    }
    if on_a_phone {
        assert_eq!(page.run(TOO_SMALL_OR_TOO_WIDE).await, json!([]), "{name}");
    }
}

async fn fill(stage: &Stage) {
    stage.sh("git init -q . && printf 'def total(items):\\n    return sum(items)\\n' > cart.py && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first");
    let send = async |chat: &str, text: &str| stage.post(&format!("{chat}/messages"), json!({"text": text})).await;
    let asked = async |chat: &str| stage.view(chat, |view: &Value| view["requests"][0].is_object()).await;
    send(
        CHAT,
        "run sed -i 's/sum(items)/round(sum(item.price * item.count for item in items), 2)/' cart.py; echo 3 passed",
    )
    .await;
    asked(CHAT).await;
    send(CHAT, "/approve").await;
    eventually(async || stage.said(CHAT, "notice").await.concat().contains("1 file").then_some(())).await.unwrap();
    send(CHAT, "/name Round the cart's total").await;
    send(CHAT, "run rm -r build").await;
    send("web:two", &two_questions()).await;
    stage.chat(MEMBER).ask("say hello", "hello").await;
    stage.chat(77).ask("let me in", "77").await;
    asked(CHAT).await;
    asked("web:two").await;
    send("web:two", "/name A theme for the shop").await;
    send(CHAT, "/queue and then update the changelog").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn every_screen_is_accessible_and_fits_a_phone() {
    let stage = Stage::with(Agent::Claude, |setup: Setup| setup.with("[budgets.person]\nturns = 20")).await;
    stage.edit("[server]", "[server]\npublic_url = 'https://bot.example.com'").await;
    let (page, _network) = visit(&stage).await;
    page.run(
        &std::fs::read_to_string(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/browser/node_modules/axe-core/axe.min.js"
        ))
        .unwrap(),
    )
    .await;
    examine(&page, "new-chat", false).await;
    fill(&stage).await;
    for on_a_phone in [false, true] {
        if on_a_phone {
            page.as_phone().await;
        }
        for (name, hash, presses, (selector, text)) in [
            ("home", "#", &[][..], (".request", "Colour?")),
            ("chat", IN_THE_CHAT, &[], (".person", "queued")),
            ("model", IN_THE_CHAT, &["Model"], ("dialog button", "haiku")),
            ("review", "#review/web%3Aone/", &["Comment"], (".comment-form", "Send")),
            ("overview", "#overview", &[], (".status", "connected")),
            ("people", "#people", &[], (".card", "Asking to get in")),
            ("usage", "#usage", &["Person"], ("tfoot", "Total")),
            ("audit", "#audit", &[], (".row", "logged in")),
            ("config", "#config", &[], ("#verdict", "No changes")),
            ("devices", "#devices", &[], (".row", "This device")),
            ("qr-code", "#devices", &["Show a QR code"], ("dialog", "It logs in once")),
        ] {
            page.go(hash).await;
            for label in presses {
                page.click(label).await;
            }
            page.sees(selector, text).await;
            examine(&page, name, on_a_phone).await;
        }
    }
    page.click("Close").await;
    page.click("Menu").await;
    examine(&page, "menu", true).await;
    stage.ok(&["logins", "revoke", "all"]).await;
    page.sees(".login", "Log in").await;
    examine(&page, "login", true).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_request_can_be_answered_by_keyboard_and_is_announced() {
    let (_gateway, page, _network) = super::open(Setup::unruly()).await;
    let keys = async |keys: &str| page.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    keys(&format!("permit{ENTER}")).await;
    page.holds("document.querySelector('.unseen[role=status]').textContent.includes('touch x')").await;
    for _ in 0..10 {
        if page.run("return document.activeElement.ariaLabel?.startsWith('Allow:')").await != true {
            keys("\u{e008}\u{e004}").await;
        }
    }
    keys(ENTER).await;
    page.holds("document.querySelector('.unseen[role=status]').textContent.includes('outcome: yes')").await;
    page.holds("document.activeElement.matches('textarea')").await;
}
