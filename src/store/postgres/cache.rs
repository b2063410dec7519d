//! The records that were used lately, and the keys that were found to have none.
//!
//! Only the leader writes, so its own commits are all that can outdate them.

use std::collections::HashMap;

use crate::store::engine::Key;

/// For each of the two generations.
const GENERATION_BYTES: usize = 4 << 20;
const LARGEST_VALUE: usize = 32 << 10;
const BYTES_PER_ENTRY: usize = 100;

#[derive(Clone)]
enum Entry {
    Known(Option<Vec<u8>>),
    /// It is noted all the same, so that a slower read cannot put an older value in its place.
    TooLarge,
}

#[derive(Default)]
pub(super) struct Cache {
    young: HashMap<Key, Entry>,
    old: HashMap<Key, Entry>,
    young_bytes: usize,
    pub generation: u64,
}

impl Cache {
    pub fn get(&mut self, key: &[u8]) -> Option<Option<Vec<u8>>> {
        if let Some((key, entry)) = self.old.remove_entry(key) {
            self.insert(key, entry);
        }
        match self.young.get(key)? {
            Entry::Known(value) => Some(value.clone()),
            Entry::TooLarge => None,
        }
    }

    pub fn committed(&mut self, key: Key, value: Option<Vec<u8>>) {
        self.old.remove(&key);
        let is_large = value.as_ref().is_some_and(|value| value.len() > LARGEST_VALUE);
        self.insert(key, if is_large { Entry::TooLarge } else { Entry::Known(value) });
    }

    /// For a read that began in `generation`. A commit may have overtaken it, and is still in the cache if so.
    pub fn read(&mut self, generation: u64, key: &[u8], value: Option<&[u8]>) {
        let is_small = value.is_none_or(|value| value.len() <= LARGEST_VALUE);
        if is_small && generation == self.generation && !self.young.contains_key(key) {
            self.insert(key.into(), Entry::Known(value.map(Into::into)));
        }
    }

    fn insert(&mut self, key: Key, entry: Entry) {
        if self.young_bytes > GENERATION_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
            self.generation += 1;
        }
        let value_bytes = if let Entry::Known(Some(value)) = &entry { value.len() } else { 0 };
        self.young_bytes += BYTES_PER_ENTRY + key.len() + value_bytes;
        self.young.insert(key, entry);
    }
}
