//! The web page in a real browser, and the guards around it.

use reqwest::Method;
use serde_json::json;

use crate::support::browser::Browser;
use crate::support::telegram::{Fault, TOKEN};
use crate::support::{ADMIN, Gateway, PNG, Setup};

async fn open(setup: Setup) -> (Gateway, Browser) {
    let gateway = Gateway::start(setup).await;
    let log = gateway.read("log");
    let link = log.split_whitespace().find(|word| word.contains("/login?code=")).unwrap();
    // So that the page finds it again after a restart.
    gateway.write("config.toml", &gateway.read("config.toml").replace("127.0.0.1:0", link.split('/').nth(2).unwrap()));
    let browser = Browser::open(link).await;
    (gateway, browser)
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn each_tab_is_a_conversation_whose_sessions_show() {
    let (_gateway, page) = open(Setup::default()).await;
    page.ask("say seven", "seven").await;
    page.ask("recall", "recall: say seven | recall").await;
    page.counts(".person", "started", 2).await;
    page.sees("header .chip", "Session 1 · main · model-a").await;

    let (mut home, tab) = (page.client.current_url().await.unwrap(), page.client.new_window(true).await.unwrap());
    home.set_fragment(None);
    page.client.switch_to_window(tab.handle).await.unwrap();
    page.client.goto(home.as_str()).await.unwrap();
    page.ask("recall", "recall: recall").await;
    page.click("say seven").await;
    page.sees(".answer", "recall: say seven").await;

    // The first Enter completes the command, and one that ends a composition sends nothing.
    page.say("/ne").await;
    page.run("document.querySelector('textarea').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', isComposing: true}))").await;
    assert_eq!(page.texts("textarea").await, ["/new "]);
    page.say("").await;
    page.sees(".divider", "Session 2 · main · model-a — you asked for it").await;
    page.ask("recall", "recall: recall").await;
    page.click("中文").await;
    page.sees(".divider", "会话 2").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_turn_takes_steers_a_queue_a_reload_and_a_restart() {
    let (mut gateway, page) = open(Setup::default()).await;
    page.say("wait").await;
    gateway.model.asked(1).await;
    for (text, fate) in [("say steer", "steered"), ("/queue say dropped", "queued")] {
        page.say(text).await;
        page.sees(".person", fate).await;
    }
    page.keys("textarea", "half typed").await;
    page.client.refresh().await.unwrap();
    page.sees("textarea", "half typed").await;
    page.click("Drop").await;
    page.counts(".person", "dropped", 0).await;
    gateway.model.release();
    page.sees(".answer", "steer").await;
    page.sees(".person", "steered").await;

    page.say(&format!("{}slow 3", "\u{e003}".repeat(10))).await;
    page.sees(".live", "tick1").await;
    gateway.kill().await;
    page.sees(".banner", "Reconnecting").await;
    page.say("say kept").await;
    page.sees(".person", "sending").await;
    gateway.run().await;
    for (selector, text) in [(".answer", "done"), (".answer", "kept"), (".person", "say kept")] {
        page.sees(selector, text).await;
    }
    page.say("slow 60").await;
    page.sees(".live", "tick1").await;
    page.click("Stop").await;
    page.sees(".notice", "Stopped").await;

    // The gateway takes the message, and its reply is lost.
    page.run("const real = fetch; let lost; window.fetch = (u, r) => real(u, r).then(x => r.body && !lost ? Promise.reject(lost = 1) : x)").await;
    page.ask("say once", "once").await;
    page.counts(".person", "sending", 0).await;
    page.ask("recall", "say once | recall").await;
    page.sees(".person", "say once").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn an_approval_is_a_card_with_buttons() {
    let (_gateway, page) = open(Setup::unruly()).await;
    for (label, outcome) in [("Allow", "outcome: yes"), ("Deny", "outcome: no")] {
        page.say("permit").await;
        page.click(label).await;
        page.sees(".answer", outcome).await;
    }
    page.counts(".request", "touch x", 2).await;
    page.counts(".request button:enabled", "Allow", 0).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn text_stays_text_and_files_go_both_ways() {
    let (gateway, page) = open(Setup::default()).await;
    let attack = "<img src=x onerror=window.hacked=1><script>window.hacked=1</script> [a](javascript:hacked=1) ![b](http://127.0.0.1:1/i.png)";
    page.ask(&format!("say {attack}"), "<script>window.hacked=1</script> a b").await;
    page.sees(".person", attack).await;
    let live = "return [window.hacked, document.querySelectorAll('.log img, .log script, nav a img').length, [...document.querySelectorAll('.log a')].map(a => a.href)]";
    assert_eq!(page.run(live).await, json!([null, 0, ["http://127.0.0.1:1/i.png"]]));

    std::fs::write(gateway.path("work/<b>.png"), PNG).unwrap();
    std::fs::write(gateway.path("huge.bin"), vec![0; 21 << 20]).unwrap();
    page.keys("textarea", "images").await;
    page.keys("[type=file]", gateway.path("huge.bin").to_str().unwrap()).await;
    page.sees(".problem", "huge.bin is too large. The limit is 20 MB.").await;
    page.keys("[type=file]", gateway.path("work/<b>.png").to_str().unwrap()).await;
    page.run("const d = new DataTransfer(); d.items.add(new File(['x'], 'dropped.txt')); dispatchEvent(new DragEvent('drop', {dataTransfer: d}))").await;
    page.counts(".chips .chip", ".", 2).await;
    page.counts(".chips .chip", "uploading", 0).await;
    page.ask("", "images: 1").await;
    page.sees(".person .chip", "dropped.txt").await;
    page.say("/get <b>.png").await;
    page.counts(".log img", "", 2).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_config_edit_is_checked_previewed_and_drifts_the_session() {
    let (gateway, page) = open(Setup::default().with("# a comment")).await;
    page.ask("say seven", "seven").await;
    page.click("Config").await;
    page.edit("model =", "modle =").await;
    page.sees("#verdict", "did you mean `model`?").await;
    page.edit("modle = 'model-a'", "model = 'model-b'").await;
    page.sees(".editor textarea", "api_key = '«secret ").await;
    page.click("Review and save…").await;
    page.sees("dialog li", "model: model-a → model-b").await;

    let changed = gateway.read("config.toml") + "# meanwhile\n";
    gateway.write("config.toml", &changed);
    page.click("Save").await;
    page.sees("#verdict", "nothing was saved").await;
    page.sees(".editor textarea", "model-b").await;
    page.click("Load the file again").await;
    page.edit("model-a", "model-b").await;
    page.click("Review and save…").await;
    page.click("Save").await;
    page.sees("#verdict", "Saved").await;
    assert_eq!(gateway.read("config.toml"), changed.replace("model-a", "model-b"));

    gateway.reloaded().await;
    page.click("say seven").await;
    page.ask("recall", "recall: recall").await;
    page.sees(".divider", "the config changed (model: model-a → model-b)").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_admin_logs_in_finds_stops_and_resends() {
    let (gateway, page) = open(Setup::default()).await;
    page.click("Log out").await;
    page.keys("#token", "wrong\u{e007}").await;
    page.sees(".problem", "neither the API token").await;
    page.sees("#token", "wrong").await;
    page.keys("#token", &format!("{}{}\u{e007}", "\u{e003}".repeat(5), gateway.read("data/api_token"))).await;

    let mut chat = gateway.chat(ADMIN);
    gateway
        .telegram
        .fail(|_, params| (params["text"] == "refused").then_some(Fault::Refuse(403, "Forbidden: blocked")));
    chat.ask("say refused", "could not be delivered").await;
    gateway.telegram.mend();
    gateway.post("web:other/messages", json!({"text": "say a needle"})).await;
    chat.say("slow 60");
    page.click("Overview").await;
    page.sees(".row", "@test_bot").await;
    page.click("Retry").await;
    chat.sees("refused").await;
    page.click("Stop").await;
    chat.sees("Stopped").await;
    page.keys("[type=search]", "NEEDLE").await;
    page.counts(".row", "telegram:1001", 0).await;
    page.sees(".row", "web:other").await;
    page.sees(".figures", "tokens").await;
}

#[tokio::test]
async fn a_link_logs_in_once_and_the_login_works_from_the_page_alone() {
    let gateway = Gateway::start(Setup::default()).await;
    let link = gateway.login_link().await;
    let (origin, path) = link.split_at(link.find("/login").unwrap());
    let visit = async || gateway.request(Method::GET, path, false).send().await.unwrap().headers().clone();
    let (first, second) = (visit().await, visit().await);
    let cookie = first["set-cookie"].to_str().unwrap();
    assert!(
        cookie.contains("HttpOnly; SameSite=Strict")
            && !format!("{link}{cookie}").contains(&gateway.read("data/api_token"))
    );
    assert_eq!((second.get("set-cookie"), second["location"].to_str().unwrap()), (None, "/#expired"));
    assert!(first["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));

    for (method, route, header, status) in [
        (Method::GET, "config", ("x", "y"), 200),
        (Method::GET, "config", ("host", "rebound.example"), 403),
        (Method::POST, "login-links", ("origin", origin), 200),
        (Method::POST, "login-links", ("origin", "http://127.0.0.1:1"), 403),
        (Method::POST, "login-links", ("origin", "null"), 403),
        (Method::POST, "login-links", ("x", "y"), 401),
    ] {
        let request = gateway.request(method, &format!("/api/v1/{route}"), false).header(header.0, header.1);
        let response = request.header("cookie", cookie.split(';').next().unwrap()).send().await.unwrap();
        assert_eq!(response.status(), status, "{header:?}");
        let body = response.text().await.unwrap();
        assert!(!body.contains("first-secret-key") && !body.contains(TOKEN));
    }
    let forged = gateway.request(Method::GET, "/api/v1/config", false).header("cookie", cookie.replace('.', ".0"));
    assert_eq!(forged.send().await.unwrap().status(), 401);
}

#[tokio::test]
#[ignore = "needs curl: run tests/run-real"]
async fn the_examples_of_the_api_reference_work() {
    let gateway = Gateway::start(Setup::default()).await;
    gateway.write("notes.txt", "notes");
    let url = gateway.request(Method::GET, "", false).build().unwrap().url().origin().ascii_serialization();
    let blocks =
        include_str!("../../docs/api.md").split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let script = blocks.collect::<String>().replace("http://127.0.0.1:8787", &url);
    let mut shell = tokio::process::Command::new("bash");
    shell.args(["-ec", &script]).current_dir(gateway.path("")).env_clear().env("PATH", "/usr/bin:/bin");
    let output = shell.output().await.unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    for expected in script.lines().filter_map(|line| line.strip_prefix("# → ")) {
        assert!(expected.split('…').all(|piece| printed.contains(piece)), "{expected} is not in {printed}");
    }
}
