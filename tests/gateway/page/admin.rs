//! The admin's screens.

use reqwest::Method;
use serde_json::json;

use super::open;
use crate::support::browser::ENTER;
use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup};

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_channel_that_cannot_send_is_not_shown_as_healthy() {
    let (gateway, page, _network) = open(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    page.click("Admin").await;
    page.sees(".status.good", "connected").await;
    gateway.telegram.fail(|method, _| method.starts_with("send").then_some(Fault::Refuse(502, "Bad Gateway")));
    chat.say("say late");
    page.sees(".status.bad", "cannot send").await;
    gateway.health_is("degraded").await;
    page.click("Home").await;
    page.click("The channel telegram is not working").await;
    gateway
        .telegram
        .fail(|_, params| (params["text"] == "refused").then_some(Fault::Refuse(403, "Forbidden: blocked")));
    chat.sees("late").await;
    page.sees(".status.good", "connected").await;

    chat.ask("say refused", "could not be delivered").await;
    gateway.telegram.mend();
    page.click("Retry").await;
    chat.sees("refused").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn usage_stays_current_and_its_totals_agree() {
    let (gateway, page, _network) = open(Setup::default()).await;
    page.ask("say one", "one").await;
    page.go("#usage").await;
    page.sees(".totals", "110").await;
    gateway.chat(MEMBER).ask("say two", "two").await;
    page.sees(".totals", "220").await;
    for (grouping, rows, name) in
        [("Person", 2, "The web page"), ("Chat", 2, "telegram:1002"), ("Model", 1, "main model-a")]
    {
        page.click(grouping).await;
        page.sees("tbody tr", name).await;
        page.counts("tbody tr", &(220 / rows).to_string(), rows).await;
        page.sees("tfoot", "220").await;
    }
    page.holds("(await (await fetch(document.querySelector('[download]').href)).text()).includes('\"telegram:1002\"')")
        .await;
}

#[tokio::test]
async fn the_usage_report_agrees_with_the_other_routes_and_its_csv_holds_no_formula() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut member = gateway.chat(MEMBER);
    member.send(json!({"text": "say one", "from": {"id": MEMBER, "is_bot": false, "first_name": "=SUM(1,\"2\")"}}));
    member.sees("one").await;
    gateway.idle("telegram:1002").await;
    let report = gateway.get("usage-report").await;
    assert_eq!((&report["total"], &report["total"]["turns"]), (&gateway.get("usage").await["total"], &json!(1)));
    let csv =
        gateway.request(Method::GET, "/api/v1/usage-report.csv", true).send().await.unwrap().text().await.unwrap();
    assert!(csv.contains(r#","telegram:1002","'=SUM(1,""2"")","telegram:1002","#) && csv.lines().count() == 2, "{csv}");
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn people_are_let_in_looked_up_and_removed_and_the_audit_log_has_it() {
    let (gateway, page, _network) = open(Setup::default().with("[budgets.person]\nturns = 2")).await;
    gateway.chat(77).ask("hello", "77").await;
    page.go("#people").await;
    page.keys("form input", &format!("77{ENTER}")).await;
    page.sees("dialog", "not allowed").await;
    page.click("Close").await;
    page.click("Let in").await;
    page.sees(".row", "telegram:77 · member").await;

    page.click("Top up: telegram:1002").await;
    page.click("Top up by half").await;
    page.sees(".banner.good", "3 turns").await;
    page.click("Remove: telegram:1002").await;
    page.click("Remove them").await;
    page.counts(".row", "telegram:1002", 0).await;
    assert!(gateway.read("config.toml").contains("allow = [1001, ]"));
    page.click("Audit log").await;
    page.keys("main [type=search]", "removed").await;
    page.sees(".row", "the web page · removed").await;
}
