//! File descriptors: having enough, and waiting for one when there are none.

use std::error::Error;
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::platform::process;
use crate::sync::lock;

/// Agents inherit the limit, and some programs slow down under a huge one.
const WANTED: u64 = 16_384;
const WARN_EVERY: Duration = Duration::from_secs(60);
pub const RETRY_EVERY: Duration = Duration::from_millis(100);

/// Raises the soft limit as far as is useful and allowed.
pub fn raise_limit() {
    process::raise_open_files_limit(WANTED);
}

/// The most that one use may take: HTTP clients, requests to models, or half as many for one channel's sends. An idle
/// connection keeps its descriptor, so a use that took them all would starve the others long after its burst.
pub fn share() -> usize {
    (process::open_files_limit().unwrap_or(WANTED).min(WANTED) as usize / 4).max(2)
}

/// Whether `error` comes of having no descriptor left.
pub fn ran_out(error: &(dyn Error + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.filter_map(|cause| cause.downcast_ref()).any(process::has_too_many_files)
}

/// Waits a little before the next attempt, and now and then logs why.
pub async fn pause(why: &str) {
    static WARNED_AT: Mutex<Option<Instant>> = Mutex::new(None);
    {
        let mut warned_at = lock(&WARNED_AT);
        if warned_at.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
            *warned_at = Some(Instant::now());
            tracing::warn!("waiting for a file descriptor; raise the hard limit on open files: {why}");
        }
    }
    tokio::time::sleep(RETRY_EVERY).await;
}

/// Makes `attempt` again for as long as it finds no descriptor.
pub async fn wait_for_one<T, Attempt: Future<Output = io::Result<T>>>(
    mut attempt: impl FnMut() -> Attempt,
) -> io::Result<T> {
    loop {
        match attempt().await {
            Err(error) if ran_out(&error) => pause(&error.to_string()).await,
            outcome => return outcome,
        }
    }
}

/// Reads a file where nothing can be awaited. If it has to wait, the thread's other tasks move to another.
pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    match std::fs::read(file) {
        Err(error) if ran_out(&error) => tokio::task::block_in_place(|| {
            tokio::runtime::Handle::current().block_on(wait_for_one(|| tokio::fs::read(file)))
        }),
        outcome => outcome,
    }
}
