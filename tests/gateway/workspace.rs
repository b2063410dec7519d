//! `/diff`, `/get`, worktrees, and a launcher that passes its arguments on, as `docker run` and `kubectl exec` do.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::support::{ADMIN, Gateway, MEMBER, Setup, has_all, until};

fn git(gateway: &Gateway, folder: &str, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
    let output = command.current_dir(gateway.path(folder)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn commit(gateway: &Gateway, folder: &str) {
    ["init -q", "add .", "commit -q -m first"].iter().for_each(|step| drop(git(gateway, folder, step)));
}

async fn on_both_sides(adjust: impl Fn(Setup) -> Setup) -> [Gateway; 2] {
    let far = Gateway::start(adjust(Setup::unruly())).await;
    far.edit("workspace = 'work'", &format!("workspace = '{}'\nlauncher = ['env', '--']", far.path("work").display()))
        .await;
    [Gateway::start(adjust(Setup::unruly())).await, far]
}

#[tokio::test]
async fn diff_shows_all_that_is_uncommitted_and_changes_nothing() {
    for gateway in on_both_sides(|setup| setup).await {
        let mut chat = gateway.chat(ADMIN);
        chat.ask("/diff", "no git repository").await;
        gateway.write("work/old.txt", "one\n");
        commit(&gateway, "work");
        chat.ask("/diff", "no uncommitted changes").await;
        gateway.write("work/old.txt", "two\n");
        gateway.write("work/新 ```.txt", &format!("{}\n", crate::support::telegram::TOKEN));
        has_all(&chat.ask("/diff", "2 files changed").await.text, &["old.txt", "新 ```.txt"]);
        has_all(
            &String::from_utf8(chat.sees("changes.diff").await.file.unwrap()).unwrap(),
            &["-one\n+two\n", "+[secret]"],
        );
        assert!(git(&gateway, "work", "status --short").contains("??"));
    }
}

#[tokio::test]
async fn get_stays_inside_the_workspace() {
    for gateway in on_both_sides(|setup| setup).await {
        let mut chat = gateway.chat(ADMIN);
        gateway.write("outside.txt", "outside");
        gateway.write("work/-it's $(a) \\n.txt", "inside");
        symlink(gateway.path("outside.txt"), gateway.path("work/link")).unwrap();
        symlink(gateway.path(""), gateway.path("work/up")).unwrap();
        for path in
            ["../outside.txt", "link", "up/config.toml", gateway.path("outside.txt").to_str().unwrap(), "absent"]
        {
            chat.ask(&format!("/get {path}"), "There is no file").await;
        }
        assert_eq!(chat.ask("/get -it's $(a) \\n.txt", "n.txt").await.file.unwrap(), b"inside");
    }
}

#[tokio::test]
async fn the_gateways_own_files_stay_out_of_get_and_diff() {
    let gateway = Gateway::start(Setup::unruly()).await;
    gateway.write(".gitignore", "log\n");
    gateway.write("notes.txt", "notes\n");
    git(&gateway, "", "init -q");
    gateway.edit("workspace = 'work'", "workspace = '.'").await;
    std::fs::hard_link(gateway.path("config.toml"), gateway.path("log.toml")).unwrap();
    let mut chat = gateway.chat(ADMIN);
    for path in ["config.toml", "log.toml", "data/format"] {
        chat.ask(&format!("/get {path}"), "never sent").await;
    }
    let summary = chat.ask("/diff", "notes.txt").await.text;
    assert!(!summary.contains("config.toml") && !summary.contains("data/"), "{summary}");
}

#[tokio::test]
async fn each_chat_has_its_worktree_and_one_with_changes_is_never_deleted() {
    for gateway in on_both_sides(|setup| setup.provider_key("worktrees = true")).await {
        let (mut one, mut two) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
        one.ask("hi", "the top of a git repository that has a commit").await;
        gateway.write("work/old.txt", "one\n");
        commit(&gateway, "work");
        one.ask("hi", "fresh").await;
        two.ask("hi", "fresh").await;
        let folder = async |id| gateway.idle(id).await["session"]["workspace"].as_str().unwrap().to_owned();
        let (first, second) = (folder("telegram:1001").await, folder("telegram:1002").await);
        gateway.write(&format!("{first}/old.txt"), "changed\n");
        one.ask("/diff", "old.txt").await;
        two.ask("/diff", "no uncommitted changes").await;
        gateway.write(&format!("{second}/done.txt"), "committed\n");
        commit(&gateway, &second);

        one.ask("/exit", "released").await;
        gateway.ok(&["erase", "telegram:1001", "--yes"]).await;
        two.ask("/exit", "released").await;
        until("the clean one is gone", || !gateway.path(&second).exists()).await;
        two.ask("/diff", "no uncommitted changes").await;
        two.ask("hi", "resumed").await;
        assert_eq!(
            [format!("{first}/old.txt"), format!("{second}/done.txt"), "work/old.txt".into()]
                .map(|file| gateway.read(&file)),
            ["changed\n", "committed\n", "one\n"]
        );
    }
}

#[tokio::test]
async fn a_far_agent_gets_its_keys_off_the_command_line_and_leaves_nothing_behind() {
    let [_, mut gateway] =
        on_both_sides(|setup| setup.provider_key("env.OWN_KEY = \"it's \\\\ two\\nlines-of-key\"")).await;
    let mut chat = gateway.chat(ADMIN);
    has_all(&chat.ask("env", "env: ").await.text, &["OWN_KEY=it's  two lines-of-key"]);
    assert!(gateway.processes().iter().all(|(_, line)| !line.contains("lines-of-key")));
    chat.ask("die", "out of memory; the agent exited with 3").await;
    chat.say("hang");
    until("it hangs", || gateway.running("tail") == 1).await;
    gateway.kill().await;
    until("nothing is left", || gateway.processes().is_empty()).await;
}

#[tokio::test]
async fn a_worktree_leaves_with_its_session() {
    let gateway = Gateway::start(Setup::unruly().provider_key("worktrees = true")).await;
    gateway.write("work/old.txt", "one\n");
    commit(&gateway, "work");
    let send = async |id, text: &str| gateway.ok(&["send", id, text, "--wait"]).await;
    let folder = async |id| gateway.idle(id).await["session"]["workspace"].as_str().unwrap().to_owned();
    send("web:a", "hi").await;
    let (moved, offer) = (folder("web:a").await, send("web:a", "/link").await);
    has_all(&send("web:b", offer[offer.find("/link ").unwrap()..].lines().next().unwrap()).await, &["web:a"]);
    for text in ["/exit", "/settings reset", "hi"] {
        send("web:a", text).await;
    }
    assert_eq!((folder("web:a").await, folder("web:b").await), (format!("{moved}-2"), moved.clone()));
    assert_eq!(gateway.read(&format!("{moved}/old.txt")), "one\n");
}

#[tokio::test]
async fn an_assistants_chat_sees_and_tidies_the_worktree_of_its_task() {
    let coder = format!("[providers.coder]\nworkspace = 'work'\nworktrees = true\n{}", Setup::unruly().provider);
    let gateway = Gateway::start(Setup::default().provider_key("delegate_to = ['coder']").with(&coder)).await;
    gateway.write("work/old.txt", "one\n");
    commit(&gateway, "work");
    let mut chat = gateway.chat(ADMIN);
    chat.ask(r#"tool start_task {"prompt": "job-1"}"#, "did job-1").await;
    has_all(&gateway.ok(&["send", "telegram:1001", "/diff", "--wait"]).await, &["jobs", "1 file changed"]);
    let worktree =
        gateway.get("conversations/telegram:1001%231").await["session"]["workspace"].as_str().unwrap().to_owned();
    commit(&gateway, &worktree);
    gateway.ok(&["erase", "telegram:1001", "--yes"]).await;
    until("it is gone", || !gateway.path(&worktree).exists()).await;
}

#[tokio::test]
async fn a_slow_checkout_holds_up_no_other_chat() {
    let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gateway/shared_agent.sh");
    let provider = format!("kind = 'acp'\ncommand = ['{agent}']\nworktrees = true");
    let gateway = Gateway::start(Setup { provider, ..Setup::default() }).await;
    gateway.write("work/old.txt", "one\n");
    commit(&gateway, "work");
    let (mut warm, mut slow) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let answer = warm.ask("hi", "answered by").await.text;

    let hook = "work/.git/hooks/post-checkout";
    let (began, release) = (gateway.path("began"), gateway.path("release"));
    let (began_at, release_at) = (began.display(), release.display());
    gateway.write(
        hook,
        &format!("#!/bin/sh\nmkdir {began_at} || exit 0\nuntil [ -e {release_at} ]; do sleep 0.05; done\n"),
    );
    std::fs::set_permissions(gateway.path(hook), std::fs::Permissions::from_mode(0o755)).unwrap();
    slow.say("hi");
    until("the checkout has begun", || began.exists()).await;
    warm.ask("again", &answer).await;
    warm.ask("/diff", "no uncommitted changes").await;
    has_all(&gateway.ok(&["send", "web:cold", "hi", "--wait"]).await, &[&answer]);
    assert_eq!(slow.count("answered by"), 0);
    gateway.write("release", "");
    slow.sees(&answer).await;
}
