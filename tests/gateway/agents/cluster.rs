//! The image that the Dockerfile builds, with the real Claude Code in it: under podman, and on a real cluster.

use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Agent, CHAT, Stage};
use crate::support::postgres::Server;
use crate::support::relay::Relay;
use crate::support::telegram::TOKEN;
use crate::support::{ADMIN, MEMBER, eventually, has_all};

const IMAGE: &str = "localhost/threadline:0.1.0";
const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/cluster");
/// This machine, as the pods see it.
const HOST: &str = "10.213.0.1";
const AGENTS: &str = "--namespace=threadline-agents";

async fn kubectl(arguments: &str, input: &str) -> Result<String, String> {
    let mut command = Command::new(format!("{CLUSTER}/bin/kubectl"));
    command.arg(format!("--kubeconfig={CLUSTER}/kubeconfig")).args(arguments.split(' '));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Waits until there are `count` of them, and returns their names.
async fn listed(what: &str, count: usize) -> Vec<String> {
    let list = async || kubectl(&format!("get {what} --output=name"), "").await.unwrap();
    let names = eventually(async || {
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        Some(list().await.lines().map(String::from).collect::<Vec<_>>()).filter(|names| names.len() == count)
    });
    match names.await {
        Some(names) => names,
        None => panic!("never {count} of {what}: {}", list().await),
    }
}

async fn leader() -> String {
    let ready = r#"--output=jsonpath={.items[?(@.status.containerStatuses[0].ready==true)].metadata.name}"#;
    let ready = format!("get pods --namespace=threadline {ready}");
    let found =
        eventually(async || kubectl(&ready, "").await.ok().filter(|names| names.split_whitespace().count() == 1));
    found.await.expect("exactly one pod is ready")
}

/// `url` is on loopback.
async fn for_pods(url: &str) -> String {
    let port = reqwest::Url::parse(url).unwrap().port().unwrap();
    url.replace(&format!("127.0.0.1:{port}"), &Relay::start(HOST, port).await.address.to_string())
}

/// `config` is one of those in `deploy`.
fn with_stand_ins(config: &str, model: &str, telegram: &str, indent: &str) -> String {
    let agent = format!(r#"", ANTHROPIC_BASE_URL = "{model}", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = 1 }}"#);
    let channel = format!("allow = [{ADMIN}, {MEMBER}]\n{indent}api_url = '{telegram}'");
    config.replace("_KEY}\" }", &format!("_KEY}}{agent}\n{indent}permissions = 'all'")).replace("allow = []", &channel)
}

fn fake_model(stage: &Stage) -> String {
    stage.read(".env").trim().trim_start_matches("FAKE=").into()
}

#[tokio::test]
#[ignore = "needs the image: run tests/run-cluster"]
async fn claude_code_answers_from_inside_the_image_and_through_it_as_a_launcher() {
    let (server, mut stage) = (Server::start(), Stage::prepare(Agent::Claude, |setup| setup).await);
    let config =
        with_stand_ins(include_str!("../../../deploy/config.toml"), &fake_model(&stage), &stage.telegram.url, "");
    stage.write("image.toml", &config.replace("0.0.0.0:8787", "127.0.0.1:0"));
    let (settings, mut chat) = (format!("{CLUSTER}/containers.conf"), stage.chat(ADMIN));
    let mut podman = std::process::Command::new("podman");
    podman.env("CONTAINERS_CONF", &settings).args(["run", "--rm", "--cap-drop=all", "--http-proxy=false"]);
    podman.arg(format!("--volume={}:/config.toml:ro", stage.path("image.toml").display()));
    for (name, value) in
        [("DATABASE_URL", &*server.url()), ("TELEGRAM_BOT_TOKEN", TOKEN), ("ANTHROPIC_API_KEY", "first-secret-key")]
    {
        podman.arg(format!("--env={name}={value}"));
    }
    podman.args([IMAGE, "--config", "/config.toml"]);
    stage.run_as(podman).await;
    chat.ask(r#"tool Bash {"command": "echo $(id -un) in $PWD"}"#, "node in /home/node/work").await;
    stage.signal(rustix::process::Signal::TERM);
    assert!(stage.exited().await);

    let volume = format!("threadline-test-{}", std::process::id());
    let launcher =
        json!(["podman", "run", "-i", "--rm", "--init", "-v", format!("{volume}:/home/node"), "--entrypoint=", IMAGE]);
    let config = stage
        .read("config.toml")
        .replace("workspace = 'work'", &format!("workspace = '/home/node/work'\nlauncher = {launcher}"));
    stage.write(
        "config.toml",
        &config.lines().filter(|line| !line.starts_with("command =")).collect::<Vec<_>>().join("\n"),
    );
    stage.set_variable("CONTAINERS_CONF", &settings);
    stage.run().await;
    chat.ask("say far away", "far away").await;
    stage.crash().await;
    has_all(&chat.recall().await, &["say far away"]);
    assert_eq!(stage.session().await["id"], 1);
    stage.kill().await;
    let mut remove = Command::new("podman");
    assert!(
        remove
            .env("CONTAINERS_CONF", settings)
            .args(["volume", "rm", "--force", &volume])
            .status()
            .await
            .unwrap()
            .success()
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs a cluster: run tests/run-cluster"]
async fn the_manifests_give_each_chat_a_pod_and_its_session_outlasts_eviction_idleness_and_a_takeover() {
    let (server, stage) = (Server::start(), Stage::prepare(Agent::Claude, |setup| setup).await);
    let (model, telegram) = (for_pods(&fake_model(&stage)).await, for_pods(&stage.telegram.url).await);
    let manifests = with_stand_ins(include_str!("../../../deploy/kubernetes.yaml"), &model, &telegram, "    ");
    let short_lived = "namespace = \"threadline-agents\"\n    idle_seconds = 5\n    [pool]\n    max_processes = 1\n    \
                       [providers.broken]\n    kind = 'claude'\n    kubernetes = { image = 'NO IMAGE', namespace = 'threadline-agents' }";
    let manifests =
        manifests.replace("threadline:0.1.0", IMAGE).replace("namespace = \"threadline-agents\"", short_lived);
    kubectl("apply --filename=-", &manifests.replace("    data_dir", "    provider = 'claude'\n    data_dir"))
        .await
        .unwrap();
    let secrets = [
        ("DATABASE_URL", &*for_pods(&server.url()).await),
        ("TELEGRAM_BOT_TOKEN", TOKEN),
        ("ANTHROPIC_API_KEY", "first-secret-key"),
    ];
    let secrets = secrets.map(|(name, value)| format!("--from-literal={name}={value}")).join(" ");
    kubectl(&format!("create secret generic threadline --namespace=threadline {secrets}"), "").await.unwrap();
    stage.write("log", "kubectl logs has it");
    let (first, mut chat, mut member) = (leader().await, stage.chat(ADMIN), stage.chat(MEMBER));

    let look = r#"tool Bash {"command": "echo mine > note; echo limit $(cat /sys/fs/cgroup/memory/memory.limit_in_bytes /sys/fs/cgroup/memory.max)"}"#;
    chat.ask(look, "limit 2147483648").await;
    let pod = listed(&format!("pods {AGENTS}"), 1).await[0].replace("pod/", "");
    let deadline = kubectl(&format!("get jobs {AGENTS} --output=jsonpath={{..activeDeadlineSeconds}}"), "").await;
    assert_eq!(deadline.unwrap(), "");
    chat.say("slow 600");
    stage.model_hears("slow 600").await;
    // The pool has room for one process, and pods do not count.
    member.ask(r#"tool Bash {"command": "cat note || echo apart"}"#, "apart").await;
    listed(&format!("pods,persistentvolumeclaims {AGENTS}"), 4).await;

    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let evict = format!("create --raw /api/v1/namespaces/threadline-agents/pods/{pod}/eviction --filename=-");
    kubectl(&evict, &eviction.to_string()).await.unwrap();
    chat.sees("ended in mid-turn").await;
    has_all(&chat.recall().await, &["echo mine"]);

    // The next leader knows nothing of the pods, so they have to go by themselves.
    let _ = kubectl(&format!("exec --namespace=threadline {first} -- sh -c kill${{IFS}}-KILL${{IFS}}-1"), "").await;
    chat.sees("Messages are taken again").await;
    listed(&format!("jobs,pods {AGENTS}"), 0).await;
    chat.ask("/run cat note", "mine").await;
    has_all(&chat.recall().await, &["echo mine"]);

    let command = async |words: &str| {
        kubectl(&format!("exec --namespace=threadline {} -- threadline {words}", leader().await), "").await.unwrap()
    };
    assert!(!command(&format!("transcript {CHAT}")).await.contains("recap"));
    command(&format!("erase --yes {CHAT}")).await;
    listed(&format!("persistentvolumeclaims {AGENTS}"), 1).await;
    member.ask("/provider broken", "New session").await;
    member.ask("hello", "its pod does not start").await;
    listed(&format!("jobs,pods {AGENTS}"), 0).await;
}
