//! Files from and for the page and scripts.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::Deserialize;

use super::extract::{Named, Running};
use super::problem::{Problem, Reply};
use super::views;
use crate::files;
use crate::model::StoreTrouble;

#[derive(Deserialize)]
pub struct Upload {
    name: String,
}

pub async fn upload(
    State(running): State<Running>,
    Named(id): Named,
    query: Result<Query<Upload>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Reply {
    let (name, bytes) = (running.manager.config().secrets.redact(query?.0.name), body?.into());
    match running.storing(running.manager.store.save_attachment(&id, name, bytes)).await? {
        Ok(attachment) => Ok(Json(views::attachment(&attachment))),
        Err(error) => Err(StoreTrouble::CannotWrite { why: error.to_string() }.into()),
    }
}

/// Only a picture, known by its content, is shown in the browser. The page's link names the rest.
pub async fn download(
    State(running): State<Running>,
    Named(id): Named,
    Path((_, file)): Path<(String, String)>,
) -> Result<impl IntoResponse, Problem> {
    let found = files::load(&running.manager.config().data_dir, &id, &file).await;
    let (attachment, bytes) = found.ok_or_else(|| Problem::not_found("there is no such attachment"))?;
    let (kind, disposition) =
        attachment.image.map_or(("application/octet-stream".into(), "attachment"), |kind| (kind, "inline"));
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, disposition.into())], bytes))
}
