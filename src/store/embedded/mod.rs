//! The default engine, which needs no set-up: files that only grow hold the records, and sled indexes them.
//!
//! A commit is one synced append to a journal. From time to time a snapshot of the live records replaces the journals.
//! No record rests on sled alone, so the index can be thrown away and built again.

mod checksum;
mod contents;
mod files;
mod frame;
mod index;
mod journal;
mod layers;
mod reader;
mod recovery;
mod seal;
mod shared;
mod snapshot;
#[cfg(test)]
mod tests;
mod upkeep;
mod writer;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use async_trait::async_trait;
use tokio::sync::oneshot;

use self::checksum::Condition;
use self::contents::Contents;
use self::files::Location;
use self::layers::BrokenIndex;
pub use self::recovery::{clear, has_records};
pub use self::shared::Options;
use self::shared::{Job, Request, Shared};
use self::upkeep::Upkeep;
use super::engine::{Change, Direction, Engine, Export, KeyRange, Page};
use super::failure::fatal;
use crate::disk::Room;
use crate::model::StoreTrouble;
use crate::sync::lock;

/// A page of large records ends early.
const PAGE_BYTES: usize = 256 << 10;

pub struct Embedded {
    shared: Arc<Shared>,
    commits: mpsc::Sender<writer::Commit>,
    upkeep: mpsc::Sender<Request>,
    low_on_room: AtomicBool,
    threads: Vec<thread::JoinHandle<()>>,
}

/// The folder's lock goes next, and whoever takes it must not meet these threads at work.
impl Drop for Embedded {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        (self.commits, self.upkeep) = (mpsc::channel().0, mpsc::channel().0);
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Embedded {
    /// Blocks.
    pub fn open(folder: &Path, options: Options) -> io::Result<Self> {
        let (shared, damaged) = recovery::recover(folder, options)?;
        let (shared, (commits, to_write), (upkeep, jobs)) = (Arc::new(shared), mpsc::channel(), mpsc::channel());
        let mut keeper = Upkeep::new(Arc::clone(&shared));
        keeper.remove_leftovers()?;
        if damaged {
            // The store works without the repair, which is tried again later.
            let _ = keeper.snapshot();
        }
        let (for_writer, wake) = (Arc::clone(&shared), upkeep.clone());
        let threads = vec![
            thread::Builder::new()
                .name("store writer".into())
                .spawn(move || writer::run(&for_writer, &to_write, &wake))?,
            thread::Builder::new().name("store upkeep".into()).spawn(move || keeper.run(&jobs))?,
        ];
        Ok(Self { shared, commits, upkeep, low_on_room: AtomicBool::new(false), threads })
    }

    async fn have_done(&self, job: Job) -> io::Result<()> {
        let (done, outcome) = oneshot::channel();
        let _ = self.upkeep.send((job, Some(done)));
        outcome.await.unwrap_or_else(|_| fatal("its upkeep has ended"))
    }

    async fn rebuild(&self, BrokenIndex(index, why): BrokenIndex) {
        tracing::warn!("the store's index cannot be read, and is built again from the records: {why}");
        self.have_done(Job::Rebuild(index)).await.unwrap_or_else(|error| fatal(error));
    }

    /// `None` if a snapshot has just replaced that file, so the key has to be located again.
    fn value(&self, key: &[u8], at: Location) -> Option<Vec<u8>> {
        let file = lock(&self.shared.layers).files.get(&at.file)?.clone();
        let unreadable =
            |error| fatal(format!("cannot read {}: {error}", file.name.under(&self.shared.folder).display()));
        let (value, condition) = file.value(key, at).unwrap_or_else(unreadable);
        if condition == Condition::Damaged {
            lock(&self.shared.read_as_lost).insert((at.file, key.into()));
        }
        if condition != Condition::Whole {
            let _ = self.upkeep.send((Job::Check, None));
        }
        Some(value)
    }

    fn read_page(&self, (located, mut reached): layers::Located) -> Option<Page> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for (key, at) in located {
            let value = self.value(&key, at)?;
            bytes += value.len();
            if bytes > PAGE_BYTES {
                reached = Some(key.clone());
                records.push((key, value));
                break;
            }
            records.push((key, value));
        }
        Some(Page { records, reached })
    }
}

#[async_trait]
impl Engine for Embedded {
    async fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        loop {
            match layers::locate(&self.shared.layers, key) {
                Ok(None) => return None,
                Ok(Some(at)) if let Some(value) = self.value(key, at) => return Some(value),
                Ok(Some(_)) => {}
                Err(broken) => self.rebuild(broken).await,
            }
        }
    }

    async fn page(&self, keys: &KeyRange, direction: Direction, limit: usize) -> Page {
        loop {
            match layers::locate_page(&self.shared.layers, keys, direction, limit).map(|page| self.read_page(page)) {
                Ok(Some(page)) => return page,
                Ok(None) => {}
                Err(broken) => self.rebuild(broken).await,
            }
        }
    }

    async fn commit(&self, changes: Vec<Change>) {
        let (done, stored) = oneshot::channel();
        let _ = self.commits.send((changes, done));
        stored.await.unwrap_or_else(|_| fatal("its writer has ended"));
    }

    async fn export(&self) -> io::Result<Export> {
        let files = lock(&self.shared.layers).files.clone();
        let mut contents = tokio::task::spawn_blocking(move || Contents::of(&files)).await??;
        let records = std::iter::from_fn(move || contents.next().transpose());
        Ok(Box::new(records.map(|found| found.map(|found| (found.key, found.value)))))
    }

    async fn settle(&self) -> io::Result<()> {
        self.have_done(Job::Checkpoint).await
    }

    async fn wipe_removed(&self) -> io::Result<()> {
        self.have_done(Job::Snapshot).await
    }

    async fn check(&self) -> io::Result<()> {
        self.have_done(Job::Check).await
    }

    fn trouble(&self) -> Option<StoreTrouble> {
        let room = Room::at(&self.shared.folder);
        // It takes a little more room to go on than to stop, so that the two do not alternate.
        let needed = room.reserve() + if self.low_on_room.load(Ordering::Relaxed) { room.reserve() / 8 } else { 0 };
        self.low_on_room.store(room.free < needed, Ordering::Relaxed);
        let low =
            (room.free < needed).then_some(StoreTrouble::LowOnRoom { free: room.free, needed: room.reserve() * 9 / 8 });
        low.or_else(|| self.shared.stalled.borrow().clone().map(|why| StoreTrouble::CannotWrite { why }))
    }

    async fn stalled(&self) -> StoreTrouble {
        let mut stalled = self.shared.stalled.subscribe();
        let why = stalled.wait_for(Option::is_some).await.ok().and_then(|why| why.clone());
        StoreTrouble::CannotWrite { why: why.unwrap_or_default() }
    }
}
