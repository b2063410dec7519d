//! What a store does, whichever engine it has.

use std::collections::HashSet;
use std::ops::{Bound, RangeBounds};
use std::time::{Duration, SystemTime};

use tokio_stream::StreamExt;

use super::locks::wait_until_unlocked;
use super::map::{Map, any_key, change_some, everything, read};
use super::postgres::Server;
use crate::files;
use crate::model::{ConversationId, Secrets, Write};
use crate::store::{Batch, Database, Direction, Store, backup, restore};

macro_rules! on_both_engines {
    ($($test:ident),*) => {
        mod embedded {$(
            #[tokio::test]
            async fn $test() {
                super::$test(super::Place::new(None)).await;
            }
        )*}
        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs PostgreSQL: run tests/run-real"]
            async fn $test() {
                super::$test(super::Place::new(Some(super::Server::start()))).await;
            }
        )*}
    };
}

on_both_engines!(
    it_reads_as_a_map_would_through_upkeep_and_restarts,
    long_keys_and_large_values_come_back_whole,
    commits_at_once_land_in_order,
    attachments_are_kept_backed_up_erased_and_expired
);

struct Place {
    folder: tempfile::TempDir,
    server: Option<Server>,
}

impl Place {
    fn new(server: Option<Server>) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), server }
    }

    fn database(&self) -> Option<Database> {
        let (url, lease) = (self.server.as_ref()?.url(), Duration::from_secs(60));
        Some(Database::parse(&url, self.folder.path(), lease, &mut Secrets::default()).unwrap())
    }

    async fn open(&self) -> Store {
        wait_until_unlocked(&self.folder.path().join("lock"));
        Store::open_briefly(self.folder.path(), self.database().as_ref()).await.unwrap()
    }

    async fn reopen(&self, store: Store) -> Store {
        store.hand_over().await;
        drop(store);
        self.open().await
    }
}

async fn it_reads_as_a_map_would_through_upkeep_and_restarts(place: Place) {
    let (mut store, random) = (place.open().await, &mut fastrand::Rng::with_seed(1));
    let mut map = everything(&*store.engine).await;
    for step in 0..600 {
        match random.u8(..20) {
            0 => store.settle().await.unwrap(),
            1 => store.engine.wipe_removed().await.unwrap(),
            2 => store = place.reopen(store).await,
            3 => {
                let (export, before) = (store.engine.export().await.unwrap(), map.clone());
                change_some(&*store.engine, &mut map, random).await;
                store.engine.wipe_removed().await.unwrap();
                let exported = tokio::task::spawn_blocking(|| export.map(Result::unwrap).collect::<Map>());
                assert_eq!(exported.await.unwrap(), before, "step {step}");
            }
            _ => change_some(&*store.engine, &mut map, random).await,
        }
        let (key, keys) = (any_key(random), (Bound::Included(any_key(random)), Bound::Excluded(any_key(random))));
        assert_eq!(store.engine.get(&key).await.as_ref(), map.get(&key), "step {step}");
        let mut expected: Vec<_> = map.clone().into_iter().filter(|(key, _)| keys.contains(key)).collect();
        assert_eq!(read(&*store.engine, keys.clone(), Direction::Forwards, random.usize(1..9)).await, expected);
        expected.reverse();
        assert_eq!(read(&*store.engine, keys, Direction::Backwards, random.usize(1..9)).await, expected, "step {step}");
    }
    assert!(!place.folder.path().join("set-aside").exists());
}

async fn long_keys_and_large_values_come_back_whole(place: Place) {
    let (store, mut random) = (place.open().await, fastrand::Rng::with_seed(2));
    let (mut map, stem): (_, Vec<_>) = (everything(&*store.engine).await, (0..5000).map(|_| random.u8(..)).collect());
    for last in 0..12 {
        let (key, value) = ([b"k", &stem[..], &[last]].concat(), vec![last; 1 + 300_000 * usize::from(last % 4)]);
        store.engine.commit(vec![(key.clone(), Some(value.clone()))]).await;
        map.insert(key, value);
    }
    let store = place.reopen(store).await;
    assert!(everything(&*store.engine).await == map);
    for (key, value) in &map {
        assert!(store.engine.get(key).await.as_ref() == Some(value));
    }
}

async fn commits_at_once_land_in_order(place: Place) {
    let store = place.open().await;
    let commit = |n: u32| {
        let own = (format!("o{n}").into_bytes(), Some(b"1".into()));
        store.engine.commit(vec![(b"k".into(), (!n.is_multiple_of(3)).then(|| n.to_string().into_bytes())), own])
    };
    let reads = futures_util::future::join_all((0..20).map(|_| store.engine.get(b"k")));
    tokio::join!(reads, futures_util::future::join_all((1..=20).map(commit)));
    assert_eq!(store.engine.get(b"k").await.unwrap(), b"20");
    let store = place.reopen(store).await;
    assert_eq!(store.engine.get(b"k").await.unwrap(), b"20");
    assert_eq!(store.scan(b"o".to_vec()..b"p".to_vec(), Direction::Forwards).collect::<Vec<_>>().await.len(), 20);
}

async fn attachments_are_kept_backed_up_erased_and_expired(place: Place) {
    let (store, chats) = (place.open().await, ["web:a", "web:b", "web:c"].map(ConversationId::stored));
    let mut saved = Vec::new();
    for id in &chats {
        let name = Secrets::default().redact("笔记.txt".to_owned());
        saved.push(store.save_attachment(id, name, id.as_str().into()).await.unwrap().file);
    }
    let file = place.folder.path().join("backup");
    store.back_up(std::fs::File::create(&file).unwrap()).await.unwrap();
    assert_eq!(backup::verify(&file).unwrap(), (0, 3));
    store.hand_over().await;
    drop(store);
    wait_until_unlocked(&place.folder.path().join("lock"));
    restore(&file, place.folder.path(), place.database().as_ref(), true).await.unwrap();

    let (store, root) = (place.open().await, files::root(place.folder.path()));
    for (id, file) in chats.iter().zip(&saved) {
        assert_eq!(store.read_attachment(file).await.unwrap(), id.as_str().as_bytes());
        store.fetch_attachments(id).await;
        assert_eq!(std::fs::read_to_string(root.join(file)).unwrap(), id.as_str());
    }
    let mut batch = Batch::default();
    batch.write(&chats[0], Write::Erase);
    store.commit(batch).await;
    store.remove_erased(&chats[0]).await;
    let (hour, in_use) = (Duration::from_secs(3600), HashSet::from([files::folder(&chats[2])]));
    assert_eq!(store.remove_attachments_before(SystemTime::now() - hour, HashSet::new()).await, 0);
    assert_eq!(store.remove_attachments_before(SystemTime::now() + hour, in_use).await, 1);
    for (file, is_kept) in saved.iter().zip([false, false, true]) {
        assert_eq!((store.read_attachment(file).await.is_ok(), root.join(file).exists()), (is_kept, is_kept));
    }
}
