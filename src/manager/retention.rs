//! Keeps the disk bounded.

use std::sync::Arc;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use tokio_stream::StreamExt;

use super::state::Manager;
use crate::config::{Config, Retention};
use crate::files;
use crate::model::{ConversationId, Event};
use crate::store::{Cutoffs, Store};
use crate::workspace::Pod;

const LONGEST_GAP: SignedDuration = SignedDuration::from_hours(24);
/// A sweep that is due at the start leaves the backlog to go first.
const AFTER_START: SignedDuration = SignedDuration::from_mins(10);

impl Manager {
    pub(super) async fn keep_retention(self: Arc<Self>) {
        let (mut current, started) = (self.config.clone(), Timestamp::now());
        loop {
            let config = Arc::clone(&current.borrow_and_update());
            let Retention { transcript, attachments, seen, usage, audit } = config.retention;
            let gap = [transcript, attachments, seen, usage, audit]
                .into_iter()
                .map(|kept| kept / 4)
                .fold(LONGEST_GAP, Ord::min);
            let since = |time| Timestamp::now().duration_since(time);
            let overdue = self.store.swept_at().await.map_or(SignedDuration::ZERO, |at| gap - since(at));
            let wait = overdue.max(gap.min(AFTER_START) - since(started)).max(SignedDuration::ZERO);
            tokio::select! {
                Ok(()) = current.changed() => continue,
                () = tokio::time::sleep(wait.unsigned_abs()) => {}
            }
            sweep(&self.store, &config).await;
        }
    }

    /// With its background tasks, its attachments and its volume. `None` in a shutdown.
    pub async fn erase(self: &Arc<Self>, id: &ConversationId) -> Option<()> {
        let tasks = self.store.conversations(Some(id)).map(|(other, _)| other);
        let tasks: Vec<_> = tasks
            .take_while(|other| other.as_str().starts_with(id.as_str()))
            .filter(|other| other.root() == *id)
            .collect()
            .await;
        // This comes first, since a start finishes an erasure only in the store.
        let config = self.config();
        for pod in
            config.providers.iter().filter_map(|(_, backend)| Pod::of(backend, id.task().is_none().then_some(id)))
        {
            if let Err(why) = pod.remove(&config).await {
                tracing::error!(conversation = %id, "its volume on Kubernetes is still there: {why}");
            }
        }
        for id in tasks.iter().chain([id]) {
            self.submit(id, Event::Erase, None).await.ok()?;
        }
        Some(())
    }
}

async fn sweep(store: &Store, Config { retention, .. }: &Config) {
    let now = Timestamp::now();
    let before = |kept| now.checked_sub(kept).unwrap_or(Timestamp::MIN);
    let cutoffs = Cutoffs {
        transcript: before(retention.transcript),
        seen: before(retention.seen),
        usage: before(retention.usage),
        audit: before(retention.audit),
    };
    let records = store.sweep(now, &cutoffs).await;

    let waiting = store
        .conversations(None)
        .filter(|(_, state)| state.turn.is_some() || !state.queue.is_empty())
        .map(|(id, _)| id);
    let busy: Vec<_> = waiting.chain(store.outbox().map(|(id, _)| id)).collect().await;
    let cutoff = SystemTime::now().checked_sub(retention.attachments.unsigned_abs()).unwrap_or(SystemTime::UNIX_EPOCH);
    let attachments = store.remove_attachments_before(cutoff, busy.iter().map(files::folder).collect()).await;
    if records + attachments > 0 {
        tracing::info!(records, attachments, "removed what is older than [retention] keeps");
    }
}
