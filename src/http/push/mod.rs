//! Web Push: tells the logged-in browsers of a request or a finished turn, unless a tab is in front of someone.

mod messages;
mod routes;
mod sending;

use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;

pub use self::routes::routes;
use super::extract::Running;
use crate::manager::Wanted;

/// A tab that is looked at answers the news at once. One that has lost its network only seems to be there.
const TIME_TO_LOOK: Duration = Duration::from_secs(2);

pub fn start(running: Running) {
    let mut wanted = running.manager.news.wanted.subscribe();
    tokio::spawn(async move {
        loop {
            match wanted.recv().await {
                Ok(wanted) if running.logins.any_takes_push() => drop(tokio::spawn(notify(running.clone(), wanted))),
                Ok(_) => {}
                Err(RecvError::Lagged(count)) => {
                    tracing::warn!("too much happened at once, so {count} notifications were not pushed")
                }
                Err(RecvError::Closed) => return,
            }
        }
    });
}

async fn notify(running: Running, wanted: Wanted) {
    let mut looked_at = running.looked_at.subscribe();
    if timeout(TIME_TO_LOOK, looked_at.wait_for(|at| *at > wanted.at)).await.is_ok() {
        return;
    }
    let to_one = async |login: crate::model::Login| {
        let target = login.push?;
        let message = messages::about(&running, &wanted, &target).await?;
        sending::deliver(&running, &login.id, &target, &message).await.ok()
    };
    join_all(running.logins.all().into_iter().map(to_one)).await;
}
