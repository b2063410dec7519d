//! An open store, and its untyped reads.

use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::stream::{self, Stream};
use serde::de::DeserializeOwned;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::{Direction, Engine, Key, KeyRange, Page, Record};
use super::failure::decode;
use super::folder::{Format, OpenError};
use super::keys::Kind;
use super::tree::Tree;
use super::{folder, keys};
use crate::model::{ConversationId, Id};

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
    /// Sets this store's idempotency keys apart from those of one that had the same numbers.
    pub salt: u64,
    pub(super) _lock: Arc<std::fs::File>,
}

impl Store {
    /// With no migration.
    pub(super) async fn open_as_it_is(data_dir: &Path) -> Result<(Self, Format), OpenError> {
        let (lock, format) = folder::claim(data_dir)?;
        let mut store = Self { engine: Arc::new(Tree::open(data_dir)?), salt: 0, _lock: Arc::new(lock) };
        store.salt = match store.get(&[Kind::Salt as u8]).await {
            Some(salt) => salt,
            None => {
                let (salt, mut batch) = (fastrand::u64(..), Batch::default());
                batch.set(vec![Kind::Salt as u8], Some(salt));
                store.commit(batch).await;
                salt
            }
        };
        Ok((store, format))
    }

    /// Returns once `batch` would survive a kill.
    pub async fn commit(&self, batch: Batch) {
        if !batch.changes.is_empty() {
            self.engine.commit(batch.changes).await;
        }
    }

    /// Returns once all commits are on the drive.
    pub async fn settled(&self) {
        let _ = self.engine.sync().await;
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Option<T> {
        self.engine.get(key).await.map(|bytes| decode(&bytes))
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
        Box::pin(records.map(move |(key, value)| item(&key, decode(&value))))
    }
}
