//! The engine against damage anywhere in its files.

use std::collections::BTreeSet;
use std::fs;

use tokio::sync::mpsc::UnboundedReceiver;

use super::*;
use crate::disk::RealDisk;
use crate::store::damage::{Damage, DamageLog, Loss};
use crate::store::engine::{Key, LOST};
use crate::store::tests::locks::wait_until_unlocked;
use crate::store::tests::map::{Map, change_some, everything};

fn open(data: &Path) -> (Embedded, UnboundedReceiver<Damage>) {
    let (damage, found) = DamageLog::new(data);
    let options = Options { disk: Arc::new(RealDisk), sync: Arc::default(), damage };
    (Embedded::open(&data.join("store"), options).unwrap(), found)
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
        // An index that is still locked would be built again.
        fs::read_dir(&store).unwrap().for_each(|entry| wait_until_unlocked(&entry.unwrap().path().join("db")));
        let names = BTreeSet::from_iter(files::FileName::all_in(&store).unwrap());
        let file = random.choice(names).unwrap().under(&store);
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
        let changed: BTreeSet<_> = map.keys().chain(after.keys()).filter(differs).collect();
        assert!(changed.len() <= if one_bit { 0 } else { 2 }, "seed {seed}: {changed:?}");
        assert!(!one_bit || lost.is_empty(), "seed {seed}");
        for key in changed {
            let covers = |loss: &Loss| match loss {
                Loss::Record(named) => named == key && after[key] == LOST,
                // Without the index, nothing says whose records were there.
                _ => without_index,
            };
            assert!(lost.iter().any(covers), "seed {seed}: {key:?} is not among {lost:?}");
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

/// The input is a list of steps, each of three bytes, which write a journal and spoil it.
#[test]
fn fuzz_journal() {
    crate::fuzzing::fuzz("journal", |input| {
        let (mut journal, mut written) = (Vec::new(), Vec::new());
        for &[step, a, b] in input.as_chunks().0.iter().take(64) {
            let at = usize::from(u16::from_le_bytes([a, b])) % journal.len().max(1);
            match step % 8 {
                0..=2 => {
                    let (key, value) =
                        (vec![b'k', a % 8], format!(r#"{{"text":"{}"}}"#, "ab".repeat(b.into())).into_bytes());
                    match step % 8 {
                        0 => frame::encode(&mut journal, &key, &value, step < 128),
                        1 => frame::encode_packed(&mut journal, &key, &value),
                        _ => frame::encode(&mut journal, &key, &[], step < 128),
                    }
                    written.push((key, value));
                }
                3 => journal.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << (step / 32)),
                4 => journal.iter_mut().skip(at).take((step / 8).into()).for_each(|byte| *byte = 0),
                5 => journal.truncate(at),
                6 => journal.extend_from_within(at..journal.len().min(at + usize::from(step))),
                _ => journal.extend([a, b]),
            }
        }
        let (file, name) = (tempfile::tempfile().unwrap(), files::FileName { number: 1, is_snapshot: false });
        crate::platform::files::write_all_at(&file, &journal, 0).unwrap();
        let file = files::DataFile { name, handle: Arc::new(file), length: journal.len() as u64 };
        let mut contents = Contents::of(&[(1, file)].into()).unwrap();
        while let Some(found) = contents.next().unwrap() {
            assert!(found.value == LOST || written.contains(&(found.key, found.value)), "a record was made up");
        }
    });
}
