//! Editing the config from the page. No secret leaves the gateway.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Running, parse};
use super::problem::{Problem, Reply, off_the_workers};
use crate::config::Config;
use crate::config::editing::{Editable, ONE_EDIT_AT_A_TIME};
use crate::conversation::next_provider;
use crate::manager::{Stranded, rosters_of, stranded};
use crate::model::WEB;
use crate::store::{Store, blocking};
use crate::sync::lock;

#[derive(Deserialize, ToSchema)]
#[schema(as = ConfigEdit)]
#[serde(deny_unknown_fields)]
struct Edit {
    text: String,
    /// Of the file that `text` was made from.
    version: String,
    #[serde(default)]
    drift: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ConfigText {
    /// With placeholders for its secrets.
    text: String,
    version: String,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ConfigCheck {
    Invalid { mistake: ConfigMistake },
    Valid { needs_restart: bool, drifts: Option<Vec<Drift>> },
}

#[derive(Serialize, ToSchema)]
pub struct ConfigMistake {
    line: usize,
    problem: String,
}

#[derive(Serialize, ToSchema)]
pub struct Drifts {
    drifts: Vec<Drift>,
    stranded: Vec<Stranded>,
}

/// A conversation whose next message would start a new session.
#[derive(Serialize, ToSchema)]
pub struct Drift {
    conversation: String,
    title: String,
    changes: String,
}

fn editable(running: &Running, expected: Option<&str>) -> Result<Editable, Problem> {
    let editable =
        Editable::read(&running.manager.config()).map_err(|error| Problem::not_found(format!("{error:#}")))?;
    match expected.is_none_or(|version| version == editable.version(running.manager.store.salt)) {
        true => Ok(editable),
        false => Err(Problem(StatusCode::CONFLICT, "conflict", "the file has changed since it was loaded".into())),
    }
}

/// The config file.
#[utoipa::path(
    get, path = "/api/v1/config", operation_id = "get_config",
    responses((status = 200, body = ConfigText))
)]
pub async fn read(State(running): State<Running>) -> Reply<ConfigText> {
    let editable = editable(&running, None)?;
    let salt = running.manager.store.salt;
    Ok(Json(ConfigText { text: editable.masked(salt), version: editable.version(salt) }))
}

/// Says what an edit would do.
#[utoipa::path(
    post, path = "/api/v1/config/check", operation_id = "check_config",
    request_body = Edit,
    responses((status = 200, body = ConfigCheck))
)]
pub async fn check(State(running): State<Running>, body: Result<Bytes, BytesRejection>) -> Reply<ConfigCheck> {
    let Edit { text, version, drift } = parse(&body?)?;
    off_the_workers(move || {
        let current = running.manager.config();
        Ok(Json(match editable(&running, Some(&version))?.restore(&text, running.manager.store.salt) {
            Err(mistake) => ConfigCheck::Invalid {
                mistake: ConfigMistake { line: mistake.line, problem: current.secrets.filter(mistake.problem) },
            },
            Ok((_, config)) => ConfigCheck::Valid {
                needs_restart: current.needs_restart_for(&config),
                drifts: drift.then(|| drifts(&running.manager.store, &config)),
            },
        }))
    })
    .await
}

/// Saves an edit, unless the file has changed since `version`.
#[utoipa::path(
    put, path = "/api/v1/config", operation_id = "save_config",
    request_body = Edit,
    responses((status = 200, body = ConfigText))
)]
pub async fn save(State(running): State<Running>, body: Result<Bytes, BytesRejection>) -> Reply<ConfigText> {
    let Edit { text, version, .. } = parse(&body?)?;
    {
        let (_saving, salt) = (lock(&ONE_EDIT_AT_A_TIME), running.manager.store.salt);
        // A save that comes twice has worked, and is no conflict.
        let on_disk = editable(&running, None)?;
        if !on_disk.restore(&text, salt).is_ok_and(|(text, _)| on_disk.is(&text)) {
            let editable = editable(&running, Some(&version))?;
            let (text, _) = editable.restore(&text, salt).map_err(Problem::invalid)?;
            editable.save(&text).map_err(|error| Problem::internal(format!("cannot write the config: {error}")))?;
        }
    }
    read(State(running)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Candidate {
    #[param(value_type = Option<String>)]
    file: Option<std::path::PathBuf>,
}

/// Who would drift under the config as it is on disk, or under another file.
#[utoipa::path(
    get, path = "/api/v1/config/drifts", operation_id = "list_drifts",
    params(Candidate),
    responses((status = 200, body = Drifts))
)]
pub async fn drifts_on_disk(
    State(running): State<Running>,
    query: Result<Query<Candidate>, QueryRejection>,
) -> Reply<Drifts> {
    let file = query?.0.file.or_else(|| running.manager.config().path.clone());
    off_the_workers(move || {
        let config = Config::load(file.as_deref()).map_err(|error| Problem::invalid(format!("{error:#}")))?;
        let stranded = tokio::runtime::Handle::current().block_on(stranded(&running.manager.store, &config));
        Ok(Json(Drifts { drifts: drifts(&running.manager.store, &config), stranded }))
    })
    .await
}

/// The conversations whose next message would start a new session under `config`, and why. It blocks.
fn drifts(store: &Store, config: &Config) -> Vec<Drift> {
    let mut rosters = tokio::runtime::Handle::current().block_on(rosters_of(store, config));
    let drifts = blocking(store.conversations(None)).filter_map(|(id, state)| {
        let session = state.session.as_ref().filter(|session| session.turns > 0)?;
        let drift = |changes| Drift { conversation: id.to_string(), title: session.title.clone(), changes };
        if id.channel() != WEB && !config.channels.contains_key(id.channel()) {
            let gone =
                format!("there is no [channels.{}], and a conversation goes by its channel's name", id.channel());
            return Some(drift(gone));
        }
        let roster = rosters.entry(id.channel().to_owned()).or_default();
        let changes = session.identity.changes_to(&next_provider(&config.policy(&id, roster), &state).identity);
        let said = config.secrets.filter(config.chats_on(id.channel()).words.changes(&changes));
        (!changes.is_empty()).then(|| drift(said))
    });
    drifts.collect()
}
