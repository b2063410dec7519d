//! The HTTP API, the webhooks and the web page.

mod admin;
mod agents;
mod attachments;
mod auth;
mod config;
mod events;
mod hooks;
mod operations;
mod page;
mod read;
mod views;
mod write;

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, FromRef, FromRequestParts, Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONNECTION;
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use threadline_channels::LARGEST_FILE;

pub use self::auth::Codes;
use crate::config::Current;
use crate::manager::Manager;
use crate::model::{ConversationId, snippet};
use crate::store::Store;

/// Room for the longest message, however its JSON is escaped.
const LARGEST_BODY: usize = 2 << 20;

type Reply = Result<Json<Value>, Problem>;

#[derive(Clone)]
pub struct Running {
    pub manager: Arc<Manager>,

    pub codes: Codes,
}

impl FromRef<Running> for Store {
    fn from_ref(running: &Running) -> Self {
        running.manager.store.clone()
    }
}

pub fn router(running: Running, config: Current) -> Router {
    let api = Router::new()
        .route("/api/v1/conversations", get(read::conversations))
        .route("/api/v1/conversations/{id}", get(read::conversation).delete(operations::erase))
        .route("/api/v1/conversations/{id}/sessions", get(read::sessions))
        .route("/api/v1/conversations/{id}/transcript", get(read::transcript))
        .route("/api/v1/conversations/{id}/messages", post(write::message))
        .route("/api/v1/conversations/{id}/mail", post(write::mail))
        .route("/api/v1/conversations/{id}/events", get(events::stream))
        .route("/api/v1/conversations/{id}/attachments/{file}", get(attachments::download))
        .route("/api/v1/conversations/{id}/undelivered/{number}/retry", post(admin::resend))
        .route("/api/v1/conversations/{id}/attach", post(agents::attach))
        .route("/api/v1/undelivered", get(admin::undelivered))
        .route("/api/v1/channels", get(admin::channels))
        .route("/api/v1/agents", get(admin::agents))
        .route("/api/v1/gateway", get(admin::gateway))
        .route("/api/v1/config", get(config::read).put(config::save))
        .route("/api/v1/config/check", post(config::check))
        .route("/api/v1/config/drifts", get(config::drifts_on_disk))
        .route("/api/v1/usage", get(read::usage))
        .route("/api/v1/pairing", get(operations::pairing).post(operations::decide_pairing))
        .route("/api/v1/audit", get(operations::audit))
        .route("/api/v1/backup", get(operations::backup))
        .route("/metrics", get(operations::metrics))
        .route("/api/v1/login-links", post(auth::new_link));
    let uploads = Router::new().route("/api/v1/conversations/{id}/attachments", post(attachments::upload));
    let login = Router::new().route("/login", get(auth::by_link).post(auth::by_form).delete(auth::log_out));
    let open = Router::new()
        .route("/hooks/{name}", post(hooks::receive))
        .route("/mcp", post(agents::tools))
        .route("/healthz", get(operations::health));
    limited(api, LARGEST_BODY)
        .merge(limited(uploads, LARGEST_FILE))
        .route_layer(from_fn_with_state(config.clone(), auth::authorize))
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

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(json).map_err(|error| Problem::invalid(snippet(&error.to_string(), 300)))
}

/// For a scan of the store, since the chats share the other threads.
async fn off_the_workers(work: impl FnOnce() -> Reply + Send + 'static) -> Reply {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}

/// A status, a code for programs and a sentence for people.
struct Problem(StatusCode, &'static str, String);

impl Problem {
    fn invalid(message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, "invalid_request", message.to_string())
    }

    fn unauthorized(message: &str) -> Self {
        Self(StatusCode::UNAUTHORIZED, "unauthorized", message.into())
    }

    fn internal(message: impl ToString) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, "failed", message.to_string())
    }

    fn stopping() -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "stopping", "the gateway is shutting down; send it again later".into())
    }

    fn not_found(message: impl ToString) -> Self {
        Self(StatusCode::NOT_FOUND, "not_found", message.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        // A body that was left unread ends the connection, and a client must not send its next request into that.
        let unread = matches!(self.0, StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        (self.0, unread.then_some([(CONNECTION, "close")]), Json(json!({"error": self.1, "message": self.2})))
            .into_response()
    }
}

impl From<BytesRejection> for Problem {
    fn from(rejection: BytesRejection) -> Self {
        match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Self(rejection.status(), "too_large", "the body is over the limit; send less".into())
            }
            _ => Self::invalid(rejection.body_text()),
        }
    }
}

impl From<QueryRejection> for Problem {
    fn from(rejection: QueryRejection) -> Self {
        Self::invalid(rejection.body_text())
    }
}

/// The conversation named in the path.
struct Named(ConversationId);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Segments {
            id: String,
        }

        let path: Result<Path<Segments>, PathRejection> = Path::from_request_parts(parts, state).await;
        path.map_err(Problem::invalid)?.id.parse().map(Self).map_err(Problem::invalid)
    }
}
