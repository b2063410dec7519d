//! The HTTP API, the webhooks and the web page.

mod admin;
mod agents;
mod attachments;
mod auth;
mod changes;
mod config;
mod connections;
mod controls;
mod events;
mod extract;
mod hooks;
mod login_codes;
mod login_routes;
mod logins;
mod offers;
mod openapi;
mod operations;
mod page;
mod people;
mod probes;
mod problem;
mod push;
mod read;
mod screens;
mod team;
mod usage_report;
mod views;
mod write;

use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use threadline_channels::LARGEST_FILE;
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::connections::serve;
pub use self::extract::Running;
pub use self::login_codes::Codes;
pub use self::probes::{NO_DATABASE, STANDING_BY, standby_router};
use self::problem::Problem;
use crate::config::Current;
use crate::store::Store;

/// Room for the longest message, however its JSON is escaped.
const LARGEST_BODY: usize = 2 << 20;

/// Starts what the page needs beside its routes. Call it before the manager serves, so that a turn which the restart has
/// cut off is pushed too.
pub fn start_background_work(running: &Running) {
    push::start(running.clone());
    tokio::spawn(running.logins.clone().follow_the_token());
}

/// The routes that need the token, those of them that take a file, and those that need none.
fn described_routes() -> [OpenApiRouter<Running>; 3] {
    let api = OpenApiRouter::new()
        .routes(routes!(read::conversations))
        .routes(routes!(read::conversation, operations::erase))
        .routes(routes!(read::sessions))
        .routes(routes!(read::transcript))
        .routes(routes!(read::tool_output))
        .routes(routes!(changes::list))
        .routes(routes!(controls::current))
        .routes(routes!(controls::choices))
        .routes(routes!(controls::models))
        .routes(routes!(write::message))
        .routes(routes!(write::mail))
        .routes(routes!(events::stream))
        .routes(routes!(attachments::download))
        .routes(routes!(admin::resend))
        .routes(routes!(agents::attach))
        .routes(routes!(agents::desk))
        .routes(routes!(admin::undelivered))
        .routes(routes!(admin::channels))
        .routes(routes!(admin::agents))
        .routes(routes!(admin::gateway))
        .routes(routes!(config::read, config::save))
        .routes(routes!(config::check))
        .routes(routes!(config::drifts_on_disk))
        .routes(routes!(read::usage))
        .routes(routes!(team::usage))
        .routes(routes!(usage_report::as_json))
        .routes(routes!(usage_report::as_csv))
        .routes(routes!(people::list))
        .routes(routes!(people::remove))
        .routes(routes!(people::top_up))
        .routes(routes!(team::why))
        .routes(routes!(team::overview))
        .routes(routes!(team::drain, team::resume))
        .routes(routes!(operations::pairing, operations::decide_pairing))
        .routes(routes!(operations::audit))
        .routes(routes!(operations::unrecorded))
        .routes(routes!(operations::backup))
        .routes(routes!(operations::repair))
        .routes(routes!(operations::metrics))
        .routes(routes!(login_routes::list))
        .routes(routes!(login_routes::revoke))
        .routes(routes!(login_routes::new_link));
    let probes = OpenApiRouter::new().routes(routes!(probes::health)).routes(routes!(probes::readiness));
    [api, OpenApiRouter::new().routes(routes!(attachments::upload)), probes]
}

/// It is made when it is asked for, so that it takes no memory at rest.
async fn description() -> Json<OpenApi> {
    let all = described_routes().into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge);
    Json(openapi::describe(all.into_openapi()))
}

pub fn router(running: Running, config: Current) -> Router {
    let [api, uploads, probes] = described_routes().map(Router::from);
    let api = api.route("/api/v1/openapi.json", get(description));
    let login = Router::new()
        .route("/login", get(login_routes::by_link).post(login_routes::by_form).delete(login_routes::log_out));
    let open = probes.route("/hooks/{name}", post(hooks::receive)).route("/mcp", post(agents::tools));
    limited(api.merge(screens::routes()).merge(push::routes()), LARGEST_BODY)
        .merge(limited(uploads, LARGEST_FILE))
        .route_layer(from_fn_with_state(running.clone(), unless_database_is_away))
        .route_layer(from_fn_with_state(running.clone(), auth::authorize))
        .merge(limited(login, LARGEST_BODY))
        .merge(page::routes())
        .with_state(running.clone())
        .route_layer(from_fn_with_state(config, auth::same_site))
        .merge(limited(open, LARGEST_BODY).with_state(running))
        .fallback(async || Problem::not_found("there is no such route"))
        .layer(map_response(page::confine))
}

/// A read would wait for the database too, where a full disk holds up only commits.
async fn unless_database_is_away(
    State(store): State<Store>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    match store.is_in_database() {
        true => Ok(store.unless_stalled(next.run(request)).await?),
        false => Ok(next.run(request).await),
    }
}

/// A body that states a greater length is refused unread. One that states none is read up to `limit`.
fn limited(routes: Router<Running>, limit: usize) -> Router<Running> {
    let check = async |State(limit): State<usize>, request: Request, next: Next| {
        if request.body().size_hint().lower() > limit as u64 {
            return Err(Problem(
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                format!("the body is over {} MB; send less", limit >> 20),
            ));
        }
        Ok(next.run(request).await)
    };
    routes.route_layer(DefaultBodyLimit::max(limit)).route_layer(from_fn_with_state(limit, check))
}
