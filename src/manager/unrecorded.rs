//! The chats that were loosened before authors were recorded. That counts as the operator's doing, so it never lapses.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_stream::StreamExt;
use utoipa::ToSchema;

use super::rosters::rosters_of;
use crate::config::Config;
use crate::conversation::next_provider;
use crate::model::{Actor, ConversationId, Overrides, Permissions, State};
use crate::store::Store;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Unrecorded {
    pub conversation: String,
    /// Its level, if that is looser than a new chat's.
    pub permissions: Option<Permissions>,
    #[schema(value_type = Option<String>)]
    pub folder: Option<PathBuf>,
    /// How many actions and rules are always allowed.
    pub grants: usize,
}

/// It reads every conversation.
pub async fn loosened_by_nobody(store: &Store, config: &Config) -> Vec<Unrecorded> {
    let (mut rosters, nobodys) = (rosters_of(store, config).await, |by: &Actor| *by == Actor::Unrecorded);
    let check = |(id, state): (ConversationId, State)| {
        let roster = rosters.entry(id.channel().to_owned()).or_default();
        let policy = config.policy(&id, roster);
        let Overrides { provider, workspace, permissions, loosenings, .. } = &state.overrides;
        let level = next_provider(&policy, &state).permissions;
        // Choosing a provider with a looser level is a loosening too, which format 1 did not note.
        let chosen_by = loosenings
            .last()
            .map(|last| &last.by)
            .or(permissions.as_ref().map(|level| &level.by))
            .or(provider.as_ref().map(|provider| &provider.by));
        let loosened =
            chosen_by.is_some_and(nobodys) && (!loosenings.is_empty() || level > policy.provider.permissions);
        let found = Unrecorded {
            conversation: id.to_string(),
            permissions: loosened.then_some(level),
            folder: workspace.as_ref().filter(|folder| nobodys(&folder.by)).map(|folder| folder.path.clone()),
            grants: state.session.iter().flat_map(|session| &session.grants).filter(|grant| nobodys(&grant.by)).count(),
        };
        (found.permissions.is_some() || found.folder.is_some() || found.grants > 0).then_some(found)
    };
    store.conversations(None).filter(|(id, _)| id.task().is_none()).filter_map(check).collect().await
}
