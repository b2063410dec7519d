//! What the store needs of a database: an ordered map of bytes, with commits that land whole or not at all.

use std::io;
use std::ops::Bound;

use async_trait::async_trait;

use crate::model::StoreTrouble;

/// Stands for a value that damage has destroyed, so that its record is not taken for one that never was.
pub(super) const LOST: &[u8] = br#"{"lost_to_damage":true}"#;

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

    /// Returns once `changes` are stored. Nobody can read them sooner. While they cannot be stored, it waits.
    async fn commit(&self, changes: Vec<Change>);

    /// Every record as it is at this moment, though commits go on.
    async fn export(&self) -> io::Result<Export>;

    /// Returns once all earlier commits are on the drive, and a start would have little to catch up on.
    async fn settle(&self) -> io::Result<()>;

    /// Returns once no file holds a record that was removed before the call, and its space is free.
    async fn wipe_removed(&self) -> io::Result<()>;

    /// Reads all that is stored, and repairs what is damaged.
    async fn check(&self) -> io::Result<()>;

    /// Why no new input should be taken just now.
    fn trouble(&self) -> Option<StoreTrouble>;

    /// Returns once commits are waiting because they cannot be stored.
    async fn stalled(&self) -> StoreTrouble;
}
