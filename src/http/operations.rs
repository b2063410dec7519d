//! Watching and looking after the gateway: health, metrics, pairing, the audit log, backups and erasure.

use std::io;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};
use threadline_channels::Health;
use tokio_stream::StreamExt;
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::extract::{Named, Running, parse};
use super::problem::{Problem, Reply};
use super::read::{Period, known};
use crate::manager::loosened_by_nobody;
use crate::model::{Actor, AdminNotice, Audited, Decision, Guest, WEB};
use crate::sync::lock;

const STORE_STUCK_AFTER: Duration = Duration::from_secs(5);
const PIPE_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
pub struct Probe {
    #[serde(default)]
    strict: bool,
}

/// It needs no token, so it names nothing. A channel that is down is no reason for a restart, unless `strict`.
pub async fn health(State(Running { manager, .. }): State<Running>, Query(probe): Query<Probe>) -> impl IntoResponse {
    let stuck = tokio::time::timeout(STORE_STUCK_AFTER, manager.store.settled()).await.is_err();
    let (config, healths) = (manager.config(), lock(&manager.healths));
    let states =
        || config.channels.keys().map(|name| healths.get(name).and_then(|condition| condition.health.as_ref()));
    let (status, alive) = match () {
        () if stuck => ("stuck", false),
        () if manager.is_draining() => ("stopping", false),
        () if states().any(|health| matches!(health, Some(Health::Down(_)))) => ("degraded", !probe.strict),
        () if states().any(|health| health.is_none()) => ("connecting", !probe.strict),
        () => ("ok", true),
    };
    (if alive { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }, Json(json!({"status": status})))
}

pub async fn metrics(State(running): State<Running>) -> Result<impl IntoResponse, Problem> {
    let text = running.manager.metrics().await.map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

pub async fn pairing(State(Running { manager, .. }): State<Running>) -> Json<Value> {
    let view = |guest: Guest| {
        json!({
            "code": guest.code,
            "channel": guest.channel,
            "id": guest.id,
            "name": guest.name,
            "at": guest.at,
        })
    };
    let waiting: Value = manager.applicants().await.map(view).collect();
    let paired: Value = manager.store.paired().await.into_iter().map(view).collect();
    Json(json!({"waiting": waiting, "paired": paired}))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ruling {
    action: Decision,
    whom: String,
}

pub async fn decide_pairing(State(running): State<Running>, body: Result<Bytes, BytesRejection>) -> Reply {
    let Ruling { action, whom } = parse(&body?)?;
    let worded = |notice: AdminNotice| running.manager.config().chats.words.notice(&notice.into());
    let decided = running.manager.decide_pairing(WEB, action, &whom, &Actor::Operator).await;
    let reply = decided.map(worded).map_err(|notice| Problem::not_found(worded(notice)))?;
    Ok(Json(json!({"reply": reply})))
}

pub async fn audit(State(running): State<Running>, query: Result<Query<Period>, QueryRejection>) -> Reply {
    let (_, since) = query?.since();
    let view = |Audited { at, by, action, detail, conversation }| {
        json!({
            "at": at,
            "by": by,
            "action": action,
            "detail": detail,
            "conversation": conversation,
        })
    };
    Ok(Json(json!({"audit": running.manager.store.audit(since).map(view).collect::<Vec<_>>().await})))
}

/// A backup that fails ends without its digest, so nobody can take it for a whole one.
pub async fn backup(State(Running { manager, .. }): State<Running>) -> impl IntoResponse {
    let (writer, reader) = tokio::io::duplex(PIPE_BYTES);
    let writer = io::BufWriter::with_capacity(PIPE_BYTES, SyncIoBridge::new(writer));
    tokio::spawn(async move {
        if let Err(error) = manager.store.back_up(&manager.config().data_dir, writer).await {
            tracing::error!("a backup failed: {error}");
        }
    });
    ([(CONTENT_TYPE, "application/jsonl")], Body::from_stream(ReaderStream::with_capacity(reader, PIPE_BYTES)))
}

pub async fn erase(State(running): State<Running>, Named(id): Named) -> Reply {
    known(&running.manager.store, &id).await?;
    running.manager.erase(&id).await.ok_or_else(Problem::stopping)?;
    Ok(Json(json!({})))
}

pub async fn unrecorded(State(Running { manager, .. }): State<Running>) -> Reply {
    Ok(Json(json!({"unrecorded": loosened_by_nobody(&manager.store, &manager.config()).await})))
}
