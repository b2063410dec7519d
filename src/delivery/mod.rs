//! Getting the outbox into the chats: in order for each conversation, paced, and retried until it is there.

mod attempts;
mod lane;
mod pacer;
mod preview;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use threadline_channels::Channel;
use tokio::sync::watch;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub use self::pacer::Pacer;
use crate::config::{Config, Current};
use crate::model::{Button, Buttons, ConversationId};
use crate::store::Store;
use crate::sync::lock;

/// An open channel. Its pacer outlives a reopening, as the platform's limits do.
#[derive(Clone)]
pub struct OpenChannel {
    pub channel: Arc<dyn Channel>,
    pub pacer: Arc<Pacer>,
}

/// By the channel's name.
type OpenChannels = HashMap<String, OpenChannel>;

pub struct Delivery {
    store: Store,
    config: Current,
    pub open_channels: watch::Sender<OpenChannels>,
    /// The conversations that have a lane running.
    lanes: Mutex<HashMap<ConversationId, Backlog>>,
    tasks: TaskTracker,
}

#[derive(Default)]
struct Backlog {
    /// The outbox is to be sent up to here.
    committed: Option<u64>,
    /// Deleted once the outbox is empty, so that the answer is there before its preview goes.
    stale_previews: Vec<String>,
}

impl Delivery {
    /// Starts with what the last run left behind.
    pub fn start(store: Store, config: Current) -> Arc<Self> {
        let (outbox, previews): (HashMap<_, _>, Vec<_>) = (store.outbox().collect(), store.previews().collect());
        let delivery = Arc::new(Self {
            store,
            config,
            open_channels: watch::Sender::default(),
            lanes: Mutex::default(),
            tasks: TaskTracker::new(),
        });
        for (id, last) in outbox {
            delivery.wake(&id, last);
        }
        for (id, message) in previews {
            delivery.remove_preview(&id, message);
        }
        delivery
    }

    /// The outbox of `id` is on disk up to the item `committed`.
    pub fn wake(self: &Arc<Self>, id: &ConversationId, committed: u64) {
        self.with_lane(id, |backlog| backlog.committed = backlog.committed.max(Some(committed)));
    }

    fn remove_preview(self: &Arc<Self>, id: &ConversationId, message: String) {
        self.with_lane(id, |backlog| backlog.stale_previews.push(message));
    }

    fn with_lane(self: &Arc<Self>, id: &ConversationId, add: impl FnOnce(&mut Backlog)) {
        match lock(&self.lanes).entry(id.clone()) {
            Entry::Occupied(mut running) => add(running.get_mut()),
            Entry::Vacant(idle) => {
                add(idle.insert(Backlog::default()));
                self.tasks.spawn(lane::run(Arc::clone(self), id.clone()).instrument(id.span()));
            }
        }
    }

    fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    /// Waits for as long as the channel is missing from the config.
    pub async fn open_channel(&self, channel: &str) -> OpenChannel {
        let mut open_channels = self.open_channels.subscribe();
        loop {
            if let Some(open_channel) = open_channels.borrow_and_update().get(channel) {
                return open_channel.clone();
            }
            let _ = open_channels.changed().await;
        }
    }

    /// Returns once nothing is left to send.
    pub async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

fn keyboard(buttons: &Buttons) -> Vec<Vec<threadline_channels::Button>> {
    let button =
        |button: &Button| threadline_channels::Button { label: button.label.clone(), data: button.command.clone() };
    buttons.iter().map(|row| row.iter().map(button).collect()).collect()
}
