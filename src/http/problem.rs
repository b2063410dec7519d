//! The API's errors.

use axum::Json;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::http::StatusCode;
use axum::http::header::CONNECTION;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::model::StoreTrouble;

pub(super) type Reply<T = Value> = Result<Json<T>, Problem>;

/// A status, a code for programs and a sentence for people.
pub(super) struct Problem(pub StatusCode, pub &'static str, pub String);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ErrorBody {
    /// A code for programs, such as `not_found` or `store_unavailable`.
    error: &'static str,
    /// A sentence for people.
    message: String,
}

impl Problem {
    pub(super) fn invalid(message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, "invalid_request", message.to_string())
    }

    pub(super) fn unauthorized(message: &str) -> Self {
        Self(StatusCode::UNAUTHORIZED, "unauthorized", message.into())
    }

    pub(super) fn internal(message: impl ToString) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, "failed", message.to_string())
    }

    pub(super) fn stopping() -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "stopping", "the gateway is shutting down; send it again later".into())
    }

    pub(super) fn not_found(message: impl ToString) -> Self {
        Self(StatusCode::NOT_FOUND, "not_found", message.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        // A body that was left unread ends the connection, and a client must not send its next request into that.
        let unread = matches!(self.0, StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        (self.0, unread.then_some([(CONNECTION, "close")]), Json(ErrorBody { error: self.1, message: self.2 }))
            .into_response()
    }
}

impl From<StoreTrouble> for Problem {
    fn from(trouble: StoreTrouble) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", format!("{trouble}; send it again later"))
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

/// For a scan of the store, since the chats share the other threads.
pub(super) async fn off_the_workers<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}
