//! A chat's settings, and what each can be changed to.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{Named, Running};
use crate::model::{Choice, Controls, Permissions, project_name};

#[derive(Serialize, ToSchema)]
pub struct Settings {
    provider: String,
    model: String,
    answering_model: Option<String>,
    effort: Option<String>,
    project: Option<String>,
    permissions: Permissions,
    context: Option<ContextFill>,
    can_compact: bool,
}

/// In tokens.
#[derive(Serialize, ToSchema)]
pub struct ContextFill {
    used: u64,
    size: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Choices {
    projects: Vec<String>,
    providers: Vec<String>,
    permissions: Vec<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct Models {
    models: Vec<String>,
    efforts: Vec<String>,
    /// Why the agent could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn view(Controls { provider, effort, gauges, has_folder }: Controls) -> Settings {
    Settings {
        project: has_folder.then(|| project_name(&provider.identity.workspace)),
        provider: provider.name,
        model: provider.identity.model,
        answering_model: gauges.model,
        effort,
        permissions: provider.permissions,
        context: gauges.context.map(|fill| ContextFill { used: fill.used, size: fill.size }),
        can_compact: provider.abilities.compact,
    }
}

/// The projects, providers and permissions to choose from.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/settings/choices", operation_id = "get_choices",
    responses((status = 200, body = Choices))
)]
pub async fn choices(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Json<Choices> {
    let (config, projects) = (manager.config(), manager.projects(&id).await);
    let providers = config.providers.iter().map(|(provider, _)| provider.name.clone()).collect();
    Json(Choices { projects, providers, permissions: Permissions::names() })
}

/// The agent's models and levels of effort.
///
/// An agent that has not run yet is started for this, so it can take a while.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/settings/models", operation_id = "get_models",
    responses((status = 200, body = Models))
)]
pub async fn models(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Json<Models> {
    let (config, provider) = (manager.config(), manager.controls(&id).await.provider);
    // In a task of its own, so that the agent is released also if the caller has gone.
    let name = provider.name.clone();
    let asking = tokio::spawn(async move { manager.runtimes.catalogue(&manager.config(), &name).await });
    Json(match asking.await.unwrap_or_else(|error| Err(error.to_string())) {
        Ok(catalogue) => Models {
            models: catalogue.models.iter().map(|model| model.id.clone()).collect(),
            efforts: catalogue.efforts_of(&provider.identity.model).to_vec(),
            error: None,
        },
        Err(why) => Models { models: Vec::new(), efforts: Vec::new(), error: Some(config.secrets.filter(why)) },
    })
}

/// A conversation's settings.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/settings", operation_id = "get_settings",
    responses((status = 200, body = Settings))
)]
pub async fn current(State(running): State<Running>, Named(id): Named) -> Json<Settings> {
    Json(view(running.manager.controls(&id).await))
}
