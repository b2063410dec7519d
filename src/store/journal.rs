//! Every commit is first appended here, in one write. Two files take turns, so one can be emptied while the other grows.
//!
//! A frame is a head of 20 bytes (the commit's number, the body's length, its CRC-32, and the CRC-32 of those three) and
//! then each key and value behind its length. Numbers are little-endian, and an empty value is a removal.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::batch::Batch;
use super::folder::OpenError;

const HEAD: usize = 20;

pub(super) struct Journal {
    /// The first is the one in use.
    files: [Arc<File>; 2],
    /// Since the last turn.
    pub bytes: usize,
}

fn paths(data_dir: &Path) -> [PathBuf; 2] {
    ["store/journal-a", "store/journal-b"].map(|name| data_dir.join(name))
}

/// The commits that follow on number `after` without a gap.
pub(super) fn replay(data_dir: &Path, after: u64) -> Result<Vec<Batch>, OpenError> {
    let mut commits = std::collections::BTreeMap::new();
    for path in paths(data_dir).into_iter().filter(|path| path.exists()) {
        let bytes = std::fs::read(&path).map_err(|error| OpenError::Io(data_dir.into(), error))?;
        let problem = || format!("its newest commits cannot be read (to go on without, delete {})", path.display());
        commits.extend(frames(&bytes).ok_or_else(|| OpenError::Damaged(data_dir.into(), problem()))?);
    }
    Ok((after + 1..).map_while(|number| commits.remove(&number)).collect())
}

/// `None` if one is damaged. A last one that is cut short was never acknowledged.
fn frames(mut bytes: &[u8]) -> Option<Vec<(u64, Batch)>> {
    let mut frames = Vec::new();
    while let Some((head, rest)) = bytes.split_at_checked(HEAD) {
        let word = |at: usize| head[at..].first_chunk().map(|word| u32::from_le_bytes(*word));
        (word(16)? == crc32fast::hash(&head[..16])).then_some(())?;
        let Some((mut body, rest)) = rest.split_at_checked(word(8)? as usize) else { break };
        (word(12)? == crc32fast::hash(body)).then_some(())?;
        let mut batch = Batch::default();
        while !body.is_empty() {
            batch.changes.push((field(&mut body)?, Some(field(&mut body)?).filter(|value| !value.is_empty())));
        }
        frames.push((u64::from_le_bytes(*head.first_chunk()?), batch));
        bytes = rest;
    }
    Some(frames)
}

fn field(body: &mut &[u8]) -> Option<Vec<u8>> {
    let length = u32::from_le_bytes(body.split_off(..4)?.try_into().ok()?);
    body.split_off(..length as usize).map(<[u8]>::to_vec)
}

fn frame(number: u64, batch: &Batch) -> Vec<u8> {
    let fields = batch.changes.iter().flat_map(|(key, value)| [key, value.as_deref().unwrap_or_default()]);
    let mut frame = Vec::with_capacity(HEAD + fields.clone().map(|field| 4 + field.len()).sum::<usize>());
    frame.resize(HEAD, 0);
    for field in fields {
        frame.extend((field.len() as u32).to_le_bytes());
        frame.extend(field);
    }
    let (head, body) = frame.split_at_mut(HEAD);
    head[..8].copy_from_slice(&number.to_le_bytes());
    head[8..12].copy_from_slice(&(body.len() as u32).to_le_bytes());
    head[12..16].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    let checksum = crc32fast::hash(&head[..16]);
    head[16..].copy_from_slice(&checksum.to_le_bytes());
    frame
}

impl Journal {
    /// Empties both files.
    pub fn start(data_dir: &Path) -> io::Result<Self> {
        let [first, second] = paths(data_dir).map(|path| {
            let file = File::options().create(true).append(true).open(path)?;
            file.set_len(0).map(|()| Arc::new(file))
        });
        Ok(Self { files: [first?, second?], bytes: 0 })
    }

    pub fn append(&mut self, number: u64, batch: &Batch) -> io::Result<()> {
        let frame = frame(number, batch);
        self.bytes += frame.len();
        (&*self.files[0]).write_all(&frame)
    }

    /// The file that is not in use.
    pub fn spare(&self) -> Arc<File> {
        Arc::clone(&self.files[1])
    }

    /// Goes on in the spare file, which must be empty.
    pub fn turn(&mut self) {
        self.files.swap(0, 1);
        self.bytes = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_loses_only_the_unfinished_frame_and_any_damage_is_noticed() {
        let batch = Batch { changes: vec![(b"key".into(), Some(b"1".into())), (b"gone".into(), None)] };
        let (whole, one) = ([frame(1, &batch), frame(2, &batch)].concat(), frame(1, &batch).len());
        for at in 0..=whole.len() {
            let read = frames(&whole[..at]).unwrap();
            assert!(read.len() == at / one && read.iter().all(|(_, read)| read.changes == batch.changes), "{at}");
        }
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            assert!(frames(&flipped).is_none(), "{at}");
        }
    }
}
