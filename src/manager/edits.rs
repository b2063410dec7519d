//! Who hears of an edit of the config: the admins, and the audit log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::rosters;
use super::rosters::roster_of;
use super::state::Manager;
use super::stranded::log_stranded;
use crate::config::{Config, Edit};
use crate::model::{AdminNotice, Audited, Guest, Notice, digest};
use crate::store::Batch;

/// The keys whose values the audit log shows. Any other may hold a secret.
const SHOWN_TABLES: [&str; 6] = ["budgets", "retention", "log", "conversations", "pool", "timezone"];
const SHOWN_KEYS: [&str; 10] =
    ["allow", "admins", "approvers", "groups", "permissions", "provider", "model", "workspace", "roots", "sync"];
const HIDDEN: char = '#';

impl Manager {
    pub async fn config_edited(self: &Arc<Self>, edit: Edit) {
        self.metrics.config_refused.set(matches!(edit, Edit::Refused(_)).into());
        match edit {
            Edit::Refused(why) => self.tell_admins(AdminNotice::EditRefused { why }).await,
            Edit::Applied { before, needs_restart } => {
                self.store.set_sync(self.config().store.sync);
                self.audit_config().await;
                self.recheck_rights().await;
                log_stranded(&self.store, &self.config()).await;
                if needs_restart {
                    self.tell_admins(AdminNotice::EditNeedsRestart).await;
                }
                for name in self.config().channels.keys() {
                    self.tell_of_new_ranks(&before, name).await;
                }
            }
        }
    }

    async fn tell_of_new_ranks(self: &Arc<Self>, before: &Config, channel: &str) {
        let (old, new) = (roster_of(&self.store, before, channel).await, self.roster(&self.config(), channel).await);
        let admins = rosters::admin_ids(&new);
        let added: Vec<_> = admins.difference(&rosters::admin_ids(&old)).map(|id| id.to_string()).collect();
        for (admin, chat) in rosters::admin_chats(&self.store, before, channel, &old).await {
            let notice = match admins.contains(&admin) {
                true if added.is_empty() => continue,
                true => AdminNotice::EditAddsAdmins { ids: added.clone() },
                false => AdminNotice::EditShutsOut { channel: channel.into() },
            };
            self.notify(&chat, notice, Vec::new()).await;
        }
    }

    pub(super) async fn tell_admins(self: &Arc<Self>, notice: impl Into<Notice> + Clone) {
        for channel in self.config().channels.keys() {
            for (_, chat) in self.admin_chats(channel).await {
                self.notify(&chat, notice.clone(), Vec::new()).await;
            }
        }
    }

    /// Records how the config differs from the last one, which may be that of an earlier run.
    pub async fn audit_config(&self) {
        let config = self.config();
        let keepable = |(key, value): (&String, &String)| match is_shown(key) {
            true => (
                key.clone(),
                config.secrets.redact(value.split_whitespace().collect::<Vec<_>>().join(" ")).into_inner(),
            ),
            false => (key.clone(), format!("{HIDDEN}{}", digest(&[value, &self.store.salt.to_string()]))),
        };
        let new: BTreeMap<_, _> = config.outline.iter().map(keepable).collect();
        let old = self.store.outline().await;
        if old.as_ref() == Some(&new) {
            return;
        }
        let mut batch = Batch::default();
        batch.outline(&new);
        for detail in old.iter().flat_map(|old| changes(old, &new)) {
            let (by, action) = ("the config file".into(), "changed the config".into());
            batch.audit(&Audited { at: Timestamp::now(), by, action, detail, conversation: None });
        }
        // Or taking them out of `allow` again would leave them in.
        let listed = |guest: &Guest| {
            config.channels.get(&guest.channel).is_some_and(|channel| channel.allow.ids.contains(&guest.id))
        };
        self.store.paired().await.into_iter().filter(listed).for_each(|guest| batch.paired(&guest, false));
        self.store.commit(batch).await;
        self.rosters.forget().await;
    }
}

fn is_shown(key: &str) -> bool {
    let (first, last) = (key.split('.').next().unwrap_or_default(), key.rsplit('.').next().unwrap_or_default());
    !key.contains(".env.") && (SHOWN_TABLES.contains(&first) || SHOWN_KEYS.contains(&last))
}

fn changes(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<String> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect();
    let shown = |value: Option<&String>| {
        value.map_or("unset", |value| if value.starts_with(HIDDEN) { "(hidden)" } else { value }).to_owned()
    };
    let items = |value: Option<&String>| {
        let list = value?.strip_prefix('[')?.trim_end_matches(']').split(',');
        Some(
            list.map(|item| item.trim().trim_matches(['"', '\'']).to_owned())
                .filter(|item| !item.is_empty())
                .collect::<BTreeSet<_>>(),
        )
    };
    let change = |key: &String| match items(old.get(key)).zip(items(new.get(key))) {
        Some((old, new)) => {
            let (added, removed) = (
                new.difference(&old).map(|item| format!(" +{item}")),
                old.difference(&new).map(|item| format!(" −{item}")),
            );
            (old != new).then(|| format!("{key}:{}", added.chain(removed).collect::<String>()))
        }
        None => Some(format!("{key}: {} → {}", shown(old.get(key)), shown(new.get(key)))),
    };
    keys.into_iter().filter_map(change).collect()
}
