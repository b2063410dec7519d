//! The routes that an agent uses: the gateway's tools, a terminal's hooks, and its loan of a session.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::extract::{Named, Running, parse};
use super::problem::{Problem, Reply};
use super::read::known;
use super::{auth, views};
use crate::runtime::{hooks, mcp};
use crate::text::Words;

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

/// Lends the session to a terminal, for `threadline attach`.
#[utoipa::path(
    post, path = "/api/v1/conversations/{id}/attach", operation_id = "attach",
    responses((status = 200, body = views::Session))
)]
pub async fn attach(State(running): State<Running>, Named(id): Named) -> Reply<views::Session> {
    known(&running.manager.store, &id).await?;
    let session = running.manager.lend(&id).await.map_err(|why| Problem(StatusCode::CONFLICT, "conflict", why))?;
    Ok(Json(views::session(&session, Words::default())))
}

/// Takes the input of a terminal session's hook.
///
/// The response is a line break every second, by which the hook knows that the gateway lives, and then what it is to print.
#[utoipa::path(
    post, path = "/api/v1/desk/{agent}", operation_id = "call_hook",
    request_body = Object,
    responses((status = 200, body = String, content_type = "text/plain"))
)]
pub async fn desk(
    State(running): State<Running>,
    Path(agent): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Body, Problem> {
    let name = match agent.as_str() {
        "claude" => "Claude Code",
        "codex" => "Codex",
        _ => return Err(Problem::not_found("hooks are for claude and codex")),
    };
    let input: Value = parse(&body?)?;
    // A chat that cannot store a card cannot answer it either.
    let call = hooks::read(name, &input).filter(|_| running.manager.store.trouble().is_none());
    let Some(call) = call else { return Ok(Body::empty()) };
    let output =
        async move { running.manager.ask_away_chats(call).await.map(|reply| hooks::output(&input, reply).to_string()) };
    let pieces = futures_util::stream::unfold(Some(Box::pin(output)), async |output| {
        let mut output = output?;
        let (piece, rest) = match tokio::time::timeout(Duration::from_secs(1), &mut output).await {
            Ok(output) => (output.unwrap_or_default(), None),
            Err(_) => ("\n".into(), Some(output)),
        };
        Some((Ok::<_, Infallible>(piece), rest))
    });
    Ok(Body::from_stream(pieces))
}
