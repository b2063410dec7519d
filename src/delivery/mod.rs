//! Getting the outbox into the chats: in order for each conversation, paced, and retried until it is there.

mod attempts;
mod failures;
mod lane;
mod pacer;
mod preview;
mod slot;
mod state;
mod unstored;

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tokio_stream::StreamExt;
use tokio_util::task::TaskTracker;

pub use self::failures::SendFailures;
use self::state::Backlog;
pub use self::state::{Delivery, OpenChannel};
use crate::config::Current;
use crate::model::{ConversationId, OutgoingId};
use crate::store::Store;
use crate::sync::lock;

impl Delivery {
    /// Starts with what the last run left behind.
    pub async fn start(store: Store, config: Current) -> Arc<Self> {
        let (outbox, previews): (Vec<_>, Vec<_>) = (store.outbox().collect().await, store.previews().collect().await);
        let delivery = Arc::new(Self {
            store,
            config,
            open_channels: watch::Sender::default(),
            lanes: Mutex::default(),
            tasks: TaskTracker::new(),
            refused: watch::Sender::default(),
        });
        for (id, last) in outbox {
            delivery.with_lane(&id, |backlog| backlog.committed = backlog.committed.max(Some(last)));
        }
        for (id, message) in previews {
            delivery.remove_preview(&id, message);
        }
        delivery
    }

    /// The outbox of `id` is on disk up to the item `committed`.
    pub fn wake(self: &Arc<Self>, id: &ConversationId, committed: OutgoingId) {
        if !self.config.borrow().channels.contains_key(id.channel()) {
            tracing::warn!("a message cannot be sent, and waits, because there is no [channels.{}]", id.channel());
        }
        self.with_lane(id, |backlog| backlog.committed = backlog.committed.max(Some(committed)));
    }

    /// Returns once nothing that was read from the outbox of `id` can be sent or stored any more.
    pub async fn abandon(self: &Arc<Self>, id: &ConversationId) {
        let Some(Backlog { lane, stale_previews, .. }) = lock(&self.lanes).remove(id) else { return };
        lane.abort();
        let _ = lane.await;
        stale_previews.into_iter().for_each(|message| self.remove_preview(id, message));
    }

    fn remove_preview(self: &Arc<Self>, id: &ConversationId, message: String) {
        self.with_lane(id, |backlog| backlog.stale_previews.push(message));
    }

    fn with_lane(self: &Arc<Self>, id: &ConversationId, add: impl FnOnce(&mut Backlog)) {
        match lock(&self.lanes).entry(id.clone()) {
            Entry::Occupied(mut running) => add(running.get_mut()),
            Entry::Vacant(idle) => {
                let lane = self.tasks.spawn(lane::run(Arc::clone(self), id.clone()));
                add(idle.insert(Backlog { lane, committed: None, stale_previews: Vec::new() }));
            }
        }
    }

    pub fn send_failures(&self, channel: &str) -> SendFailures {
        self.open_channels.borrow().get(channel).map(|open| lock(&open.pacer.failures).clone()).unwrap_or_default()
    }

    /// Returns once nothing is left to send.
    pub async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
