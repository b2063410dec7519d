//! What the manager's files share.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot, watch};

use super::feed::Feeds;
use super::health::Healths;
use super::metrics::Metrics;
use super::news::News;
use super::pending_traces::Traces;
use super::rosters;
use super::rosters::Rosters;
use crate::config::{Config, Current};
use crate::conversation::Conversation;
use crate::delivery::Delivery;
use crate::model::{ConversationId, Event, Failure, Receipt, Reply, RequestId, Roster};
use crate::runtime::{Backlog, Runtimes};
use crate::store::Store;

pub struct Manager {
    pub store: Store,
    pub(super) healths: Healths,
    pub(super) config: Current,
    pub(super) delivery: Arc<Delivery>,
    pub runtimes: Runtimes,
    /// Events are boxed, since a channel takes room for 32 at once.
    pub(super) actors: Mutex<HashMap<ConversationId, mpsc::UnboundedSender<Box<QueuedEvent>>>>,
    /// By the channel's name.
    pub(super) intakes: Mutex<HashMap<String, Arc<dyn threadline_channels::Sink>>>,
    /// The latest of each conversation's jobs that run in order.
    pub(super) folder_jobs: Mutex<HashMap<ConversationId, tokio::task::JoinHandle<()>>>,
    /// What stops each conversation's `/run` or `/commit`.
    pub(super) commands: Mutex<HashMap<ConversationId, tokio_util::sync::CancellationToken>>,
    /// The hooks that wait, by their tickets.
    pub(super) hooks: Mutex<HashMap<String, mpsc::UnboundedSender<Option<Reply>>>>,
    pub(super) traces: Traces,
    /// Why each provider's last turn failed, if the next one is likely to as well.
    pub(super) troubles: Mutex<BTreeMap<String, Failure>>,
    pub(super) drained: AtomicBool,
    pub(super) downloads: tokio::sync::Semaphore,
    pub(super) rosters: Rosters,
    pub(super) request_floor: RequestId,
    pub(super) backlog: Backlog,
    pub(super) feeds: Arc<Feeds>,
    pub news: News,
    /// How many actors have a turn that can end without a person.
    pub(super) working: watch::Sender<usize>,
    pub(super) draining: AtomicBool,
    pub(super) stopped: AtomicBool,
    /// False while the command line has opened the store for a moment, so that no turn starts.
    pub(super) serving: AtomicBool,
    pub(super) metrics: Metrics,
    /// Held while pairing records are read and changed.
    pub(super) pairing: tokio::sync::Mutex<()>,
    /// Held while someone is removed, until the config has been read again.
    pub(super) removing: tokio::sync::Mutex<()>,
}

/// Recognises an input that comes twice.
pub struct DedupKey {
    pub key: String,
    /// Of an API request, whose repeat must be the same request and gets the same receipt.
    pub digest: Option<u64>,
    /// How to answer in the chat from now on.
    pub route: Option<String>,
}

pub(super) struct QueuedEvent {
    pub(super) event: Event,
    pub(super) dedup: Option<DedupKey>,
    /// Answered after the commit.
    pub(super) done: Option<oneshot::Sender<Option<Receipt>>>,
}

impl Manager {
    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    /// As it is stored, and whether damage has taken its state.
    pub(super) async fn conversation(&self, id: &ConversationId) -> (Conversation, bool) {
        let (state, lost) = self.store.state_or_stand_in(id).await;
        let drafts = self.store.drafts(id, &state).await;
        (Conversation::restore(state, drafts), lost)
    }

    pub async fn roster(&self, config: &Arc<Config>, channel: &str) -> Arc<Roster> {
        self.rosters.get(&self.store, config, channel).await
    }

    /// Each admin of the channel whose direct chat is known, and that chat.
    pub(super) async fn admin_chats(&self, channel: &str) -> Vec<(String, ConversationId)> {
        let config = self.config();
        rosters::admin_chats(&self.store, &config, channel, &*self.roster(&config, channel).await).await
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::SeqCst)
    }
}
