//! Who hears of an edit of the config: the admins, and the audit log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::{Manager, access};
use crate::config::Edit;
use crate::conversation::{Audited, Post, Rank};
use crate::id::digest;
use crate::store::Batch;
use crate::text::{Words, snippet};

/// The keys whose values the audit log shows. Any other may hold a secret.
const SHOWN: [&str; 9] =
    ["allow", "admins", "approvers", "groups", "permissions", "provider", "model", "workspace", "roots"];
const HIDDEN: char = '#';

impl Manager {
    pub async fn config_edited(self: &Arc<Self>, edit: Edit) {
        let config = self.config();
        self.metrics.config_refused.set(matches!(edit, Edit::Refused(_)).into());
        match edit {
            Edit::Refused(why) => {
                self.tell_admins(|words| words.edit_refused(&config.secrets.redact(why.clone()))).await
            }
            Edit::Applied { before, needs_restart } => {
                self.audit_config().await;
                if needs_restart {
                    self.tell_admins(Words::edit_needs_restart).await;
                }
                for (name, channel) in &config.channels {
                    for (admin, chat) in access::admins(&self.store, &before, name) {
                        if access::rank(&self.store, &config, name, &admin) < Rank::Admin {
                            self.notify(
                                &chat,
                                Post { text: channel.chats.words.edit_shuts_out(name), ..Post::default() },
                            )
                            .await;
                        }
                    }
                }
            }
        }
    }

    async fn tell_admins(self: &Arc<Self>, text: impl Fn(Words) -> String) {
        for (name, channel) in &self.config().channels {
            for chat in self.admin_chats(name) {
                self.notify(&chat, Post { text: text(channel.chats.words), ..Post::default() }).await;
            }
        }
    }

    /// Records how the config differs from the last one, which may be that of an earlier run.
    pub async fn audit_config(&self) {
        let config = self.config();
        let keepable =
            |(key, value): (&String, &String)| match SHOWN.iter().any(|shown| key.rsplit('.').next() == Some(shown)) {
                true => (key.clone(), config.secrets.redact(value.split_whitespace().collect::<Vec<_>>().join(" "))),
                false => (key.clone(), format!("{HIDDEN}{}", digest(&[value, &self.store.salt.to_string()]))),
            };
        let (new, old): (BTreeMap<_, _>, _) = (config.outline.iter().map(keepable).collect(), self.store.outline());
        if old.as_ref() == Some(&new) {
            return;
        }
        let mut batch = Batch::default();
        batch.outline(&new);
        if let Some(old) = old {
            let (by, action) = ("the config file".into(), "changed the config".into());
            batch.audit(&Audited { at: Timestamp::now(), by, action, detail: changes(&old, &new), conversation: None });
        }
        self.store.commit(batch).await;
    }
}

fn changes(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> String {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let shown = |value: Option<&String>| match value {
        None => "unset".into(),
        Some(value) if value.starts_with(HIDDEN) => "(hidden)".into(),
        Some(value) => snippet(value, 1000),
    };
    keys.into_iter()
        .map(|key| format!("{key}: {} → {}", shown(old.get(key)), shown(new.get(key))))
        .collect::<Vec<_>>()
        .join("; ")
}
