//! An open store, and its untyped reads.

use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::batch::Batch;
use super::failure::decode;
use super::folder::{Format, OpenError};
use super::keys::Kind;
use super::tree::{Records, Tree};
use super::{folder, keys};
use crate::model::{ConversationId, Id};

#[derive(Clone)]
pub struct Store {
    pub(super) tree: Tree,
    /// Sets this store's idempotency keys apart from those of one that had the same numbers.
    pub salt: u64,
    pub(super) _lock: Arc<std::fs::File>,
}

impl Store {
    /// With no migration.
    pub(super) fn open_as_it_is(data_dir: &Path) -> Result<(Self, Format), OpenError> {
        let (lock, format) = folder::claim(data_dir)?;
        let mut store = Self { tree: Tree::open(data_dir)?, salt: 0, _lock: Arc::new(lock) };
        store.salt = store.get(&[Kind::Salt as u8]).unwrap_or_else(|| {
            let (salt, mut batch) = (fastrand::u64(..), Batch::default());
            batch.set(vec![Kind::Salt as u8], Some(salt));
            store.tree.write(batch);
            salt
        });
        Ok((store, format))
    }

    /// Returns once `batch` would survive a kill.
    pub async fn commit(&self, batch: Batch) {
        if !batch.0.is_empty() && self.tree.write(batch) {
            self.settled().await;
        }
    }

    /// Returns once no commit is in the journal alone.
    pub async fn settled(&self) {
        self.tree.checkpoint().await;
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Option<T> {
        self.tree.get(key).map(|bytes| decode(&bytes))
    }

    pub(super) fn range(&self, keys: impl RangeBounds<Vec<u8>>) -> Records {
        self.tree.range(keys)
    }

    pub(super) fn all(&self, kind: Kind) -> Records {
        self.range(vec![kind as u8]..keys::end_of(kind))
    }

    pub(super) fn owned_by(&self, kind: Kind, owner: &str) -> Records {
        self.range(keys::all_of(kind, owner))
    }

    pub(super) fn numbered<I: Id>(&self, kind: Kind, id: &ConversationId, numbers: impl RangeBounds<I>) -> Records {
        let bound = |bound: Bound<&I>, otherwise| match bound {
            Bound::Unbounded => Bound::Included(keys::numbered(kind, id, I::new(otherwise))),
            bound => bound.map(|number| keys::numbered(kind, id, *number)),
        };
        self.range((bound(numbers.start_bound(), 0), bound(numbers.end_bound(), u64::MAX)))
    }
}
