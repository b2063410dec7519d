//! What a chat shows, and the list of chats.

use serde_json::json;

use super::{CHAT, IN_THE_CHAT, open};
use crate::support::browser::ENTER;
use crate::support::{PNG, Setup};

const AT_THE_END: &str =
    "(e => e.scrollHeight - e.scrollTop - e.clientHeight < 5)(document.querySelector('.scroller'))";

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_chat_shows_its_sessions_and_keeps_its_name() {
    let (_gateway, page, _network) = open(Setup::default()).await;
    page.ask("say seven", "seven").await;
    page.ask("recall", "recall: say seven | recall").await;
    page.sees("header", "Session 1 · main · model-a").await;
    page.click("Home").await;
    page.ask("recall", "recall: recall").await;
    page.click("say seven").await;
    page.sees(".answer", "recall: say seven").await;

    // The first Enter completes the command, and one that ends a composition sends nothing.
    page.keys("textarea", &format!("/ne{ENTER}")).await;
    page.run("document.querySelector('textarea').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', isComposing: true}))").await;
    assert_eq!(page.texts("textarea").await, ["/new "]);
    page.keys("textarea", ENTER).await;
    page.sees(".divider", "Session 2 · main · model-a — you asked for it").await;
    page.ask("say eight", "eight").await;
    page.sees(".chat-row .line", "eight").await;
    page.sees("h1", "say seven").await;
    page.sees(".chat-row .name", "say seven").await;
    page.say("/name Fix bug #12").await;
    page.sees(".command", "/name Fix bug #12").await;
    page.sees(".chat-row .name", "Fix bug #12").await;
    page.click("中文").await;
    page.sees(".divider", "会话 2").await;
    page.counts(".notice", "会话", 2).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn each_messages_label_says_where_it_is_now() {
    let (gateway, page, _network) = open(Setup::default()).await;
    page.say("wait").await;
    gateway.model.asked(1).await;
    for text in ["say steer", "/queue say later", "/queue say never"] {
        page.say(text).await;
    }
    page.sees(".person", "steered, not read yet").await;
    page.counts(".person", "queued", 2).await;
    page.keys("textarea", "half typed").await;
    page.client.refresh().await.unwrap();
    page.sees("textarea", "half typed").await;
    page.sees(".activity", "Thinking").await;
    page.click("Drop: say never").await;
    page.sees(".notice", "say never").await;
    page.counts(".person", "say never", 0).await;
    gateway.model.release();
    page.sees(".answer", "later").await;
    page.sees(".person", "joined the running turn").await;
    page.sees(".person", "ran after waiting").await;
    page.counts(".unsent", "", 0).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn stop_keeps_the_streamed_text_and_a_new_session_asks_first() {
    let (gateway, page, _network) = open(Setup::default()).await;
    page.say("slow 60").await;
    page.sees(".live", "tick2").await;
    page.say("/queue say kept").await;
    page.click("New session").await;
    page.sees("dialog li", "say kept").await;
    page.click("Cancel").await;
    page.click("Stop").await;
    page.sees(".notice", "Stopped").await;
    page.client.refresh().await.unwrap();
    page.sees(".answer", "tick0 tick1 tick2").await;
    page.sees(".person", "held").await;

    // What has come since the question was asked is not dropped on the strength of its answer.
    page.click("New session").await;
    gateway.post(&format!("{CHAT}/messages"), json!({"text": "wait"})).await;
    page.click("Start a new session").await;
    page.sees(".person", "came too late").await;
    page.sees(".person", "held").await;
    page.click("New session").await;
    page.sees("dialog", "What is running now is stopped").await;
    page.click("Start a new session").await;
    page.sees(".divider", "Session 2").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn text_stays_text_and_keeps_its_shape() {
    let (gateway, page, _network) = open(Setup::default()).await;
    let attack = "a <img src=x onerror=window.hacked=1><script>window.hacked=1</script> [a](javascript:hacked=1) ![b](http://127.0.0.1:1/i.png)";
    page.ask(&format!("say {attack}"), "<script>window.hacked=1</script> a (javascript:hacked=1) b").await;
    page.sees(".person", attack).await;
    let live = "return [window.hacked, document.querySelectorAll('.log img, .log script, nav a img').length, [...document.querySelectorAll('.log a')].map(a => a.href)]";
    assert_eq!(page.run(live).await, json!([null, 0, ["http://127.0.0.1:1/i.png"]]));

    let text = "## Heading\n\nSee [the fix](src/a.rs:3).\n\n<ul>\n  <li>one</li>\n</ul>";
    gateway.model.streams([json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})]);
    page.ask("anything", "See the fix (src/a.rs:3).").await;
    page.sees(".answer pre", "<ul>\n  <li>one</li>\n</ul>").await;
    page.holds("parseFloat(getComputedStyle(document.querySelector('.answer h2')).fontSize) >= 20").await;

    gateway.write("work/my report (1).txt", "text");
    std::fs::write(gateway.path("work/<b>.png"), PNG).unwrap();
    page.say("/get my report (1).txt").await;
    page.sees("a[download='my report (1).txt']", "my report (1).txt").await;
    page.say("/get <b>.png").await;
    page.holds("document.querySelector('.log img[alt=\"<b>.png\"]')?.naturalWidth").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_view_follows_the_answer_and_points_to_a_request_below() {
    let (gateway, page, _network) = open(Setup::unruly()).await;
    page.as_phone().await;
    for number in 0..30 {
        gateway.post(&format!("{CHAT}/messages"), json!({"text": format!("job-{number}"), "mode": "queue"})).await;
    }
    page.sees(".answer", "did job-29").await;
    page.holds(AT_THE_END).await;
    page.run("document.querySelector('.scroller').scrollTop -= 600").await;
    page.sees(".jump", "Latest").await;
    gateway.post(&format!("{CHAT}/messages"), json!({"text": "permit"})).await;
    page.sees(".request", "touch x").await;
    page.holds(&format!("!{AT_THE_END}")).await;
    page.click("A request needs you ↓").await;
    page.holds(AT_THE_END).await;
    page.click("Allow").await;
    page.sees(".answer", "outcome: yes").await;
    page.holds(AT_THE_END).await;

    page.client.refresh().await.unwrap();
    page.sees(".answer", "outcome: yes").await;
    page.counts(".answer", "did job-0", 0).await;
    page.click("Show earlier messages").await;
    page.counts(".answer", "did job-", 30).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_list_pages_searches_and_marks_what_is_unread() {
    let (gateway, page, _network) = open(Setup::default()).await;
    for number in 0..65 {
        gateway.post(&format!("web:n{number}/messages"), json!({"text": format!("say answer-{number}.")})).await;
    }
    gateway.idle("web:n64").await;
    gateway.chat(crate::support::ADMIN).ask("say elsewhere", "elsewhere").await;
    page.client.refresh().await.unwrap();
    for shown in [30, 60] {
        page.counts(".chat-row", "answer-", shown).await;
        page.click("Show more").await;
    }
    page.counts(".chat-row.unread", "answer-", 65).await;
    page.keys("[type=search]", "ANSWER-3.").await;
    page.counts(".chat-row", "", 1).await;
    page.click("say answer-3.").await;
    page.sees(".answer", "answer-3.").await;
    page.go(IN_THE_CHAT).await;
    page.client.refresh().await.unwrap();
    page.keys("[type=search]", "answer-3").await;
    page.counts(".chat-row", "", 11).await;
    page.counts(".chat-row.unread", "", 10).await;

    page.client.refresh().await.unwrap();
    page.click("All channels").await;
    page.sees(".chat-row", "telegram:1001").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn eight_tabs_can_all_send() {
    let (_gateway, page, _network) = open(Setup::default()).await;
    // Windows, since a tab that is hidden could give its connection up.
    let url = page.url().await;
    for number in 0..8 {
        let window = page.client.new_window(false).await.unwrap();
        page.client.switch_to_window(window.handle).await.unwrap();
        page.client.goto(&url).await.unwrap();
        page.ask(&format!("say tab-{number}"), &format!("tab-{number}")).await;
    }
    page.client.switch_to_window(page.client.windows().await.unwrap().remove(0)).await.unwrap();
    page.counts(".answer", "tab-", 8).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn on_a_phone_enter_makes_a_new_line() {
    let (gateway, page, _network) = open(Setup::default()).await;
    page.as_phone().await;
    page.ask(&format!("first{ENTER}say second"), "second").await;
    assert_eq!(gateway.said(CHAT, "user").await, ["first\nsay second"]);
}
