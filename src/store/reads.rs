//! Typed reads of conversations and their outboxes.

use std::collections::BTreeSet;
use std::ops::{Bound, RangeBounds};

use jiff::Timestamp;
use threadline_channels::Address;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::Direction::{self, Backwards, Forwards};
use super::engine::LOST;
use super::handle::{Scan, Store, count};
use super::keys;
use super::keys::Kind;
use super::records::{Pointer, Seen, SentCopy, Stored, Undelivered};
use crate::model::{
    CardId, ConversationId, Draft, DraftId, Entry, EntryId, LedgerRow, Outgoing, OutgoingId, RequestId, Session,
    SessionId, State, ToolOutput, Write,
};

impl Store {
    async fn load<T: Stored>(&self, key: &[u8]) -> Option<T> {
        self.get(key).await.map(T::from_record)
    }

    /// Adds one of a conversation's writes to `batch`.
    pub async fn stage(&self, batch: &mut Batch, id: &ConversationId, write: Write) {
        match write {
            Write::Spent(sender, spent) => self.spend(batch, id, &sender, &spent).await,
            plain => batch.write(id, plain),
        }
    }

    pub async fn state(&self, id: &ConversationId) -> Option<State> {
        self.load(&keys::of(Kind::State, id)).await
    }

    /// Decodes each conversation's records, so that any that cannot be read are set aside now.
    pub async fn read_everything(&self) {
        let mut states = self.all(Kind::State);
        while let Some((key, _)) = states.next().await {
            let id = keys::conversation(&key);
            self.drafts(&id, &self.state(&id).await.unwrap_or_default()).await;
            count(self.transcript(&id, .., Forwards)).await;
            count(self.past_sessions(&id)).await;
        }
    }

    pub async fn knows(&self, id: &ConversationId) -> bool {
        self.engine.get(&keys::of(Kind::State, id)).await.is_some()
    }

    pub async fn draft(&self, id: &ConversationId, draft: DraftId) -> Option<Draft> {
        self.load(&keys::numbered(Kind::Draft, id, draft)).await
    }

    /// Those that `state` refers to.
    pub async fn drafts(&self, id: &ConversationId, state: &State) -> Vec<Draft> {
        let mut drafts = Vec::new();
        for draft in state.drafts().collect::<BTreeSet<_>>() {
            drafts.extend(self.draft(id, draft).await);
        }
        drafts
    }

    /// In the order of their ids.
    pub fn conversations(&self, after: Option<&ConversationId>) -> Scan<(ConversationId, State)> {
        let start = after.map_or(vec![Kind::State as u8], |id| keys::of(Kind::State, id));
        let records = self.scan((Bound::Excluded(start), Bound::Excluded(keys::end_of(Kind::State))), Forwards);
        let states = self.decoded(records, |key, state| (keys::conversation(key), State::from_record(state)));
        Box::pin(states.filter(|(_, state)| !state.erased))
    }

    /// The conversations in which a restart has something to do.
    pub async fn unfinished(&self) -> Vec<ConversationId> {
        self.all(Kind::Unfinished).map(|(key, _)| keys::conversation(&key)).collect().await
    }

    pub async fn past_session(&self, id: &ConversationId, session: SessionId) -> Option<Session> {
        self.load(&keys::numbered(Kind::Session, id, session)).await
    }

    /// Newest first.
    pub fn past_sessions(&self, id: &ConversationId) -> Scan<Session> {
        let records = self.scan(keys::all_of(Kind::Session, id.as_str()), Backwards);
        self.decoded(records, |_, session| Session::from_record(session))
    }

    /// Forwards is oldest first.
    pub fn transcript(
        &self,
        id: &ConversationId,
        entries: impl RangeBounds<EntryId>,
        direction: Direction,
    ) -> Scan<Entry> {
        self.decoded(self.numbered(Kind::Entry, id, entries, direction), |_, entry| Entry::from_record(entry))
    }

    pub async fn tool_output(&self, id: &ConversationId, entry: EntryId) -> Option<ToolOutput> {
        self.get(&keys::numbered(Kind::ToolOutput, id, entry)).await
    }

    pub fn ledger(&self, since: Timestamp) -> Scan<(ConversationId, LedgerRow)> {
        let records = self.scan(keys::timed(Kind::Ledger, since)..keys::end_of(Kind::Ledger), Forwards);
        self.decoded(records, |key, row| (keys::ledger_conversation(key), LedgerRow::from_record(row)))
    }

    pub async fn seen(&self, id: &ConversationId, key: &str) -> Option<Seen> {
        self.load(&keys::named(Kind::Seen, id.as_str(), key)).await
    }

    /// The oldest item of the outbox between those numbers.
    pub async fn next_outgoing(
        &self,
        id: &ConversationId,
        first: OutgoingId,
        last: OutgoingId,
    ) -> Option<(OutgoingId, Outgoing)> {
        let records = (first <= last).then(|| self.numbered(Kind::Outbox, id, first..=last, Forwards))?;
        self.decoded(records, |key, outgoing| (keys::number(key), Outgoing::from_record(outgoing))).next().await
    }

    /// Each item of the outbox, by its conversation and number.
    pub fn outbox(&self) -> Scan<(ConversationId, OutgoingId)> {
        Box::pin(
            self.all(Kind::Outbox)
                .filter(|(_, value)| value != LOST)
                .map(|(key, _)| (keys::conversation(&key), keys::number(&key))),
        )
    }

    pub async fn parts_sent(&self, id: &ConversationId, outgoing: OutgoingId) -> usize {
        self.get(&keys::numbered(Kind::PartsSent, id, outgoing)).await.unwrap_or(0)
    }

    /// The platform's id for a card.
    pub async fn card(&self, id: &ConversationId, card: CardId) -> Option<String> {
        self.get(&keys::numbered(Kind::Card, id, card)).await
    }

    pub async fn undelivered(&self, id: &ConversationId) -> usize {
        count(self.owned_by(Kind::Undelivered, id.as_str())).await
    }

    /// All that was set aside, with its conversation and number.
    pub fn set_aside(&self) -> Scan<(ConversationId, OutgoingId, Undelivered)> {
        self.decoded(self.all(Kind::Undelivered), |key, item| {
            (keys::conversation(key), keys::number(key), Undelivered::from_record(item))
        })
    }

    /// The previews that are still in a chat, with the platform's ids for them.
    pub fn previews(&self) -> Scan<(ConversationId, String)> {
        self.decoded(self.all(Kind::Preview), |key, message| (keys::conversation(key), message))
    }

    /// Where the conversation's messages go now.
    pub async fn address(&self, id: &ConversationId) -> Address {
        let Address { chat, topic, .. } = id.address();
        let chat = self.get(&keys::named(Kind::Moved, id.channel(), &chat)).await.unwrap_or(chat);
        Address { chat, topic, route: self.get(&keys::of(Kind::Route, id)).await }
    }

    /// The id that `chat` had before the platform moved it.
    pub async fn former(&self, channel: &str, chat: &str) -> Option<String> {
        self.get(&keys::named(Kind::Former, channel, chat)).await
    }

    pub async fn copy(&self, id: &ConversationId, message: &str) -> Option<String> {
        self.get(&keys::named(Kind::Copy, id.as_str(), message)).await.map(|copy: SentCopy| copy.text)
    }

    pub async fn linked(&self, code: &str) -> Option<ConversationId> {
        self.get(&keys::named(Kind::Link, code, ""))
            .await
            .map(|link: Pointer| ConversationId::stored(&link.conversation))
    }

    pub async fn request_floor(&self) -> RequestId {
        self.get(&[Kind::RequestFloor as u8]).await.unwrap_or_default()
    }

    pub async fn is_claimed(&self, runtime_id: &str) -> bool {
        self.get::<Pointer>(&keys::named(Kind::Claim, runtime_id, "")).await.is_some()
    }

    /// The id to which a username is pinned.
    pub async fn pinned(&self, channel: &str, name: &str) -> Option<String> {
        self.get(&keys::named(Kind::Pin, channel, name)).await
    }
}
