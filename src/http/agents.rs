//! The routes that an agent uses: the gateway's tools, and a terminal's loan of a session.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::extract::{Named, Running, parse};
use super::problem::{Problem, Reply};
use super::read::known;
use super::{auth, views};
use crate::runtime::mcp;

pub async fn tools(
    State(running): State<Running>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, Problem> {
    let key = auth::bearer(&headers)
        .and_then(mcp::bearer)
        .ok_or_else(|| Problem::unauthorized("this route takes a session's own token"))?;
    let message: Value = parse(&body?)?;
    Ok(match mcp::read(&message, &format!("http-{:x}", fastrand::u64(..)), mcp::PREFIX) {
        mcp::Message::Notification => StatusCode::ACCEPTED.into_response(),
        mcp::Message::Answered(response) => Json(response).into_response(),
        mcp::Message::Call(call) => {
            Json(mcp::response(&message, running.manager.runtimes.call(&key, call).await)).into_response()
        }
    })
}

pub async fn attach(State(running): State<Running>, Named(id): Named) -> Reply {
    known(&running.manager.store, &id).await?;
    let session = running.manager.lend(&id).await.map_err(|why| Problem(StatusCode::CONFLICT, "conflict", why))?;
    Ok(Json(views::session(&session)))
}
