//! The config's editor.

use super::open;
use crate::support::Setup;
use crate::support::browser::Browser;

async fn save(page: &Browser) {
    page.click("Review and save…").await;
    page.sees("dialog button", "Save").await;
    page.run("const save = document.querySelector('dialog .primary'); save.click(); save.click()").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn an_edit_is_checked_previewed_and_never_lost() {
    let (gateway, page, _network) = open(Setup::default().with("# a comment")).await;
    page.ask("say seven", "seven").await;
    page.go("#config").await;
    page.edit("model =", "modle =").await;
    page.sees("#verdict", "did you mean `model`?").await;
    page.edit("modle = 'model-a'", "model = 'model-b'").await;
    page.click("Review and save…").await;
    page.sees("dialog li", "model: model-a → model-b").await;
    page.click("Cancel").await;

    page.click("say seven").await;
    assert!(page.warns_of_leaving().await);
    let changed = gateway.read("config.toml") + "# meanwhile\n";
    gateway.write("config.toml", &changed);
    page.go("#config").await;
    page.client.refresh().await.unwrap();
    page.sees("#verdict", "nothing was saved").await;
    page.sees(".editor pre", "model-b").await;
    page.click("Load the file again").await;
    page.sees(".card .output", "model-b").await;
    page.edit("model-a", "model-b").await;
    save(&page).await;
    page.sees("#verdict", "Saved").await;
    page.counts(".problem", "", 0).await;
    assert_eq!(gateway.read("config.toml"), changed.replace("model-a", "model-b"));
    assert!(!page.warns_of_leaving().await);

    gateway.reloaded().await;
    page.click("say seven").await;
    page.ask("recall", "recall: recall").await;
    page.sees(".divider", "the config changed (model: model-a → model-b)").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_secret_that_is_added_is_hidden_and_takes_no_others_place() {
    let (gateway, page, _network) = open(Setup::default()).await;
    let original = gateway.read("config.toml");
    let added = "[providers.claude]\nenv = { GITHUB_PAT = 'hidden-1', H = 'Authorization: Bearer hidden-2', U = 'https://h/hidden-3' }\n";
    page.go("#config").await;
    page.edit("[providers.main]", &format!("{added}[providers.main]")).await;
    save(&page).await;
    page.sees("#verdict", "Saved").await;
    page.counts(".editor textarea", "hidden-", 0).await;
    page.edit("admins = [1001]", "admins = [1002]").await;
    save(&page).await;
    page.sees("#verdict", "Saved").await;
    let expected = original
        .replace("[providers.main]", &format!("{added}[providers.main]"))
        .replace("admins = [1001]", "admins = [1002]");
    assert_eq!(gateway.read("config.toml"), expected);
}
