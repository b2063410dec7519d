//! Watching and looking after the gateway: metrics, pairing, the audit log, backups and erasure.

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
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use threadline_channels::to_html;
use tokio_util::io::{ReaderStream, SyncIoBridge};
use utoipa::{IntoParams, ToSchema};

use super::auth::Caller;
use super::extract::{Named, Reader, Running, parse};
use super::problem::{Problem, Reply, off_the_workers};
use super::read::{Period, known};
use super::views::Said;
use crate::manager::{Unrecorded, loosened_by_nobody};
use crate::model::{AdminNotice, Audited, Decision, Guest, WEB};
use crate::store::blocking;
use crate::store::{Copies, REPORT, set_aside_folders};
use axum::Extension;

/// A large store takes longer, and goes on after the reply.
const WIPE_AWAITED: Duration = Duration::from_secs(20);
const PIPE_BYTES: usize = 256 << 10;

/// Counters and gauges for Prometheus.
#[utoipa::path(
    get, path = "/metrics", operation_id = "get_metrics",
    responses((status = 200, body = String, content_type = "application/openmetrics-text"))
)]
pub async fn metrics(State(running): State<Running>) -> Result<impl IntoResponse, Problem> {
    let text = running.manager.metrics().await.map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}

#[derive(Serialize, ToSchema)]
pub struct Pairings {
    waiting: Vec<Pairing>,
    paired: Vec<Pairing>,
}

#[derive(Serialize, ToSchema)]
pub struct Pairing {
    code: String,
    channel: String,
    id: String,
    name: String,
    at: Timestamp,
}

/// Who asks to get in, and who has been let in.
#[utoipa::path(
    get, path = "/api/v1/pairing", operation_id = "list_pairings",
    responses((status = 200, body = Pairings))
)]
pub async fn pairing(State(Running { manager, .. }): State<Running>) -> Json<Pairings> {
    let view = |Guest { code, channel, id, name, at, .. }| Pairing { code, channel, id, name, at };
    let waiting = manager.applicants().await.map(view).collect();
    Json(Pairings { waiting, paired: manager.store.paired().await.into_iter().map(view).collect() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Ruling {
    action: Decision,
    whom: String,
}

/// Approves, denies or revokes a pairing.
#[utoipa::path(
    post, path = "/api/v1/pairing", operation_id = "decide_pairing",
    request_body = Ruling,
    responses((status = 200, body = Said))
)]
pub async fn decide_pairing(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Said> {
    let Ruling { action, whom } = parse(&body?)?;
    let worded = |notice: AdminNotice| reader.words_of_gateway(&running).notice(&notice.into());
    let decided = running.manager.decide_pairing(WEB, action, &whom, &caller.actor()).await;
    let reply = decided.map(worded).map_err(|notice| Problem::not_found(worded(notice)))?;
    Ok(Json(Said { reply }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Rendering {
    #[serde(default)]
    html: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Audit {
    audit: Vec<AuditLine>,
}

#[derive(Serialize, ToSchema)]
pub struct AuditLine {
    at: Timestamp,
    by: String,
    action: String,
    detail: String,
    conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
}

/// Approvals, and changes of access or config.
#[utoipa::path(
    get, path = "/api/v1/audit", operation_id = "get_audit",
    params(Period, Rendering),
    responses((status = 200, body = Audit))
)]
pub async fn audit(
    State(running): State<Running>,
    period: Result<Query<Period>, QueryRejection>,
    rendering: Result<Query<Rendering>, QueryRejection>,
) -> Reply<Audit> {
    let ((_, since), html) = (period?.since(), rendering?.html);
    let view = move |Audited { at, by, action, detail, conversation }: Audited| {
        // The detail of these is the request's card.
        let html =
            (html && ["allowed", "allowed always", "denied"].contains(&action.as_str())).then(|| to_html(&detail));
        AuditLine { at, by, action, detail, conversation, html }
    };
    off_the_workers(move || Ok(Json(Audit { audit: blocking(running.manager.store.audit(since)).map(view).collect() })))
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Destination {
    /// Where the caller keeps the backup, so that an erasure can name it.
    #[serde(default)]
    file: String,
}

/// All conversations and attachments, as JSON Lines.
///
/// A backup that fails ends without its digest, so nobody can take it for a whole one.
#[utoipa::path(
    get, path = "/api/v1/backup", operation_id = "back_up",
    params(Destination),
    responses((status = 200, body = String, content_type = "application/jsonl"))
)]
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

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// No file of the store holds its text any more. With a database, the gateway cannot know that.
    wiped: bool,
    in_database: bool,
    /// The backups and folders that may still hold it.
    copies: Vec<String>,
    last_backup_elsewhere: Option<Timestamp>,
}

/// Erases a conversation for good.
///
/// It is taken on a nearly full disk too, since it makes room.
#[utoipa::path(
    delete, path = "/api/v1/conversations/{id}", operation_id = "erase_conversation",
    responses((status = 200, body = Erased))
)]
pub async fn erase(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Reply<Erased> {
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
    let (copies, in_database) =
        (paths.iter().map(|path| path.to_string_lossy().into()).collect(), store.is_in_database());
    Ok(Json(Erased { wiped: wiped && !in_database, in_database, copies, last_backup_elsewhere }))
}

#[derive(Serialize, ToSchema)]
pub struct Repairs {
    repairs: Vec<Repair>,
}

#[derive(Serialize, ToSchema)]
pub struct Repair {
    kept_in: String,
    report: Option<String>,
}

/// Reads every record, and mends what is damaged.
#[utoipa::path(post, path = "/api/v1/repair", operation_id = "repair", responses((status = 200, body = Repairs)))]
pub async fn repair(State(Running { manager, .. }): State<Running>) -> Reply<Repairs> {
    let folders = || set_aside_folders(&manager.config().data_dir);
    let before = folders();
    manager.store.check().await.map_err(|error| Problem::internal(format!("the repair failed: {error}")))?;
    manager.store.read_everything().await;
    let repair = |folder: PathBuf| Repair {
        kept_in: folder.to_string_lossy().into(),
        report: std::fs::read_to_string(folder.join(REPORT)).ok(),
    };
    Ok(Json(Repairs { repairs: folders().into_iter().filter(|folder| !before.contains(folder)).map(repair).collect() }))
}

#[derive(Serialize, ToSchema)]
pub struct UnrecordedList {
    unrecorded: Vec<Unrecorded>,
}

/// The chats that were loosened before authors were recorded.
#[utoipa::path(
    get, path = "/api/v1/unrecorded", operation_id = "list_unrecorded",
    responses((status = 200, body = UnrecordedList))
)]
pub async fn unrecorded(State(Running { manager, .. }): State<Running>) -> Reply<UnrecordedList> {
    Ok(Json(UnrecordedList { unrecorded: loosened_by_nobody(&manager.store, &manager.config()).await }))
}
