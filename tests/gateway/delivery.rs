//! Sending: order, retries, restarts and the live message.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, until};

fn sends(method: &str, params: &Value, text: &str) -> bool {
    method == "sendMessage" && params["text"].as_str().unwrap().contains(text)
}

#[tokio::test]
async fn a_long_answer_continues_from_the_part_that_failed_across_a_restart() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway
        .telegram
        .fail(|method, params| sends(method, params, "line60-").then_some(Fault::Refuse(502, "Bad Gateway")));
    chat.say("lines 120");
    let attempts = || {
        gateway.telegram.calls("sendMessage").iter().filter(|params| sends("sendMessage", params, "line60-")).count()
    };
    until("the second part is retried", || attempts() >= 2).await;
    chat.say("/whoami");
    gateway.crash().await;
    gateway.telegram.mend();

    chat.sees("your id is").await;
    let texts = chat.texts();
    let lines: Vec<_> = texts
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| line.strip_prefix("line")?.split_once('-')?.0.parse::<u32>().ok())
        .collect();
    assert_eq!((lines, texts.len()), ((0..120).collect(), 4));
}

#[tokio::test]
async fn after_a_429_that_chat_alone_gets_nothing_for_the_whole_wait() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut flooded_at = None;
    gateway.telegram.fail(move |_, params| match flooded_at {
        _ if params["chat_id"] != ADMIN => None,
        None => Some(Fault::Flood(2)).inspect(|_| flooded_at = Some(Instant::now())),
        Some(at) => (at.elapsed() < Duration::from_secs(2)).then_some(Fault::Refuse(403, "Forbidden: too early")),
    });
    let mut chat = gateway.chat(ADMIN);
    chat.say("say patient");
    gateway.chat(MEMBER).ask("say other", "other").await;
    chat.sees("patient").await;
}

#[tokio::test]
async fn refused_markup_goes_as_plain_text() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    assert_eq!(
        chat.ask("say **a** <b> __init__.py", "a <b> __init__.py").await.request["text"],
        "<b>a</b> &lt;b&gt; __init__.py"
    );
    gateway.telegram.fail(|_, params| {
        (params["parse_mode"] == "HTML").then_some(Fault::Refuse(400, "Bad Request: can't parse entities"))
    });
    assert_eq!(chat.ask("say **b** <i>", "b <i>").await.request["text"], "b <i>");
}

#[tokio::test]
async fn an_answer_refused_for_good_is_kept_and_blocks_nothing() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.fail(|method, params| {
        sends(method, params, "unwanted").then_some(Fault::Refuse(403, "Forbidden: bot was blocked by the user"))
    });
    chat.say("say unwanted");
    gateway.view("telegram:1001", |view| view["undelivered"] == 1).await;
    chat.ask("/status", "could not be delivered here: 1").await;
}

#[tokio::test]
async fn a_long_turn_has_one_silent_live_message_and_then_an_answer_that_rings() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("slow 5");
    let preview = chat.sees_preview("Writing\n\ntick0").await;
    assert_eq!(preview.request["disable_notification"], true);
    assert_eq!(chat.sees("done").await.request["disable_notification"], Value::Null);
    until("the preview is gone", || chat.shown().len() == 1).await;
    assert_eq!(gateway.telegram.calls("sendMessage").len(), 2);
    assert!((1..=3).contains(&gateway.telegram.calls("editMessageText").len()));
    assert!(!gateway.telegram.calls("sendChatAction").is_empty());

    chat.press(&preview, "Stop");
    chat.sees("out of date").await;
    until("the press is answered", || gateway.telegram.calls("answerCallbackQuery").len() == 1).await;
}

#[tokio::test]
async fn a_preview_that_hangs_does_not_delay_the_answer() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.fail(|method, params| sends(method, params, "Thinking").then_some(Fault::Hang));
    chat.say("wait");
    until("a preview is attempted", || !gateway.telegram.calls("sendMessage").is_empty()).await;
    gateway.model.release();
    chat.sees("waited").await;
    assert_eq!(gateway.telegram.calls("sendMessage").len(), 2);
}

#[tokio::test]
async fn a_steer_gets_a_reaction_or_else_a_line() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    chat.ask("one", "From now on, 👀").await;
    let second = chat.say("two");
    until("the reaction", || {
        gateway.telegram.calls("setMessageReaction").iter().any(|params| params["message_id"] == second)
    })
    .await;
    gateway.telegram.fail(|method, _| {
        (method == "setMessageReaction").then_some(Fault::Refuse(400, "Bad Request: REACTION_INVALID"))
    });
    chat.ask("three", "Steered into").await;
    assert_eq!(chat.texts().len(), 2);
}
