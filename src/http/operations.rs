//! Watching and looking after the gateway: health, metrics, pairing, the audit log, backups and erasure.

use std::io;
use std::path::PathBuf;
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
use threadline_channels::{Health, to_html};
use tokio_util::io::{ReaderStream, SyncIoBridge};

use super::auth::Caller;
use super::extract::{Named, Reader, Running, parse};
use super::problem::{Problem, Reply, off_the_workers};
use super::read::{Period, known};
use crate::manager::loosened_by_nobody;
use crate::model::{AdminNotice, Audited, Decision, Guest, WEB};
use crate::store::blocking;
use crate::store::{Copies, REPORT, set_aside_folders};
use axum::Extension;

const STORE_STUCK_AFTER: Duration = Duration::from_secs(5);
/// A large store takes longer, and goes on after the reply.
const WIPE_AWAITED: Duration = Duration::from_secs(20);
const PIPE_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
pub struct Probe {
    #[serde(default)]
    strict: bool,
}

/// It needs no token, so it names nothing. A restart mends neither a channel nor a full disk, so those fail only
/// a `strict` probe.
pub async fn health(State(Running { manager, .. }): State<Running>, Query(probe): Query<Probe>) -> impl IntoResponse {
    let responds = manager.store.unless_stalled(manager.store.responds());
    let stuck = tokio::time::timeout(STORE_STUCK_AFTER, responds).await.is_err();
    let (config, healths) = (manager.config(), manager.conditions());
    let states =
        || config.channels.keys().map(|name| healths.get(name).and_then(|condition| condition.health.as_ref()));
    let (status, alive) = match () {
        () if stuck => ("stuck", false),
        () if manager.is_draining() => ("stopping", false),
        () if manager.store.trouble().is_some() => ("paused", !probe.strict),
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

pub async fn decide_pairing(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    body: Result<Bytes, BytesRejection>,
) -> Reply {
    let Ruling { action, whom } = parse(&body?)?;
    let worded = |notice: AdminNotice| reader.words_of_gateway(&running).notice(&notice.into());
    let decided = running.manager.decide_pairing(WEB, action, &whom, &caller.actor()).await;
    let reply = decided.map(worded).map_err(|notice| Problem::not_found(worded(notice)))?;
    Ok(Json(json!({"reply": reply})))
}

#[derive(Deserialize)]
pub struct Rendering {
    #[serde(default)]
    html: bool,
}

pub async fn audit(
    State(running): State<Running>,
    period: Result<Query<Period>, QueryRejection>,
    rendering: Result<Query<Rendering>, QueryRejection>,
) -> Reply {
    let ((_, since), html) = (period?.since(), rendering?.html);
    let view = move |Audited { at, by, action, detail, conversation }: Audited| {
        let mut view = json!({"at": at, "by": by, "action": action, "detail": detail, "conversation": conversation});
        // The detail of these is the request's card.
        if html && ["allowed", "allowed always", "denied"].contains(&action.as_str()) {
            view["html"] = to_html(&detail).into();
        }
        view
    };
    off_the_workers(move || {
        Ok(Json(json!({"audit": blocking(running.manager.store.audit(since)).map(view).collect::<Value>()})))
    })
    .await
}

#[derive(Deserialize)]
pub struct Destination {
    /// Where the caller keeps the backup, so that an erasure can name it.
    #[serde(default)]
    file: String,
}

/// A backup that fails ends without its digest, so nobody can take it for a whole one.
pub async fn backup(
    State(Running { manager, .. }): State<Running>,
    query: Result<Query<Destination>, QueryRejection>,
) -> Result<impl IntoResponse, Problem> {
    let (Query(Destination { file }), (writer, reader)) = (query?, tokio::io::duplex(PIPE_BYTES));
    let writer = io::BufWriter::with_capacity(PIPE_BYTES, SyncIoBridge::new(writer));
    // A failure is logged, and must not stand in the way of a backup.
    let _ = manager.store.check().await;
    manager.store.note_backup(&file).await;
    tokio::spawn(async move {
        if let Err(error) = manager.store.back_up(writer).await {
            tracing::error!("a backup failed: {error}");
        }
    });
    Ok(([(CONTENT_TYPE, "application/jsonl")], Body::from_stream(ReaderStream::with_capacity(reader, PIPE_BYTES))))
}

/// It is taken on a nearly full disk too, since it makes room.
pub async fn erase(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Reply {
    let store = manager.store.clone();
    known(&store, &id).await?;
    // While commits are stalled, it is refused before anything is erased.
    store.unless_stalled(store.responds()).await?;
    let (erased, is_erased) = tokio::sync::oneshot::channel();
    // It is a task of its own, so that an erasure that has begun also ends.
    let wiping = tokio::spawn(async move {
        let _ = erased.send(manager.erase(&id).await);
        manager.store.wipe_erased().await
    });
    let pending = |trouble| {
        let text = format!(
            "{trouble}. The erasure has begun, and ends once the store can be written, unless the gateway stops first"
        );
        Problem(StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", text)
    };
    store.unless_stalled(is_erased).await.map_err(pending)?.ok().flatten().ok_or_else(Problem::stopping)?;
    let wiped = matches!(tokio::time::timeout(WIPE_AWAITED, wiping).await, Ok(Ok(Ok(()))));
    // The wipe may have met damage, and set a file aside.
    let Copies { paths, last_backup_elsewhere } = store.copies().await;
    let copies: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    Ok(Json(json!({"wiped": wiped, "copies": copies, "last_backup_elsewhere": last_backup_elsewhere})))
}

pub async fn repair(State(Running { manager, .. }): State<Running>) -> Reply {
    let folders = || set_aside_folders(&manager.config().data_dir);
    let before = folders();
    manager.store.check().await.map_err(|error| Problem::internal(format!("the repair failed: {error}")))?;
    manager.store.read_everything().await;
    let repair = |folder: PathBuf| json!({"kept_in": folder.to_string_lossy(), "report": std::fs::read_to_string(folder.join(REPORT)).ok()});
    Ok(Json(
        json!({"repairs": folders().into_iter().filter(|folder| !before.contains(folder)).map(repair).collect::<Value>()}),
    ))
}

pub async fn unrecorded(State(Running { manager, .. }): State<Running>) -> Reply {
    Ok(Json(json!({"unrecorded": loosened_by_nobody(&manager.store, &manager.config()).await})))
}
