//! A working day from a phone, with three repositories. It follows `docs/users/work.md`.

use super::controls::subscribed;
use super::desk::terminal_with_hooks;
use super::{Agent, CHAT, Stage, on_agents, pinned};
use crate::support::{ADMIN, PNG, has_all};

on_agents!([a_working_day] on claude: Claude, gemini: Gemini);

/// Codex is the fallback.
async fn with_projects(agent: Agent) -> Stage {
    let program = pinned().join("node_modules/.bin/codex");
    let codex = format!(
        "[providers.codex]\ncommand = ['{}']\nmodel = 'fake-model'\nworkspace = 'work'\npermissions = 'all'\nenv.FAKE_API_KEY = 'first-secret-key'",
        program.display()
    );
    let mut stage = subscribed(agent, &codex).await;
    let config = stage.read("config.toml").replacen("[providers.main]", "[providers.main]\nfallback = 'codex'", 1);
    stage.write("config.toml", &format!("roots = ['code']\n{config}"));
    stage.sh("for name in api web docs; do git init ../code/$name; (cd ../code/$name; echo $name >name; git add .; git commit -m first); done");
    std::fs::write(stage.path("code/web/the page.png"), PNG).unwrap();
    stage.run().await;
    stage
}

async fn a_working_day(agent: Agent) {
    let mut stage = with_projects(agent).await;
    let mut chat = stage.chat(ADMIN);

    let projects = chat.ask("/project", "This chat works in").await;
    chat.press(&projects, "api");
    chat.sees("Now in api").await;
    let plan = chat.ask("/plan the login bug:\nsay fix it in login.rs", "That is the plan").await;
    chat.press(&plan, "Accept");
    chat.sees("echo: I accept").await;
    let bad = chat.ask("run rm name; echo wrong >login.rs", "📝 2 files, +1 −1").await;
    chat.press(&bad, "Undo");
    chat.sees("2 files put back").await;
    let good = chat.ask("run echo fixed >login.rs", "📝 1 file, +1 −0").await;
    chat.press(&good, "Diff");
    let files = chat.sees("What the turn changed").await;
    chat.press(&files, "login.rs");
    chat.sees("+fixed").await;
    chat.ask("/run echo tests-$((40 + 2))", "tests-42").await;
    has_all(&chat.recall().await, &["tests-42"]);
    stage.idle(CHAT).await;
    chat.ask("/status", "main, 1 file uncommitted").await;
    let commit = chat.ask("/commit Fix the login", "Commit this to main, in api?").await;
    chat.press(&commit, "Commit");
    chat.sees("1 file changed, 1 insertion(+)\n create mode").await;
    chat.ask("/name the login bug", "is now").await;

    // A task goes on in api, in a checkout of its own, while the chat is in web.
    let task = format!(
        "/bg --worktree run until [ -e {} ]; do sleep 0.1; done; echo task | tee notes",
        stage.path("go").display()
    );
    chat.ask(&task, "Task 1 started").await;
    chat.ask("/project web", "New session").await;
    chat.ask("/tasks", "📁 api").await;
    stage.write("go", "");
    let line = chat.sees("Task 1: 📝 1 file").await;
    assert_eq!(stage.sh("cat ../code/api.worktrees/*-task-1/notes; ls ../code/api"), "task\nlogin.rs\nname\n");
    chat.reply_to(&line, "say follow-up");
    chat.sees("Task 1\n\nfollow-up").await;
    chat.ask("say see ![it](the%20page.png), and not `![x](no.png)`", "see").await;
    chat.find("the picture", |shown| shown.file.as_deref() == Some(PNG)).await;
    assert!(!chat.recall().await.contains("Task 1"));
    stage.idle(CHAT).await;

    let limit = chat.ask("limit 600", "reached its usage limit").await;
    stage.crash().await;
    chat.press(&limit, "Continue on codex");
    chat.sees("codex takes over in web").await;
    chat.sees("echo: [Recap").await;
    has_all(&chat.recall().await, &["the%20page.png", "The request was:\n\nlimit 600"]);
    let on_codex = chat.ask("run echo more >>name", "📝 1 file, +1 −0").await;
    chat.press(&on_codex, "Undo");
    chat.sees("The agent forgets it").await;
    assert!(!chat.recall().await.contains("echo more") && stage.read("code/web/name") == "web\n");
    stage.idle(CHAT).await;

    let found = chat.ask("/search login", "Session 1").await;
    chat.press(&found, "Resume 1: the login bug");
    chat.sees("“the login bug” · 📁 api").await;
    chat.ask("/exit", "code/api && ").await;

    // A session that was left running at the desk, in another project.
    let desk = terminal_with_hooks(&stage, Agent::Codex).await;
    chat.ask("/away", "Until /back").await;
    desk.ask("left-at-the-desk", "").await;
    has_all(&chat.sees("Codex has finished in a terminal, in work").await.text, &["echo: left-at-the-desk"]);
    chat.ask("/back", "Welcome back").await;
    desk.close().await;
    let sessions = chat.ask("/sessions", "in a terminal").await;
    chat.press(&sessions, sessions.labels().iter().find(|label| label.contains("left-at")).unwrap());
    chat.sees("Last asked: left-at-the-desk").await;
}
