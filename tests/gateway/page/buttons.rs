//! Approvals, questions and Stop: pending, spent and late, in the chat, in other tabs and on the home screen.

use serde_json::json;

use super::{CHAT, open, two_questions, with_claude};
use crate::support::browser::ENTER;
use crate::support::{MEMBER, Setup};

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn an_approval_is_pending_and_then_spent_in_every_tab() {
    let (gateway, page, network) = open(Setup::unruly()).await;
    page.say("permit").await;
    let first = page.new_tab(&page.url().await).await;
    page.sees(".request.open", "touch x").await;
    network.cut();
    page.click("Allow").await;
    page.client.switch_to_window(first).await.unwrap();
    page.sees("button[aria-busy]", "Allow").await;
    page.sees("button[aria-disabled]", "Deny").await;
    page.sees(".unsent", "Allow: 🔐 Run this command?").await;
    network.mend();
    page.sees(".answer", "outcome: yes").await;
    page.sees(".request", "Allowed on the web page").await;
    page.counts(".request .actions", "", 0).await;

    page.say("permit").await;
    page.click("Deny").await;
    page.sees(".request", "Denied on the web page").await;
    page.counts(".command", "", 0).await;
    assert!(gateway.ok(&["audit"]).await.contains("the web page"));
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_late_stop_ends_no_later_turn() {
    let (gateway, page, network) = open(Setup::default()).await;
    page.say("wait").await;
    page.sees(".activity", "Thinking").await;
    network.cut();
    page.click("Stop").await;
    page.sees(".unsent", "Stop: Turn 1").await;
    page.keys("textarea", &format!("/stop{ENTER}")).await;
    gateway.model.release();
    gateway.idle(CHAT).await;
    gateway.post(&format!("{CHAT}/messages"), json!({"text": "slow 60"})).await;
    network.mend();
    page.counts(".unsent", "came too late", 2).await;
    page.sees(".live", "tick3").await;
    assert_eq!(gateway.view(CHAT, |_| true).await["turn"]["stage"], "running");
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_second_tap_or_a_second_message_answers_no_next_question() {
    let (stage, page, _network) = with_claude().await;
    page.say(&two_questions()).await;
    page.sees(".request.open", "Colour?").await;
    // The second tap lands on the next question, the moment that it shows.
    let tap_twice = "const option = (text) => [...document.querySelectorAll('.request button')].find(b => b.innerText == text); \
                     new MutationObserver((_, o) => option('Big') && (option('Big').click(), o.disconnect())).observe(document.body, {subtree: true, childList: true}); \
                     option('Red').click(); option('Red').click()";
    page.run(tap_twice).await;
    page.sees(".request", "Answered: Red").await;
    page.click("Small").await;
    page.sees(".answer", "Small").await;

    page.say(&two_questions()).await;
    page.sees(".question", "This answers the question").await;
    page.keys("textarea", &format!("Green{ENTER}say and hurry{ENTER}")).await;
    page.sees(".request", "Answered: Green").await;
    page.sees(".person", "say and hurry").await;
    page.sees(".request.open", "Size?").await;
    page.click("Big").await;
    stage.model_hears("say and hurry").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_tasks_question_takes_a_typed_answer_and_its_card_closes() {
    let (_stage, page, _network) = with_claude().await;
    page.say(&format!("/bg {}", two_questions())).await;
    page.sees(".question", "This answers the question of task 1").await;
    page.say("Teal").await;
    page.sees(".request.answered", "Answered: Teal").await;

    page.click("Home").await;
    page.sees(".request.open", "Size?").await;
    page.sees(".request.open", "Task 1").await;
    page.keys(".request input", &format!("Huge{ENTER}")).await;
    page.sees(".card", "Nothing is waiting for you").await;
    page.go(super::IN_THE_CHAT).await;
    page.counts(".request.answered", "", 2).await;
    page.sees(".notice.rich", "result:").await;
    page.sees("button[data-status=spent]", "Stop task 1").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn home_has_every_chats_requests_and_then_what_runs() {
    let (gateway, page, _network) = open(Setup::unruly()).await;
    page.click("Home").await;
    let mut member = gateway.chat(MEMBER);
    member.say("permit");
    gateway.post("web:busy/messages", json!({"text": "hold"})).await;
    page.sees(".request", "telegram:1002").await;
    page.holds("document.title.startsWith('(1)')").await;
    page.click("Allow").await;
    member.sees("outcome: yes").await;
    page.counts(".row", "", 1).await;
    page.click("Stop: hold").await;
    page.sees(".card", "Nothing is running").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn ticked_options_go_along_with_a_typed_answer() {
    let (_stage, page, _network) = with_claude().await;
    page.say(&two_questions().replace("false", "true")).await;
    page.click("Blue").await;
    page.sees("[aria-pressed=true]", "Blue").await;
    page.sees(".question", "This answers the question").await;
    page.say("also teal").await;
    page.sees(".request", "Answered: Blue, also teal").await;
    assert_eq!(page.texts(".command").await, ["also teal"]);
}
