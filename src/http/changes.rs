//! A workspace's changes, file by file.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Named, Reader, Running};
use super::problem::Reply;
use crate::workspace::patch;

/// How much of the hunks comes with the list of files, in bytes. The rest is asked for by `file`.
const HUNKS_WITH_THE_LIST: usize = 300 << 10;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Wanted {
    /// As `/diff` takes it.
    #[serde(default)]
    what: String,
    file: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Changes {
    Found {
        files: Vec<ChangedFile>,
        what: String,
        base: String,
        turn: Option<u64>,
        cut: bool,
    },
    /// `notice` says why `files` is empty.
    Nothing {
        files: Vec<ChangedFile>,
        notice: String,
    },
}

#[derive(Serialize, ToSchema)]
pub struct ChangedFile {
    path: String,
    /// `added`, `deleted`, `renamed` or `changed`.
    kind: &'static str,
    added: usize,
    removed: usize,
    head: String,
    /// It is null past 300 KB of all files' hunks. Ask for the file by `file` then.
    hunks: Option<String>,
}

/// git escapes a quote, a backslash and a tab as JSON does.
fn name(file: &patch::File) -> String {
    serde_json::from_str(&format!("\"{}\"", file.path)).unwrap_or_else(|_| file.path.into())
}

fn kind(head: &str) -> &'static str {
    let kinds = [("new file", "added"), ("deleted file", "deleted"), ("rename from", "renamed")];
    kinds
        .into_iter()
        .find(|(mark, _)| head.lines().any(|line| line.starts_with(mark)))
        .map_or("changed", |(_, kind)| kind)
}

/// What `/diff` shows, file by file.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/changes", operation_id = "get_changes",
    params(Wanted),
    responses((status = 200, body = Changes))
)]
pub async fn list(
    State(running): State<Running>,
    Named(id): Named,
    reader: Reader,
    query: Result<Query<Wanted>, QueryRejection>,
) -> Reply<Changes> {
    let Query(Wanted { what, file: only }) = query?;
    let found = match running.manager.changes(&id, what.trim()).await {
        Ok(found) => found,
        Err(notice) => {
            return Ok(Json(Changes::Nothing {
                files: Vec::new(),
                notice: reader.words(&running, &id).notice(&notice),
            }));
        }
    };
    let mut room = if only.is_some() { usize::MAX } else { HUNKS_WITH_THE_LIST };
    // git shows a file that has become a link as two: a deleted one, and then a new one.
    let view = |parts: &[patch::File]| {
        let (head, hunks): (String, String) = parts
            .iter()
            .map(patch::File::head_and_hunks)
            .map(|(head, hunks)| {
                (format!("{head}\n"), if hunks.is_empty() { String::new() } else { format!("{hunks}\n") })
            })
            .unzip();
        let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
        let fits = room.checked_sub(hunks.len()).map(|left| room = left).is_some();
        ChangedFile {
            path: name(&parts[0]),
            kind: if parts.len() > 1 { "changed" } else { kind(&head) },
            added: count('+'),
            removed: count('-'),
            head,
            hunks: fits.then_some(hunks),
        }
    };
    let files = patch::files(&found.changes.patch);
    let wanted = files
        .chunk_by(|a, b| a.path == b.path)
        .filter(|parts| only.as_ref().is_none_or(|only| *only == name(&parts[0])));
    let (files, turn) = (wanted.map(view).collect(), found.turn.map(|turn| turn.0));
    Ok(Json(Changes::Found { files, what: found.what, base: found.base, turn, cut: found.changes.cut }))
}
