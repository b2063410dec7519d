//! The shared session manager: it routes every event to the one actor of its conversation.
//!
//! Actors start on demand and retire when idle, so an idle conversation costs only disk.

mod actor;
mod attach;
mod browsing;
mod channels;
mod conditions;
mod desk;
mod edits;
mod feed;
mod folder_jobs;
mod forwarded;
mod forwards;
mod health;
mod intake;
mod jobs;
mod lookups;
mod metrics;
mod metrics_page;
mod news;
mod pairing;
mod pending_traces;
mod queries;
mod retention;
mod rosters;
mod router;
mod setup_watch;
mod shell;
mod state;
mod store_watch;
mod stranded;
mod team;
mod transcribe;
mod unrecorded;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

pub use self::attach::terminal_lock;
pub use self::channels::Channels;
pub use self::feed::{Feed, Subscription};
pub use self::news::{Occasion, Wanted};
use self::rosters::Rosters;
pub use self::rosters::rosters_of;
pub use self::state::{DedupKey, Manager};
pub use self::stranded::{Stranded, stranded};
pub use self::team::group_of;
pub use self::unrecorded::{Unrecorded, loosened_by_nobody};
use crate::config::Current;
use crate::delivery::Delivery;
use crate::model::Event;
use crate::runtime::{Backlog, Runtimes, SessionKey};
use crate::store::Store;

/// How long a shutdown waits for the outbox. What is left goes out after the next start.
const LAST_SENDS: Duration = Duration::from_secs(3);
const LAST_CHECKPOINT: Duration = Duration::from_secs(3);

impl Manager {
    pub async fn new(store: Store, config: Current) -> Arc<Self> {
        let (request_floor, delivery) =
            (store.request_floor().await, Delivery::start(store.clone(), config.clone()).await);
        Arc::new_cyclic(|manager: &Weak<Self>| {
            let (manager, backlog) = (manager.clone(), Backlog::default());
            let reporter = Arc::new(move |key: &SessionKey, run, report| {
                if let Some(manager) = manager.upgrade() {
                    manager.backlog.add(&report);
                    manager.post(&key.conversation, Event::Report { session: key.session, run, report });
                }
            });
            Self {
                delivery,
                runtimes: Runtimes::new(store.clone(), config.clone(), reporter, backlog.clone()),
                store,
                config,
                actors: Mutex::default(),
                intakes: Mutex::default(),
                folder_jobs: Mutex::default(),
                traces: Default::default(),
                troubles: Mutex::default(),
                drained: AtomicBool::new(false),
                hooks: Mutex::default(),
                commands: Mutex::default(),
                downloads: tokio::sync::Semaphore::new(jobs::MAX_DOWNLOADS),
                backlog,
                feeds: Arc::default(),
                news: news::News::default(),
                rosters: Rosters::default(),
                request_floor,
                working: watch::Sender::new(0),
                draining: AtomicBool::new(false),
                stopped: AtomicBool::new(false),
                serving: AtomicBool::new(false),
                healths: Mutex::default(),
                metrics: metrics::Metrics::default(),
                pairing: tokio::sync::Mutex::default(),
                removing: tokio::sync::Mutex::default(),
            }
        })
    }

    /// Call it before any input, so that recovery is queued ahead.
    pub async fn serve(self: &Arc<Self>) {
        self.store.set_sync(self.config().store.sync);
        self.serving.store(true, Ordering::SeqCst);
        for id in self.store.unfinished().await {
            self.post(&id, Event::Recover);
        }
        // The config may have been edited while the gateway was down.
        self.recheck_rights().await;
        stranded::log_stranded(&self.store, &self.config()).await;
        tokio::spawn(Arc::clone(self).keep_retention());
        tokio::spawn(Arc::clone(self).report_pauses());
        tokio::spawn(Arc::clone(self).report_damage());
        tokio::spawn(Arc::clone(self).keep_traces());
        tokio::spawn(Arc::clone(self).report_undelivered());
    }

    /// While it is drained, messages are stored and no turn starts.
    pub async fn set_drained(self: &Arc<Self>, drained: bool) {
        if self.drained.swap(drained, Ordering::SeqCst) != drained {
            tracing::info!(drained, "an admin has changed whether new turns start");
            self.store.unfinished().await.iter().for_each(|id| self.post(id, Event::Tick));
        }
    }

    /// Takes no more input, and gives running turns and then the outbox their time.
    pub async fn drain(&self) {
        self.draining.store(true, Ordering::SeqCst);
        let _ =
            timeout(self.config().server.shutdown_grace, self.working.subscribe().wait_for(|working| *working == 0))
                .await;
        let _ = timeout(LAST_SENDS, self.delivery.drained()).await;
    }

    /// Nothing more is recorded, so the next start finds their turns cut off and not failed.
    pub async fn end_agents(&self) {
        self.stopped.store(true, Ordering::SeqCst);
        self.runtimes.shut_down().await;
    }

    /// Ends the agents, and lets a standby take over.
    pub async fn stop(self: &Arc<Self>) {
        self.end_agents().await;
        let _ = timeout(LAST_CHECKPOINT, self.save_traces()).await;
        // All is in the journal by now, so a snapshot that is under way need not be waited for.
        let _ = timeout(LAST_CHECKPOINT, self.store.settle()).await;
        self.store.hand_over().await;
    }
}
