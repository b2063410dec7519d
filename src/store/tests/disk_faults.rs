//! A failure, a short write or a power cut at every write and sync of a workload.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_stream::StreamExt;

use super::simulated_disk::{Call, Fault, PowerCut, SimulatedDisk};
use crate::files;
use crate::model::{ConversationId, Secrets};
use crate::store::engine::{Change, Key};
use crate::store::{Batch, Direction, Store};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// This many at once.
    Commits(usize),
    Attachment,
    Checkpoint,
    Snapshot,
}

const WORKLOAD: [Step; 10] = {
    use Step::*;
    [Commits(1), Commits(1), Attachment, Checkpoint, Commits(3), Snapshot, Commits(1), Attachment, Snapshot, Commits(2)]
};

/// What has been asked of the store so far.
#[derive(Clone, Default)]
struct Promised {
    /// The records after the last acknowledged commit, and then after each that is under way.
    states: Vec<BTreeMap<Key, Vec<u8>>>,
    attachments: Vec<(PathBuf, Vec<u8>)>,
}

impl Promised {
    fn begin_commit(&mut self, random: &mut fastrand::Rng) -> Batch {
        let mut change = |key: u8, removes: bool| -> Change {
            let value = format!("\"{}{}\"", random.u64(..), "x".repeat(random.usize(..600)));
            (vec![key, random.u8(..3)], (!removes).then(|| value.into_bytes()))
        };
        let (changes, mut state) =
            (vec![change(b'a', false), change(b'b', true), change(b'b', false)], self.states.last().unwrap().clone());
        for (key, value) in changes.clone() {
            match value {
                Some(value) => state.insert(key, value),
                None => state.remove(&key),
            };
        }
        self.states.push(state);
        Batch { changes, unstorable: None }
    }

    async fn is_kept_by(&self, store: &Store) -> Result<(), String> {
        let records: BTreeMap<_, _> =
            store.scan(.., Direction::Forwards).collect::<Vec<_>>().await.into_iter().collect();
        let whole = |(file, bytes): &(PathBuf, Vec<u8>)| {
            fs::read(store.folder.path.join(file)).is_ok_and(|found| found == *bytes)
        };
        match () {
            () if !self.states.contains(&records) => Err("a commit is missing, or only partly there".into()),
            () if !self.attachments.iter().all(whole) => Err("an attachment is missing, or not whole".into()),
            () if !store.damage_so_far().await.is_empty() => Err("the store takes it for damage".into()),
            () => Ok(()),
        }
    }

    async fn survives(&self, cut: &PowerCut) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        cut.write_to(folder.path());
        let store = open(&SimulatedDisk::under(folder.path(), 0), folder.path()).await;
        self.is_kept_by(&store).await
    }
}

/// A start that fails is made again, as a service manager would.
async fn open(disk: &Arc<SimulatedDisk>, folder: &Path) -> Store {
    let attempt = || Store::open_on(disk.clone(), folder, tempfile::tempfile().unwrap());
    match attempt().await {
        Ok(store) => store,
        Err(_) => attempt().await.unwrap(),
    }
}

/// Runs the workload, and checks the power cuts during each step, or with `fault`, those from the fault on.
/// Returns how many calls the disk got.
async fn run(seed: u64, fault: Option<(usize, Fault)>, left_out: Option<(Step, Call)>) -> Result<usize, String> {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
    let disk = SimulatedDisk::under(folder.path(), seed);
    disk.plan(|plan| plan.fault = fault);
    let (store, mut promised) = (open(&disk, folder.path()).await, Promised::default());
    promised.states.push(BTreeMap::new());
    for step in WORKLOAD {
        let left_out = left_out.filter(|(kind, _)| std::mem::discriminant(kind) == std::mem::discriminant(&step));
        disk.plan(|plan| (plan.left_out, plan.cuts_power) = (left_out.map(|(_, call)| call), fault.is_none()));
        let mut saved = None;
        match step {
            Step::Commits(count) => {
                let batches: Vec<_> = (0..count).map(|_| promised.begin_commit(&mut random)).collect();
                futures_util::future::join_all(batches.into_iter().map(|batch| store.commit(batch))).await;
            }
            Step::Attachment => {
                let (id, bytes) =
                    (ConversationId::stored(&format!("web:{}", random.u32(..))), vec![random.u8(1..); 900]);
                let attachment =
                    store.save_attachment(&id, Secrets::default().redact("a.txt".to_owned()), bytes.clone()).await;
                saved = attachment.ok().map(|attachment| (files::root(Path::new("")).join(attachment.file), bytes));
            }
            Step::Checkpoint => drop(store.settle().await),
            Step::Snapshot => drop(store.engine.wipe_removed().await),
        }
        let context = |why| format!("{why}: seed {seed}, {step:?}, {fault:?}");
        for cut in disk.take_power_cuts() {
            promised.survives(&cut).await.map_err(context)?;
        }
        promised.states.drain(..promised.states.len() - 1);
        promised.attachments.extend(saved);
        promised.is_kept_by(&store).await.map_err(context)?;
        if fault.is_none() || disk.has_just_failed() || step == WORKLOAD[WORKLOAD.len() - 1] {
            for cut in disk.cut_power() {
                promised.survives(&cut).await.map_err(context)?;
            }
        }
    }
    Ok(disk.calls())
}

#[tokio::test]
async fn a_power_cut_at_any_write_or_sync_keeps_all_that_was_acknowledged() {
    for seed in 0..2 {
        assert!(run(seed, None, None).await.unwrap() > 30);
    }
}

#[tokio::test]
async fn a_failure_or_short_write_at_any_write_or_sync_keeps_all_that_was_acknowledged() {
    let calls = run(7, Some((usize::MAX, Fault::Failure)), None).await.unwrap();
    for call in 0..calls {
        for fault in [Fault::Failure, Fault::ShortWrite] {
            run(7, Some((call, fault)), None).await.unwrap();
        }
    }
}

#[tokio::test]
async fn something_is_lost_if_any_kind_of_sync_is_taken_out() {
    for step in [Step::Commits(1), Step::Attachment, Step::Snapshot] {
        for call in [Call::Sync, Call::SyncFolder] {
            assert!(run(0, None, Some((step, call))).await.is_err(), "{step:?} does without {call:?}");
        }
    }
}

#[tokio::test]
async fn a_store_that_is_dropped_while_it_cannot_write_leaves_no_writer_behind() {
    let folder = tempfile::tempdir().unwrap();
    let disk = SimulatedDisk::under(folder.path(), 0);
    let store = open(&disk, folder.path()).await;
    disk.plan(|plan| plan.refuses_all = true);
    assert!(store.salted().await.is_err());
    assert_eq!(Arc::strong_count(&disk), 1);
}
