//! What an admin of a team asks, and is told unasked.

use serde_json::json;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, eventually, has_all, until};

const SECOND_ADMIN: i64 = 1003;
const SECOND_MEMBER: i64 = 1004;
const THIRD_MEMBER: i64 = 1005;
const STRANGER: i64 = 77;

/// Two admins, three members and a group.
async fn team(setup: Setup, tables: &str) -> Gateway {
    let mut gateway = Gateway::prepare(setup.with(&format!("groups = [-5]\n{tables}"))).await;
    let allow = "allow = [\n  1001, 1003, # The leads.\n  1002, # Front end.\n  \"1004\",\n  1005,\n]";
    let config = gateway.read("config.toml").replace("allow = [1001, 1002]", allow);
    gateway.write("config.toml", &config.replace("admins = [1001]", "admins = [1001, 1003]"));
    gateway.run().await;
    for admin in [ADMIN, SECOND_ADMIN] {
        gateway.chat(admin).ask("/whoami", "You are an admin").await;
    }
    gateway
}

fn say_in_topic(gateway: &Gateway, user: i64, topic: i64, text: &str) {
    let bot =
        json!({"message_id": 2, "date": 1, "from": {"id": 7_000_000_001_i64, "is_bot": true, "first_name": "Test"}});
    let fields = json!({"text": text, "reply_to_message": bot, "message_thread_id": topic, "is_topic_message": true});
    gateway.in_group(user).send(fields);
}

#[tokio::test]
async fn the_chat_says_who_spent_what_as_the_model_counted_it() {
    let mut gateway = team(Setup::default(), "").await;
    let mut group = gateway.in_group(ADMIN);
    gateway.chat(MEMBER).ask("say direct", "direct").await;
    for (turn, (user, topic)) in [(MEMBER, 5), (SECOND_MEMBER, 5), (MEMBER, 6), (SECOND_ADMIN, 6)].iter().enumerate() {
        say_in_topic(&gateway, *user, *topic, &format!("say answer-{turn}"));
        group.sees(&format!("answer-{turn}")).await;
    }
    let mut third = gateway.chat(THIRD_MEMBER);
    third.ask("/model model-b", "model-b").await;
    third.ask("say other", "other").await;
    gateway.idle("telegram:1005").await;
    gateway.crash().await;

    let report = gateway.chat(SECOND_ADMIN).ask("/usage all", "By person").await.text;
    has_all(&report, &["days: 6 turns, 600 tokens in, 60 out", "User 1002 (telegram:1002): 3 turns, 300 tokens in"]);
    has_all(&report, &["User 1004 (telegram:1004): 1 turn", "work: 6 turns", "main model-b: 1 turn"]);
    let counted = 100 * gateway.model.requests().len();
    for by in ["person", "project", "model"] {
        assert_eq!(gateway.get(&format!("usage/{by}")).await["total"]["input_tokens"], counted);
    }
    has_all(&gateway.ok(&["usage", "--by", "Person"]).await, &["telegram:1002 User 1002", "300"]);
    let transcript = gateway.ok(&["transcript", "telegram:-5:5"]).await;
    has_all(&transcript, &["User 1002", "User 1004"]);
}

#[tokio::test]
async fn a_turn_that_is_cut_off_counts() {
    let mut gateway = team(Setup::default(), "").await;
    let mut member = gateway.chat(MEMBER);
    member.say("wait");
    gateway.model.asked(1).await;
    member.ask("/new", "session").await;
    member.say("wait again");
    gateway.model.asked(2).await;
    gateway.crash().await;
    gateway.model.asked(3).await;

    let row = &gateway.get("usage/person").await["rows"][0];
    // The second turn runs again, so its first attempt has tokens and is no turn of its own.
    assert_eq!((&row["turns"], &row["estimated_turns"]), (&json!(1), &json!(2)));
    assert!(row["input_tokens"].as_u64().unwrap() > 0);
    gateway.chat(ADMIN).ask("/usage all", "whose tokens are estimated: 2").await;
}

#[tokio::test]
async fn the_chat_says_why_someone_got_no_answer() {
    let mut gateway = team(Setup::default(), "[budgets.people.1005]\nturns = 1").await;
    let (mut admin, mut member, mut third) = (gateway.chat(ADMIN), gateway.chat(MEMBER), gateway.chat(THIRD_MEMBER));
    gateway.in_group(STRANGER).say("a-strangers-words");
    gateway.in_group(MEMBER).send(json!({"text": "not to the bot"}));
    member.send(json!({"text": "/status", "chat": {"id": -6, "type": "group"}}));
    member.ask("say fine", "fine").await;
    member.ask("fail 400", "scripted failure").await;
    gateway.telegram.fail(|_, params| (params["text"] == "unwanted").then_some(Fault::Refuse(403, "Forbidden")));
    member.say("say unwanted");
    gateway.view("telegram:1002", |view| view["undelivered"] == 1).await;
    member.say("wait");
    gateway.model.asked(4).await;
    member.ask("/queue say later", "Queued").await;
    third.ask("say once", "once").await;
    third.ask("say twice", "budget").await;

    let why = admin.ask("/why @USER1002", "newest first").await.text;
    let fates: Vec<_> = why.lines().skip(1).map(|line| line.split_once(": ").unwrap().1).collect();
    let undelivered = "undelivered; the platform refused the answer";
    let earliest = ["group not listed in groups", "no mention of the bot"];
    assert_eq!(fates[..5], ["queued", "running", undelivered, "failed", "answered"]);
    assert!(fates.len() == 7 && earliest.iter().all(|fate| fates.contains(fate)), "{why}");
    third.send(json!({"text": "x".repeat(4096)}));
    third.sees("budget").await;
    let why = admin.ask("/why 1005", "newest first").await.text;
    assert_eq!(why.matches("over budget").count(), 2, "{why}");
    admin.ask("/why user 77", "not allowed").await;
    admin.ask("/why user", "could be any of these").await;
    admin.ask("/why nobody", "Nobody is known").await;

    gateway.kill().await;
    has_all(&gateway.ok(&["why", "77"]).await, &["in telegram:-5: not allowed"]);
    has_all(&gateway.read("log"), &["User 77"]);
    assert_eq!(gateway.files_with("", "a-strangers-words"), [] as [std::path::PathBuf; 0]);
}

#[tokio::test]
async fn a_budget_warns_runs_out_and_is_topped_up_once() {
    let budgets =
        "[budgets.person]\ntokens = 400\nperiod = 'month'\n[budgets.admin]\nturns = 50\n[budgets.people.1004]";
    let gateway = team(Setup::default(), budgets).await;
    let (mut admin, mut other, mut member) = (gateway.chat(ADMIN), gateway.chat(SECOND_ADMIN), gateway.chat(MEMBER));
    member.ask("say one", "one").await;
    member.ask("/usage", "Left for you: 290 tokens of 400 tokens a month").await;
    admin.ask("/usage", "Left for you: 50 turns of 50 turns a day").await;
    assert!(!gateway.chat(SECOND_MEMBER).ask("/usage", "turn").await.text.contains("Left for"));
    gateway.in_group(MEMBER).ask("say two", "two").await;
    assert!(!gateway.in_group(MEMBER).ask("say three", "80% used").await.text.contains("400"));
    member.ask("say four", "four").await;
    member.ask("say five", "budget of 400 tokens").await;

    let (card, copy) = (admin.sees("has used up a budget").await, other.sees("has used up a budget").await);
    admin.press(&card, &card.labels()[0]);
    member.sees("is 600 tokens a month").await;
    other.press(&copy, &copy.labels()[0]);
    other.sees("button").await;
    member.ask("say six", "six").await;
    member.ask("/usage", "Left for you: 50 tokens of 600").await;
    assert_eq!(admin.count("has used up"), 1);
}

#[tokio::test]
async fn a_topic_is_not_shown_what_a_person_may_spend() {
    let gateway = team(Setup::default(), "[budgets.person]\ntokens = 120").await;
    say_in_topic(&gateway, MEMBER, 5, "say one");
    assert!(!gateway.in_group(MEMBER).sees("80% used").await.text.contains("120"));
}

#[tokio::test]
async fn a_top_up_leaves_something_however_far_the_last_turn_went() {
    let gateway = team(Setup::default(), "[budgets.people.1002]\ntokens = 10").await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    member.ask("say one", "one").await;
    member.ask("say two", "budget of 10 tokens").await;
    admin.ask("/admin", "over budget:\n• User 1002").await;
    admin.ask("/people top-up @user1002", "is 115 tokens a day").await;
    member.ask("say three", "three").await;
}

#[tokio::test]
async fn two_admins_cannot_remove_each_other() {
    let gateway = team(Setup::default(), "").await;
    let chats = [gateway.chat(ADMIN), gateway.chat(SECOND_ADMIN)];
    chats[0].say("/people remove --yes 1003");
    chats[1].say("/people remove --yes 1001");
    let count = |texts: &[&str]| chats.iter().filter(|chat| texts.iter().any(|text| chat.count(text) > 0)).count();
    until("both have a reply", || count(&["no longer has access", "nothing was changed", "is private"]) == 2).await;
    assert_eq!(count(&["no longer has access"]), 1);
    let config = gateway.read("config.toml");
    assert_ne!(config.contains("1001"), config.contains("1003"), "{config}");
}

#[tokio::test]
async fn a_request_in_a_group_reaches_the_admins_and_admin_lists_them_all() {
    let gateway = team(Setup::unruly(), "").await;
    let (mut admin, mut other, mut member) = (gateway.chat(ADMIN), gateway.chat(SECOND_ADMIN), gateway.chat(MEMBER));
    admin.ask("/admin", "Nothing waits").await;
    say_in_topic(&gateway, SECOND_MEMBER, 5, "please permit");
    let copy = admin.sees("In the group").await;
    has_all(&copy.text, &["User 1004", "please permit", "work"]);
    assert_eq!(member.ask("permit", "Run this command?").await.labels(), [] as [&str; 0]);
    admin.ask("/why 1002", "waiting for approval").await;
    other.say("permit");
    gateway.view("telegram:1003", |view| view["requests"][0].is_object()).await;

    let overview = admin.ask("/admin", "Waiting for a reply").await.text;
    has_all(&overview, &[env!("CARGO_PKG_VERSION"), "User 1002", "User 1003", "User 1004"]);
    let card = admin.sees("In the chat of User 1003").await;
    admin.press(&card, "Allow");
    other.sees("outcome: yes").await;
    admin.sees_closed(&copy, "please permit").await;
    let copy = admin.sees("In the group").await;
    admin.press(&copy, "Deny");
    gateway.in_group(ADMIN).sees("outcome: no").await;
}

#[tokio::test]
async fn removing_someone_edits_the_config_and_ends_their_work() {
    let gateway = team(Setup::unruly(), "").await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    member.say("permit");
    let request = admin.sees("In the chat of User 1002").await;
    let people = admin.ask("/people", "With access").await;
    has_all(&people.text, &["User 1003, id 1003: admin, last use", "1005: member, no use on record"]);
    admin.press(&people, &people.labels().into_iter().find(|label| label.contains("1002")).unwrap());
    let question = admin.sees("Remove User 1002").await;
    admin.press(&question, &question.labels()[0]);
    admin.sees("no longer has access").await;
    admin.sees_closed(&request, "User 1002").await;
    gateway.idle("telegram:1002").await;
    let mut namesake = gateway.chat(STRANGER);
    namesake.send(json!({"text": "hello", "from": {"id": STRANGER, "first_name": "1004"}}));
    namesake.sees("77").await;
    admin.ask("/people remove --yes 77", "nothing was changed").await;
    admin.ask("/people remove --yes 1004", "1004 no longer has access").await;
    admin.ask("/people remove --yes 1001", "cannot remove yourself").await;

    let config = gateway.read("config.toml");
    has_all(&config, &["# The leads.", "# Front end.", "1005"]);
    assert!(!config.contains("1002") && !config.contains("\"1004\""), "{config}");
    member.ask("hello again", "1002").await;
    admin.sees("User 1002, id 1002 had been removed").await;
}

#[tokio::test]
async fn admins_hear_of_a_trouble_once_and_doctor_agrees() {
    let gateway = team(Setup::default(), "").await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    gateway.telegram.fail(|_, params| (params["text"] == "unwanted").then_some(Fault::Refuse(403, "Forbidden")));
    for count in 1..=2 {
        member.say("say unwanted");
        gateway.view("telegram:1002", |view| view["undelivered"] == count).await;
    }
    for _ in 0..3 {
        member.ask("fail 401", "scripted failure").await;
    }
    admin.sees("key of main has lapsed").await;
    admin.sees("could not be delivered to telegram:1002").await;
    has_all(&admin.ask("/admin", "Providers in trouble").await.text, &["telegram:1002: 2"]);
    assert_eq!((admin.count("has lapsed"), admin.count("could not be delivered")), (1, 1));
    let (_, report, _) = gateway.cli(&["doctor"], "").await;
    has_all(&report, &["its last turn failed", "could not be delivered to telegram:1002: 2"]);

    member.ask("say mended", "mended").await;
    gateway.idle("telegram:1002").await;
    assert_eq!(gateway.get("overview").await["providers"], json!([]));
}

#[tokio::test]
async fn a_group_can_do_without_mentions_and_new_asks_before_it_ends_anothers_turn() {
    let mut gateway = team(Setup::default(), "").await;
    let (mut admin, mut member) = (gateway.in_group(ADMIN), gateway.in_group(MEMBER));
    member.send(json!({"text": "say unheard"}));
    admin.ask("/mentions off", "I answer every message").await;
    gateway.crash().await;
    member.send(json!({"text": "@someone say aside"}));
    member.send(json!({"text": "say heard"}));
    member.sees("heard").await;
    assert_eq!(gateway.said("telegram:-5", "user").await, ["say heard"]);

    gateway.in_group(SECOND_MEMBER).say("wait");
    gateway.model.asked(2).await;
    let question = member.ask("/new", "would end the running turn of User 1004").await;
    assert!(gateway.get("conversations/telegram:-5").await["turn"].is_object());
    admin.ask("/stop", "Stopped").await;
    admin.say("wait");
    gateway.model.asked(3).await;
    member.press(&question, &question.labels()[0]);
    let question = member.sees("would end the running turn of User 1001").await;
    member.press(&question, &question.labels()[0]);
    gateway.idle("telegram:-5").await;
}

#[tokio::test]
async fn a_drain_lets_turns_finish_and_keeps_new_messages_for_after_the_restart() {
    let mut gateway = team(Setup::default(), "").await;
    let (mut first, mut second) = (gateway.chat(MEMBER), gateway.chat(SECOND_MEMBER));
    gateway.ok(&["drain"]).await;
    second.ask("say at-last", "about to restart").await;
    gateway.chat(ADMIN).ask("/admin", "wait for a turn:\n• telegram:1004: 1").await;
    gateway.ok(&["drain", "--cancel"]).await;
    second.sees("at-last").await;

    first.say("wait");
    gateway.model.asked(2).await;
    let meanwhile = async {
        eventually(async || (gateway.get("overview").await["drained"] == true).then_some(())).await;
        second.ask("say afterwards", "about to restart").await;
        gateway.model.release();
    };
    let (said, ()) = tokio::join!(gateway.ok(&["drain"]), meanwhile);
    has_all(&said, &["can be stopped"]);
    first.sees("waited").await;
    assert_eq!(gateway.model.requests().len(), 2);
    gateway.crash().await;
    second.find("the answer", |shown| shown.text == "afterwards").await;
    has_all(&gateway.read("log"), &[concat!("threadline ", env!("CARGO_PKG_VERSION"))]);
}

#[tokio::test]
async fn a_member_learns_nothing_of_others_and_a_name_stays_text() {
    let gateway = team(Setup::default(), "").await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let name = "=1+\"2\",\n\u{1b}[2J\u{202e}**x**";
    gateway.chat(THIRD_MEMBER).send(json!({"text": "say hi", "from": {"id": THIRD_MEMBER, "first_name": name}}));
    gateway.chat(THIRD_MEMBER).sees("hi").await;
    gateway.idle("telegram:1005").await;

    for command in ["/usage all", "/admin", "/people", "/people remove --yes 1005", "/why 1005", "/mentions off"] {
        assert!(!member.ask(command, "admin").await.text.contains("1005"));
    }
    admin.ask("/usage all", "**x**").await;
    let csv = gateway.ok(&["usage", "--by", "person", "--csv"]).await;
    assert!(csv.lines().count() == 2 && csv.contains(r#","'=1+""2"","#), "{csv}");
    let (table, why) = (gateway.ok(&["usage", "--by", "person"]).await, gateway.ok(&["why", "1005"]).await);
    assert!([csv, table, why, gateway.read("log")].iter().all(|text| !text.contains(['\u{1b}', '\u{202e}'])));
}
