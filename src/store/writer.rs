//! The one writer. It takes whatever is waiting, applies it as one batch, flushes, and then answers each caller.

use std::io;
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::{Batch, fatal};

/// Keeps one flush short, so that a crowd does not delay the first of its members.
const MAX_GROUP: usize = 256;

pub(super) struct Job {
    pub batch: Batch,
    pub done: oneshot::Sender<()>,
}

pub(super) fn start(db: sled::Db) -> io::Result<mpsc::Sender<Job>> {
    let (jobs, waiting) = mpsc::channel::<Job>();
    std::thread::Builder::new().name("store-writer".into()).spawn(move || {
        while let Ok(first) = waiting.recv() {
            let (mut group, mut callers) = (sled::Batch::default(), Vec::new());
            for Job { batch, done } in [first].into_iter().chain(waiting.try_iter()).take(MAX_GROUP) {
                for (key, value) in batch.0 {
                    match value {
                        Some(value) => group.insert(key, value),
                        None => group.remove(key),
                    }
                }
                callers.push(done);
            }
            if let Err(error) = db.apply_batch(group).and_then(|()| db.flush()) {
                fatal(error);
            }
            for caller in callers {
                let _ = caller.send(());
            }
        }
    })?;
    Ok(jobs)
}
