//! A workspace's changes, file by file.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{Named, Reader, Running};
use super::problem::Reply;
use crate::workspace::patch;

/// How much of the hunks comes with the list of files, in bytes. The rest is asked for by `file`.
const HUNKS_WITH_THE_LIST: usize = 300 << 10;

#[derive(Deserialize)]
pub struct Wanted {
    /// As `/diff` takes it.
    #[serde(default)]
    what: String,
    file: Option<String>,
}

fn kind(head: &str) -> &'static str {
    let kinds = [("new file", "added"), ("deleted file", "deleted"), ("rename from", "renamed")];
    kinds
        .into_iter()
        .find(|(mark, _)| head.lines().any(|line| line.starts_with(mark)))
        .map_or("changed", |(_, kind)| kind)
}

pub async fn list(
    State(running): State<Running>,
    Named(id): Named,
    reader: Reader,
    query: Result<Query<Wanted>, QueryRejection>,
) -> Reply {
    let Query(Wanted { what, file: only }) = query?;
    let found = match running.manager.changes(&id, what.trim()).await {
        Ok(found) => found,
        Err(notice) => return Ok(Json(json!({"files": [], "notice": reader.words(&running, &id).notice(&notice)}))),
    };
    let mut room = if only.is_some() { usize::MAX } else { HUNKS_WITH_THE_LIST };
    let view = |file: &patch::File| {
        let (head, hunks) = file.head_and_hunks();
        let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
        let fits = room.checked_sub(hunks.len()).map(|left| room = left).is_some();
        json!({
            "path": file.path,
            "kind": kind(head),
            "added": count('+'),
            "removed": count('-'),
            "head": head,
            "hunks": fits.then_some(hunks),
        })
    };
    let files = patch::files(&found.changes.patch);
    let files: Value =
        files.iter().filter(|file| only.as_ref().is_none_or(|only| only == file.path)).map(view).collect();
    Ok(Json(
        json!({"files": files, "what": found.what, "base": found.base, "turn": found.turn, "cut": found.changes.cut}),
    ))
}
