//! An open store, and its untyped reads.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::ops::{Bound, RangeBounds};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::stream::{self, Stream};
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::damage::{Damage, DamageLog};
use super::embedded::{Embedded, Options};
use super::engine::{Direction, Engine, Key, KeyRange, LOST, Page, Record};
use super::keys::Kind;
use super::postgres::Postgres;
use super::{json, keys};
use crate::disk::{Disk, RealDisk, Room};
use crate::model::{ConversationId, Id, StoreTrouble};

/// The engine's folder, in the data folder.
pub(super) const RECORDS: &str = "store";
/// Most scans want only their first few records, so pages start small and double.
const FIRST_PAGE: usize = 4;
const LARGEST_PAGE: usize = 256;

/// Records that are read a page at a time, as they are asked for.
pub type Scan<T> = Pin<Box<dyn Stream<Item = T> + Send>>;

/// For a thread that is not one of tokio's workers.
pub fn blocking<T>(mut scan: impl Stream<Item = T> + Unpin) -> impl Iterator<Item = T> {
    let runtime = tokio::runtime::Handle::current();
    std::iter::from_fn(move || runtime.block_on(scan.next()))
}

pub async fn count<T>(scan: Scan<T>) -> usize {
    scan.fold(0, |count, _| count + 1).await
}

#[derive(Clone)]
pub struct Store {
    pub(super) engine: Arc<dyn Engine>,
    /// The engine again, if it is that one.
    pub(super) postgres: Option<Arc<Postgres>>,
    pub(super) folder: Arc<DataFolder>,
    /// Sets this store's idempotency keys apart from those of one that had the same numbers.
    pub salt: u64,
}

pub(super) struct DataFolder {
    pub path: PathBuf,
    pub options: Options,
    pub damage_found: tokio::sync::Mutex<mpsc::UnboundedReceiver<Damage>>,
    /// The conversations' folders to which all attachments have been copied from the database.
    pub fetched: std::sync::Mutex<HashSet<PathBuf>>,
    _lock: File,
}

impl DataFolder {
    pub fn new(disk: Arc<dyn Disk>, path: &Path, lock: File) -> Self {
        let (damage, found) = DamageLog::new(path);
        let options = Options { disk, sync: Arc::new(AtomicBool::new(true)), damage };
        Self { path: path.into(), options, damage_found: found.into(), fetched: Default::default(), _lock: lock }
    }
}

impl Store {
    /// The folder `path` is held by `lock`.
    pub(super) async fn open_on(disk: Arc<dyn Disk>, path: &Path, lock: File) -> io::Result<Self> {
        let folder = DataFolder::new(disk, path, lock);
        let (records, options) = (path.join(RECORDS), folder.options.clone());
        let engine = tokio::task::spawn_blocking(move || Embedded::open(&records, options)).await??;
        Ok(Self { engine: Arc::new(engine), postgres: None, folder: Arc::new(folder), salt: 0 })
    }

    pub(super) async fn open_new(path: &Path) -> anyhow::Result<Self> {
        let (lock, _) = super::folder::claim(path)?;
        Ok(Self::open_on(Arc::new(RealDisk), path, lock).await?.salted().await?)
    }

    /// Reads the salt, or makes one up.
    pub(super) async fn salted(self) -> io::Result<Self> {
        if let Some(salt) = self.get(&[Kind::Salt as u8]).await {
            return Ok(Self { salt, ..self });
        }
        let (salt, mut batch) = (fastrand::u64(..), Batch::default());
        batch.set(vec![Kind::Salt as u8], Some(salt));
        self.commit_or_fail(batch).await.map(|()| Self { salt, ..self })
    }

    /// Follows `sync` under `[store]`.
    pub fn set_sync(&self, sync: bool) {
        self.folder.options.sync.store(sync, Ordering::Relaxed);
    }

    /// Returns once `batch` is on the drive, or with `sync = false`, once it would survive a kill. While the disk
    /// refuses it, this waits.
    pub async fn commit(&self, batch: Batch) {
        if !batch.changes.is_empty() {
            self.engine.commit(batch.changes).await;
        }
    }

    pub(super) async fn commit_or_fail(&self, batch: Batch) -> io::Result<()> {
        self.fail_if_stalled(self.commit(batch)).await
    }

    pub(super) async fn fail_if_stalled(&self, work: impl Future<Output = ()>) -> io::Result<()> {
        self.unless_stalled(work).await.map_err(|trouble| {
            let room = Room::at(&self.folder.path);
            let kind = if room.free < room.reserve() { io::ErrorKind::StorageFull } else { io::ErrorKind::Other };
            io::Error::new(kind, trouble.to_string())
        })
    }

    /// For filling a store with any number of records.
    pub(super) async fn commit_if_large(&self, batch: &mut Batch) -> io::Result<()> {
        let newest = batch.changes.last().and_then(|(_, value)| value.as_ref()).map_or(0, Vec::len);
        match batch.changes.len() >= 500 || newest > 16 << 10 {
            true => self.commit_or_fail(std::mem::take(batch)).await,
            false => Ok(()),
        }
    }

    /// Stops waiting for `work` once commits cannot be stored. Any that it has made are still stored, when they can be.
    pub async fn unless_stalled<T>(&self, work: impl Future<Output = T>) -> Result<T, StoreTrouble> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            trouble = self.engine.stalled() => Err(trouble),
        }
    }

    /// Why no new input should be taken just now.
    pub fn trouble(&self) -> Option<StoreTrouble> {
        self.engine.trouble()
    }

    /// Returns once the commits before it have been stored.
    pub async fn responds(&self) {
        self.engine.commit(Vec::new()).await;
    }

    /// Call it before the process ends.
    pub async fn settle(&self) -> io::Result<()> {
        self.engine.settle().await
    }

    /// Reads all that is stored, and repairs what is damaged.
    pub async fn check(&self) -> io::Result<()> {
        self.engine.check().await
    }

    /// Each repair since the store was opened, once.
    pub async fn next_damage(&self) -> Option<Damage> {
        self.folder.damage_found.lock().await.recv().await
    }

    #[cfg(test)]
    pub async fn damage_so_far(&self) -> Vec<Damage> {
        let mut found = self.folder.damage_found.lock().await;
        std::iter::from_fn(|| found.try_recv().ok()).collect()
    }

    /// A record that cannot be read is set aside, and counts as missing.
    fn decode<T: DeserializeOwned>(&self, key: &[u8], value: &[u8]) -> Option<T> {
        let value = Some(value).filter(|value| *value != LOST)?;
        json::decode(value).inspect_err(|_| self.folder.options.damage.keep_record(key, value)).ok()
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Option<T> {
        self.decode(key, &self.engine.get(key).await?)
    }

    pub(super) fn scan(&self, keys: impl RangeBounds<Key>, direction: Direction) -> Scan<Record> {
        let keys: KeyRange = (keys.start_bound().cloned(), keys.end_bound().cloned());
        let pages = stream::unfold(Some((Arc::clone(&self.engine), keys, FIRST_PAGE)), move |rest| async move {
            let (engine, mut keys, limit) = rest?;
            if limit == LARGEST_PAGE {
                // An engine may answer without ever waiting, and the chats share this thread.
                tokio::task::yield_now().await;
            }
            let Page { records, reached } = engine.page(&keys, direction, limit).await;
            let rest = reached.map(|reached| {
                *(if direction == Direction::Forwards { &mut keys.0 } else { &mut keys.1 }) = Bound::Excluded(reached);
                (engine, keys, LARGEST_PAGE.min(2 * limit))
            });
            Some((stream::iter(records), rest))
        });
        Box::pin(futures_util::StreamExt::flatten(pages))
    }

    pub(super) fn all(&self, kind: Kind) -> Scan<Record> {
        self.scan(vec![kind as u8]..keys::end_of(kind), Direction::Forwards)
    }

    pub(super) fn owned_by(&self, kind: Kind, owner: &str) -> Scan<Record> {
        self.scan(keys::all_of(kind, owner), Direction::Forwards)
    }

    pub(super) fn numbered<I: Id>(
        &self,
        kind: Kind,
        id: &ConversationId,
        numbers: impl RangeBounds<I>,
        direction: Direction,
    ) -> Scan<Record> {
        let bound = |bound: Bound<&I>, otherwise| match bound {
            Bound::Unbounded => Bound::Included(keys::numbered(kind, id, I::new(otherwise))),
            bound => bound.map(|number| keys::numbered(kind, id, *number)),
        };
        self.scan((bound(numbers.start_bound(), 0), bound(numbers.end_bound(), u64::MAX)), direction)
    }

    /// Decodes each of `records`, and makes an item of it and its key.
    pub(super) fn decoded<T: DeserializeOwned, Item>(
        &self,
        records: Scan<Record>,
        item: impl Fn(&[u8], T) -> Item + Send + 'static,
    ) -> Scan<Item> {
        let store = self.clone();
        Box::pin(records.filter_map(move |(key, value)| Some(item(&key, store.decode(&key, &value)?))))
    }
}
