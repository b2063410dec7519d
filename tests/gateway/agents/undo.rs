//! The line that follows a turn's changes, and taking the turn back.

use serde_json::json;

use super::{Agent, CHAT, Stage, THROUGH_SSH, on_agents};
use crate::support::{ADMIN, MEMBER, has_all};

const GIT_STATE: &str = "git for-each-ref; git stash list; git ls-files --stage; git count-objects";

on_agents!([an_undo_takes_back_files_and_memory_and_a_redo_brings_both_back]
    on claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode, qwen: Qwen);

async fn an_undo_takes_back_files_and_memory_and_a_redo_brings_both_back(agent: Agent) {
    let mut stage = Stage::unasked(agent).await;
    stage.sh("echo one >a; echo gone >b; git add .; git commit -m first; echo staged >>a; git add a; echo mine >c");
    let (mut chat, git_before) = (stage.chat(ADMIN), stage.sh(GIT_STATE));
    chat.ask("say kept", "kept").await;
    let line = chat.ask("run echo two >>a; rm b; mkdir d; seq 70 >d/e", "📝 3 files, +71 −1").await;
    assert_eq!(line.labels(), ["Diff", "Undo"]);

    chat.press(&line, "Diff");
    let files = chat.sees("What the turn changed").await;
    assert_eq!(files.labels(), ["a", "b", "d/e"]);
    chat.press(&files, "d/e");
    let first = chat.sees("d/e (1/2)").await;
    chat.press(&first, "Next ▶");
    assert_eq!(chat.sees("+70").await.labels(), ["◀ Back"]);
    chat.press(&first, "◀ Back");
    chat.sees("-gone").await;

    chat.ask("say why", "why").await;
    stage.idle(CHAT).await;
    chat.ask("/undo", "It had changed no files").await;
    chat.ask("/redo", "Redone: “say why”").await;
    chat.ask("/diff turn a", " staged\n+two").await;
    stage.crash().await;
    chat.press(&line, "Undo");
    let undone = chat.sees("and 1 later turn\n3 files put back").await;
    assert_eq!(stage.sh("cat a b c; ls"), "one\nstaged\ngone\nmine\na\nb\nc\n");
    chat.press(&undone, "Redo");
    chat.sees("3 files changed again").await;
    assert_eq!(stage.sh("tail -qn1 a d/e; ls"), "two\n70\na\nc\nd\n");
    has_all(&chat.recall().await, &["seq 70", "say why"]);
    stage.idle(CHAT).await;

    for turn in ["“recall”", "“say why”", "3 files put back"] {
        chat.ask("/undo", turn).await;
    }
    let recalled = chat.recall().await;
    match agent.speaks_acp() {
        true => has_all(&recalled, &["say kept", "The person has undone", "unasked.]\n\nrun echo two"]),
        false => assert_eq!(recalled, "recall: say kept | recall"),
    }
    stage.idle(CHAT).await;
    chat.ask("/redo", "nothing to redo").await;
    assert_eq!((stage.sh(GIT_STATE), chat.count("📝")), (git_before, 1));
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn an_undo_spares_what_is_not_the_turns_and_says_so() {
    let stage = Stage::unasked(Agent::Claude).await;
    stage
        .sh(r#"echo .env >.gitignore; echo key >.env; echo 1 >theirs; echo 1 >private; chmod 600 private; echo 1 >swap
        printf 'a\r\n' >'-r "é"'; echo 1 >mode; git add .; git commit -m first; head -c 11000000 /dev/zero >large"#);
    let mut chat = stage.chat(ADMIN);
    let turn = r#"run rm -- .gitignore swap -r*; echo 2 | tee theirs private large; mkdir swap; ln -s ../mode swap/link; chmod +x mode; git commit -qm second mode"#;
    chat.ask(turn, "📝").await;
    stage.sh("echo 3 >theirs");
    let said = chat.ask("/undo", "6 files put back").await.text;
    has_all(&said, &["left alone:\n• theirs\n", "restored safely:\n• .env\n• large\n", "made a commit"]);
    assert_eq!(
        stage.sh("cat -- .env theirs private swap large -r*; stat -c %a private mode"),
        "key\n3\n1\n1\n2\na\r\n600\n644\n"
    );

    let line = chat.ask("run echo 4 >theirs", "📝 1 file, +1 −1").await;
    chat.ask("run echo 5 >theirs", "📝").await;
    chat.press(&line, "Undo");
    chat.sees("A later turn may have changed files").await;
    chat.ask("/undo everything", "takes nothing after it").await;

    stage.sh("cd .git/threadline-snapshots; mv 2* 20200101; touch -d '8 days ago' 20200101");
    chat.ask("/undo", "snapshots are kept for a week").await;
    assert_eq!(stage.sh("cat theirs; ls .git/threadline-snapshots | grep -c ."), "5\n1\n");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn a_member_undoes_only_their_own_last_turn_and_a_steer_goes_with_its_turn() {
    let stage =
        Stage::with(Agent::Claude, |setup| setup.provider_key("permissions = 'all'").with("groups = [-5]")).await;
    let (mut admin, mut member) = (stage.in_group(ADMIN), stage.in_group(MEMBER));
    member.ask("run touch first", "📝").await;
    member.ask("run touch second", "📝").await;
    member.ask("/undo", "1 file put back").await;
    member.ask("/undo", "Only an admin can undo that").await;
    member.ask("/redo", "Only an admin").await;

    member.say("run touch third; until [ -e go ]; do sleep 0.1; done");
    crate::support::until("the command", || stage.work("third").exists()).await;
    member.ask("/undo", "/stop").await;
    admin.ask("say steered", "running turn").await;
    stage.sh("touch go");
    member.sees("📝 2 files").await;
    member.ask("/undo", "Only an admin can undo that").await;
    admin.ask("/undo", "The agent forgets it").await;
    let recalled = admin.recall().await;
    assert!(recalled.contains("first") && !recalled.contains("third") && !recalled.contains("undone"), "{recalled}");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn an_undo_works_on_another_machine_and_in_the_sandbox() {
    for remote in [false, true] {
        THROUGH_SSH.set(remote);
        let keys = format!("permissions = 'all'\nsandbox = {}", !remote);
        let stage = Stage::with(Agent::Claude, |setup| setup.provider_key(&keys)).await;
        std::fs::create_dir_all(stage.work("")).unwrap();
        stage.sh("echo 1 >a");
        let mut chat = stage.chat(ADMIN);
        chat.ask("run echo 2 | tee a b", "📝 2 files").await;
        // The message is sent before the files are back, and waits for them.
        stage.post(&format!("{CHAT}/messages"), json!({"text": "/undo"})).await;
        chat.ask("run cat a; ls", "result: 1\na").await;
    }
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn an_undo_removes_no_only_copy_and_follows_what_git_tracks() {
    let stage = Stage::unasked(Agent::Claude).await;
    stage.sh("echo .env >.gitignore; echo key >.env; echo 1 >old; git add .; git commit -m first
        git init nested; echo 1 >nested/file; echo 1 >id; chmod 600 id; echo 1 | tee forced.log later.log");
    let made = jiff::Timestamp::now().as_second();
    crate::support::until("the files are older than the turn", || jiff::Timestamp::now().as_second() > made + 1).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("run mv .env moved; mv old renamed; rm -r id nested/.git; echo 1 >new", "📝").await;
    has_all(&chat.ask("/undo", "4 files put back").await.text, &["safely:\n• moved\n• nested/\n• nested/file"]);
    assert_eq!(stage.sh("cat moved nested/file old; stat -c %a id; ls renamed new || true"), "key\n1\n1\n600\n");

    stage.sh("echo '*.log' >>.gitignore; git add -f forced.log");
    chat.ask("run echo 2 | tee forced.log later.log", "📝 1 file, +1 −1").await;
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn an_edit_during_an_undo_is_kept_and_a_redo_outlasts_the_worktree() {
    let stage = Stage::with(Agent::Claude, |setup| setup.provider_key("permissions = 'all'\nworktrees = true")).await;
    stage.sh("echo 1 >a; echo 'a filter=edit' >.gitattributes; git add .; git commit -m first");
    let mut chat = stage.chat(ADMIN);
    chat.ask("run touch new", "📝").await;
    chat.ask("/undo", "1 file put back").await;
    chat.ask("/exit", "threadline attach").await;
    crate::support::until("the worktree is gone", || stage.path("work.worktrees").read_dir().unwrap().count() == 0)
        .await;
    chat.ask("/redo", "1 file changed again").await;

    // git runs this filter after the files have been compared, and before they are written.
    chat.ask("run echo 2 >a", "📝").await;
    stage.sh("git config filter.edit.smudge 'echo by-hand >>a; cat'");
    chat.ask("/undo", "left alone:\n• a").await;
    assert_eq!(stage.sh("cat ../work.worktrees/*/a"), "2\nby-hand\n");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn codex_is_no_terminal_session_after_an_undo_and_a_plan_starts_no_task() {
    let stage = Stage::unasked(Agent::Codex).await;
    let mut chat = stage.chat(ADMIN);
    chat.ask("say one", "one").await;
    stage.idle(CHAT).await;
    chat.ask("/undo", "forgets").await;
    chat.ask("/plan it:\ntool start_task {\"prompt\": \"x\"}", "This turn only plans").await;
    assert!(!stage.ok(&["send", "web:other", "/sessions"]).await.contains("terminal"));
}
