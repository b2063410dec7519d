//! Finds the projects: the roots, and the git repositories directly inside them.

use std::path::PathBuf;

use super::binding::Sessions;
use crate::conversation::context::Context;
use crate::model::project_name;

/// With their names. Where two have one name, each goes by its parent's too.
pub(super) fn projects(sessions: &Sessions, cx: &Context) -> Vec<(String, PathBuf)> {
    let provider = sessions.effective(cx);
    let mut folders: Vec<_> =
        provider.roots.iter().filter(|root| provider.worktrees.as_ref() != Some(root)).cloned().collect();
    if !provider.remote {
        folders.extend_from_slice(cx.lookups.repositories(&folders));
    }
    folders.sort_by_cached_key(|folder| (project_name(folder).to_lowercase(), folder.clone()));
    folders.dedup();
    let alike = folders.chunk_by(|a, b| project_name(a).eq_ignore_ascii_case(&project_name(b)));
    let named = alike.flat_map(|alike| {
        alike.iter().map(|folder| {
            let parent: String = folder
                .parent()
                .filter(|_| alike.len() > 1)
                .map(|parent| project_name(parent) + "/")
                .unwrap_or_default();
            (parent + &project_name(folder), folder.clone())
        })
    });
    named.collect()
}
