//! Opening the folder, in whatever state a kill, a power cut or damage has left it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::contents::Flaws;
use super::files::{Changes, DataFile, FileName, Files};
use super::index::Index;
use super::journal::Journal;
use super::layers::Layers;
use super::reader::Reader;
use super::seal::{self, SEAL, Seal};
use super::shared::{Options, Shared};
use crate::disk;

/// Also returns whether damage was met.
pub fn recover(folder: &Path, options: Options) -> io::Result<(Shared, bool)> {
    disk::make_folder(&*options.disk, folder)?;
    let seal = Seal::read(folder).unwrap_or_default();
    let files = open_files(folder, &seal)?;
    // The last run may have been killed between a write and its sync, and this one will act on what it wrote.
    files.values().try_for_each(|file| options.disk.sync(&file.handle))?;
    options.disk.sync_folder(folder)?;

    let (mut newest, mut flaws, mut newest_bytes) = (Changes::new(), Flaws::default(), 0);
    let (index, covered) = match seal.open_index(folder, &files) {
        Some(index) => {
            for file in files.values() {
                flaws.replay(file, seal.covered(file.name), |key, at| _ = newest.insert(key, at))?;
                newest_bytes += file.length - seal.covered(file.name);
            }
            (index, seal.files)
        }
        None => {
            let index;
            (index, flaws) = Index::build(folder, &files)?;
            (index, seal::lengths(&files))
        }
    };
    // Opening has changed sled's files.
    let _ = Seal::write(folder, &index, covered);

    let size = |file: &DataFile| file.handle.metadata().map_or(0, |metadata| metadata.len());
    let damaged = !flaws.files.is_empty()
        || files.values().any(|file| size(file) < file.length || file.name.is_snapshot && file.length == 0);
    let last = files.values().next_back();
    let journal = Journal {
        disk: Arc::clone(&options.disk),
        folder: folder.into(),
        current: last.filter(|file| !file.name.is_snapshot && size(file) == file.length).cloned(),
        next_number: last.map_or(1, |file| file.name.number + 1),
        unsynced: Vec::new(),
    };
    let layers = Layers { newest, newest_bytes, frozen: Arc::default(), index: Arc::new(index), files };
    let (journal, layers, stalled) = (Mutex::new(journal), Mutex::new(layers), watch::Sender::new(None));
    let (read_as_lost, closed) = Default::default();
    Ok((Shared { folder: folder.into(), options, journal, layers, stalled, read_as_lost, closed }, damaged))
}

fn open_files(folder: &Path, seal: &Seal) -> io::Result<Files> {
    let sealed = seal.files.iter().map(|(name, _)| *name);
    let mut names: BTreeSet<_> = FileName::all_in(folder)?.into_iter().chain(sealed).collect();
    // Numbers begin at 1, so a snapshot has come before a first journal with a higher one.
    if let Some(number @ 2..) = names.first().map(|name| name.number)
        && !names.iter().any(|name| name.is_snapshot)
    {
        names.insert(FileName { number: number - 1, is_snapshot: true });
    }
    let first = names.iter().rfind(|name| name.is_snapshot).map_or(0, |name| name.number);
    let open = |name: FileName| {
        // A file that has gone missing is made anew, and then counts as one that was cut short.
        let handle = File::options().read(true).write(true).create(true).truncate(false).open(name.under(folder))?;
        let covered = seal.covered(name);
        let mut file = DataFile { name, length: handle.metadata()?.len().max(covered), handle: Arc::new(handle) };
        if !name.is_snapshot {
            file.length = Reader::new(&file, covered)?.end_of_commits()?;
        }
        Ok((name.number, file))
    };
    names.into_iter().filter(|name| name.number >= first).map(open).collect()
}

pub fn has_records(folder: &Path) -> bool {
    FileName::all_in(folder).is_ok_and(|names| !names.is_empty())
}

/// Removes every record in `folder`, and leaves any other files.
pub fn clear(folder: &Path) -> io::Result<()> {
    match fs::remove_file(folder.join(SEAL)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ if !folder.exists() => return Ok(()),
        _ => {}
    }
    FileName::all_in(folder)?.into_iter().try_for_each(|name| fs::remove_file(name.under(folder)))
}
