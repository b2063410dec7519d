//! A chat's settings, and what each can be changed to.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::extract::{Named, Running};
use crate::model::{Choice, Controls, Permissions, project_name};

pub fn view(Controls { provider, effort, gauges, has_folder }: &Controls) -> Value {
    json!({
        "provider": provider.name,
        "model": provider.identity.model,
        "answering_model": gauges.model,
        "effort": effort,
        "project": has_folder.then(|| project_name(&provider.identity.workspace)),
        "permissions": provider.permissions.name(),
        "context": gauges.context.map(|fill| json!({"used": fill.used, "size": fill.size})),
        "can_compact": provider.abilities.compact,
    })
}

pub async fn choices(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Json<Value> {
    let (config, projects) = (manager.config(), manager.projects(&id).await);
    let providers: Vec<_> = config.providers.iter().map(|(provider, _)| &provider.name).collect();
    Json(json!({"projects": projects, "providers": providers, "permissions": Permissions::names()}))
}

/// An agent that has not run yet is started for this, so it can take a while.
pub async fn models(State(Running { manager, .. }): State<Running>, Named(id): Named) -> Json<Value> {
    let (config, provider) = (manager.config(), manager.controls(&id).await.provider);
    // In a task of its own, so that the agent is released also if the caller has gone.
    let name = provider.name.clone();
    let asking = tokio::spawn(async move { manager.runtimes.catalogue(&manager.config(), &name).await });
    Json(match asking.await.unwrap_or_else(|error| Err(error.to_string())) {
        Ok(catalogue) => json!({
            "models": catalogue.models.iter().map(|model| &model.id).collect::<Vec<_>>(),
            "efforts": catalogue.efforts_of(&provider.identity.model),
        }),
        Err(why) => json!({"models": [], "efforts": [], "error": config.secrets.filter(why)}),
    })
}

pub async fn current(State(running): State<Running>, Named(id): Named) -> Json<Value> {
    Json(view(&running.manager.controls(&id).await))
}
