//! The process pool, against an agent that misbehaves.

use crate::support::{ADMIN, Gateway, MEMBER, Setup, until};

#[tokio::test]
async fn a_missing_or_broken_agent_gets_one_sentence() {
    let gateway =
        Gateway::start(Setup { provider: "kind = 'claude'\ncommand = ['no-such-agent']".into(), ..Setup::default() })
            .await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("hello", "no-such-agent is not installed").await;
    gateway.edit("['no-such-agent']", "['sh', '-c', 'echo bad flag >&2; exit 2']").await;
    chat.ask("/retry", "could not start (exit status: 2; bad flag)").await;
    assert_eq!(chat.texts().len(), 2);
}

#[tokio::test]
async fn noise_and_death_end_at_most_the_turn() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.ask("noise", "after the noise").await;
    chat.sees("too large to read").await;
    chat.ask("die", "ended in mid-turn (exit status: 3; out of memory)").await;
    chat.ask("hi", "resumed").await;
}

#[tokio::test]
async fn stop_escalates_to_a_kill_and_silence_has_a_deadline() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("hang");
    until("it hangs", || gateway.running("tail") == 1).await;
    chat.ask("/stop", "Stopped").await;
    chat.ask("hi", "resumed").await;
    assert_eq!(gateway.running("tail"), 0);

    gateway.edit("[server]", "[conversations]\nsilence_seconds = 2\n[server]").await;
    chat.ask("hang", "made no progress for 2 s").await;
}

#[tokio::test]
async fn no_descendant_outlives_its_agent_or_the_gateway() {
    let mut gateway = Gateway::start(Setup::unruly()).await;
    let mut chat = gateway.chat(ADMIN);
    for _ in 0..20 {
        chat.ask("leave", "left").await;
        until("all is gone", || gateway.processes().is_empty()).await;
        // A message that came before the pool has seen the exit would go to the dead process.
        let forgotten = async || gateway.get("agents").await["agents"][0].is_null().then_some(());
        crate::support::eventually(forgotten).await.unwrap();
    }
    chat.say("hang");
    until("it hangs", || gateway.running("tail") == 1).await;
    gateway.crash().await;
    chat.ask("hi", "resumed").await;
    assert_eq!(gateway.running("tail"), 0, "the session was resumed while its old process lived");
    gateway.signal(rustix::process::Signal::TERM);
    assert!(gateway.exited().await);
    assert_eq!(gateway.processes(), []);
}

#[tokio::test]
async fn the_pool_is_capped_and_idle_processes_are_closed() {
    let gateway = Gateway::start(Setup::unruly().with("[pool]\nmax_processes = 1")).await;
    let (mut one, mut two) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    let warm = one.ask("hi", "fresh").await.text;
    one.ask("hi", &warm).await;
    one.say("hold");
    gateway.view("telegram:1001", |view| view["turn"]["stage"] == "running").await;
    two.say("hi");
    two.sees_preview("Waiting for a free agent process").await;
    assert_eq!(gateway.running("threadline --reap"), 1);
    gateway.write("work/go", "");
    two.sees("fresh").await;

    gateway.edit("max_processes = 1", "idle_seconds = 1").await;
    one.ask("hi", "resumed").await;
    until("all idle processes are closed", || gateway.processes().is_empty()).await;
}

#[tokio::test]
async fn an_agent_gets_none_of_the_gateways_secrets() {
    let env = [("THREADLINE_TOKEN", "the-api-secret"), ("OTHER", "the-other-secret"), ("ORDINARY", "kept")];
    let setup = Setup { env: env.map(|(name, value)| (name.into(), value.into())).into(), ..Setup::unruly() };
    let gateway =
        Gateway::start(setup.with("[providers.other]\nkind = 'openai'\nmodel = 'm'\napi_key = '${OTHER}'")).await;
    let environment = gateway.chat(ADMIN).ask("env", "env: ").await.text;
    assert!(environment.contains("ORDINARY=kept") && !environment.contains("secret"), "{environment}");
}

#[tokio::test]
async fn a_chat_is_warned_when_another_works_in_its_folder() {
    let gateway = Gateway::start(Setup::unruly()).await;
    let (busy, mut second) = (gateway.chat(ADMIN), gateway.chat(MEMBER));
    busy.say("hang");
    until("it hangs", || gateway.running("tail") == 1).await;
    second.ask("hi", "fresh").await;
    assert_eq!((second.count("edits may collide"), busy.count("edits may collide")), (1, 0));
}
