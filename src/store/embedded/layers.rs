//! What a read looks through: the newest changes, those on their way into the index, and the index.

use std::io;
use std::sync::{Arc, Mutex};

use super::files::{Changes, Files, Location};
use super::index::{Index, first_of};
use crate::store::engine::{Direction, Key, KeyRange};
use crate::sync::lock;

pub struct Layers {
    pub newest: Changes,
    /// The bytes that the journals have gained since `newest` was last empty.
    pub newest_bytes: u64,
    pub frozen: Arc<Changes>,
    pub index: Arc<Index>,
    pub files: Files,
}

/// The index cannot be read, and has to be built again.
pub struct BrokenIndex(pub Arc<Index>, pub io::Error);

impl Layers {
    /// Sets the changes so far apart, and returns the files that hold them.
    pub fn freeze(&mut self) -> Files {
        Arc::make_mut(&mut self.frozen).append(&mut self.newest);
        self.newest_bytes = 0;
        self.files.clone()
    }
}

pub fn locate(layers: &Mutex<Layers>, key: &[u8]) -> Result<Option<Location>, BrokenIndex> {
    let index = {
        let layers = lock(layers);
        if let Some(at) = layers.newest.get(key).or_else(|| layers.frozen.get(key)) {
            return Ok(*at);
        }
        Arc::clone(&layers.index)
    };
    index.get(key).map_err(|error| BrokenIndex(index, error))
}

/// Where at most `limit` records from one end of a range are, and the key beyond which the range goes on.
pub type Located = (Vec<(Key, Location)>, Option<Key>);

pub fn locate_page(
    layers: &Mutex<Layers>,
    keys: &KeyRange,
    direction: Direction,
    limit: usize,
) -> Result<Located, BrokenIndex> {
    let (newest, frozen, index) = {
        let layers = lock(layers);
        (first_of(&layers.newest, keys, direction, limit), Arc::clone(&layers.frozen), Arc::clone(&layers.index))
    };
    let indexed = index.first(keys, direction, limit).map_err(|error| BrokenIndex(index, error))?;
    let mut merged: Changes = indexed.into_iter().map(|(key, at)| (key, Some(at))).collect();
    merged.extend(first_of(&frozen, keys, direction, limit).into_iter().chain(newest));
    // Every layer was read at least as far as the first `limit` keys of all three, removed ones included.
    let mut page: Vec<_> = match direction {
        Direction::Forwards => merged.into_iter().take(limit).collect(),
        Direction::Backwards => merged.into_iter().rev().take(limit).collect(),
    };
    let reached = page.get(limit - 1).map(|(key, _)| key.clone());
    Ok((page.drain(..).filter_map(|(key, at)| Some((key, at?))).collect(), reached))
}
