//! Keeps one channel's sends under the platform's limits.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use threadline_channels::Pace;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use super::failures::SendFailures;
use super::slot::Slots;
use crate::descriptors;
use crate::sync::lock;

/// Network jitter bunches requests up, so the budget stays just under the stated one.
const MARGIN: f64 = 0.97;
/// How many sends one chat may get in quick succession.
const CHAT_BURST: f64 = 3.0;
const MAX_IN_FLIGHT: usize = 64;

pub struct Pacer {
    budgets: Mutex<Budgets>,
    in_flight: Semaphore,
    max_in_flight: usize,
    pub(super) slots: Slots,
    /// How many messages the platform has confirmed.
    pub(super) confirmed: AtomicU64,
    pub(super) failures: Mutex<SendFailures>,
}

/// A token bucket, as the time at which it is full again.
#[derive(Clone, Copy)]
struct Bucket(Instant);

impl Bucket {
    /// Takes a token, and returns when it may be used.
    fn reserve(&mut self, now: Instant, per_second: f64, burst: f64) -> Instant {
        let interval = Duration::from_secs_f64(1.0 / (per_second * MARGIN));
        let due = self.0.max(now);
        self.0 = due + interval;
        due.checked_sub(interval.mul_f64(burst.max(1.0) - 1.0)).map_or(now, |early| early.max(now))
    }
}

struct Chat {
    bucket: Bucket,
    held_until: Instant,
}

struct Budgets {
    overall: Bucket,
    chats: HashMap<String, Chat>,
    prune_at: usize,
}

impl Budgets {
    fn chat(&mut self, chat: &str, now: Instant) -> &mut Chat {
        if self.chats.len() >= self.prune_at {
            self.chats.retain(|_, chat| chat.bucket.0 > now || chat.held_until > now);
            self.prune_at = 64 + 2 * self.chats.len();
        }
        self.chats.entry(chat.to_owned()).or_insert(Chat { bucket: Bucket(now), held_until: now })
    }
}

impl Default for Pacer {
    fn default() -> Self {
        let budgets = Budgets { overall: Bucket(Instant::now()), chats: HashMap::new(), prune_at: 64 };
        let max_in_flight = MAX_IN_FLIGHT.min(descriptors::share() / 2);
        Self {
            budgets: Mutex::new(budgets),
            in_flight: Semaphore::new(max_in_flight),
            max_in_flight,
            slots: Slots::default(),
            confirmed: AtomicU64::new(0),
            failures: Mutex::default(),
        }
    }
}

async fn wait_until(time: Instant) {
    // The timer rounds up to a millisecond, which would be most of an answer's latency.
    if time > Instant::now() {
        sleep_until(time).await;
    }
}

impl Pacer {
    /// Waits until a request may go to `chat`. Hold the permit while making it.
    pub async fn admit(&self, chat: &str, pace: Pace) -> Option<SemaphorePermit<'_>> {
        self.released(chat).await;
        let now = Instant::now();
        let turn = lock(&self.budgets).chat(chat, now).bucket.reserve(now, pace.per_chat, CHAT_BURST);
        wait_until(turn).await;
        let turn = lock(&self.budgets).overall.reserve(Instant::now(), pace.overall, pace.overall * 0.9);
        wait_until(turn).await;
        self.released(chat).await;
        self.in_flight.acquire().await.ok()
    }

    async fn released(&self, chat: &str) {
        while let Some(until) = self.held_until(chat) {
            sleep_until(until).await;
        }
    }

    fn held_until(&self, chat: &str) -> Option<Instant> {
        lock(&self.budgets).chats.get(chat).map(|chat| chat.held_until).filter(|until| *until > Instant::now())
    }

    /// Admits a request that can be done without, and only while that leaves plenty for the ones that cannot.
    /// With `pace`, it counts as a send.
    pub fn admit_spare(&self, chat: &str, pace: Option<Pace>) -> Option<SemaphorePermit<'_>> {
        let (now, mut budgets) = (Instant::now(), lock(&self.budgets));
        let crowded = budgets.overall.0 > now + Duration::from_millis(300)
            || self.in_flight.available_permits() < self.max_in_flight / 2;
        let state = budgets.chat(chat, now);
        if crowded || state.held_until > now || pace.is_some() && state.bucket.0 > now {
            return None;
        }
        if let Some(pace) = pace {
            state.bucket.reserve(now, pace.per_chat, CHAT_BURST);
            budgets.overall.reserve(now, pace.overall, 1.0);
        }
        self.in_flight.try_acquire().ok()
    }

    /// The platform wants nothing in `chat` for that long.
    pub fn hold(&self, chat: &str, pause: Duration) {
        let (now, mut budgets) = (Instant::now(), lock(&self.budgets));
        let chat = budgets.chat(chat, now);
        chat.held_until = chat.held_until.max(now + pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_allows_its_burst_and_then_its_rate() {
        let now = Instant::now();
        let mut bucket = Bucket(now);
        let waits: Vec<u64> = (0..6).map(|_| (bucket.reserve(now, 1.0, 3.0) - now).as_secs()).collect();
        assert_eq!(waits, [0, 0, 0, 1, 2, 3]);
        let later = now + Duration::from_secs(60);
        assert_eq!(bucket.reserve(later, 1.0, 3.0), later);
    }

    #[test]
    fn a_hold_keeps_previews_out_of_that_chat_alone() {
        let pacer = Pacer::default();
        pacer.hold("1", Duration::from_secs(30));
        assert!(pacer.admit_spare("1", None).is_none());
        assert!(pacer.admit_spare("2", None).is_some());
    }
}
