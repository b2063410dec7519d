//! Typed reads of conversations and their outboxes.

use std::ops::{Bound, RangeBounds};

use jiff::Timestamp;
use threadline_channels::Address;

use super::batch::Batch;
use super::failure::decode;
use super::handle::Store;
use super::keys;
use super::keys::Kind;
use super::records::{Pointer, Seen, SentCopy, Stored, Undelivered};
use crate::model::{
    CardId, ConversationId, Draft, DraftId, Entry, EntryId, LedgerRow, Outgoing, OutgoingId, RequestId, Session,
    SessionId, State, Write,
};

fn decode_stored<T: Stored>(bytes: &[u8]) -> T {
    T::from_record(decode(bytes))
}

impl Store {
    fn load<T: Stored>(&self, key: &[u8]) -> Option<T> {
        self.get(key).map(T::from_record)
    }

    /// Adds one of a conversation's writes to `batch`.
    pub fn stage(&self, batch: &mut Batch, id: &ConversationId, write: Write) {
        match write {
            Write::Spent(sender, spent) => self.spend(batch, id, &sender, &spent),
            Write::Erase => self.erase(batch, id),
            plain => batch.write(id, plain),
        }
    }

    pub fn state(&self, id: &ConversationId) -> Option<State> {
        self.load(&keys::of(Kind::State, id))
    }

    pub fn draft(&self, id: &ConversationId, draft: DraftId) -> Option<Draft> {
        self.load(&keys::numbered(Kind::Draft, id, draft))
    }

    /// In the order of their ids.
    pub fn conversations(
        &self,
        after: Option<&ConversationId>,
    ) -> impl Iterator<Item = (ConversationId, State)> + use<> {
        let start = after.map_or(vec![Kind::State as u8], |id| keys::of(Kind::State, id));
        let records = self.range((Bound::Excluded(start), Bound::Excluded(keys::end_of(Kind::State))));
        records
            .map(|(key, value)| (keys::conversation(&key), decode_stored::<State>(&value)))
            .filter(|(_, state)| !state.erased)
    }

    /// The conversations in which a restart has something to do.
    pub fn unfinished(&self) -> Vec<ConversationId> {
        self.all(Kind::Unfinished).map(|(key, _)| keys::conversation(&key)).collect()
    }

    pub fn past_session(&self, id: &ConversationId, session: SessionId) -> Option<Session> {
        self.load(&keys::numbered(Kind::Session, id, session))
    }

    /// Newest first.
    pub fn past_sessions(&self, id: &ConversationId) -> impl Iterator<Item = Session> + use<> {
        self.owned_by(Kind::Session, id.as_str()).rev().map(|(_, value)| decode_stored(&value))
    }

    /// Oldest first.
    pub fn transcript<R: RangeBounds<EntryId>>(
        &self,
        id: &ConversationId,
        entries: R,
    ) -> impl DoubleEndedIterator<Item = Entry> + use<R> {
        self.numbered(Kind::Entry, id, entries).map(|(_, value)| decode_stored(&value))
    }

    pub fn ledger(&self, since: Timestamp) -> impl Iterator<Item = (ConversationId, LedgerRow)> + use<> {
        let records = self.range(keys::timed(Kind::Ledger, since)..keys::end_of(Kind::Ledger));
        records.map(|(key, value)| (keys::ledger_conversation(&key), decode_stored(&value)))
    }

    pub fn seen(&self, id: &ConversationId, key: &str) -> Option<Seen> {
        self.load(&keys::named(Kind::Seen, id.as_str(), key))
    }

    /// The oldest item of the outbox between those numbers.
    pub fn next_outgoing(
        &self,
        id: &ConversationId,
        first: OutgoingId,
        last: OutgoingId,
    ) -> Option<(OutgoingId, Outgoing)> {
        let (key, value) = (first <= last).then(|| self.numbered(Kind::Outbox, id, first..=last).next())??;
        Some((keys::number(&key), decode_stored(&value)))
    }

    /// Each item of the outbox, by its conversation and number.
    pub fn outbox(&self) -> impl Iterator<Item = (ConversationId, OutgoingId)> + use<> {
        self.all(Kind::Outbox).map(|(key, _)| (keys::conversation(&key), keys::number(&key)))
    }

    pub fn parts_sent(&self, id: &ConversationId, outgoing: OutgoingId) -> usize {
        self.get(&keys::numbered(Kind::PartsSent, id, outgoing)).unwrap_or(0)
    }

    /// The platform's id for a card.
    pub fn card(&self, id: &ConversationId, card: CardId) -> Option<String> {
        self.get(&keys::numbered(Kind::Card, id, card))
    }

    pub fn undelivered(&self, id: &ConversationId) -> usize {
        self.owned_by(Kind::Undelivered, id.as_str()).count()
    }

    /// All that was set aside, with its conversation and number.
    pub fn set_aside(&self) -> impl Iterator<Item = (ConversationId, OutgoingId, Undelivered)> + use<> {
        self.all(Kind::Undelivered)
            .map(|(key, value)| (keys::conversation(&key), keys::number(&key), decode_stored(&value)))
    }

    /// The previews that are still in a chat, with the platform's ids for them.
    pub fn previews(&self) -> impl Iterator<Item = (ConversationId, String)> + use<> {
        self.all(Kind::Preview).map(|(key, value)| (keys::conversation(&key), decode(&value)))
    }

    /// Where the conversation's messages go now.
    pub fn address(&self, id: &ConversationId) -> Address {
        let Address { chat, topic, .. } = id.address();
        let chat = self.get(&keys::named(Kind::Moved, id.channel(), &chat)).unwrap_or(chat);
        Address { chat, topic, route: self.get(&keys::of(Kind::Route, id)) }
    }

    /// The id that `chat` had before the platform moved it.
    pub fn former(&self, channel: &str, chat: &str) -> Option<String> {
        self.get(&keys::named(Kind::Former, channel, chat))
    }

    pub fn copy(&self, id: &ConversationId, message: &str) -> Option<String> {
        self.get(&keys::named(Kind::Copy, id.as_str(), message)).map(|copy: SentCopy| copy.text)
    }

    pub fn linked(&self, code: &str) -> Option<ConversationId> {
        self.get(&keys::named(Kind::Link, code, "")).map(|link: Pointer| ConversationId::stored(&link.conversation))
    }

    pub fn request_floor(&self) -> RequestId {
        self.get(&[Kind::RequestFloor as u8]).unwrap_or_default()
    }

    pub fn is_claimed(&self, runtime_id: &str) -> bool {
        self.get::<Pointer>(&keys::named(Kind::Claim, runtime_id, "")).is_some()
    }

    /// The id to which a username is pinned.
    pub fn pinned(&self, channel: &str, name: &str) -> Option<String> {
        self.get(&keys::named(Kind::Pin, channel, name))
    }
}
