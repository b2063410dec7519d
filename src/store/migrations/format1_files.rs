//! Reads the files of format 1: a sled tree with the records, and two journals with the commits that it lacks.
//!
//! A journal's frame is a head of 20 bytes (the commit's number, the body's length, its CRC-32, and the CRC-32 of those
//! three) and then each key and value behind its length. Numbers are little-endian, and an empty value is a removal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use crate::store::damage::{DamageLog, Loss};
use crate::store::engine::{Change, Export, Key};
use crate::store::handle::RECORDS;

/// The key under which sled has the number of its commits. The file `seal` has that number too.
pub const COMMITS: &[u8] = b"C";
const JOURNALS: [&str; 2] = ["journal-a", "journal-b"];
const HEAD: usize = 20;

pub struct OldStore {
    data_dir: PathBuf,
    /// `None` if sled refuses its files.
    tree: Option<sled::Db>,
    newer: Arc<BTreeMap<Key, Option<Vec<u8>>>>,
    damaged: Arc<AtomicBool>,
    /// How many commits can be read, of how many.
    commits: (u64, u64),
}

impl OldStore {
    pub fn open(data_dir: &Path) -> io::Result<Self> {
        let folder = data_dir.join(RECORDS);
        let open = || match sled::Config::new().path(&folder).cache_capacity(8 << 20).flush_every_ms(None).open() {
            Err(sled::Error::Io(error)) if error.kind() != io::ErrorKind::InvalidData => Err(error),
            opened => Ok(opened.ok()),
        };
        let mut tree = open()?;
        if tree.is_none() {
            // These hold only settings and a summary of `db`, and sled makes them again.
            let derived = |path: &PathBuf| {
                path.file_name().is_some_and(|name| name == "conf" || name.to_string_lossy().starts_with("snap."))
            };
            paths(data_dir)?.into_iter().filter(derived).try_for_each(fs::remove_file)?;
            tree = open()?;
        }
        let number = |text: &[u8]| str::from_utf8(text).ok()?.trim().parse::<u64>().ok();
        let applied = tree.as_ref().and_then(|tree| number(&tree.get(COMMITS).ok()??)).unwrap_or(0);
        let sealed = fs::read(data_dir.join("seal")).ok().and_then(|text| number(&text)).unwrap_or(0);

        let (mut commits, mut damaged) = (BTreeMap::new(), tree.is_none());
        for journal in JOURNALS.iter().map(|name| folder.join(name)).filter(|journal| journal.exists()) {
            damaged |= read_journal(&fs::read(journal)?, &mut commits).is_none();
        }
        let commits = commits.split_off(&(applied + 1));
        let last = commits.keys().next_back().copied().unwrap_or(applied);
        damaged |= last < sealed || last - applied != commits.len() as u64;
        let (mut newer, counts) = (BTreeMap::new(), (applied + commits.len() as u64, last.max(sealed)));
        commits.into_values().flatten().for_each(|(key, value)| _ = newer.insert(key, value));
        Ok(Self {
            data_dir: data_dir.into(),
            tree,
            newer: Arc::new(newer),
            damaged: Arc::new(damaged.into()),
            commits: counts,
        })
    }

    /// Each record once. sled cannot step over a damaged page, so what lies behind one is read from the other end.
    pub fn records(&self) -> Export {
        let (newer, damaged) = (Arc::clone(&self.newer), Arc::clone(&self.damaged));
        let (mut entries, mut forwards) = (self.tree.as_ref().map(|tree| tree.iter()), true);
        let settled = std::iter::from_fn(move || {
            loop {
                match if forwards { entries.as_mut()?.next()? } else { entries.as_mut()?.next_back()? } {
                    Ok((key, value)) => return Some(Ok((key.to_vec(), value.to_vec()))),
                    Err(sled::Error::Io(error)) if error.kind() != io::ErrorKind::UnexpectedEof => {
                        return Some(Err(error));
                    }
                    Err(_) if std::mem::take(&mut forwards) => damaged.store(true, Ordering::Relaxed),
                    Err(_) => return None,
                }
            }
        });
        let from_journals: Vec<_> =
            newer.iter().filter_map(|(key, value)| Some(Ok((key.clone(), value.clone()?)))).collect();
        Box::new(
            settled
                .filter(move |record| !record.as_ref().is_ok_and(|(key, _)| newer.contains_key(key)))
                .chain(from_journals),
        )
    }

    /// Call it after the records have been read. Returns whether it was damaged.
    pub fn keep_if_damaged(self, log: &DamageLog) -> io::Result<bool> {
        if !self.damaged.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let blobs = fs::read_dir(self.data_dir.join(RECORDS).join("blobs")).into_iter().flatten().flatten();
        let files =
            paths(&self.data_dir)?.into_iter().chain(blobs.map(|blob| blob.path())).filter(|path| path.is_file());
        let (read, all) = self.commits;
        log.keep_files(&files.collect(), vec![Loss::OfFormat1 { read, all }]).map(|()| true)
    }
}

/// `None` if a frame is damaged. A last one that is cut short, or ends in zeros, was never on the drive.
fn read_journal(mut bytes: &[u8], commits: &mut BTreeMap<u64, Vec<Change>>) -> Option<()> {
    let zeros = bytes.iter().rev().take_while(|byte| **byte == 0).count();
    while let Some((head, rest)) = bytes.split_at_checked(HEAD) {
        let word = |at: usize| head[at..].first_chunk().map(|word| u32::from_le_bytes(*word));
        if word(16)? != crc32fast::hash(&head[..16]) {
            return (rest.len() < zeros).then_some(());
        }
        let Some((mut body, rest)) = rest.split_at_checked(word(8)? as usize) else { break };
        if word(12)? != crc32fast::hash(body) {
            return (rest.len() < zeros).then_some(());
        }
        let changes = commits.entry(u64::from_le_bytes(*head.first_chunk()?)).or_default();
        while !body.is_empty() {
            changes.push((field(&mut body)?, Some(field(&mut body)?).filter(|value| !value.is_empty())));
        }
        bytes = rest;
    }
    Some(())
}

fn field(body: &mut &[u8]) -> Option<Vec<u8>> {
    let length = u32::from_le_bytes(body.split_off(..4)?.try_into().ok()?);
    body.split_off(..length as usize).map(<[u8]>::to_vec)
}

fn paths(data_dir: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let is_old =
        |name: &str| ["conf", "db", "blobs"].contains(&name) || JOURNALS.contains(&name) || name.starts_with("snap.");
    let entries = fs::read_dir(data_dir.join(RECORDS))?.flatten();
    let old = entries.filter(|entry| is_old(&entry.file_name().to_string_lossy())).map(|entry| entry.path());
    Ok(old.chain(Some(data_dir.join("seal")).filter(|seal| seal.exists())).collect())
}

/// Removes whatever is left of those files.
pub fn remove(data_dir: &Path) -> io::Result<()> {
    paths(data_dir)?
        .iter()
        .try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })
}
