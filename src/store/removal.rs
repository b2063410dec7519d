//! Taking out the records that have grown old.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use tokio_stream::{Stream, StreamExt};

use super::batch::Batch;
use super::engine::{Direction, LOST, Record};
use super::handle::Store;
use super::json;
use super::keys::{self, Kind};

/// So that a sweep delays no other commit for long.
const REMOVALS_PER_COMMIT: usize = 500;

/// What is older than these goes.
pub struct Cutoffs {
    pub transcript: Timestamp,
    pub seen: Timestamp,
    pub usage: Timestamp,
    pub audit: Timestamp,
}

/// The time in any record that has one.
#[derive(Deserialize)]
struct Dated {
    #[serde(alias = "left_at", alias = "day")]
    at: Option<Timestamp>,
}

impl Store {
    pub async fn swept_at(&self) -> Option<Timestamp> {
        self.get(&[Kind::SweptAt as u8]).await
    }

    /// Returns how many records it removed.
    pub async fn sweep(&self, now: Timestamp, Cutoffs { transcript, seen, usage, audit }: &Cutoffs) -> usize {
        let (mut removal, mut states) = (Removal::new(self), self.all(Kind::State));
        while let Some((key, _)) = states.next().await {
            // Each transcript is in order of time, so only its old end is read.
            let entries = self.owned_by(Kind::Entry, keys::conversation(&key).as_str());
            removal.add(entries.take_while(|(_, entry)| is_before(entry, *transcript))).await;
        }
        let [last_week, last_month] =
            [7, 32].map(|days| now.checked_sub(SignedDuration::from_hours(days * 24)).unwrap_or(Timestamp::MIN));
        let dated: [(&[Kind], _); 4] = [
            (
                &[Kind::Session, Kind::ToolOutput, Kind::Claim, Kind::Copy, Kind::Undelivered, Kind::Acquaintance],
                *transcript,
            ),
            (&[Kind::Applicant, Kind::Link], last_week),
            (&[Kind::Spent, Kind::TopUp], last_month),
            (&[Kind::Seen], *seen),
        ];
        for (kinds, cutoff) in dated {
            for kind in kinds {
                removal.add(self.all(*kind).filter(|(_, record)| is_before(record, cutoff))).await;
            }
        }
        for (kind, cutoff) in [(Kind::Ledger, usage), (Kind::Audit, audit)] {
            removal.add(self.scan(vec![kind as u8]..keys::timed(kind, *cutoff), Direction::Forwards)).await;
        }
        removal.batch.set(vec![Kind::SweptAt as u8], Some(now));
        let removed = removal.finish().await;
        if removed > 0 {
            // The engine logs a failure, and tries again.
            let _ = self.engine.wipe_removed().await;
        }
        removed
    }
}

/// A record that has no readable date would otherwise stay for good, and keep the entries after it too.
fn is_before(record: &[u8], cutoff: Timestamp) -> bool {
    record == LOST || json::decode(record).map_or(true, |Dated { at }| at.is_some_and(|at| at < cutoff))
}

/// Removes any number of records, in commits of a bounded size.
pub(super) struct Removal<'s> {
    store: &'s Store,
    pub batch: Batch,
    count: usize,
}

impl<'s> Removal<'s> {
    pub fn new(store: &'s Store) -> Self {
        Self { store, batch: Batch::default(), count: 0 }
    }

    pub async fn add(&mut self, mut records: impl Stream<Item = Record> + Unpin) {
        while let Some((key, _)) = records.next().await {
            self.batch.changes.push((key, None));
            self.count += 1;
            self.commit_if_full().await;
        }
    }

    pub async fn commit_if_full(&mut self) {
        if self.batch.changes.len() >= REMOVALS_PER_COMMIT {
            self.store.commit(std::mem::take(&mut self.batch)).await;
        }
    }

    /// Commits what is left, and returns how many records went in all.
    pub async fn finish(self) -> usize {
        self.store.commit(self.batch).await;
        self.count
    }
}
