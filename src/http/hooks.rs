//! The platforms' webhooks. Each channel verifies its own, by its platform's scheme.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value;
use threadline_channels::{Hook, HookError};

use super::extract::Running;
use super::problem::Problem;

pub async fn receive(
    State(running): State<Running>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Value>, Problem> {
    match running.manager.hook(&name.to_lowercase(), Hook { headers: &headers, body: &body? }).await {
        Some(Ok(reply)) => Ok(Json(reply)),
        Some(Err(HookError::Refused)) => Err(Problem::unauthorized("the signature or token is wrong")),
        Some(Err(HookError::Unavailable)) => {
            Err(Problem(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "nothing was stored; send it again".into()))
        }
        None => Err(Problem::not_found("no channel of that name has a webhook")),
    }
}
