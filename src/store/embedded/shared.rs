//! What the readers, the writer's thread and the upkeep's thread share.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::{oneshot, watch};

use super::index::Index;
use super::journal::Journal;
use super::layers::Layers;
use crate::disk::Disk;
use crate::store::damage::DamageLog;
use crate::store::engine::Key;

#[derive(Clone)]
pub struct Options {
    pub disk: Arc<dyn Disk>,
    /// Whether a commit waits for the drive.
    pub sync: Arc<AtomicBool>,
    pub damage: DamageLog,
}

pub struct Shared {
    pub folder: PathBuf,
    pub options: Options,
    /// Held until what was appended is in `layers` too. It is locked first.
    pub journal: Mutex<Journal>,
    pub layers: Mutex<Layers>,
    /// Why commits cannot be stored just now.
    pub stalled: watch::Sender<Option<String>>,
    /// The records that a reader has found destroyed, with the number of their file. They may be replaced since.
    pub read_as_lost: Mutex<BTreeSet<(u32, Key)>>,
    /// The store has been dropped, so a commit that is stalled is given up.
    pub closed: AtomicBool,
}

/// For the upkeep's thread.
pub enum Job {
    /// Sees whether a sync, a checkpoint or a snapshot is due.
    Look,
    Checkpoint,
    /// Replaces this index, unless that has been done.
    Rebuild(Arc<Index>),
    /// Reads all files, and replaces them if any is damaged.
    Check,
    Snapshot,
}

/// With whoever waits for it.
pub type Request = (Job, Option<oneshot::Sender<io::Result<()>>>);
