//! Clients that send nothing, no descriptors, a log that nobody reads, and more waiting chats than fit in memory.

use std::io::{BufRead, BufReader};

use reqwest::Method;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit, setrlimit};
use serde_json::json;
use threadline_channels::Loose;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, eventually, has_all, until};

async fn connect(gateway: &Gateway, start: &str) -> TcpStream {
    let request = gateway.request(Method::GET, "/", false).build().unwrap();
    let mut socket = TcpStream::connect(request.url().authority()).await.unwrap();
    socket.write_all(start.as_bytes()).await.unwrap();
    socket
}

async fn prepare_for(crowd: std::ops::Range<i64>) -> Gateway {
    let (gateway, allowed) =
        (Gateway::prepare(Setup::default()).await, crowd.map(|user| format!("{user}, ")).collect::<String>());
    gateway.write("config.toml", &gateway.read("config.toml").replace("allow = [", &format!("allow = [{allowed}")));
    gateway
}

/// What a client may send before it falls silent.
const STARTS: [&str; 4] = [
    "",
    "GET / HT",
    "GET /healthz HTTP/1.1\r\nhost: x\r\n\r\n",
    "POST /mcp HTTP/1.1\r\nhost: x\r\ncontent-length: 99\r\n\r\n{",
];

#[tokio::test]
async fn silent_connections_make_room_for_others_and_are_closed_in_the_end() {
    let own = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: own.maximum, ..own }).unwrap();
    let mut gateway = Gateway::prepare(Setup::default()).await;
    gateway.run_as(gateway.after(&[], "ulimit -Sn 64; ulimit -Hn 512")).await;
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", gateway.pid().as_raw_pid())).unwrap();
    assert!(limits.split_whitespace().collect::<String>().contains("Maxopenfiles512512"), "{limits}");

    gateway.post("web:a/messages", json!({"text": "/status"})).await;
    let mut events = gateway.request(Method::GET, "/api/v1/conversations/web:a/events", true).send().await.unwrap();
    let mut silent = Vec::new();
    for start in STARTS.iter().cycle().take(600) {
        silent.push(connect(&gateway, start).await);
    }
    gateway.chat(ADMIN).ask("say seven", "seven").await;
    gateway.health_is("ok").await;
    let all_closed = async {
        for mut socket in silent {
            let _ = socket.read_to_end(&mut Vec::new()).await;
        }
    };
    tokio::time::timeout(crate::support::PATIENCE * 2, all_closed).await.unwrap();

    gateway.post("web:a/messages", json!({"text": "say eight"})).await;
    while !String::from_utf8_lossy(&events.chunk().await.unwrap().unwrap()).contains("eight") {}
    assert!(!gateway.read("log").contains("was refused"));
}

#[tokio::test]
async fn turns_wait_for_a_descriptor() {
    let agent = format!("[providers.agent]\nworkspace = 'work'\n{}", Setup::unruly().provider);
    let gateway = Gateway::start(Setup::default().with(&agent)).await;
    let (mut admin, mut member) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    member.ask("/provider agent", "agent").await;
    gateway.health_is("ok").await;
    let usual = getrlimit(Resource::Nofile);
    let usual = prlimit(Some(gateway.pid()), Resource::Nofile, Rlimit { current: Some(3), ..usual }).unwrap();
    // The connections to the platform and the API are open already.
    admin.say("say seven");
    member.say("job-1");
    gateway.signal(Signal::HUP);
    gateway.logs("waiting for a file descriptor", 1).await;
    for id in ["telegram:1001", "telegram:1002"] {
        gateway.view(id, |view| !view["turn"].is_null()).await;
    }
    prlimit(Some(gateway.pid()), Resource::Nofile, usual).unwrap();
    admin.sees("seven").await;
    member.sees("did job-1").await;
    gateway.logs("config reloaded", 1).await;
    assert!(!gateway.read("log").contains("was refused"));
}

#[tokio::test]
async fn a_log_that_nobody_reads_holds_nothing_up() {
    let mut gateway = Gateway::prepare(Setup::default().with("[log]\nlevel = 'debug'\nmessage_text = true")).await;
    let log = gateway.run_with_piped_log().await;
    let fill = eventually(async || {
        gateway.post("web:a/messages", json!({"text": format!("/whoami {}", "x".repeat(90_000))})).await;
        (gateway.metric("log_lines_dropped_total").await > 0.0).then_some(())
    });
    fill.await.unwrap();
    gateway.chat(ADMIN).ask("say seven", "seven").await;
    assert!(BufReader::new(log).lines().any(|line| line.unwrap().contains("lines of the log were dropped")));
}

#[tokio::test(flavor = "multi_thread")]
async fn hundreds_of_chats_that_cannot_be_reached_do_not_hold_up_the_next() {
    let crowd = 2000..2300;
    let mut gateway = prepare_for(crowd.clone()).await;
    gateway.run().await;
    gateway.telegram.fail(|method, call| {
        (method == "sendMessage" && call["chat_id"] != ADMIN).then_some(Fault::Refuse(502, "Bad Gateway"))
    });
    crowd.clone().for_each(|user| _ = gateway.chat(user).say("/whoami"));
    eventually(async || (gateway.metric("outbox").await == 300.0).then_some(())).await.unwrap();
    gateway.chat(ADMIN).ask("say seven", "seven").await;
    gateway.telegram.mend();
    until("all have their answer, once", || crowd.clone().all(|user| gateway.chat(user).texts().len() == 1)).await;
}

#[tokio::test]
async fn answers_that_wait_for_a_renamed_channel_are_reported_and_sent_once_it_is_back() {
    let mut gateway = Gateway::start(Setup::default()).await;
    gateway.telegram.fail(|method, _| (method == "sendMessage").then_some(Fault::Refuse(502, "Bad Gateway")));
    gateway.chat(ADMIN).say("say seven");
    gateway.logs("will be retried", 1).await;
    let (old, new) = ("[channels.telegram]", "[channels.tg]\nkind = 'telegram'");
    let warning = "1 message waits for the channel telegram";
    gateway.write("renamed.toml", &gateway.read("config.toml").replace(old, new));
    has_all(&gateway.ok(&["--config", "renamed.toml", "check", "--diff"]).await, &[warning]);

    gateway.edit(old, new).await;
    gateway.logs(warning, 1).await;
    has_all(&gateway.cli(&["doctor"], "").await.1, &[warning]);
    let item = &gateway.get("undelivered").await["undelivered"][0];
    assert!(item["text"] == "seven" && item["reason"].text().contains("no [channels.telegram]"), "{item}");
    let retried = gateway.post(&format!("telegram:1001/undelivered/{}/retry", item["number"]), json!({})).await;
    assert_eq!(retried["message"], item["reason"]);

    gateway.kill().await;
    has_all(&gateway.cli(&["doctor"], "").await.1, &[warning]);
    gateway.telegram.mend();
    gateway.run().await;
    gateway.logs(warning, 2).await;
    gateway.edit(new, old).await;
    gateway.chat(ADMIN).sees("seven").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_under_a_low_limit_leaves_descriptors_for_sends_and_probes() {
    let crowd = 2000..2200;
    let mut gateway = prepare_for(crowd.clone()).await;
    gateway.run_as(gateway.after(&[], "ulimit -n 128")).await;
    crowd.clone().for_each(|user| _ = gateway.chat(user).say("slow 1"));
    until("all have their answer", || crowd.clone().all(|user| gateway.chat(user).count("done") == 1)).await;
    gateway.health_is("ok").await;
    assert!(!gateway.read("log").contains("Too many open files"));
}
