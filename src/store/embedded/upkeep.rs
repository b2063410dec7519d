//! The thread that does what no commit waits for: checkpoints into the index, snapshots and repairs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use super::contents::Flaws;
use super::files::{FileName, Files};
use super::index::{self, Index};
use super::seal::{self, Seal};
use super::shared::{Job, Request, Shared};
use super::snapshot;
use crate::disk::Room;
use crate::sync::lock;

/// With `sync = false`.
const SYNC_AFTER: Duration = Duration::from_millis(500);
/// A checkpoint is due at the first of these. They bound the changes in memory, and what a start has to replay.
const CHECKPOINT_AFTER: Duration = Duration::from_secs(30);
const CHECKPOINT_KEYS: usize = 4096;
const CHECKPOINT_BYTES: u64 = 8 << 20;
/// A snapshot is due once the journals are larger than this, and than an eighth of the last snapshot.
const JOURNAL_BYTES: u64 = 32 << 20;
const MAX_FILES: usize = 32;
/// A snapshot that has failed is tried again after this long, and then at doubling intervals.
const FIRST_RETRY: Duration = Duration::from_secs(30);
const LAST_RETRY: Duration = Duration::from_secs(3600);

pub struct Upkeep {
    shared: Arc<Shared>,
    sync_at: Option<Instant>,
    checkpoint_at: Option<Instant>,
    /// When a snapshot that is owed will be tried again, and the pause that led there.
    retry: Option<(Instant, Duration)>,
    /// The damaged files that have been set aside.
    reported: BTreeSet<FileName>,
}

impl Upkeep {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, sync_at: None, checkpoint_at: None, retry: None, reported: BTreeSet::new() }
    }

    pub fn run(mut self, requests: &Receiver<Request>) {
        loop {
            let due = [self.sync_at, self.checkpoint_at, self.retry.map(|(at, _)| at)].into_iter().flatten().min();
            let wait = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            let first = match requests.recv_timeout(wait) {
                Ok(request) => request,
                Err(RecvTimeoutError::Timeout) => (Job::Look, None),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let mut waiting: Vec<_> = [first].into_iter().chain(requests.try_iter()).collect();
            while !waiting.is_empty() {
                let (job, caller) = waiting.remove(0);
                // One run serves all who asked for the same before it began.
                let is_same = |other: &Job| {
                    !matches!(job, Job::Rebuild(_)) && mem::discriminant(other) == mem::discriminant(&job)
                };
                let same: Vec<_> = waiting.extract_if(.., |(other, _)| is_same(other)).collect();
                let outcome = self.perform(job, caller.is_some() || same.iter().any(|(_, caller)| caller.is_some()));
                for caller in caller.into_iter().chain(same.into_iter().filter_map(|(_, caller)| caller)) {
                    let copied = |error: &io::Error| io::Error::new(error.kind(), error.to_string());
                    let _ = caller.send(outcome.as_ref().copied().map_err(copied));
                }
            }
        }
    }

    fn perform(&mut self, job: Job, awaited: bool) -> io::Result<()> {
        match job {
            Job::Look => self.do_what_is_due(),
            Job::Checkpoint => self.checkpoint(),
            Job::Rebuild(broken) if Arc::ptr_eq(&broken, &lock(&self.shared.layers).index) => self.rebuild(),
            Job::Rebuild(_) => Ok(()),
            // Every read of a damaged record asks for this, and the repair is owed already.
            Job::Check if self.retry.is_some() && !awaited => Ok(()),
            Job::Check => self.check(),
            Job::Snapshot => self.snapshot(),
        }
    }

    fn do_what_is_due(&mut self) -> io::Result<()> {
        let (now, unsynced) = (Instant::now(), !lock(&self.shared.journal).unsynced.is_empty());
        let (keys, bytes, files) = {
            let layers = lock(&self.shared.layers);
            (layers.newest.len(), layers.newest_bytes, layers.files.clone())
        };
        let room = Room::at(&self.shared.folder);
        self.sync_at = self.sync_at.or(unsynced.then(|| now + SYNC_AFTER));
        self.checkpoint_at = self.checkpoint_at.or((keys > 0).then(|| now + CHECKPOINT_AFTER));
        if self.sync_at.is_some_and(|at| at <= now) {
            self.sync()?;
        }
        if self.retry.map_or_else(|| needs_snapshot(&files, room), |(at, _)| at <= now) {
            return self.snapshot();
        }
        if keys < CHECKPOINT_KEYS && bytes < CHECKPOINT_BYTES && self.checkpoint_at.is_none_or(|at| at > now) {
            return Ok(());
        }
        self.checkpoint()
    }

    /// Puts on the drive what was committed with `sync = false`.
    fn sync(&mut self) -> io::Result<()> {
        self.sync_at = None;
        let unsynced = mem::take(&mut lock(&self.shared.journal).unsynced);
        // What a failed sync did not write is still in the system's cache, and a snapshot writes it anew.
        unsynced.iter().try_for_each(|file| self.shared.options.disk.sync(file)).or_else(|_| self.snapshot())
    }

    /// Brings the index up to date, so that a start has little to replay.
    fn checkpoint(&mut self) -> io::Result<()> {
        self.checkpoint_at = None;
        if self.retry.is_none() && self.has_deleted_files() {
            return self.snapshot();
        }
        let room = Room::at(&self.shared.folder);
        if room.free < room.reserve() / 2 {
            self.checkpoint_at = Some(Instant::now() + CHECKPOINT_AFTER);
            return self.sync();
        }
        let (files, changes, index) = {
            let mut layers = lock(&self.shared.layers);
            (layers.freeze(), Arc::clone(&layers.frozen), Arc::clone(&layers.index))
        };
        if changes.is_empty() {
            return self.sync();
        }
        if index.apply(&changes).is_err() {
            return self.rebuild();
        }
        lock(&self.shared.layers).frozen = Arc::default();
        self.seal(&index, &files)
    }

    fn seal(&mut self, index: &Arc<Index>, files: &Files) -> io::Result<()> {
        self.sync()?;
        if Arc::ptr_eq(index, &lock(&self.shared.layers).index) {
            let _ = Seal::write(&self.shared.folder, index, seal::lengths(files));
        }
        Ok(())
    }

    fn rebuild(&mut self) -> io::Result<()> {
        let files = lock(&self.shared.layers).freeze();
        let (index, flaws) = Index::build(&self.shared.folder, &files)?;
        let index = self.adopt(index, |_| {});
        if let Err(error) = self.seal(&index, &files).and_then(|()| self.remove_leftovers()) {
            tracing::warn!("the store's new index works, but the old one could not be put away: {error}");
        }
        if !flaws.files.is_empty() {
            // Reads can go on whether or not the repair succeeds now.
            let _ = self.snapshot();
        }
        Ok(())
    }

    /// `index` covers all that is frozen.
    fn adopt(&self, index: Index, change_files: impl FnOnce(&mut Files)) -> Arc<Index> {
        let (index, mut layers) = (Arc::new(index), lock(&self.shared.layers));
        let replaced = (mem::replace(&mut layers.index, Arc::clone(&index)), mem::take(&mut layers.frozen));
        change_files(&mut layers.files);
        // Closing sled takes time, which must not be spent under the lock.
        drop((layers, replaced));
        index
    }

    fn flaws(&self) -> io::Result<Flaws> {
        let (files, mut flaws) = (lock(&self.shared.layers).files.clone(), Flaws::default());
        files.values().try_for_each(|file| flaws.replay(file, 0, |_, _| {}))?;
        Ok(flaws)
    }

    /// What is in a deleted file can be read only for as long as it stays open.
    fn has_deleted_files(&self) -> bool {
        let names: Vec<_> = lock(&self.shared.layers).files.values().map(|file| file.name).collect();
        let deleted = names.iter().find(|name| !name.under(&self.shared.folder).exists());
        let warn = |name: &&FileName| {
            tracing::error!(
                "{} has been deleted, so its records are written again",
                name.under(&self.shared.folder).display()
            )
        };
        deleted.inspect(warn).is_some()
    }

    fn check(&mut self) -> io::Result<()> {
        if self.flaws()?.files.is_empty() && !self.has_deleted_files() { Ok(()) } else { self.snapshot() }
    }

    pub fn snapshot(&mut self) -> io::Result<()> {
        let outcome = self.replace_files();
        let cleaned = self.remove_leftovers();
        let pause = self.retry.map_or(FIRST_RETRY, |(_, last)| LAST_RETRY.min(2 * last));
        self.retry = outcome.as_ref().err().map(|error| {
            tracing::warn!("the store cannot rewrite its files, and tries again in {} s: {error}", pause.as_secs());
            (Instant::now() + pause, pause)
        });
        outcome.and(cleaned)
    }

    fn replace_files(&mut self) -> io::Result<()> {
        let known = self.flaws()?;
        let (name, files) = {
            let mut journal = lock(&self.shared.journal);
            (journal.end(), lock(&self.shared.layers).freeze())
        };
        let (file, index) = snapshot::take(&self.shared, &files, name, &known, &mut self.reported)?;
        let covered = vec![(name, file.length)];
        let index = self.adopt(index, |files| {
            files.retain(|number, _| *number > name.number);
            files.insert(name.number, file);
        });
        let _ = Seal::write(&self.shared.folder, &index, covered);
        Ok(())
    }

    /// Removes the files that a snapshot has replaced, and what an interrupted job has left.
    pub fn remove_leftovers(&self) -> io::Result<()> {
        let Shared { folder, layers, options, .. } = &*self.shared;
        let (first, index) = {
            let layers = lock(layers);
            (layers.files.keys().next().copied().unwrap_or(0), Arc::clone(&layers.index))
        };
        let replaced: Vec<_> = FileName::all_in(folder)?.into_iter().filter(|name| name.number < first).collect();
        replaced.iter().try_for_each(|name| fs::remove_file(name.under(folder)))?;
        let _ = fs::remove_file(folder.join(snapshot::DRAFT));
        for entry in fs::read_dir(folder)?.flatten() {
            let is_index = entry.file_name().to_string_lossy().starts_with(index::FOLDER_PREFIX);
            if is_index && index.folder() != Some(&entry.path()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        if replaced.is_empty() { Ok(()) } else { options.disk.sync_folder(folder) }
    }
}

fn needs_snapshot(files: &Files, room: Room) -> bool {
    let size = |of_snapshot| {
        files.values().filter(|file| file.name.is_snapshot == of_snapshot).map(|file| file.length).sum::<u64>()
    };
    // On a small disk, replaced records must not take the room that the live ones need.
    files.len() > MAX_FILES || size(false) > JOURNAL_BYTES.min(room.reserve() / 2).max(size(true) / 8)
}
