//! Says where each key's record is. It is a sled tree, and can always be built again from the files.
//!
//! sled does not sync all that it writes, can keep half of a batch, and drops what follows damage without an error.
//! So it is opened only if its files are, byte for byte, what they were when the seal was written.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::RangeBounds;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use super::contents::{Contents, Flaws};
use super::files::{Changes, Files, Location};
use crate::store::engine::{Direction, Key, KeyRange};

const CACHE_BYTES: u64 = 2 << 20;
const KEYS_PER_BATCH: usize = 1000;
pub const FOLDER_PREFIX: &str = "index-";

pub enum Index {
    Sled {
        tree: sled::Db,
        folder: PathBuf,
    },
    /// While sled cannot be written, as on a full disk.
    InMemory(BTreeMap<Key, Location>),
}

/// sled panics on some damage.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> io::Result<T> {
    Ok(catch_unwind(AssertUnwindSafe(call)).map_err(|_| io::Error::other("sled panicked"))??)
}

fn to_bytes(Location { file, offset, length }: Location) -> [u8; 16] {
    (u128::from(file) << 96 | u128::from(offset) << 32 | u128::from(length)).to_be_bytes()
}

fn from_bytes(bytes: &[u8]) -> Location {
    let number = bytes.try_into().map_or(0, u128::from_be_bytes);
    Location { file: (number >> 96) as u32, offset: (number >> 32) as u64, length: number as u32 }
}

/// The first `limit` of `map` within `keys`.
pub fn first_of<V: Copy>(map: &BTreeMap<Key, V>, keys: &KeyRange, direction: Direction, limit: usize) -> Vec<(Key, V)> {
    use std::ops::Bound::Unbounded;
    // One end is left open, since `range` panics if the end lies before the start.
    let entries: &mut dyn Iterator<Item = _> = match direction {
        Direction::Forwards => &mut map.range::<Key, _>((keys.0.as_ref(), Unbounded)),
        Direction::Backwards => &mut map.range::<Key, _>((Unbounded, keys.1.as_ref())).rev(),
    };
    entries.take_while(|(key, _)| keys.contains(*key)).take(limit).map(|(key, value)| (key.clone(), *value)).collect()
}

impl Index {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        // With no background flush, the files change only when this module asks.
        let config = sled::Config::new().path(&folder).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let tree = guarded(|| config.open().and_then(|tree| tree.flush().map(|_| tree)))?;
        Ok(Self::Sled { tree, folder })
    }

    /// A new index of `files`, with the damage that was met in them.
    pub fn build(store_folder: &Path, files: &Files) -> io::Result<(Self, Flaws)> {
        let folder = store_folder.join(format!("{FOLDER_PREFIX}{:08x}", fastrand::u32(..)));
        Self::build_in_sled(folder.clone(), files).or_else(|error| {
            let _ = fs::remove_dir_all(folder);
            let (mut contents, mut all) = (Contents::of(files)?, BTreeMap::new());
            while let Some(found) = contents.next()? {
                all.insert(found.key, found.at);
            }
            tracing::warn!("the store's index stays in memory until it can be written: {error}");
            Ok((Self::InMemory(all), contents.flaws))
        })
    }

    fn build_in_sled(folder: PathBuf, files: &Files) -> io::Result<(Self, Flaws)> {
        let (index, mut contents, mut batch) = (Self::open(folder)?, Contents::of(files)?, Changes::new());
        while let Some(found) = contents.next()? {
            batch.insert(found.key, Some(found.at));
            if batch.len() == KEYS_PER_BATCH {
                index.apply(&std::mem::take(&mut batch))?;
            }
        }
        index.apply(&batch)?;
        Ok((index, contents.flaws))
    }

    /// After an error the index is of no more use.
    pub fn apply(&self, changes: &Changes) -> io::Result<()> {
        let Self::Sled { tree, .. } = self else { return Err(io::ErrorKind::Unsupported.into()) };
        guarded(|| {
            for (key, at) in changes {
                match at {
                    Some(at) => tree.insert(key, &to_bytes(*at))?,
                    None => tree.remove(key)?,
                };
            }
            tree.flush().map(drop)
        })
    }

    pub fn get(&self, key: &[u8]) -> io::Result<Option<Location>> {
        match self {
            Self::Sled { tree, .. } => Ok(guarded(|| tree.get(key))?.map(|at| from_bytes(&at))),
            Self::InMemory(all) => Ok(all.get(key).copied()),
        }
    }

    pub fn first(&self, keys: &KeyRange, direction: Direction, limit: usize) -> io::Result<Vec<(Key, Location)>> {
        let tree = match self {
            Self::Sled { tree, .. } => tree,
            Self::InMemory(all) => return Ok(first_of(all, keys, direction, limit)),
        };
        let mut range = tree.range::<&Key, _>((keys.0.as_ref(), keys.1.as_ref()));
        let entries =
            std::iter::from_fn(|| if direction == Direction::Forwards { range.next() } else { range.next_back() });
        guarded(|| entries.take(limit).map(|entry| entry.map(|(key, at)| (key.to_vec(), from_bytes(&at)))).collect())
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Sled { folder, .. } => Some(folder),
            Self::InMemory(_) => None,
        }
    }
}

/// Of the names and contents of all files under `folder`.
pub fn checksum(folder: &Path) -> io::Result<u32> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut hash = crc32fast::Hasher::new();
    for entry in entries {
        hash.update(entry.file_name().as_encoded_bytes());
        if entry.file_type()?.is_dir() {
            hash.update(&checksum(&entry.path())?.to_le_bytes());
            continue;
        }
        let mut file = BufReader::with_capacity(64 << 10, File::open(entry.path())?);
        while let bytes @ [_, ..] = file.fill_buf()? {
            hash.update(bytes);
            let length = bytes.len();
            file.consume(length);
        }
    }
    Ok(hash.finalize())
}
