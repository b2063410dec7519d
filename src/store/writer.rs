//! The one writer. It takes whatever is waiting, applies it as one batch, flushes, and then answers each caller.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, mpsc};

use tokio::sync::oneshot;

use super::folder::Seal;
use super::keys::Kind;
use super::{Batch, fatal};
use crate::sync::lock;

/// Keeps one flush short, so that a crowd does not delay the first of its members.
const MAX_GROUP: usize = 256;

/// While a backup runs, the keys written since it began. Nothing is written while this is locked.
pub(super) type Touched = Arc<Mutex<Option<BTreeSet<Vec<u8>>>>>;

pub(super) struct Job {
    pub batch: Batch,
    pub done: oneshot::Sender<()>,
}

pub(super) fn start(db: sled::Db, mut seal: Seal, touched: Touched) -> io::Result<mpsc::Sender<Job>> {
    let (jobs, waiting) = mpsc::channel::<Job>();
    std::thread::Builder::new().name("store-writer".into()).spawn(move || {
        while let Ok(first) = waiting.recv() {
            let (mut writes, mut callers) = (Vec::new(), Vec::new());
            for Job { batch, done } in [first].into_iter().chain(waiting.try_iter()).take(MAX_GROUP) {
                writes.extend(batch.0);
                callers.push(done);
            }
            if !writes.is_empty() {
                let mut touched = lock(&touched);
                touched.iter_mut().for_each(|keys| keys.extend(writes.iter().map(|(key, _)| key.clone())));
                apply(&db, Batch(writes), &mut seal).unwrap_or_else(|error| fatal(error));
            }
            for caller in callers {
                let _ = caller.send(());
            }
        }
    })?;
    Ok(jobs)
}

fn apply(db: &sled::Db, mut batch: Batch, seal: &mut Seal) -> io::Result<()> {
    seal.commits += 1;
    batch.set(vec![Kind::Commits as u8], Some(seal.commits));
    let mut group = sled::Batch::default();
    for (key, value) in batch.0 {
        match value {
            Some(value) => group.insert(key, value),
            None => group.remove(key),
        }
    }
    db.apply_batch(group)?;
    db.flush()?;
    seal.save()
}
