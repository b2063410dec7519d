//! Moving between projects, and finding things in them and in the chat.

use std::process::Command;

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all};

pub fn git(gateway: &Gateway, project: &str, arguments: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]).args(arguments.split(' '));
    assert!(git.current_dir(gateway.path("code").join(project)).output().unwrap().status.success(), "{arguments}");
}

pub async fn with_projects() -> Gateway {
    let others = "[providers.other]\nkind = 'echo'\n[providers.narrow]\nkind = 'echo'\nroots = ['narrow']";
    let mut gateway = Gateway::prepare(Setup::default().with(others)).await;
    gateway.write("config.toml", &format!("roots = ['code']\n{}", gateway.read("config.toml")));
    for project in ["api", "web"] {
        gateway.write(&format!("code/{project}/src/a b.rs"), "one\n");
        ["init -b main", "add .", "commit -m first"].iter().for_each(|arguments| git(&gateway, project, arguments));
    }
    gateway.write("code/notes/no-repository", "");
    gateway.write("home/.gitconfig", "[user]\nname = a\nemail = a@example.com\n");
    gateway.run().await;
    gateway
}

#[tokio::test]
async fn a_project_brings_back_its_last_session_and_work_stays_in_it() {
    let mut gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    let listing = chat.ask("/project", "This chat works in").await;
    assert_eq!(listing.labels(), ["api", "code", "web", "work"]);
    gateway.chat(MEMBER).ask("/project api", "Only an admin").await;
    chat.press(&listing, "api");
    chat.sees("Now in api").await;
    chat.ask("say in-api", "in-api").await;
    chat.ask("/schedule weekdays 8:30pm say pushed", "weekdays 20:30").await;
    chat.ask("/permissions all", "Saved").await;
    chat.ask("/project WEB", "Permissions are “all” in web too").await;
    chat.ask("say in-web", "in-web").await;
    chat.ask("/schedule run 1", "did not run (“say pushed”)").await;
    gateway.crash().await;

    chat.ask("/project api", "Back in session 1").await;
    let recalled = chat.recall().await;
    assert!(recalled.contains("in-api") && !recalled.contains("in-web"), "{recalled}");
    chat.ask("/schedule run 1", "Schedule 1: “say pushed”").await;
    chat.find("its answer", |shown| shown.text == "pushed").await;
    gateway.idle("telegram:1001").await;
    assert_eq!(chat.ask("/cd ../web", "was the last in this folder").await.labels(), ["Resume 2: say in-web"]);
    chat.ask("/provider other", "Provider: other").await;
    chat.ask("/cd", "code/web").await;
    chat.ask("/provider narrow", "outside the roots of narrow").await;
    chat.ask("/project nope", "is not one of").await;
    chat.ask("/cd /", "/ is outside").await;
}

#[tokio::test]
async fn changes_and_folders_are_read_by_buttons() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/project api", "Now in api").await;
    git(&gateway, "api", "checkout -b topic");
    gateway.write("code/api/src/a b.rs", "two\n");
    git(&gateway, "api", "commit -am second");
    gateway.write("code/api/main", "new\n");
    assert_eq!(chat.ask("/diff", "Uncommitted changes").await.labels(), ["main"]);
    let since_main = chat.ask("/diff main", "Changes since main").await;
    chat.press(&since_main, "src/a b.rs");
    chat.sees("-one\n+two").await;
    chat.ask("/diff ./main", "+new").await;
    chat.ask("/diff src", "no changes for “src”").await;
    chat.ask("/diff --output=x", "is no branch, commit or path").await;

    let top = chat.ask("/ls", "📁 ./\nsrc/\nmain").await;
    chat.press(&top, "src/");
    let inner = chat.sees("📁 ./src/").await;
    chat.press(&inner, "a b.rs");
    chat.find("the file", |shown| shown.file.as_deref() == Some(b"two\n")).await;
    chat.press(&inner, "..");
    chat.sees("📁 ./\n").await;
    chat.ask("/ls ../web", "is no folder that can be shown").await;
    chat.ask("/get src", "is a folder").await;
}

#[tokio::test]
async fn sessions_are_paged_named_and_searched() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask(&format!("say {} the Login bug", "long ".repeat(40)), "Login").await;
    chat.ask("/name the first", "Session 1 is now “the first”").await;
    for number in 2..14 {
        chat.ask(&format!("/new say n{number}."), &format!("n{number}.")).await;
    }
    let newest = chat.ask("/sessions", "Older ones: /sessions 2").await;
    chat.press(&newest, "Older");
    has_all(&chat.sees("“the first”\n").await.text, &["last used", "📁 work"]);
    let found = chat.ask("/search BUG login", "Session 1, ").await;
    has_all(&found.text, &["…", "the Login bug"]);
    chat.press(&found, "Resume 1: the first");
    chat.sees("Back in session 1").await;
    gateway.chat(MEMBER).ask("/search login", "Nothing in this chat").await;
}

#[tokio::test]
async fn no_argument_is_ignored_in_silence_and_a_slip_is_no_prompt() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let slip = chat.ask("/modle model-b", "Did you mean /model?").await;
    chat.press(&slip, "/model model-b");
    chat.sees("Model: model-b").await;
    assert!(gateway.model.requests().is_empty());
    chat.say("wait");
    chat.ask("/stop now", "Stopped").await;
    chat.sees("/stop made no use of “now”").await;
    chat.ask("/tasks kill 1", "made no use of “kill 1”").await;
    for (time, clock) in [("at 15:00", "15:00"), ("tomorrow at 8 am", "08:00"), ("daily 12am", "daily 00:00")] {
        has_all(&chat.ask(&format!("/schedule {time} look"), "Scheduled as").await.text, &["“look”", clock]);
    }
}

#[tokio::test]
async fn with_worktrees_each_chat_has_its_own_in_every_project() {
    let gateway = with_projects().await;
    gateway.edit("[providers.other]", "[providers.agent]\nkind = 'acp'\ncommand = ['false']\nworkspace = 'code/api'\nworktrees = true\n[providers.other]").await;
    let mut folders = Vec::new();
    for (chat, way) in [("web:one", "/cd ../web"), ("web:two", "/project web")] {
        for text in ["/provider agent", way] {
            gateway.post(&format!("{chat}/messages"), serde_json::json!({"text": text})).await;
        }
        gateway
            .post(
                &format!("{chat}/messages"),
                serde_json::json!({"text": "/run touch here; git branch --show-current"}),
            )
            .await;
        let made = || {
            gateway
                .path("code/web.worktrees")
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .filter(|folder| folder.join("here").exists())
                .collect::<Vec<_>>()
        };
        crate::support::until("a worktree", || made().len() > folders.len()).await;
        folders = made();
    }
    assert!(folders.iter().all(|folder| folder.join("src/a b.rs").exists()) && !gateway.path("code/web/here").exists());
}

#[tokio::test]
async fn a_reply_reaches_its_task_and_a_result_stays_in_its_project() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/project api", "Now in api").await;
    chat.ask("say in-api", "in-api").await;
    let started = chat.ask("/bg wait", "Task 1 started").await;
    chat.ask("/project web", "New session").await;
    chat.reply_to(&started, "stop");
    chat.sees("Task 1: ⏹ Stopped").await;
    chat.reply_to(&started, "lines 60");
    let later_part = chat.sees("line59").await;
    assert!(!later_part.text.contains("Task"));
    chat.reply_to(&later_part, "say again");
    chat.sees("Task 1\n\nagain").await;
    assert_eq!(chat.recall().await, "recall: recall");
    gateway.idle("telegram:1001").await;
    chat.ask("/project api", "Back in session 1").await;
    chat.ask("hello", "reporting: ").await;
    chat.ask("/bg --worktree #1 more", "checkout of its own").await;
}

#[tokio::test]
async fn in_mid_turn_each_message_stays_with_the_project_that_it_was_written_for() {
    let gateway = with_projects().await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("/project api", "Now in api").await;
    chat.say("wait");
    chat.ask("/queue say for-api", "Queued").await;
    chat.ask("/project web", "written for api").await;
    chat.ask("recall", "Queued").await;
    gateway.model.release();
    assert_eq!(chat.sees("recall: ").await.text, "recall: recall");
    assert_eq!(gateway.model.requests().len(), 2);
}
