//! Taking records out: all of one conversation, or all that has grown old.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use tokio_stream::{Stream, StreamExt};

use super::batch::Batch;
use super::engine::{Direction, Record};
use super::failure::decode;
use super::handle::Store;
use super::keys::{self, Kind};
use crate::model::ConversationId;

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
    /// Seen ids stay, or a redelivered message would run again. So does the day's count against the budgets.
    pub(super) async fn erase(&self, batch: &mut Batch, id: &ConversationId) {
        use Kind::*;
        for kind in [Draft, Card, Outbox, PartsSent, Session, Entry, Undelivered, Copy] {
            batch
                .changes
                .extend(self.owned_by(kind, id.as_str()).map(|(key, _)| (key, None)).collect::<Vec<_>>().await);
        }
        let booked = self.all(Ledger).filter(|(key, _)| keys::ledger_conversation(key) == *id);
        batch.changes.extend(booked.map(|(key, _)| (key, None)).collect::<Vec<_>>().await);
    }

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
        let last_week = now.checked_sub(SignedDuration::from_hours(7 * 24)).unwrap_or(Timestamp::MIN);
        let dated: [(&[Kind], _); 3] = [
            (&[Kind::Session, Kind::Claim, Kind::Copy, Kind::Undelivered], *transcript),
            (&[Kind::Spent, Kind::Applicant, Kind::Link], last_week),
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
        removal.finish().await
    }
}

fn is_before(record: &[u8], cutoff: Timestamp) -> bool {
    decode::<Dated>(record).at.is_some_and(|at| at < cutoff)
}

/// Removes any number of records, in commits of a bounded size.
struct Removal<'s> {
    store: &'s Store,
    batch: Batch,
    count: usize,
}

impl<'s> Removal<'s> {
    fn new(store: &'s Store) -> Self {
        Self { store, batch: Batch::default(), count: 0 }
    }

    async fn add(&mut self, mut records: impl Stream<Item = Record> + Unpin) {
        while let Some((key, _)) = records.next().await {
            self.batch.changes.push((key, None));
            self.count += 1;
            if self.batch.changes.len() >= REMOVALS_PER_COMMIT {
                self.store.commit(std::mem::take(&mut self.batch)).await;
            }
        }
    }

    /// Commits what is left, and returns how many records went in all.
    async fn finish(self) -> usize {
        self.store.commit(self.batch).await;
        self.count
    }
}
