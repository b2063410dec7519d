//! The one thread that commits. It takes all that waits, writes and syncs once, and then answers each caller.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use tokio::sync::oneshot;

use super::files::Location;
use super::frame;
use super::shared::{Job, Request, Shared};
use crate::store::engine::{Change, Key};
use crate::sync::lock;

const LARGEST_GROUP: usize = 1 << 20;
const RETRY_EVERY: Duration = Duration::from_millis(250);
/// The upkeep is woken each time the journal has grown by this much.
const LOOK_EVERY: u64 = 64 << 10;

pub type Commit = (Vec<Change>, oneshot::Sender<()>);

#[derive(Default)]
struct Group {
    bytes: Vec<u8>,
    /// With where each frame is in `bytes`, and how long. `None` is a removal.
    keys: Vec<(Key, Option<(usize, usize)>)>,
    callers: Vec<oneshot::Sender<()>>,
}

impl Group {
    fn add(&mut self, (changes, caller): Commit) {
        let count = changes.len();
        for (place, (key, value)) in changes.into_iter().enumerate() {
            let start = self.bytes.len();
            frame::encode(&mut self.bytes, &key, value.as_deref().unwrap_or_default(), place + 1 == count);
            self.keys.push((key, value.map(|_| (start, self.bytes.len() - start))));
        }
        self.callers.push(caller);
    }
}

pub fn run(shared: &Shared, commits: &Receiver<Commit>, upkeep: &Sender<Request>) {
    while let Ok(first) = commits.recv() {
        let mut group = Group::default();
        group.add(first);
        while group.bytes.len() < LARGEST_GROUP
            && let Ok(next) = commits.try_recv()
        {
            group.add(next);
        }
        if !group.bytes.is_empty() && !store_whenever_possible(shared, &mut group, upkeep) {
            return;
        }
        group.callers.into_iter().for_each(|caller| _ = caller.send(()));
    }
}

/// `false` if the store was closed first.
fn store_whenever_possible(shared: &Shared, group: &mut Group, upkeep: &Sender<Request>) -> bool {
    let Err(error) = store(shared, group, upkeep) else { return true };
    tracing::warn!("a write to the store failed, and is made again in a new file: {error}");
    while let Err(error) = store(shared, group, upkeep) {
        shared.stalled.send_replace(Some(error.to_string()));
        std::thread::sleep(RETRY_EVERY);
        if shared.closed.load(Ordering::Relaxed) {
            return false;
        }
    }
    shared.stalled.send_replace(None);
    true
}

fn store(shared: &Shared, group: &mut Group, upkeep: &Sender<Request>) -> io::Result<()> {
    let (mut journal, added) = (lock(&shared.journal), group.bytes.len() as u64);
    let was_synced = journal.unsynced.is_empty();
    let file = journal.append(&group.bytes, shared.options.sync.load(Ordering::Relaxed))?;

    let (number, start, mut layers) = (file.name.number, file.length - added, lock(&shared.layers));
    let located = |(offset, length)| Location { file: number, offset: start + offset as u64, length: length as u32 };
    layers.newest.extend(group.keys.drain(..).map(|(key, frame)| (key, frame.map(located))));
    layers.files.insert(number, file);
    let before = layers.newest_bytes;
    layers.newest_bytes += added;
    let needs_sync = was_synced && !journal.unsynced.is_empty();
    if needs_sync || before == 0 || before / LOOK_EVERY != layers.newest_bytes / LOOK_EVERY {
        let _ = upkeep.send((Job::Look, None));
    }
    Ok(())
}
