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
use crate::sync::lock;

pub const DRAFT: &str = "snapshot.part";
const BYTES_PER_WRITE: usize = 256 << 10;

/// Returns once the snapshot has been read back and is on the drive under its name. It comes with its index.
///
/// `reported` are the damaged files that earlier attempts have set aside.
pub fn take(
    shared: &Shared,
    files: &Files,
    name: FileName,
    known: &Flaws,
    reported: &mut BTreeSet<FileName>,
) -> io::Result<(DataFile, Index)> {
    let Shared { folder, options, .. } = shared;
    let contents = || Contents::of(files).map(|contents| with_names_of_lost(shared, known, contents));
    let at_most = files.values().map(|file| file.length).sum();
    // Damage is reported even if there is no room to repair it, and a copy that cannot fit is not begun.
    if !known.files.is_subset(reported) || check_room(folder, at_most).is_err() {
        let (mut contents, mut size) = (contents()?, 0);
        while let Some(found) = contents.next()? {
            size += u64::from(found.at.length);
        }
        keep_damaged_files(shared, contents.flaws, reported)?;
        check_room(folder, size)?;
    }
    let (mut contents, draft) = (contents()?, folder.join(DRAFT));
    let file = write(shared, &draft, name, &mut contents)?;
    let (index, flaws) = Index::build(folder, &Files::from([(name.number, file.clone())]))?;
    if !flaws.files.is_empty() {
        return Err(io::Error::other("a new snapshot did not read back as it was written; check the drive"));
    }
    keep_damaged_files(shared, contents.flaws, reported)?;
    std::fs::rename(&draft, name.under(folder))?;
    options.disk.sync_folder(folder)?;
    Ok((file, index))
}

/// The files no longer say whose records were in a gap, but the index does. Those become lost records with a name, and
/// no older value comes back in their place.
fn with_names_of_lost(shared: &Shared, known: &Flaws, mut contents: Contents) -> Contents {
    let mut start = (!known.gaps.is_empty()).then_some(Bound::Unbounded);
    while let Some(from) = start
        && let Ok((page, reached)) = locate_page(&shared.layers, &(from, Bound::Unbounded), Direction::Forwards, 1000)
    {
        contents.newer.extend(page.into_iter().filter(|(_, at)| known.touch(*at)).map(|(key, at)| (key, Some(at))));
        start = reached.map(Bound::Excluded);
    }
    contents
}

/// Commits need the last of the room more than a snapshot does.
fn check_room(folder: &Path, bytes: u64) -> io::Result<()> {
    let room = Room::at(folder);
    match room.free >= room.reserve() / 4 + bytes {
        true => Ok(()),
        false => Err(io::Error::new(io::ErrorKind::StorageFull, "the disk has no room for a copy of the records")),
    }
}

fn write(shared: &Shared, path: &Path, name: FileName, contents: &mut Contents) -> io::Result<DataFile> {
    let (disk, handle, mut length) = (&shared.options.disk, disk::create(path)?, 0);
    let mut flush = |bytes: &mut Vec<u8>| {
        check_room(&shared.folder, bytes.len() as u64)?;
        disk.write(&handle, bytes, length)?;
        length += bytes.drain(..).len() as u64;
        io::Result::Ok(())
    };
    let mut bytes = Vec::new();
    while let Some(found) = contents.next()? {
        // A removal may have been in a gap.
        if !contents.flaws.gaps.is_empty() && matches!(locate(&shared.layers, &found.key), Ok(None)) {
            continue;
        }
        frame::encode_packed(&mut bytes, &found.key, &found.value);
        if bytes.len() >= BYTES_PER_WRITE {
            flush(&mut bytes)?;
        }
    }
    frame::encode(&mut bytes, END_OF_SNAPSHOT, b"null", true);
    flush(&mut bytes)?;
    disk.sync(&handle)?;
    Ok(DataFile { name, handle: Arc::new(handle), length })
}

fn keep_damaged_files(shared: &Shared, flaws: Flaws, reported: &mut BTreeSet<FileName>) -> io::Result<()> {
    let Flaws { files, gaps, lost } = flaws;
    if files.is_subset(reported) {
        return Ok(());
    }
    let read_as_lost = lock(&shared.read_as_lost).clone().into_iter();
    let read_as_lost = read_as_lost.filter(|(number, _)| files.iter().any(|file| file.number == *number));
    let lost: BTreeSet<_> = lost.into_iter().chain(read_as_lost.map(|(_, key)| key)).collect();
    let paths: BTreeSet<_> = files.iter().map(|name| name.under(&shared.folder)).filter(|path| path.exists()).collect();
    let gaps = gaps.into_iter().map(|(name, bytes)| Loss::Bytes { file: name.under(Path::new("")), bytes });
    shared.options.damage.keep_files(&paths, lost.into_iter().map(Loss::Record).chain(gaps).collect())?;
    reported.extend(files);
    Ok(())
}
