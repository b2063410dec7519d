//! The engine against a plain map, and against damage anywhere in its files.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Bound, RangeBounds};

use tokio::sync::mpsc::UnboundedReceiver;

use super::*;
use crate::disk::RealDisk;
use crate::store::damage::{Damage, DamageLog, Loss};
use crate::store::engine::{Key, LOST, Record};

type Map = BTreeMap<Key, Vec<u8>>;

fn open(data: &Path) -> (Embedded, UnboundedReceiver<Damage>) {
    let (damage, found) = DamageLog::new(data);
    let options = Options { disk: Arc::new(RealDisk), sync: Arc::default(), damage };
    (Embedded::open(&data.join("store"), options).unwrap(), found)
}

fn any_key(random: &mut fastrand::Rng) -> Key {
    vec![b'k', random.u8(..40)]
}

async fn change_some(engine: &Embedded, map: &mut Map, random: &mut fastrand::Rng) {
    let mut changes = Vec::new();
    for _ in 0..random.usize(1..6) {
        let (key, value) = (any_key(random), (random.u8(..3) > 0).then(|| random.u64(..).to_string().into_bytes()));
        match value.clone() {
            Some(value) => map.insert(key.clone(), value),
            None => map.remove(&key),
        };
        changes.push((key, value));
    }
    engine.commit(changes).await;
}

async fn read(engine: &Embedded, mut keys: KeyRange, direction: Direction, limit: usize) -> Vec<Record> {
    let mut all = Vec::new();
    loop {
        let Page { records, reached } = engine.page(&keys, direction, limit).await;
        all.extend(records);
        let Some(reached) = reached else { return all };
        *(if direction == Direction::Forwards { &mut keys.0 } else { &mut keys.1 }) = Bound::Excluded(reached);
    }
}

async fn everything(engine: &Embedded) -> Map {
    read(engine, (Bound::Unbounded, Bound::Unbounded), Direction::Forwards, 99).await.into_iter().collect()
}

#[tokio::test]
async fn it_reads_as_a_map_would_through_checkpoints_snapshots_and_restarts() {
    for seed in 0..4 {
        let (data, random, mut map) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(seed), Map::new());
        let mut engine = open(data.path()).0;
        for _ in 0..150 {
            match random.u8(..20) {
                0 => engine.settle().await.unwrap(),
                1 => engine.wipe_removed().await.unwrap(),
                2 => {
                    drop(engine);
                    engine = open(data.path()).0;
                }
                3 => {
                    let (export, before) = (engine.export().await.unwrap(), map.clone());
                    change_some(&engine, &mut map, random).await;
                    engine.wipe_removed().await.unwrap();
                    assert_eq!(export.map(Result::unwrap).collect::<Map>(), before, "seed {seed}");
                }
                _ => change_some(&engine, &mut map, random).await,
            }
            let (key, keys) = (any_key(random), (Bound::Included(any_key(random)), Bound::Excluded(any_key(random))));
            assert_eq!(engine.get(&key).await.as_ref(), map.get(&key), "seed {seed}");
            let mut expected: Vec<_> = map.clone().into_iter().filter(|(key, _)| keys.contains(key)).collect();
            assert_eq!(read(&engine, keys.clone(), Direction::Forwards, random.usize(1..9)).await, expected);
            expected.reverse();
            assert_eq!(read(&engine, keys, Direction::Backwards, random.usize(1..9)).await, expected, "seed {seed}");
        }
        assert!(!data.path().join("set-aside").exists());
    }
}

#[tokio::test]
async fn damage_anywhere_costs_only_what_it_touches_and_is_reported() {
    for seed in 0..60 {
        let (data, random, mut map) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(seed), Map::new());
        let engine = open(data.path()).0;
        for round in 0..30 {
            change_some(&engine, &mut map, random).await;
            if round == 20 {
                engine.wipe_removed().await.unwrap();
            }
        }
        engine.settle().await.unwrap();
        drop(engine);

        let (store, one_bit) = (data.path().join("store"), seed % 3 == 0);
        let file = random.choice(files::FileName::all_in(&store).unwrap()).unwrap().under(&store);
        let mut bytes = fs::read(&file).unwrap();
        let at = random.usize(..bytes.len());
        match one_bit {
            true => bytes[at] ^= 1 << random.u8(..8),
            false => bytes.iter_mut().skip(at).take(16).for_each(|byte| *byte ^= random.u8(1..) | 0x11),
        }
        fs::write(&file, bytes).unwrap();
        let without_index = random.bool();
        if without_index {
            fs::remove_file(store.join(seal::SEAL)).unwrap();
        }

        let (engine, mut found) = open(data.path());
        engine.check().await.unwrap();
        let (after, lost) = (everything(&engine).await, found.try_recv().expect("damage is reported").lost);
        let differs = |key: &&Key| map.get(*key) != after.get(*key);
        let changed: std::collections::BTreeSet<_> = map.keys().chain(after.keys()).filter(differs).collect();
        assert!(changed.len() <= if one_bit { 0 } else { 2 }, "seed {seed}: {changed:?}");
        assert!(!one_bit || lost.is_empty(), "seed {seed}");
        for key in changed {
            let covers = |loss: &Loss| match loss {
                Loss::Record(named) => named == key && after[key] == LOST,
                // Without the index, nothing says whose records were there.
                _ => without_index,
            };
            assert!(lost.iter().any(covers), "seed {seed}: {key:?} went in silence");
        }
        engine.check().await.unwrap();
        assert!(found.try_recv().is_err(), "seed {seed}: the repair did not last");
    }
}

#[tokio::test]
async fn a_record_that_was_read_as_lost_is_reported_although_it_has_been_replaced() {
    let data = tempfile::tempdir().unwrap();
    let ((engine, mut found), journal) = (open(data.path()), data.path().join("store/journal-000001"));
    engine.commit(vec![(b"key".into(), Some(b"12345678".into()))]).await;
    let spoiled = [&fs::read(&journal).unwrap()[..frame::HEAD + 3], b"????????"].concat();
    fs::write(journal, spoiled).unwrap();
    // A file in the folder's place keeps the repair from going through before the record is replaced.
    fs::write(data.path().join("set-aside"), "").unwrap();
    assert_eq!(engine.get(b"key").await.unwrap(), LOST);
    engine.commit(vec![(b"key".into(), Some(b"1".into()))]).await;
    engine.check().await.unwrap_err();
    fs::remove_file(data.path().join("set-aside")).unwrap();
    engine.check().await.unwrap();
    assert!(matches!(&found.try_recv().unwrap().lost[..], [Loss::Record(key)] if key == b"key"));
}
