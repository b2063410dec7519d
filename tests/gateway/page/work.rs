//! A working day's screens, with the real Claude Code: the review, the controls, and a tool's output.

use super::{CHAT, visit};
use crate::agents::{Agent, Stage};
use crate::support::browser::ENTER;

const REPOSITORY: &str = "git init -q . && git config user.name t && git config user.email t@example.com && \
                          seq 20 > a.py && git add . && git commit -qm first";

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn changes_are_reviewed_commented_on_undone_and_committed() {
    let stage = Stage::unasked(Agent::Claude).await;
    stage.sh(REPOSITORY);
    let (page, _network) = visit(&stage).await;
    page.as_phone().await;
    page.ask(
        "run sed -i 's/^7$/seven = \"'$(printf x%.0s $(seq 200))'\"/' a.py; seq 900 > big.txt; echo made-$((6*7))",
        "made-42",
    )
    .await;
    page.run("document.querySelector('.steps .fold').click()").await;
    page.sees(".output", "made-42").await;

    page.click("Diff").await;
    page.sees(".summary", "2 files").await;
    page.sees(".diff h2", "+1 −1").await;
    page.sees(".line.added", "seven = ").await;
    page.holds("[...document.querySelectorAll('.line, .scroller')].every(e => e.scrollWidth <= 390)").await;
    page.run("document.querySelectorAll('.diff .fold')[1].click()").await;
    page.click("Show more").await;
    page.counts(".line.added", "799", 1).await;

    page.run("document.querySelector('.line.added').click()").await;
    page.keys(".comment-form textarea", "say too long").await;
    page.client.refresh().await.unwrap();
    page.sees(".comment-form textarea", "say too long").await;
    page.click("Send to the agent").await;
    page.sees(".sent", "say too long").await;
    stage.model_hears("About line 7 of a.py:").await;
    stage.idle(CHAT).await;

    page.click("Undo…").await;
    page.click("Undo it").await;
    page.click("Redo").await;
    page.sees("button[data-status=spent]", "Redo").await;
    page.counts("button[data-status=ready]", "Undo", 2).await;
    page.say("/diff ").await;
    page.sees(".summary", "2 files").await;
    page.click("Commit…").await;
    page.keys("dialog input", &format!("Add seven{ENTER}")).await;
    page.click("Commit").await;
    page.sees(".notice", "2 files changed, 901 insertions(+), 1 deletion(-)\n create mode").await;
    assert_eq!(stage.sh("git log -1 --format=%s").trim(), "Add seven");
    page.click("Changes").await;
    page.counts(".faint", "Loading", 0).await;
    page.counts(".diff", "", 0).await;
    stage.sh("rm a.py && ln -s big.txt a.py && touch 'q\"t'");
    page.click("Refresh").await;
    page.sees(".diff h2", "+1 −20").await;
    page.sees(".diff h2", "q\"t").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_controls_change_the_project_the_model_the_effort_and_plan_mode() {
    let stage = Stage::with(Agent::Claude, |setup| setup.provider_key("roots = ['code']")).await;
    stage.write("code/billing/.git/HEAD", "");
    let (page, _network) = visit(&stage).await;
    page.ask("tokens 50000", "").await;
    page.sees(".controls button", "%").await;
    page.click("Context").await;
    page.sees("dialog", "50,010 of").await;
    page.click("Cancel").await;
    for (control, choice) in [("Project", "billing"), ("Model", "opus"), ("Effort", "low"), ("Permissions", "edits")] {
        page.click(control).await;
        page.click(choice).await;
        page.sees(".controls button", choice).await;
    }
    page.click("Plan").await;
    page.ask("say the steps", "the steps").await;
    let request = stage.request_with("say the steps").unwrap().to_string();
    assert!(request.contains("opus") && request.contains("code/billing"), "{request}");
    page.click("Accept").await;
    page.sees("button[data-status=spent]", "Revise").await;
}
