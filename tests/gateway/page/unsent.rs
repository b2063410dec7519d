//! Files and messages that have not reached the gateway.

use serde_json::json;

use super::{CHAT, IN_THE_CHAT, open};
use crate::support::{PNG, Setup};

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn an_attached_file_is_never_dropped_unsaid() {
    let (gateway, page, _network) = open(Setup::default()).await;
    let file = |name: &str| gateway.path(name).to_str().unwrap().to_owned();
    std::fs::write(file("a.png"), PNG).unwrap();
    std::fs::write(file("huge.bin"), vec![0; 21 << 20]).unwrap();
    page.keys("[type=file]", &file("huge.bin")).await;
    page.sees(".problem", "huge.bin was not attached. The limit is 20 MB.").await;
    page.keys("[type=file]", &file("a.png")).await;
    page.run("const d = new DataTransfer(); d.items.add(new File(['x'], 'b.txt')); document.querySelector('main').dispatchEvent(new DragEvent('drop', {dataTransfer: d}))").await;
    page.counts(".composer .chip", ".", 2).await;

    page.go("#chat/web%3Aother").await;
    page.counts(".composer .chip", ".", 0).await;
    page.sees(".chat-row", "Draft").await;
    page.go(IN_THE_CHAT).await;
    page.client.refresh().await.unwrap();
    for (command, times) in [("/review ", 1), ("/status ", 2)] {
        page.counts(".composer .chip", ".", 2).await;
        page.say(command).await;
        page.counts(".notice", "made no use of the attached files", times).await;
    }
    page.counts(".composer .chip", ".", 2).await;
    page.ask("/new images", "images: 1").await;
    page.sees(".person .chip", "b.txt").await;

    // A refused message comes back whole.
    page.say("wait").await;
    page.keys("[type=file]", &file("a.png")).await;
    page.sees(".composer .chip", "a.png").await;
    page.click("Stop").await;
    gateway.idle(CHAT).await;
    page.say("/steer images").await;
    page.click("Edit").await;
    page.sees("textarea", "/steer images").await;
    page.sees(".composer .chip", "a.png").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn messages_wait_in_sight_for_the_gateway_and_go_out_once_and_in_order() {
    let (mut gateway, page, _network) = open(Setup::default().with("[conversations]\non_busy = 'queue'")).await;
    page.ask("say first", "first").await;
    page.holds("navigator.serviceWorker.controller").await;
    assert!(!page.warns_of_leaving().await);
    gateway.kill().await;
    let quickly = "const box = document.querySelector('textarea'); for (const n of [1, 2, 3]) { box.value = `say quick-${n}`; \
                   box.dispatchEvent(new Event('input')); box.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'})) }";
    page.run(quickly).await;
    page.sees(".banner", "Not sent yet: 3. Keep this page open").await;
    assert!(page.warns_of_leaving().await);

    // The page opens with no gateway, and still shows them.
    page.new_tab(&page.url().await).await;
    page.counts(".person", "waiting for the gateway", 3).await;
    gateway.run().await;
    page.counts(".answer", "quick-", 3).await;
    page.counts(".banner", "", 0).await;

    // The gateway takes the message, and its reply is lost.
    page.run("const real = fetch; let lost; window.fetch = (u, r) => real(u, r).then(x => r.method == 'POST' && !lost ? Promise.reject(lost = 1) : x)").await;
    page.ask("say once", "once").await;
    page.counts(".unsent", "", 0).await;
    assert_eq!(
        gateway.said(CHAT, "user").await,
        ["say first", "say quick-1", "say quick-2", "say quick-3", "say once"]
    );
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_message_that_waited_with_no_page_open_is_shown_and_not_sent_unasked() {
    let (gateway, page, _network) = open(Setup::default()).await;
    // As the first release kept it.
    let item = json!({"key": "1700000000000-ab", "id": CHAT, "body": {"text": "say old", "attachments": []}});
    page.run(&format!("localStorage['outbox:1700000000000-ab'] = JSON.stringify({item}); location.hash = ''")).await;
    page.client.refresh().await.unwrap();
    page.sees(".stuck", "This waited while the page was closed").await;
    assert_eq!(gateway.model.requests().len(), 0);
    page.click("Send now").await;
    page.go(IN_THE_CHAT).await;
    page.sees(".answer", "old").await;
}
