//! How a browser turns its notifications on and off, and tries them.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::messages::{Message, words};
use super::sending;
use crate::http::auth::Caller;
use crate::http::extract::{Running, parse};
use crate::http::problem::{Problem, Reply};
use crate::model::{Login, PushTarget};

const LARGEST_SUBSCRIPTION: usize = 4 << 10;

pub fn routes() -> Router<Running> {
    Router::new()
        .route("/api/page/push", get(show).put(subscribe).delete(unsubscribe))
        .route("/api/page/push/tests", post(test))
}

/// As `PushSubscription.toJSON` gives it, with the reader's language.
#[derive(Deserialize)]
struct Subscription {
    endpoint: String,
    keys: Keys,
    #[serde(default)]
    language: String,
}

#[derive(Deserialize)]
struct Keys {
    p256dh: String,
    auth: String,
}

fn login(running: &Running, caller: &Caller) -> Result<Login, Problem> {
    caller
        .login()
        .and_then(|id| running.logins.get(id))
        .ok_or_else(|| Problem::invalid("notifications belong to a login to the page"))
}

async fn show(State(running): State<Running>, Extension(caller): Extension<Caller>) -> Reply {
    let push = login(&running, &caller)?.push.map(|push| json!({"endpoint": push.endpoint, "language": push.language}));
    Ok(Json(json!({"public_key": sending::public_key(&running).map_err(Problem::internal)?, "subscribed": push})))
}

async fn subscribe(State(running): State<Running>, Extension(caller): Extension<Caller>, body: Bytes) -> Reply {
    if body.len() > LARGEST_SUBSCRIPTION {
        return Err(Problem::invalid("a subscription is under 4 KB"));
    }
    let Subscription { endpoint, keys: Keys { p256dh, auth }, language } = parse(&body)?;
    let target = PushTarget { endpoint, public_key: p256dh, auth_secret: auth, language, error: None };
    sending::read(&target).map_err(Problem::invalid)?;
    running.logins.change(&login(&running, &caller)?.id, |login| login.push = Some(target)).await?;
    Ok(Json(json!({})))
}

async fn unsubscribe(State(running): State<Running>, Extension(caller): Extension<Caller>) -> Reply {
    running.logins.change(&login(&running, &caller)?.id, |login| login.push = None).await?;
    Ok(Json(json!({})))
}

async fn test(State(running): State<Running>, Extension(caller): Extension<Caller>) -> Reply {
    let Login { id, push, .. } = login(&running, &caller)?;
    let target = push.ok_or_else(|| Problem::invalid("notifications are off for this login"))?;
    let message =
        Message { title: "threadline".into(), body: words(&target).notifications_work(), chat: None, urgent: false };
    sending::deliver(&running, &id, &target, &message)
        .await
        .map_err(|why| Problem(StatusCode::BAD_GATEWAY, "push_failed", why))?;
    Ok(Json(json!({})))
}
