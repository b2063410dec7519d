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
mod operations;
mod page;
mod people;
mod problem;
mod push;
mod read;
mod screens;
mod team;
mod usage_report;
mod views;
mod write;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::routing::{delete, get, post};
use threadline_channels::LARGEST_FILE;

pub use self::connections::serve;
pub use self::extract::Running;
pub use self::login_codes::Codes;
use self::problem::Problem;
use crate::config::Current;

/// Room for the longest message, however its JSON is escaped.
const LARGEST_BODY: usize = 2 << 20;

/// Starts what the page needs beside its routes. Call it before the manager serves, so that a turn which the restart has
/// cut off is pushed too.
pub fn start_background_work(running: &Running) {
    push::start(running.clone());
    tokio::spawn(running.logins.clone().follow_the_token());
}

pub fn router(running: Running, config: Current) -> Router {
    let api = Router::new()
        .route("/api/v1/conversations", get(read::conversations))
        .route("/api/v1/conversations/{id}", get(read::conversation).delete(operations::erase))
        .route("/api/v1/conversations/{id}/sessions", get(read::sessions))
        .route("/api/v1/conversations/{id}/transcript", get(read::transcript))
        .route("/api/v1/conversations/{id}/transcript/{seq}/output", get(read::tool_output))
        .route("/api/v1/conversations/{id}/changes", get(changes::list))
        .route("/api/v1/conversations/{id}/settings", get(controls::current))
        .route("/api/v1/conversations/{id}/settings/choices", get(controls::choices))
        .route("/api/v1/conversations/{id}/settings/models", get(controls::models))
        .route("/api/v1/conversations/{id}/messages", post(write::message))
        .route("/api/v1/conversations/{id}/mail", post(write::mail))
        .route("/api/v1/conversations/{id}/events", get(events::stream))
        .route("/api/v1/conversations/{id}/attachments/{file}", get(attachments::download))
        .route("/api/v1/conversations/{id}/undelivered/{number}/retry", post(admin::resend))
        .route("/api/v1/conversations/{id}/attach", post(agents::attach))
        .route("/api/v1/desk/{agent}", post(agents::desk))
        .route("/api/v1/undelivered", get(admin::undelivered))
        .route("/api/v1/channels", get(admin::channels))
        .route("/api/v1/agents", get(admin::agents))
        .route("/api/v1/gateway", get(admin::gateway))
        .route("/api/v1/config", get(config::read).put(config::save))
        .route("/api/v1/config/check", post(config::check))
        .route("/api/v1/config/drifts", get(config::drifts_on_disk))
        .route("/api/v1/usage", get(read::usage))
        .route("/api/v1/usage/{by}", get(team::usage))
        .route("/api/v1/usage-report", get(usage_report::as_json))
        .route("/api/v1/usage-report.csv", get(usage_report::as_csv))
        .route("/api/v1/people", get(people::list))
        .route("/api/v1/people/{person}", delete(people::remove))
        .route("/api/v1/people/{person}/top-ups", post(people::top_up))
        .route("/api/v1/why", get(team::why))
        .route("/api/v1/overview", get(team::overview))
        .route("/api/v1/drain", post(team::drain).delete(team::resume))
        .route("/api/v1/pairing", get(operations::pairing).post(operations::decide_pairing))
        .route("/api/v1/audit", get(operations::audit))
        .route("/api/v1/unrecorded", get(operations::unrecorded))
        .route("/api/v1/backup", get(operations::backup))
        .route("/api/v1/repair", post(operations::repair))
        .route("/metrics", get(operations::metrics))
        .route("/api/v1/logins", get(login_routes::list))
        .route("/api/v1/logins/{id}", delete(login_routes::revoke))
        .route("/api/v1/login-links", post(login_routes::new_link));
    let uploads = Router::new().route("/api/v1/conversations/{id}/attachments", post(attachments::upload));
    let login = Router::new()
        .route("/login", get(login_routes::by_link).post(login_routes::by_form).delete(login_routes::log_out));
    let open = Router::new()
        .route("/hooks/{name}", post(hooks::receive))
        .route("/mcp", post(agents::tools))
        .route("/healthz", get(operations::health));
    limited(api.merge(screens::routes()).merge(push::routes()), LARGEST_BODY)
        .merge(limited(uploads, LARGEST_FILE))
        .route_layer(from_fn_with_state(running.clone(), auth::authorize))
        .merge(limited(login, LARGEST_BODY))
        .merge(page::routes())
        .with_state(running.clone())
        .route_layer(from_fn_with_state(config, auth::same_site))
        .merge(limited(open, LARGEST_BODY).with_state(running))
        .fallback(async || Problem::not_found("there is no such route"))
        .layer(map_response(page::confine))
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
