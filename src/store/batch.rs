//! Writes that land together or not at all.

use jiff::Timestamp;
use serde::Serialize;

use super::engine::{Change, Key};
use super::json;
use super::keys::{self, Kind};
use super::records::{Erasure, Pointer, Seen, SentCopy, Stored, Undelivered};
use crate::model::{Audited, CardId, ConversationId, Outgoing, OutgoingId, Redacted, Write};

#[derive(Default)]
pub struct Batch {
    pub(super) changes: Vec<Change>,
    /// Why a record was left out. Such a batch is not whole, and should not be committed.
    pub unstorable: Option<String>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// `None` removes the record.
    pub(super) fn set(&mut self, key: Key, record: Option<impl Serialize>) {
        self.add(key, record.map(|record| serde_json::to_vec(&record)).transpose());
    }

    /// These records hold what agents and people send, so each is read back before it is stored.
    pub(super) fn put<T: Stored>(&mut self, key: Key, value: T) {
        let encoded = serde_json::to_vec(&value.into_record());
        self.add(key, encoded.and_then(|bytes| json::decode::<T::Record>(&bytes).map(|_| Some(bytes))));
    }

    fn add(&mut self, key: Key, value: serde_json::Result<Option<Vec<u8>>>) {
        match value {
            Ok(value) => self.changes.push((key, value)),
            Err(error) => self.unstorable = Some(format!("{} ({error})", keys::describe(&key))),
        }
    }

    pub fn write(&mut self, id: &ConversationId, write: Write) {
        match write {
            Write::State(state) => {
                self.set(keys::of(Kind::Unfinished, id), state.is_unfinished().then_some(()));
                self.put(keys::of(Kind::State, id), *state);
            }
            Write::RightsInUse(rights) => {
                self.set(keys::of(Kind::RightsInUse, id), (!rights.is_empty()).then_some(rights))
            }
            Write::Draft(draft) => self.put(keys::numbered(Kind::Draft, id, draft.id), draft),
            Write::ForgetDraft(draft) => self.set(keys::numbered(Kind::Draft, id, draft), None::<()>),
            Write::PastSession(session) => self.put(keys::numbered(Kind::Session, id, session.id), session),
            Write::Entry(entry) => self.put(keys::numbered(Kind::Entry, id, entry.seq), entry),
            Write::ToolOutput(entry, output) => self.set(keys::numbered(Kind::ToolOutput, id, entry), Some(output)),
            Write::Outgoing(number, outgoing) => self.put(keys::numbered(Kind::Outbox, id, number), outgoing),
            Write::Resent(number) => self.set(keys::numbered(Kind::Undelivered, id, number), None::<()>),
            Write::Ledger(row) => self.put(keys::ledger(row.ended_at, id, row.turn), row),
            Write::Audit(record) => self.audit(&Audited { conversation: Some(id.to_string()), ..record }),
            Write::Link(code) => self.set(keys::named(Kind::Link, &code, ""), Some(Pointer::to(id))),
            Write::Claim(runtime_id) => self.set(keys::named(Kind::Claim, &runtime_id, ""), Some(Pointer::to(id))),
            Write::Erase => self
                .set(keys::named(Kind::Erasure, id.as_str(), &fastrand::u64(..).to_string()), Some(Erasure::Removing)),
            // This depends on what is stored, so `Store::stage` makes it.
            Write::Spent(..) => {}
        }
    }

    pub fn audit(&mut self, record: &Audited) {
        let nanos = record.at.subsec_nanosecond().to_be_bytes();
        self.set(
            [&keys::timed(Kind::Audit, record.at)[..], &nanos, &fastrand::u32(..).to_be_bytes()].concat(),
            Some(record),
        );
    }

    pub fn seen(&mut self, id: &ConversationId, key: &str, seen: Seen) {
        self.put(keys::named(Kind::Seen, id.as_str(), key), seen);
    }

    pub fn pin(&mut self, channel: &str, name: &str, person: &str) {
        self.set(keys::named(Kind::Pin, channel, name), Some(person));
    }

    pub fn route(&mut self, id: &ConversationId, route: &str) {
        self.set(keys::of(Kind::Route, id), Some(route));
    }

    pub fn moved(&mut self, channel: &str, old: &str, new: &str) {
        self.set(keys::named(Kind::Moved, channel, old), Some(new));
        self.set(keys::named(Kind::Former, channel, new), Some(old));
    }

    pub fn copy(&mut self, id: &ConversationId, message: &str, text: &str) {
        self.set(
            keys::named(Kind::Copy, id.as_str(), message),
            Some(SentCopy { at: Timestamp::now(), text: text.into() }),
        );
    }

    pub fn parts_sent(&mut self, id: &ConversationId, outgoing: OutgoingId, parts: Option<usize>) {
        self.set(keys::numbered(Kind::PartsSent, id, outgoing), parts);
    }

    pub fn remove_outgoing(&mut self, id: &ConversationId, outgoing: OutgoingId) {
        self.set(keys::numbered(Kind::Outbox, id, outgoing), None::<()>);
    }

    pub fn undelivered(
        &mut self,
        id: &ConversationId,
        number: OutgoingId,
        outgoing: Outgoing,
        reason: Redacted<String>,
    ) {
        let undelivered = Undelivered { at: Timestamp::now(), outgoing, reason: reason.into_inner() };
        self.put(keys::numbered(Kind::Undelivered, id, number), undelivered);
    }

    pub fn card(&mut self, id: &ConversationId, card: CardId, message: Option<&str>) {
        self.set(keys::numbered(Kind::Card, id, card), message);
    }

    pub fn preview(&mut self, id: &ConversationId, message: &str, shown: bool) {
        self.set(keys::named(Kind::Preview, id.as_str(), message), shown.then_some(message));
    }
}
