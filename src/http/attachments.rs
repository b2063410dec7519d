//! Files from and for the page and scripts.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Named, Running};
use super::problem::{Problem, Reply};
use super::views;
use crate::model::StoreTrouble;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Upload {
    name: String,
}

/// The contents of a file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only names a schema")]
struct FileBytes(Vec<u8>);

/// Stores a file, which a message can then name by its id.
#[utoipa::path(
    post, path = "/api/v1/conversations/{id}/attachments", operation_id = "upload_attachment",
    params(Upload),
    request_body(content = inline(FileBytes), content_type = "application/octet-stream"),
    responses((status = 200, body = views::Attachment))
)]
pub async fn upload(
    State(running): State<Running>,
    Named(id): Named,
    query: Result<Query<Upload>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Reply<views::Attachment> {
    let (name, bytes) = (running.manager.config().secrets.redact(query?.0.name), body?.into());
    match running.storing(running.manager.store.save_attachment(&id, name, bytes)).await? {
        Ok(attachment) => Ok(Json(views::attachment(&attachment))),
        Err(error) => Err(StoreTrouble::CannotWrite { why: error.to_string() }.into()),
    }
}

/// Gives a file back.
///
/// Only a picture, known by its content, is shown in the browser. The page's link names the rest.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/attachments/{file}", operation_id = "download_attachment",
    responses((status = 200, body = inline(FileBytes), content_type = "application/octet-stream"))
)]
pub async fn download(
    State(running): State<Running>,
    Named(id): Named,
    Path((_, file)): Path<(String, String)>,
) -> Result<impl IntoResponse, Problem> {
    let found = running.manager.store.attachment(&id, &file).await;
    let (attachment, bytes) = found.ok_or_else(|| Problem::not_found("there is no such attachment"))?;
    let (kind, disposition) =
        attachment.image.map_or(("application/octet-stream".into(), "attachment"), |kind| (kind, "inline"));
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, disposition.into())], bytes))
}
