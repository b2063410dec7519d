//! `/run` and `/commit`.

use std::os::unix::fs::PermissionsExt;

use crate::projects::with_projects;
use crate::support::{ADMIN, MEMBER, has_all, telegram, until};

#[tokio::test]
async fn a_command_runs_in_the_project_and_only_that_projects_agent_hears_of_it() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    gateway.chat(MEMBER).ask("/run ls", "Only an admin").await;
    chat.ask("/project api", "Now in api").await;
    chat.ask("/run", "Write the command after it").await;
    chat.ask("/run `pwd; printf '1%%\\r\\033[1m<b>\\n' >&2; cat; exit 3`", "📁 api · ❌ failed with exit code 3").await;
    assert_eq!(chat.count("code/api\n<b>"), 1);
    chat.ask("/run git log —oneline", "a curly quote or a long dash").await;
    gateway.write("code/api/leak", telegram::TOKEN);
    assert!(!chat.ask("/run env; cat leak", "\n[secret]").await.text.contains("=[secret]"));
    has_all(&chat.ask("/run seq 900000", "The end of its output").await.text, &["899999\n900000"]);
    chat.find("the file", |shown| shown.file.as_ref().is_some_and(|file| file.len() > 1_000_000)).await;
    assert!(gateway.model.requests().is_empty());

    chat.ask("/permissions read-only", "Saved").await;
    chat.ask("/run touch x", "not run: this chat is read-only").await;
    chat.ask("/run cat src/*", "one").await;
    chat.ask("/project web", "Now in web").await;
    assert_eq!(chat.recall().await, "recall: recall");
    chat.ask("/project api", "New session 2").await;
    chat.ask("say hello", "hello").await;
    let heard = gateway.model.requests().last().unwrap().to_string();
    assert!(heard.contains("> cat src/*") && heard.contains("> one") && !heard.contains("touch"), "{heard}");
}

#[tokio::test]
async fn a_command_ends_with_a_stop_a_crash_or_its_authors_right() {
    let mut gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/run sleep 7001 & echo left", "✅ done").await;
    chat.ask("/run echo begun; sleep 7002 | sleep 7002", "Still running").await;
    chat.ask("/run ls", "is still running, so nothing was done").await;
    chat.ask("/status", "Running: echo begun").await;
    chat.ask("/stop", "⏹ stopped\n\nbegun").await;
    chat.ask("/run trap '' TERM; sleep 7003", "Still running").await;
    gateway.crash().await;
    chat.sees("cut off by a restart").await;
    chat.ask("/run sleep 7004", "Still running").await;
    gateway.edit(&format!("admins = [{ADMIN}]"), &format!("admins = [{MEMBER}]")).await;
    chat.sees("⏹ stopped").await;
    until("the end of every command", || gateway.running("sleep 700") == 0).await;
}

#[tokio::test]
async fn a_commit_is_what_was_shown_or_nothing() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    gateway.chat(MEMBER).ask("/commit", "Only an admin").await;
    chat.ask("/project api", "Now in api").await;
    chat.ask("/commit", "no uncommitted changes").await;
    chat.ask("/commit --amend", "Write only the message").await;
    gateway.write("code/api/new", "1\n");
    let shown = chat.ask("/commit -m “#12 it's $(new)”", "Commit this to main, in api?").await;
    has_all(&shown.text, &["new | 1 +", "\n#12 it's $(new)"]);

    gateway.write("code/api/new", "2\n");
    chat.press(&shown, "Commit");
    chat.sees("so nothing was committed").await;
    let again = chat.sees("Commit this").await;
    chat.press(&shown, "Commit");
    chat.sees("out of date").await;

    let hook = "code/api/.git/hooks/pre-commit";
    gateway.write(hook, "#!/bin/sh\nrm $0; echo lint says no; exit 1\n");
    std::fs::set_permissions(gateway.path(hook), std::fs::Permissions::from_mode(0o755)).unwrap();
    chat.press(&again, "Commit");
    chat.sees("exit code 1\n\nlint says no").await;
    chat.ask("/run git status --short", "?? new").await;

    let last = chat.ask("/commit #12 it's $(new)", "Commit this").await;
    chat.press(&last, "Commit");
    chat.sees("1 file changed, 1 insertion(+)\n create mode").await;
    chat.ask("/run git status --short; git log -1 --format=%s", "done\n\n#12 it's $(new)").await;
}

#[tokio::test]
async fn a_commit_keeps_a_removal_and_leaves_out_other_folders_and_conflicts() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/cd ../code/api/src", "Saved").await;
    chat.ask("/run echo '*.rs' >.gitignore; git rm -q --cached *.rs; touch ../staged; git add ../staged", "done").await;
    chat.ask("/commit untrack", "Commit this").await;
    chat.ask("/commit --yes", "delete mode").await;
    chat.ask("/run git ls-tree -r --full-tree --name-only HEAD; git status -s", "done\n\nsrc/.gitignore\nA  ../staged")
        .await;

    let conflict = "git commit -qm a; git checkout -qb b; echo 1 >c; git add c; git commit -qm b; git checkout -q main; echo 2 >c; git add c; git commit -qm c; git merge b";
    chat.ask(&format!("/run {conflict}"), "CONFLICT").await;
    chat.ask("/commit merged", "Commit this").await;
    chat.ask("/commit --yes", "conflict markers:\nc").await;
    gateway.write("code/api/src/c", "3\n");
    chat.ask("/commit merged", "Commit this").await;
    chat.ask("/commit --yes", "] merged").await;
    chat.ask("/permissions read-only", "Saved").await;
    chat.ask("/commit", "This chat is read-only").await;
}
