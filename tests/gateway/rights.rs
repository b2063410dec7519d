//! Whatever runs acts for someone, and has only the rights that they have at that moment.

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

const GROUP_CHAT: &str = "telegram:-5";
const IN_GROUPS: &str = "groups = [-5]";

async fn remove_member(gateway: &Gateway) {
    gateway.edit("allow = [1001, 1002]", "allow = [1001]").await;
}

#[tokio::test]
async fn a_task_never_has_more_than_its_chat_has_now() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/permissions all", "Saved").await;
    chat.ask("/bg permit", "outcome: yes").await;
    chat.ask("/permissions read-only", "Saved").await;
    chat.ask("/for #1 permit", "outcome: no").await;

    chat.ask("/bg #1 permit", "outcome: no").await;
    assert_eq!(chat.count("outcome: yes"), 1);
}

#[tokio::test]
async fn what_an_admin_loosened_ends_with_their_rank_and_does_not_come_back() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/permissions all", "Saved").await;
    chat.ask("permit", "outcome: yes").await;
    gateway.edit("admins = [1001]", "admins = [1002]").await;
    chat.sees("Permissions here are back to ask, since User 1001 loosened them").await;
    gateway.edit("admins = [1002]", "admins = [1001]").await;
    chat.ask("permit", "Run this command?").await;
}

#[tokio::test]
async fn a_rank_that_was_lost_while_the_gateway_was_down_counts_at_the_start() {
    let mut gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/permissions all", "Saved").await;
    gateway.kill().await;
    gateway.write("config.toml", &gateway.read("config.toml").replace("admins = [1001]", "admins = [1002]"));
    gateway.run().await;
    chat.sees("Permissions here are back to ask").await;
    chat.ask("permit", "Run this command?").await;
}

#[tokio::test]
async fn a_schedule_that_waits_in_a_busy_group_goes_with_its_author() {
    let gateway = Gateway::start(Setup::default().with(IN_GROUPS)).await;
    let (mut admin, mut member) = (gateway.in_group(ADMIN), gateway.in_group(MEMBER));
    admin.say("wait");
    gateway.model.asked(1).await;
    member.ask("/schedule in 1s say smuggled", "Scheduled as 1").await;
    gateway.view(GROUP_CHAT, |view| view["schedules"] == serde_json::json!([])).await;
    remove_member(&gateway).await;
    has_all(&admin.sees("Dropped, since its sender is no longer allowed").await.text, &["say smuggled"]);
    gateway.model.release();
    admin.sees("waited").await;
    assert!(!admin.recall().await.contains("smuggled"));
}

#[tokio::test]
async fn a_removed_members_turn_is_stopped() {
    let gateway = Gateway::start(Setup::default().with(IN_GROUPS)).await;
    gateway.in_group(MEMBER).say("wait");
    gateway.model.asked(1).await;
    remove_member(&gateway).await;
    gateway.in_group(ADMIN).sees("Stopped, since this turn ran for User 1002").await;
}

#[tokio::test]
async fn nobody_answers_a_request_that_they_were_not_shown() {
    let gateway = Gateway::start(Setup::unruly().with("approvers = 'allowed'")).await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let card = admin.ask("permit", "Run this command?").await;
    for command in ["1001 /approve", "telegram:1001 /approve always", "1001 /deny"] {
        member.ask(&format!("/for {command}"), "Only an admin").await;
    }
    admin.press(&card, "Deny");
    admin.sees_closed(&card, "Denied by User 1001").await;
    member.ask("permit", "Run this command?").await;
    member.ask("/approve", "outcome: yes").await;
}

#[tokio::test]
async fn a_link_gives_nobody_a_folder_that_they_could_not_have_chosen() {
    let gateway = Gateway::prepare(Setup::default().provider_key("roots = ['.']").with(IN_GROUPS));
    let mut gateway = gateway.await;
    std::fs::create_dir(gateway.path("payroll")).unwrap();
    gateway.run().await;
    let (mut admin, mut member) = (gateway.in_group(ADMIN), gateway.in_group(MEMBER));
    admin.ask("/cd ../payroll", "payroll").await;
    admin.ask("say salaries", "salaries").await;
    member.ask("/link", "Only an admin can move this session").await;

    // Everyone in the group can read the code that the admin asks for.
    let offer = admin.ask("/link", "It works once").await.text;
    let claim = offer.lines().last().unwrap();
    gateway.chat(MEMBER).ask(claim, "Only an admin can move this session").await;
    assert!(!gateway.chat(MEMBER).recall().await.contains("salaries"));
    gateway.chat(ADMIN).ask(claim, "has moved here").await;
}

#[tokio::test]
async fn an_admin_names_another_chat_as_the_listings_do() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    member.say("permit");
    admin.sees("Run this command?").await;
    admin.say("/for telegram:1002 /approve");
    member.sees("outcome: yes").await;
}
