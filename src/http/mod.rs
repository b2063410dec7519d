//! The HTTP API. Everything under `/api` needs the token, on loopback too.

mod events;
mod hooks;
mod read;
mod views;
mod write;

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use secrecy::ExposeSecret;
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::config::Current;
use crate::id::ConversationId;
use crate::manager::{Healths, Manager};
use crate::store::Store;

/// Room for the longest message, however its JSON is escaped.
const LARGEST_BODY: usize = 2 << 20;

#[derive(Clone)]
struct Running {
    manager: Arc<Manager>,
    store: Store,
    healths: Healths,
}

/// The routes that need only the store, which the command line serves to itself when no gateway runs.
pub fn reading(store: Store, config: Current) -> Router {
    Router::new()
        .route("/api/v1/conversations", get(read::conversations))
        .route("/api/v1/conversations/{id}", get(read::conversation))
        .route("/api/v1/conversations/{id}/transcript", get(read::transcript))
        .route("/api/v1/usage", get(read::usage))
        .with_state(store)
        .route_layer(middleware::from_fn_with_state(config, authorize))
}

pub fn router(manager: Arc<Manager>, store: Store, config: Current, healths: Healths) -> Router {
    Router::new()
        .route("/api/v1/conversations/{id}/messages", post(write::message))
        .route("/api/v1/conversations/{id}/mail", post(write::mail))
        .route("/api/v1/conversations/{id}/events", get(events::stream))
        .route("/api/v1/channels", get(read::channels))
        .route_layer(middleware::from_fn_with_state(config.clone(), authorize))
        .route("/hooks/{name}", post(hooks::receive))
        .route("/healthz", get(read::health))
        .with_state(Running { manager, store: store.clone(), healths })
        .merge(reading(store, config))
        .fallback(async || Problem::not_found("there is no such route"))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .layer(middleware::from_fn(refuse_unread))
}

/// A body that states no length is read only up to the limit.
async fn refuse_unread(request: Request, next: Next) -> Result<Response, Problem> {
    match request.body().size_hint().lower() > LARGEST_BODY as u64 {
        true => Err(Problem::too_large()),
        false => Ok(next.run(request).await),
    }
}

async fn authorize(State(config): State<Current>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let token = config.borrow().server.api_token.clone();
    if given.zip(token).is_some_and(|(given, token)| given.as_bytes().ct_eq(token.expose_secret().as_bytes()).into()) {
        return next.run(request).await;
    }
    let problem =
        Problem(StatusCode::UNAUTHORIZED, "unauthorized", "send the header Authorization: Bearer <api_token>".into());
    ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}

/// A status, a code for programs and a sentence for people.
struct Problem(StatusCode, &'static str, String);

impl Problem {
    fn invalid(message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, "invalid_request", message.to_string())
    }

    fn too_large() -> Self {
        Self(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "the body is over 2 MB; send less".into())
    }

    fn not_found(message: impl ToString) -> Self {
        Self(StatusCode::NOT_FOUND, "not_found", message.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1, "message": self.2}))).into_response()
    }
}

impl From<BytesRejection> for Problem {
    fn from(rejection: BytesRejection) -> Self {
        match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Self::too_large(),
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
        let path: Result<Path<String>, PathRejection> = Path::from_request_parts(parts, state).await;
        path.map_err(Problem::invalid)?.parse().map(Self).map_err(Problem::invalid)
    }
}
