//! What the store needs of a database: an ordered map of bytes, with commits that land whole or not at all.

use std::io;
use std::ops::Bound;

use async_trait::async_trait;

pub(super) type Key = Vec<u8>;
pub(super) type KeyRange = (Bound<Key>, Bound<Key>);
pub(super) type Record = (Key, Vec<u8>);
/// `None` removes the record. A value is never empty.
pub(super) type Change = (Key, Option<Vec<u8>>);
/// Each step blocks.
pub(super) type Export = Box<dyn Iterator<Item = io::Result<Record>> + Send>;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forwards,
    Backwards,
}

pub(super) struct Page {
    /// It can be empty although the range goes on.
    pub records: Vec<Record>,
    /// The range goes on beyond this key.
    pub reached: Option<Key>,
}

#[async_trait]
pub(super) trait Engine: Send + Sync {
    async fn get(&self, key: &[u8]) -> Option<Vec<u8>>;

    /// At most `limit` records from one end of `keys`.
    async fn page(&self, keys: &KeyRange, direction: Direction, limit: usize) -> Page;

    /// Returns once `changes` are stored. Nobody can read them sooner.
    async fn commit(&self, changes: Vec<Change>);

    /// Every record as it is at this moment, though commits go on.
    async fn export(&self) -> io::Result<Export>;

    /// Returns once all earlier commits are on the drive.
    async fn sync(&self) -> io::Result<()>;
}
