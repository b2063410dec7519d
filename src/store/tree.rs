//! An ordered map that survives a kill: sled, and over it the commits that are only in the journal so far.
//!
//! A sled batch wakes seven threads twice, too much to pay for each commit. So sled gets the
//! commits of half a second as one batch, in which most short-lived records have already been replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::iter::Fuse;
use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use sled::IVec;
use tokio::sync::oneshot;

use super::batch::Batch;
use super::engine::{Change, Direction, Engine, Export, KeyRange, Page};
use super::failure::{decode, fatal};
use super::folder::{CommitCount, OpenError};
use super::journal::{self, Journal};
use super::keys::Kind;
use crate::sync::lock;

const CACHE_BYTES: u64 = 8 << 20;
const CHECKPOINT_AFTER: Duration = Duration::from_millis(500);
/// With more than this in the journal, a commit waits for sled to catch up.
const LARGEST_BACKLOG: usize = 1 << 20;

/// `None` is a removal.
type Changes = BTreeMap<IVec, Option<IVec>>;

#[derive(Clone)]
pub(super) struct Tree {
    db: sled::Db,
    recent: Arc<Mutex<Recent>>,
    /// Asks for a checkpoint: soon, or with someone to answer, at once.
    checkpoints: mpsc::Sender<Option<oneshot::Sender<()>>>,
}

struct Recent {
    journal: Journal,
    commits: u64,
    changes: Changes,
    /// The older ones that sled is being given.
    leaving: Arc<Changes>,
    /// While a backup runs, the keys written since it began.
    touched: Option<BTreeSet<IVec>>,
}

fn changes(batch: Batch) -> impl Iterator<Item = (IVec, Option<IVec>)> {
    batch.changes.into_iter().map(|(key, value)| (key.into(), value.map(IVec::from)))
}

impl Tree {
    pub fn open(data_dir: &Path) -> Result<Self, OpenError> {
        let failed = |error| OpenError::Io(data_dir.into(), error);
        // The background flush is what also cleans up old segments.
        let config =
            sled::Config::new().path(data_dir.join("store")).cache_capacity(CACHE_BYTES).flush_every_ms(Some(500));
        let db = config.open().map_err(|error| match error {
            sled::Error::Io(error) => failed(error),
            other => OpenError::Damaged(data_dir.into(), other.to_string()),
        })?;
        let applied = read(&db, &[Kind::Commits as u8]).map_or(0, |count| decode(&count));
        let missing = journal::replay(data_dir, applied)?;
        let commits = applied + missing.len() as u64;
        let count = CommitCount::check(data_dir, commits)?;
        if !missing.is_empty() {
            let mut all = Changes::new();
            all.extend(missing.into_iter().flat_map(changes));
            apply(&db, &all, commits, &count).map_err(failed)?;
        }

        let journal = Journal::start(data_dir).map_err(failed)?;
        let recent = Recent { journal, commits, changes: Changes::new(), leaving: Arc::default(), touched: None };
        let (checkpoints, requests) = mpsc::channel();
        let tree = Self { db: db.clone(), recent: Arc::new(Mutex::new(recent)), checkpoints };
        let recent = Arc::clone(&tree.recent);
        let keep_up = move || keep_up(&db, &recent, &count, &requests).unwrap_or_else(|error| fatal(error));
        std::thread::Builder::new().name("checkpoints".into()).spawn(keep_up).map_err(failed)?;
        Ok(tree)
    }

    /// Nobody can read `batch` before it would survive a kill. Returns whether sled has fallen behind.
    pub fn write(&self, batch: Batch) -> bool {
        let Recent { journal, commits, changes: recent, touched, .. } = &mut *lock(&self.recent);
        if recent.is_empty() {
            self.ask(None);
        }
        *commits += 1;
        journal.append(*commits, &batch).unwrap_or_else(|error| fatal(error));
        touched.iter_mut().for_each(|keys| keys.extend(batch.changes.iter().map(|(key, _)| IVec::from(&key[..]))));
        recent.extend(changes(batch));
        journal.bytes > LARGEST_BACKLOG
    }

    /// Returns once sled has all earlier commits.
    pub async fn checkpoint(&self) {
        let (done, applied) = oneshot::channel();
        self.ask(Some(done));
        applied.await.unwrap_or_else(|error| fatal(error));
    }

    fn ask(&self, done: Option<oneshot::Sender<()>>) {
        self.checkpoints.send(done).unwrap_or_else(|error| fatal(error));
    }

    pub fn get(&self, key: &[u8]) -> Option<IVec> {
        let recent = lock(&self.recent).get(key);
        recent.unwrap_or_else(|| read(&self.db, key))
    }

    pub fn range(&self, keys: impl RangeBounds<Vec<u8>>) -> Records {
        let keys = (keys.start_bound().map(Vec::as_slice), keys.end_bound().map(Vec::as_slice));
        let (recent, mut ahead) = (lock(&self.recent), Changes::new());
        for changes in [&recent.leaving, &recent.changes] {
            // Not `range(keys)`, which panics if the end lies before the start.
            let onwards = changes.range::<[u8], _>((keys.0, Bound::Unbounded));
            let within = onwards.take_while(|(key, _)| RangeBounds::<[u8]>::contains(&keys, &key[..]));
            ahead.extend(within.map(|(key, value)| (key.clone(), value.clone())));
        }
        drop(recent);
        Records { ahead, settled: self.db.range::<&[u8], _>(keys).fuse() }
    }

    pub fn begin_watch(&self) {
        lock(&self.recent).touched = Some(BTreeSet::new());
    }

    /// Each key that was written during the watch, with its value at one moment.
    pub fn end_watch(&self) -> Changes {
        let mut recent = lock(&self.recent);
        let touched = recent.touched.take().into_iter().flatten();
        touched.map(|key| (key.clone(), recent.get(&key).unwrap_or_else(|| read(&self.db, &key)))).collect()
    }
}

impl Recent {
    fn get(&self, key: &[u8]) -> Option<Option<IVec>> {
        self.changes.get(key).or_else(|| self.leaving.get(key)).cloned()
    }
}

fn read(db: &sled::Db, key: &[u8]) -> Option<IVec> {
    db.get(key).unwrap_or_else(|error| fatal(error))
}

fn keep_up(
    db: &sled::Db,
    recent: &Mutex<Recent>,
    count: &CommitCount,
    requests: &mpsc::Receiver<Option<oneshot::Sender<()>>>,
) -> io::Result<()> {
    while let Ok(first) = requests.recv() {
        let first = first.or_else(|| requests.recv_timeout(CHECKPOINT_AFTER).ok().flatten());
        let waiting: Vec<_> = first.into_iter().chain(requests.try_iter().flatten()).collect();
        let (spare, idle) = {
            let recent = lock(recent);
            (recent.journal.spare(), recent.changes.is_empty())
        };
        if !idle {
            // The checkpoint before this one gave sled all that it holds.
            spare.set_len(0)?;
            let (leaving, commits) = {
                let mut recent = lock(recent);
                recent.journal.turn();
                recent.leaving = Arc::new(std::mem::take(&mut recent.changes));
                (Arc::clone(&recent.leaving), recent.commits)
            };
            apply(db, &leaving, commits, count)?;
            lock(recent).leaving = Arc::default();
        }
        waiting.into_iter().for_each(|caller| _ = caller.send(()));
        if !idle {
            // Otherwise a power cut could also take the half second until sled next syncs.
            let filled = lock(recent).journal.spare();
            filled.sync_data()?;
        }
    }
    Ok(())
}

fn apply(db: &sled::Db, changes: &Changes, commits: u64, count: &CommitCount) -> io::Result<()> {
    let mut batch = sled::Batch::default();
    for (key, value) in changes {
        match value {
            Some(value) => batch.insert(key, value),
            None => batch.remove(key),
        }
    }
    batch.insert(&[Kind::Commits as u8], commits.to_string().as_bytes());
    db.apply_batch(batch)?;
    db.flush()?;
    count.save(commits)
}

/// Keys with their values, in order from either end.
pub(super) struct Records {
    /// The recent changes, and what has been read from sled and not yet given out.
    ahead: Changes,
    settled: Fuse<sled::Iter>,
}

impl Records {
    /// With one more of sled's records in it, the end of `ahead` is the end of both.
    fn step(&mut self, forwards: bool) -> Option<(IVec, IVec)> {
        loop {
            if let Some(record) = if forwards { self.settled.next() } else { self.settled.next_back() } {
                let (key, value) = record.unwrap_or_else(|error| fatal(error));
                self.ahead.entry(key).or_insert(Some(value));
            }
            if let (key, Some(value)) = if forwards { self.ahead.pop_first() } else { self.ahead.pop_last() }? {
                return Some((key, value));
            }
        }
    }
}

impl Iterator for Records {
    type Item = (IVec, IVec);

    fn next(&mut self) -> Option<Self::Item> {
        self.step(true)
    }
}

impl DoubleEndedIterator for Records {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.step(false)
    }
}

#[cfg(test)]
/// The folder as a kill would leave it.
pub(super) fn copy_of(folder: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    let copied = std::process::Command::new("cp").arg("-R").arg(folder.join(".")).arg(copy.path()).status();
    assert!(copied.unwrap().success());
    copy
}

#[async_trait::async_trait]
impl Engine for Tree {
    async fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        Tree::get(self, key).map(|value| value.to_vec())
    }

    async fn page(&self, keys: &KeyRange, direction: Direction, limit: usize) -> Page {
        let mut range = self.range(keys.clone());
        let records = std::iter::from_fn(|| range.step(direction == Direction::Forwards)).take(limit);
        let records: Vec<_> = records.map(|(key, value)| (key.to_vec(), value.to_vec())).collect();
        Page { reached: records.get(limit - 1).map(|(key, _)| key.clone()), records }
    }

    async fn commit(&self, changes: Vec<Change>) {
        if self.write(Batch { changes }) {
            self.checkpoint().await;
        }
    }

    async fn export(&self) -> io::Result<Export> {
        self.begin_watch();
        let mut all: Changes = self.range(..).map(|(key, value)| (key, Some(value))).collect();
        all.extend(self.end_watch());
        Ok(Box::new(all.into_iter().filter_map(|(key, value)| Some(Ok((key.to_vec(), value?.to_vec()))))))
    }

    async fn sync(&self) -> io::Result<()> {
        // A checkpoint syncs the journal after it has answered, so only the answer to a second one shows that it has.
        self.checkpoint().await;
        self.checkpoint().await;
        Ok(())
    }
}
