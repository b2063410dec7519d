//! The routes that a load balancer or a cluster asks. They need no token, so they name nothing.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONNECTION, RETRY_AFTER};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use threadline_channels::Health;
use tokio::sync::watch;
use utoipa::{IntoParams, ToSchema};

use super::extract::Running;
use super::problem::Problem;

pub const STANDING_BY: &str = "this gateway stands by; use the one whose /readyz answers 200";
pub const NO_DATABASE: &str = "this gateway cannot use its database, and waits for it; its log says why";
const STORE_STUCK_AFTER: Duration = Duration::from_secs(5);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Probe {
    /// Fail for a channel that is down, a full disk and a standby too.
    #[serde(default)]
    strict: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Status {
    status: &'static str,
}

type Answer = (StatusCode, Json<Status>);

fn answer(status: &'static str, passes: bool) -> Answer {
    (if passes { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(Status { status }))
}

/// Whether the gateway is alive.
///
/// A restart mends neither a channel, a full disk nor a database, so those fail only a strict probe.
#[utoipa::path(get, path = "/healthz", params(Probe), security(()),
    responses((status = 200, body = Status), (status = 503, body = Status)))]
pub async fn health(State(Running { manager, .. }): State<Running>, Query(probe): Query<Probe>) -> Answer {
    let responds = manager.store.unless_stalled(manager.store.responds());
    let stuck = tokio::time::timeout(STORE_STUCK_AFTER, responds).await.is_err();
    let (config, healths) = (manager.config(), manager.conditions());
    let states =
        || config.channels.keys().map(|name| healths.get(name).and_then(|condition| condition.health.as_ref()));
    match () {
        () if stuck && !manager.store.is_in_database() => answer("stuck", false),
        () if manager.is_draining() => answer("stopping", false),
        () if stuck || manager.store.trouble().is_some() => answer("paused", !probe.strict),
        () if states().any(|health| matches!(health, Some(Health::Down(_)))) => answer("degraded", !probe.strict),
        () if states().any(|health| health.is_none()) => answer("connecting", !probe.strict),
        () => answer("ok", true),
    }
}

/// Whether this gateway leads, and so is the one to send requests to.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = 200, body = Status), (status = 503, body = Status)))]
pub async fn readiness(State(Running { manager, .. }): State<Running>) -> Answer {
    match () {
        () if !manager.store.leads() => answer("standby", false),
        () if manager.is_draining() => answer("stopping", false),
        () => answer("leader", true),
    }
}

/// All that a gateway serves until it leads.
pub fn standby_router(reaches_database: watch::Receiver<bool>) -> Router {
    let refuse = async |State(reaches_database): State<watch::Receiver<bool>>| {
        let (code, text) =
            if *reaches_database.borrow() { ("standby", STANDING_BY) } else { ("store_unavailable", NO_DATABASE) };
        ([(RETRY_AFTER, "2")], Problem(StatusCode::SERVICE_UNAVAILABLE, code, text.into()))
    };
    let health = async |State(reaches_database): State<watch::Receiver<bool>>, Query(probe): Query<Probe>| {
        answer(if *reaches_database.borrow() { "standby" } else { "paused" }, !probe.strict)
    };
    Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(async || answer("standby", false)))
        .fallback(refuse)
        .with_state(reaches_database)
        // A connection that stayed open would get these answers after a takeover too.
        .layer(map_response(async |response: Response| ([(CONNECTION, "close")], response)))
}
