//! The shared session manager: it routes every event to the one actor of its conversation.
//!
//! Actors start on demand and retire when idle, so an idle conversation costs only disk.

mod access;
mod actor;
mod attach;
mod channels;
mod edits;
mod feed;
mod forwards;
mod intake;
mod jobs;
mod lookups;
mod metrics;
mod pairing;
mod retention;
mod transcribe;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tracing::Instrument;

pub use self::attach::terminal_lock;
pub use self::channels::Channels;
pub use self::feed::{Feed, Subscription};
pub use self::pairing::Decision;
use crate::config::{Config, Current};
use crate::delivery::Delivery;
use crate::model::{ConversationId, Event, Receipt, WEB};
use crate::runtime::{Backlog, Runtimes, SessionKey};
use crate::store::Store;
use crate::sync::lock;

/// How long a shutdown waits for the outbox. What is left goes out after the next start.
const LAST_SENDS: Duration = Duration::from_secs(3);

pub struct Manager {
    pub store: Store,
    pub healths: channels::Healths,
    config: Current,
    delivery: Arc<Delivery>,
    pub runtimes: Runtimes,
    /// Events are boxed, since a channel takes room for 32 at once.
    actors: Mutex<HashMap<ConversationId, mpsc::UnboundedSender<Box<QueuedEvent>>>>,
    /// By the channel's name.
    intakes: Mutex<HashMap<String, Arc<intake::Intake>>>,
    jobs: jobs::Jobs,
    backlog: Backlog,
    feeds: feed::Feeds,
    /// How many actors have a turn that can end without a person.
    working: watch::Sender<usize>,
    draining: AtomicBool,
    stopped: AtomicBool,
    /// False while the command line has opened the store for a moment, so that no turn starts.
    serving: AtomicBool,
    metrics: metrics::Metrics,
    /// Held while pairing records are read and changed.
    pairing: tokio::sync::Mutex<()>,
}

/// Recognises an input that comes twice.
pub struct DedupKey {
    pub key: String,
    /// Of an API request, whose repeat must be the same request and gets the same receipt.
    pub digest: Option<u64>,
    /// How to answer in the chat from now on.
    pub route: Option<String>,
}

struct QueuedEvent {
    event: Event,
    once: Option<DedupKey>,
    /// Answered after the commit.
    done: Option<oneshot::Sender<Option<Receipt>>>,
}

impl Manager {
    pub fn new(store: Store, config: Current) -> Arc<Self> {
        Arc::new_cyclic(|manager: &Weak<Self>| {
            let (manager, backlog) = (manager.clone(), Backlog::default());
            let reporter = Arc::new(move |key: &SessionKey, run, report| {
                if let Some(manager) = manager.upgrade() {
                    manager.backlog.add(&report);
                    manager.post(&key.conversation, Event::Report { session: key.session, run, report });
                }
            });
            Self {
                delivery: Delivery::start(store.clone(), config.clone()),
                runtimes: Runtimes::new(store.clone(), config.clone(), reporter, backlog.clone()),
                store,
                config,
                actors: Mutex::default(),
                intakes: Mutex::default(),
                jobs: jobs::Jobs::default(),
                backlog,
                feeds: feed::Feeds::default(),
                working: watch::Sender::new(0),
                draining: AtomicBool::new(false),
                stopped: AtomicBool::new(false),
                serving: AtomicBool::new(false),
                healths: Mutex::default(),
                metrics: metrics::Metrics::default(),
                pairing: tokio::sync::Mutex::default(),
            }
        })
    }

    /// Call it before any input, so that recovery is queued ahead.
    pub fn serve(self: &Arc<Self>) {
        self.serving.store(true, Ordering::SeqCst);
        for id in self.store.unfinished() {
            self.post(&id, Event::Recover);
        }
        tokio::spawn(Arc::clone(self).keep_retention());
    }

    pub fn config(&self) -> Arc<Config> {
        Arc::clone(&self.config.borrow())
    }

    fn post(self: &Arc<Self>, id: &ConversationId, event: Event) {
        self.route(id, QueuedEvent { event, once: None, done: None });
    }

    /// Takes its place in the conversation's order at once. The receiver hears after the commit, or not at all if
    /// the gateway is shutting down.
    pub fn submit(
        self: &Arc<Self>,
        id: &ConversationId,
        event: Event,
        once: Option<DedupKey>,
    ) -> oneshot::Receiver<Option<Receipt>> {
        let (done, committed) = oneshot::channel();
        if !self.is_draining() {
            self.route(id, QueuedEvent { event, once, done: Some(done) });
        }
        committed
    }

    fn route(self: &Arc<Self>, id: &ConversationId, queued: QueuedEvent) {
        let mut actors = lock(&self.actors);
        if actors.get(id).is_none_or(mpsc::UnboundedSender::is_closed) {
            let (sender, events) = mpsc::unbounded_channel();
            actors.insert(id.clone(), sender);
            tokio::spawn(actor::run(Arc::clone(self), id.clone(), events).instrument(id.span()));
        }
        if let Some(actor) = actors.get(id) {
            let _ = actor.send(Box::new(queued));
        }
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::SeqCst)
    }

    /// Whether the API may write to `id`: a web chat, or a chat that its channel knows.
    pub fn can_reach(&self, id: &ConversationId) -> bool {
        let config = self.config();
        let known = |channel: &crate::config::ChannelConfig| {
            let chat = id.address().chat;
            let listed = channel.allow.ids.contains(&chat) || channel.groups.contains(&chat);
            listed && channel.platform.chats_by_id || self.store.state(id).is_some()
        };
        let exists = id.task().is_none() || self.store.state(id).is_some();
        exists && (id.channel() == WEB || config.channels.get(id.channel()).is_some_and(known))
    }

    /// Takes no more input, and gives running turns and then the outbox their time.
    pub async fn drain(&self) {
        self.draining.store(true, Ordering::SeqCst);
        let _ =
            timeout(self.config().server.shutdown_grace, self.working.subscribe().wait_for(|working| *working == 0))
                .await;
        let _ = timeout(LAST_SENDS, self.delivery.drained()).await;
    }

    /// Ends the agents. Nothing more is recorded, so the next start finds their turns cut off and not failed.
    pub async fn stop(&self) {
        self.stopped.store(true, Ordering::SeqCst);
        self.runtimes.shut_down().await;
        self.store.settled().await;
    }
}
