//! An engine beside a plain map.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::store::engine::{Direction, Engine, Key, KeyRange, Page, Record};

pub type Map = BTreeMap<Key, Vec<u8>>;

pub fn any_key(random: &mut fastrand::Rng) -> Key {
    vec![b'k', random.u8(..40)]
}

pub async fn change_some(engine: &dyn Engine, map: &mut Map, random: &mut fastrand::Rng) {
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

pub async fn read(engine: &dyn Engine, mut keys: KeyRange, direction: Direction, limit: usize) -> Vec<Record> {
    let mut all = Vec::new();
    loop {
        let Page { records, reached } = engine.page(&keys, direction, limit).await;
        all.extend(records);
        let Some(reached) = reached else { return all };
        *(if direction == Direction::Forwards { &mut keys.0 } else { &mut keys.1 }) = Bound::Excluded(reached);
    }
}

pub async fn everything(engine: &dyn Engine) -> Map {
    read(engine, (Bound::Unbounded, Bound::Unbounded), Direction::Forwards, 99).await.into_iter().collect()
}
