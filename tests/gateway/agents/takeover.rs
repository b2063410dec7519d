//! A real agent's session across a takeover.

use super::{Agent, Stage};
use crate::support::postgres::Server;
use crate::support::{ADMIN, has_all};

#[tokio::test]
#[ignore = "needs the pinned agents and PostgreSQL: run tests/run-real"]
async fn a_session_resumes_where_its_files_are_shared_and_else_starts_anew_with_a_recap() {
    let server = Server::start();
    let mut stage = Stage::with(Agent::Claude, |setup| setup.with(&format!("[store]\nurl = '{}'", server.url()))).await;
    let (mut sharing, mut apart, mut chat) = (stage.twin(), stage.twin(), stage.chat(ADMIN));
    chat.ask("say the first word", "the first word").await;
    let session = stage.session().await;

    sharing.stand_by().await;
    stage.kill().await;
    has_all(&chat.recall().await, &["say the first word"]);
    assert_eq!(sharing.idle(super::CHAT).await["session"]["runtime_id"], session["runtime_id"]);

    apart.write("home/.keep", "");
    apart.set_variable("HOME", apart.path("home").to_str().unwrap());
    apart.stand_by().await;
    sharing.signal(rustix::process::Signal::TERM);
    assert!(sharing.exited().await);
    has_all(&chat.recall().await, &["the first word"]);
    chat.sees("recap").await;
    assert_eq!(apart.idle(super::CHAT).await["session"]["cause"], "lost");
}
