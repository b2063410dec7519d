//! Taking records out: all of one conversation, or all that has grown old.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use sled::IVec;

use super::batch::Batch;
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
    pub(super) fn erase(&self, batch: &mut Batch, id: &ConversationId) {
        use Kind::*;
        let kinds = [Draft, Card, Outbox, PartsSent, Session, Entry, Undelivered, Copy];
        let own = kinds.into_iter().flat_map(|kind| self.owned_by(kind, id.as_str()));
        let booked = self.all(Ledger).filter(|(key, _)| keys::ledger_conversation(key) == *id);
        batch.0.extend(own.chain(booked).map(|(key, _)| (key.to_vec(), None)));
    }

    pub fn swept_at(&self) -> Option<Timestamp> {
        self.get(&[Kind::SweptAt as u8])
    }

    /// Blocks, and returns how many records it removed.
    pub fn sweep(&self, now: Timestamp, Cutoffs { transcript, seen, usage, audit }: &Cutoffs) -> usize {
        let is_before = |record: &IVec, cutoff| decode::<Dated>(record).at.is_some_and(|at| at < cutoff);
        let dated = |kind, cutoff| self.all(kind).filter(move |(_, record)| is_before(record, cutoff));
        let timed = |kind, cutoff| self.range(vec![kind as u8]..keys::timed(kind, cutoff));
        // Each transcript is in order of time, so only its old end is read.
        let entries = self.all(Kind::State).flat_map(|(key, _)| {
            self.owned_by(Kind::Entry, keys::conversation(&key).as_str())
                .take_while(|(_, entry)| is_before(entry, *transcript))
        });
        let last_week = now.checked_sub(SignedDuration::from_hours(7 * 24)).unwrap_or(Timestamp::MIN);
        let mut old = entries
            .chain(
                [Kind::Session, Kind::Claim, Kind::Copy, Kind::Undelivered]
                    .into_iter()
                    .flat_map(|kind| dated(kind, *transcript)),
            )
            .chain([Kind::Spent, Kind::Applicant, Kind::Link].into_iter().flat_map(|kind| dated(kind, last_week)))
            .chain(dated(Kind::Seen, *seen))
            .chain(timed(Kind::Ledger, *usage))
            .chain(timed(Kind::Audit, *audit))
            .map(|(key, _)| (key.to_vec(), None));
        let mut removed = 0;
        loop {
            let mut batch = Batch(old.by_ref().take(REMOVALS_PER_COMMIT).collect());
            let last = batch.0.len() < REMOVALS_PER_COMMIT;
            removed += batch.0.len();
            if last {
                batch.set(vec![Kind::SweptAt as u8], Some(now));
            }
            tokio::runtime::Handle::current().block_on(self.commit(batch));
            if last {
                return removed;
            }
        }
    }
}
