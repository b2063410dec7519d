//! The models that a server lists.

use std::time::Duration;

use secrecy::ExposeSecret;
use serde_json::Value;
use threadline_channels::{Loose, describe_error};

use super::request::{client_for, endpoint, start_of};
use crate::config::Backend;
use crate::model::{Catalogue, ListedModel};

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_LISTING: usize = 16 << 20;
/// No server lists these. They are the values of `reasoning_effort` that servers commonly take.
const EFFORTS: [&str; 6] = ["none", "minimal", "low", "medium", "high", "xhigh"];

/// The response's status, and its body.
pub async fn list_models(backend: &Backend) -> Result<(u16, Value), String> {
    let mut base = backend.base_url.clone().ok_or("it has no base_url")?;
    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    base.set_path(&path);
    let request = client_for(&base)?.get(endpoint(&base, "/models")).timeout(TIMEOUT);
    let request = backend.api_key.iter().fold(request, |request, key| request.bearer_auth(key.expose_secret()));
    let response = request
        .send()
        .await
        .map_err(|error| format!("cannot reach it ({}); start the server, or fix base_url", describe_error(error)))?;
    let status = response.status().as_u16();
    let listing: Value = serde_json::from_slice(&start_of(response, LARGEST_LISTING).await).unwrap_or_default();
    Ok((status, listing))
}

/// Many servers list no models, and can still be used.
pub async fn catalogue(backend: &Backend) -> Catalogue {
    let (_, listing) = list_models(backend).await.unwrap_or_default();
    let listed = |model: &Value| ListedModel { id: model["id"].text().into(), ..ListedModel::default() };
    Catalogue {
        models: listing["data"].items().iter().map(listed).collect(),
        efforts: EFFORTS.map(String::from).into(),
    }
}
