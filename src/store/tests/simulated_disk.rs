//! A disk that knows which bytes and names a power cut would keep, and that fails on request.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::disk::Disk;
use crate::sync::lock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Write,
    Sync,
    SyncFolder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Failure,
    /// Half of a write gets there. A sync fails.
    ShortWrite,
}

#[derive(Default)]
pub struct Plan {
    /// With the number of the call that it strikes.
    pub fault: Option<(usize, Fault)>,
    pub refuses_all: bool,
    /// These calls report success and do nothing.
    pub left_out: Option<Call>,
    /// Whether to note, at each call, what a power cut could leave.
    pub cuts_power: bool,
}

/// The files that are there once the power is back.
pub struct PowerCut(BTreeMap<PathBuf, Vec<u8>>);

impl PowerCut {
    pub fn write_to(&self, folder: &Path) {
        for (name, bytes) in &self.0 {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), bytes).unwrap();
        }
    }
}

struct Written {
    /// It keeps the inode's number from being used again.
    handle: File,
    synced: Vec<u8>,
    /// After a failed sync, Linux takes these bytes for written, and no later sync writes them.
    dropped: std::ops::Range<usize>,
}

impl Written {
    fn in_cache(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.handle.metadata().unwrap().len() as usize];
        let length = self.handle.read_at(&mut bytes, 0).unwrap();
        bytes.truncate(length);
        bytes
    }
}

/// A folder's entries, each with its inode and whether it is a folder.
type Names = BTreeMap<PathBuf, (u64, bool)>;

fn names_in(folder: &Path) -> Names {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok().map(|about| (entry.path(), (about.ino(), about.is_dir()))))
        .collect()
}

/// Which changes to a folder got to the drive without a sync.
#[derive(Clone, Copy)]
enum Unsynced {
    None,
    Removals,
    All,
}

struct State {
    root: PathBuf,
    random: fastrand::Rng,
    plan: Plan,
    calls: usize,
    failed: bool,
    /// By inode.
    files: HashMap<u64, Written>,
    synced_names: HashMap<PathBuf, Names>,
    cuts: Vec<PowerCut>,
}

impl State {
    fn begin(&mut self) -> Option<Fault> {
        if self.plan.cuts_power {
            let cuts = self.cut_power();
            self.cuts.extend(cuts);
        }
        self.calls += 1;
        let fault = self.plan.fault.filter(|(call, _)| *call == self.calls - 1).map(|(_, fault)| fault);
        self.failed |= fault.is_some();
        fault.or(self.plan.refuses_all.then_some(Fault::Failure))
    }

    fn file(&mut self, file: &File) -> &mut Written {
        let new = || Written { handle: file.try_clone().unwrap(), synced: Vec::new(), dropped: 0..0 };
        self.files.entry(file.metadata().unwrap().ino()).or_insert_with(new)
    }

    fn cut_power(&mut self) -> [PowerCut; 3] {
        [Unsynced::None, Unsynced::Removals, Unsynced::All].map(|unsynced| {
            let mut cut = PowerCut(BTreeMap::new());
            self.keep(&self.root.clone(), unsynced, &mut cut);
            cut
        })
    }

    fn keep(&mut self, folder: &Path, unsynced: Unsynced, cut: &mut PowerCut) {
        let (synced, now) = (self.synced_names.get(folder).cloned().unwrap_or_default(), names_in(folder));
        let names = match unsynced {
            Unsynced::None => synced,
            Unsynced::Removals => synced.into_iter().filter(|(path, _)| now.contains_key(path)).collect(),
            Unsynced::All => now,
        };
        for (path, (inode, is_folder)) in names {
            if is_folder {
                self.keep(&path, unsynced, cut);
            } else if let Some(bytes) = self.bytes_kept(inode).or_else(|| fs::read(&path).ok()) {
                cut.0.insert(path.strip_prefix(&self.root).unwrap().into(), bytes);
            }
        }
    }

    /// Of what was not synced, a first part may be there, and zeros in place of the rest.
    fn bytes_kept(&mut self, inode: u64) -> Option<Vec<u8>> {
        let file = self.files.get(&inode)?;
        let (mut bytes, cached) = (file.synced.clone(), file.in_cache());
        if let Some(tail @ [_, ..]) = cached.get(bytes.len()..) {
            let kept = if self.random.bool() { self.random.usize(..tail.len()) } else { 0 };
            bytes.extend(&tail[..kept]);
            bytes.resize(if self.random.bool() { cached.len() } else { bytes.len() }, 0);
        }
        Some(bytes)
    }
}

pub struct SimulatedDisk(Mutex<State>);

impl SimulatedDisk {
    pub fn under(root: &Path, seed: u64) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            root: root.into(),
            random: fastrand::Rng::with_seed(seed),
            plan: Plan::default(),
            calls: 0,
            failed: false,
            files: HashMap::new(),
            synced_names: HashMap::new(),
            cuts: Vec::new(),
        })))
    }

    pub fn plan(&self, change: impl FnOnce(&mut Plan)) {
        change(&mut lock(&self.0).plan);
    }

    pub fn calls(&self) -> usize {
        lock(&self.0).calls
    }

    /// Whether the fault has struck since this was last asked.
    pub fn has_just_failed(&self) -> bool {
        std::mem::take(&mut lock(&self.0).failed)
    }

    pub fn take_power_cuts(&self) -> Vec<PowerCut> {
        std::mem::take(&mut lock(&self.0).cuts)
    }

    pub fn cut_power(&self) -> [PowerCut; 3] {
        lock(&self.0).cut_power()
    }
}

fn failure(call: Call) -> io::Result<()> {
    Err(io::Error::other(format!("a simulated failure of {call:?}")))
}

impl Disk for SimulatedDisk {
    fn write(&self, file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut state = lock(&self.0);
        let fault = state.begin();
        state.file(file);
        match fault {
            None => file.write_all_at(bytes, offset),
            Some(Fault::Failure) => failure(Call::Write),
            Some(Fault::ShortWrite) => file.write_all_at(&bytes[..bytes.len() / 2], offset).and(failure(Call::Write)),
        }
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        let mut state = lock(&self.0);
        let (fault, left_out) = (state.begin(), state.plan.left_out == Some(Call::Sync));
        let file = state.file(file);
        let mut cached = file.in_cache();
        if fault.is_some() {
            file.dropped = file.synced.len()..cached.len();
            return failure(Call::Sync);
        }
        if !left_out {
            cached.iter_mut().take(file.dropped.end).skip(file.dropped.start).for_each(|byte| *byte = 0);
            file.synced = cached;
        }
        Ok(())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let mut state = lock(&self.0);
        if state.begin().is_some() {
            return failure(Call::SyncFolder);
        }
        if state.plan.left_out != Some(Call::SyncFolder) {
            state.synced_names.insert(folder.into(), names_in(folder));
        }
        Ok(())
    }
}
