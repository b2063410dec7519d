//! Bounds how many chats of a channel have a message in memory. The messages of the others wait in the store.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::sync::lock;

const CHATS_AT_ONCE: usize = 256;

pub struct Slots(Arc<Semaphore>);

impl Default for Slots {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CHATS_AT_ONCE)))
    }
}

impl Slots {
    /// First come, first served.
    pub(super) async fn take(&self) -> Slot {
        let permit = Arc::clone(&self.0).acquire_owned().await.ok();
        Slot { permit, pause: Mutex::default(), given_up: Notify::new() }
    }
}

pub(super) struct Slot {
    permit: Option<OwnedSemaphorePermit>,
    pause: Mutex<Duration>,
    given_up: Notify,
}

impl Slot {
    /// Call it before a long `pause`. If other chats need the slot, this never returns, and `given_up` does.
    pub async fn give_way(&self, pause: Duration) {
        if self.permit.as_ref().is_some_and(|permit| permit.semaphore().available_permits() == 0) {
            *lock(&self.pause) = pause;
            self.given_up.notify_one();
            std::future::pending().await
        }
    }

    /// Returns how long to wait before asking for a slot again.
    pub async fn given_up(&self) -> Duration {
        self.given_up.notified().await;
        *lock(&self.pause)
    }
}
