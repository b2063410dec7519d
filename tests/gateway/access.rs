//! Pairing, roles, budgets and the audit log.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

#[tokio::test]
async fn a_stranger_is_paired_by_button_and_revoked_by_command() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let (mut admin, mut guest) = (gateway.chat(ADMIN), gateway.chat(77));
    let offer = guest.ask("hello", "pairing code is ").await.text;
    let code = &offer.split_once("code is ").unwrap().1[..8];
    let request = admin.sees(code).await;
    gateway.chat(MEMBER).ask(&format!("/pair {code}"), "Only an admin").await;
    gateway.crash().await;
    admin.press(&request, "Let in");
    admin.sees("User 77 (telegram 77) is now a member").await;
    guest.sees("has let you in").await;
    guest.ask("/whoami", "You are a member").await;
    guest.ask("/cd .", "Only an admin can change the folder").await;
    admin.ask(&format!("/pair {code}"), "unknown, used or over an hour old").await;

    guest.say("wait");
    gateway.model.asked(1).await;
    guest.ask("/queue say too-late", "Queued").await;
    admin.ask("/pair revoke '77'", "has no access").await;
    guest.sees("Stopped, since this turn ran for User 77").await;
    guest.sees("no longer allowed to run it:\n• say too-late").await;
    gateway.view("telegram:77", |view| view["turn"].is_null() && view["queue"] == json!([])).await;
    guest.ask("hello again", "This bot is private").await;
    assert_eq!(gateway.model.requests().len(), 1);
    has_all(&gateway.ok(&["audit"]).await, &["User 1001, id 1001  paired", "revoked", "telegram:77"]);
}

#[tokio::test]
async fn codes_are_few_and_the_command_line_pairs_with_the_gateway_stopped() {
    let mut gateway = Gateway::start(Setup::default()).await;
    for user in 1..=7 {
        gateway.chat(user).say("hello");
        gateway.chat(user).ask("hello again", &format!("Your id is {user}")).await;
    }
    let mut admin = gateway.chat(ADMIN);
    admin.ask("/pair", "Waiting:").await;
    assert_eq!(
        (admin.count("asks to use"), gateway.chat(1).texts().len(), gateway.chat(6).count("pairing code")),
        (5, 1, 0)
    );
    let waiting = gateway.get("pairing").await["waiting"].clone();
    let [(code, user), (other, _)] =
        [0, 1].map(|n| (waiting[n]["code"].as_str().unwrap(), waiting[n]["id"].as_str().unwrap()));
    gateway.kill().await;
    has_all(&gateway.ok(&["pair"]).await, &[code]);
    gateway.ok(&["pair", &format!(" {} ", code.to_lowercase())]).await;
    gateway.ok(&["pair", "deny", other]).await;
    gateway.fails(&["pair", other], "unknown, used").await;
    gateway.run().await;
    let mut guest = gateway.chat(user.parse().unwrap());
    guest.sees("has let you in").await;
    assert_eq!(guest.recall().await, "recall: recall");
}

#[tokio::test]
async fn a_members_request_goes_to_the_admins_and_into_the_audit_log() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let card = member.ask("permit", "Run this command?").await;
    member.sees("they have been asked").await;
    let passed_on = admin.sees("In the chat of User 1002").await;
    member.ask("/for 1002 /approve", "Only an admin").await;
    admin.ask("/for 1002 /new", "Write /for").await;
    admin.ask("/for 4040 /approve", "no such chat").await;
    admin.press(&passed_on, "Allow");
    admin.sees_closed(&passed_on, "Allowed by User 1001").await;
    member.sees("outcome: yes").await;
    member.sees_closed(&card, "Allowed by User 1001").await;
    gateway.edit("admins = [1001]", "#admins = [1001]").await;
    admin.sees("made these admins here:\n• 1002").await;
    gateway.edit("#admins", "admins").await;
    admin.ask("/permissions all", "Saved").await;
    gateway.edit("admins = [1001]", "admins = [1010]\nwebhook_secret = 'never-shown'").await;
    admin.sees("no longer an admin here").await;
    let audit = gateway.ok(&["audit", "--json"]).await;
    has_all(
        &audit,
        &["\"allowed\"", "touch x", "ask → all", "telegram.admins: +1010 −1001", "webhook_secret: unset → (hidden)"],
    );
}

#[tokio::test]
async fn budgets_hold_across_a_persons_chats_and_a_restart() {
    let mut gateway =
        Gateway::start(Setup::default().with("[budgets]\nperson.turns = 2\nconversation.tokens = 300")).await;
    gateway.edit("provider = 'main'", "provider = 'main'\ntimezone = 'asia/tokyo'").await;
    let mut chat = gateway.chat(ADMIN);
    chat.send(json!({"text": "say in a topic", "message_thread_id": 5, "is_topic_message": true}));
    chat.sees("in a topic").await;
    chat.say("wait");
    chat.ask("/queue say third", "Queued").await;
    gateway.model.release();
    has_all(&chat.sees("your budget of 2 turns a day").await.text, &["00:00 JST, in ", "Kept for later:\n• say third"]);
    gateway.crash().await;
    chat.ask("say fourth", "your budget of 2 turns").await;
    chat.ask("/status", "Idle").await;
    gateway.chat(MEMBER).ask("say mine", "mine").await;
    for _ in 0..3 {
        gateway.ok(&["send", "web:a", "hi", "--wait"]).await;
    }
    gateway.fails(&["send", "web:a", "hi"], "this chat's budget of 300 tokens").await;
    gateway.fails(&["mail", "web:a", "hi", "--trigger"], "this chat's budget of 300 tokens").await;
    assert_eq!(gateway.model.requests().len(), 6);
    gateway.edit("person.turns = 2", "person.turns = 3").await;
    chat.ask("/queue run", "third").await;
}

#[tokio::test]
async fn a_button_from_before_a_restore_approves_nothing() {
    let mut gateway = Gateway::start(Setup::unruly()).await;
    let mut admin = gateway.chat(ADMIN);
    gateway.ok(&["backup", "b.jsonl"]).await;
    let old = admin.ask("permit", "Run this command?").await;
    gateway.kill().await;
    gateway.ok(&["restore", "b.jsonl", "--force"]).await;
    gateway.run().await;
    admin.ask("permit", "Run this command?").await;
    admin.press(&old, "Allow");
    admin.sees("nothing was done").await;
    has_all(&gateway.ok(&["audit"]).await, &["restored"]);
}

#[tokio::test]
async fn someone_shut_out_is_told_even_while_an_answer_to_them_waits() {
    let gateway = Gateway::start(Setup::default()).await;
    let (mut member, down) = (gateway.chat(MEMBER), Arc::new(AtomicBool::new(true)));
    let failing = Arc::clone(&down);
    gateway.telegram.fail(move |method, _| {
        (method == "sendMessage" && failing.load(Ordering::SeqCst)).then_some(Fault::Refuse(502, "Bad Gateway"))
    });
    member.say("say the-answer");
    gateway.logs("a send failed", 1).await;
    gateway.edit("allow = [1001, 1002]", "allow = [1001]").await;
    member.say("hello");
    gateway.logs("the id 1002 is not in", 1).await;
    down.store(false, Ordering::SeqCst);
    member.sees("the-answer").await;
    member.sees("This bot is private").await;
}
