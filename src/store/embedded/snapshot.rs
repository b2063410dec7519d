//! Writes all live records into one new file, which then replaces the files that they came from.

use std::collections::BTreeSet;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use super::contents::{Contents, END_OF_SNAPSHOT, Flaws};
use super::files::{DataFile, FileName, Files};
use super::frame;
use super::index::Index;
use super::layers::{locate, locate_page};
use super::shared::Shared;
use crate::disk::{self, Room};
use crate::store::damage::Loss;
use crate::store::engine::Direction;

pub const DRAFT: &str = "snapshot.part";
const BYTES_PER_WRITE: usize = 256 << 10;

/// Returns once the snapshot has been read back and is on the drive under its name. It comes with its index.
pub fn take(shared: &Shared, files: &Files, name: FileName, known: &Flaws) -> io::Result<(DataFile, Index)> {
    let Shared { folder, options, .. } = shared;
    let (mut contents, draft) = (Contents::of(files)?, folder.join(DRAFT));
    keep_names_of_lost(shared, known, &mut contents);
    let file = write(shared, &draft, name, &mut contents)?;
    let (index, flaws) = Index::build(folder, &Files::from([(name.number, file.clone())]))?;
    if !flaws.files.is_empty() {
        return Err(io::Error::other("a new snapshot did not read back as it was written; check the drive"));
    }
    keep_damaged_files(shared, contents.flaws)?;
    std::fs::rename(&draft, name.under(folder))?;
    options.disk.sync_folder(folder)?;
    Ok((file, index))
}

/// The files no longer say whose records were in a gap, but the index does. Those become lost records with a name, and
/// no older value comes back in their place.
fn keep_names_of_lost(shared: &Shared, known: &Flaws, contents: &mut Contents) {
    let mut start = (!known.gaps.is_empty()).then_some(Bound::Unbounded);
    while let Some(from) = start
        && let Ok((page, reached)) = locate_page(&shared.layers, &(from, Bound::Unbounded), Direction::Forwards, 1000)
    {
        contents.newer.extend(page.into_iter().filter(|(_, at)| known.touch(*at)).map(|(key, at)| (key, Some(at))));
        start = reached.map(Bound::Excluded);
    }
}

fn write(shared: &Shared, path: &Path, name: FileName, contents: &mut Contents) -> io::Result<DataFile> {
    let (disk, handle, mut length) = (&shared.options.disk, disk::create(path)?, 0);
    let mut flush = |bytes: &mut Vec<u8>| {
        // Commits need the last of the room more than a snapshot does.
        let room = Room::at(&shared.folder);
        if room.free < room.reserve() / 4 + bytes.len() as u64 {
            return Err(io::Error::new(io::ErrorKind::StorageFull, "the disk has no room for a copy of the records"));
        }
        disk.write(&handle, bytes, length)?;
        length += bytes.drain(..).len() as u64;
        Ok(())
    };
    let mut bytes = Vec::new();
    while let Some(found) = contents.next()? {
        // A removal may have been in a gap.
        if !contents.flaws.gaps.is_empty() && matches!(locate(&shared.layers, &found.key), Ok(None)) {
            continue;
        }
        frame::encode(&mut bytes, &found.key, &found.value, true);
        if bytes.len() >= BYTES_PER_WRITE {
            flush(&mut bytes)?;
        }
    }
    frame::encode(&mut bytes, END_OF_SNAPSHOT, b"null", true);
    flush(&mut bytes)?;
    disk.sync(&handle)?;
    Ok(DataFile { name, handle: Arc::new(handle), length })
}

fn keep_damaged_files(shared: &Shared, Flaws { files, gaps, lost }: Flaws) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let paths: BTreeSet<_> = files.iter().map(|name| name.under(&shared.folder)).collect();
    let gaps = gaps.into_iter().map(|(name, bytes)| Loss::Bytes { file: name.under(Path::new("")), bytes });
    shared.options.damage.keep_files(&paths, lost.into_iter().map(Loss::Record).chain(gaps).collect())
}
