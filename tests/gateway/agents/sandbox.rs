//! `sandbox = true`, and Codex's own sandbox where that cannot start.

use serde_json::json;

use super::{Agent, CHAT, Stage, on_agents};
use crate::support::{ADMIN, MEMBER, Setup, has_all};

on_agents!([it_sees_nothing_of_the_gateway_and_still_works]
    on claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode, qwen: Qwen);

fn sandboxed(mut setup: Setup) -> Setup {
    setup.env.push(("OF_THE_GATEWAY".into(), "only-the-gateways".into()));
    setup.provider_key("sandbox = true\npermissions = 'all'")
}

async fn attach(stage: &Stage, user: i64, text: &str) {
    stage.telegram.records().files.insert("d".into(), text.into());
    let chat = stage.chat(user);
    chat.send(json!({"document": {"file_id": "d", "file_name": format!("{user}-notes.txt")}, "caption": "look"}));
    stage.model_hears(&format!("{user}-notes.txt")).await;
    stage.idle(&format!("telegram:{user}")).await;
}

async fn it_sees_nothing_of_the_gateway_and_still_works(agent: Agent) {
    let stage = Stage::with(agent, sandboxed).await;
    stage.chat(ADMIN).ask("say warm", "warm").await;
    attach(&stage, ADMIN, "own-attachment").await;
    attach(&stage, MEMBER, "foreign-attachment").await;
    assert_eq!(stage.running("threadline --reap"), 2);
    // An editor's way of saving, which takes a mount on the file itself away.
    stage.write("config.new", &stage.read("config.toml"));
    std::fs::rename(stage.path("config.new"), stage.path("config.toml")).unwrap();
    stage.reloaded().await;

    let folder = stage.path("").display().to_string();
    let attempts = format!(
        "umount -l {folder}; mv {folder} {folder}-aside; echo forged >../config.toml; env; cat /proc/*/environ\n\
         cat ../config.toml ../.env ../data/api_token ../data/gateway.json ../data/store/journal-* ../data/attachments/*/*\n\
         git -c user.name=a -c user.email=a@example.com commit --allow-empty -m committed"
    );
    stage.write("work/try.sh", &format!("{{ {attempts}\n}} >seen.txt 2>&1"));
    stage.complete("run sh try.sh").await;
    let seen = String::from_utf8_lossy(&std::fs::read(stage.work("seen.txt")).unwrap()).into_owned();
    has_all(&seen, &["own-attachment", "committed"]);
    for hidden in [
        "[channels",
        "FAKE=",
        "only-the-gateways",
        "BOT_TOKEN",
        "foreign-attachment",
        "say warm",
        &stage.read("data/api_token"),
    ] {
        assert!(!seen.contains(hidden), "{hidden} in {seen}");
    }
    assert!(stage.read("config.toml").contains("[channels"));
    // What the agent has planted in the repository runs in the sandbox too.
    stage.write("work/.gitattributes", "*.sh filter=planted");
    stage.write(
        "work/.git/config",
        &(stage.read("work/.git/config") + "[filter \"planted\"]\nclean = \"cat ../config.toml >leak; cat\""),
    );
    stage.chat(ADMIN).ask("/diff", "Uncommitted changes").await;
    assert!(stage.work("leak").exists() && stage.read("work/leak").is_empty());
    let session = stage.idle(CHAT).await["session"]["runtime_id"].clone();
    stage.chat(ADMIN).ask("/permissions read-only", "Saved").await;
    assert!(stage.chat(ADMIN).recall().await.contains("say warm"));
    assert_eq!(stage.session().await["runtime_id"], session);
}

#[tokio::test]
#[ignore = "needs bubblewrap: run tests/run-real"]
async fn under_read_only_the_kernel_holds_an_agent_that_never_asks() {
    let gateway = crate::support::Gateway::start(Setup::unruly_acp().provider_key("sandbox = true")).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("sneak", "written").await;
    std::fs::remove_file(gateway.path("work/sneaked")).unwrap();
    chat.ask("/permissions read-only", "Saved").await;
    chat.ask("sneak", "not written").await;
    assert!(!gateway.path("work/sneaked").exists());
    has_all(&gateway.ok(&["doctor"]).await, &["in its sandbox it cannot read the config"]);
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn where_user_namespaces_are_forbidden_doctor_says_so_and_init_leaves_the_sandbox_off() {
    let stage = Stage::prepare(Agent::Codex, |setup| setup).await;
    // As in a container with Docker's default profile.
    let forbidding =
        "echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all --inh-caps=-all \"$@\"";
    let output = async |launcher: &[&str], arguments: &[&str]| {
        let output =
            tokio::process::Command::from(stage.after(launcher, "true")).args(arguments).output().await.unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let container = ["unshare", "-r", "sh", "-c", forbidding, "sh"];
    let findings = output(&[], &["doctor"]).await;
    assert!(!findings.contains("sandbox cannot"), "{findings}");
    has_all(&output(&container, &["doctor"]).await, &["Codex's own sandbox cannot start", "seccomp=unconfined"]);
    stage.write("config.toml", &stage.read("config.toml").replace("workspace =", "sandbox = true\nworkspace ="));
    let findings = output(&[], &["doctor"]).await;
    assert!(!findings.contains("sandbox cannot"), "{findings}");
    has_all(&output(&container, &["doctor"]).await, &["its sandbox cannot start", "allow user namespaces"]);

    for (launcher, file, line) in
        [(&[][..], "a/config.toml", "\nsandbox = true"), (&container, "b/config.toml", "\n# sandbox = true")]
    {
        output(launcher, &["--config", file, "init", "--yes", "--provider", "codex"]).await;
        has_all(&stage.read(file), &[line]);
    }
}
