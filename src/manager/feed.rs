//! Tells those who watch a conversation that it has moved on. Entries themselves are read from the store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::conversation::Conversation;
use crate::model::{ConversationId, DraftId, EntryId, Progress, TurnId};
use crate::sync::lock;

#[derive(Clone, Default, PartialEq)]
pub struct Feed {
    /// The transcript is on disk up to this entry.
    pub last_entry: EntryId,
    pub turn: Option<TurnId>,
    /// The inputs that are being answered, or will be with no further ado.
    pub pending: Vec<DraftId>,
    pub progress: Option<Progress>,
}

impl Feed {
    fn of(conversation: &Conversation) -> Self {
        let state = conversation.state();
        let in_turn = state.turn.iter().flat_map(|turn| turn.inputs.iter().chain(&turn.steers)).copied();
        Self {
            last_entry: state.issued.entry,
            turn: state.turn.as_ref().map(|turn| turn.id),
            pending: in_turn
                .chain(state.queue.iter().filter(|queued| !queued.held).map(|queued| queued.draft))
                .collect(),
            progress: conversation.progress(),
        }
    }
}

#[derive(Default)]
pub(super) struct Feeds(Mutex<HashMap<ConversationId, watch::Sender<Feed>>>);

impl Feeds {
    pub fn publish(&self, id: &ConversationId, conversation: &Conversation) {
        if let Some(feed) = lock(&self.0).get(id) {
            feed.send_replace(Feed::of(conversation));
        }
    }
}

pub struct Subscription {
    feeds: Arc<Feeds>,
    id: ConversationId,
    pub feed: watch::Receiver<Feed>,
}

impl Feeds {
    pub async fn subscribe(
        self: &Arc<Self>,
        id: &ConversationId,
        stored: impl Future<Output = Conversation>,
    ) -> Subscription {
        let (feed, subscription) = {
            let mut feeds = lock(&self.0);
            let feed = feeds.entry(id.clone()).or_default();
            (feed.clone(), Subscription { feeds: Arc::clone(self), id: id.clone(), feed: feed.subscribe() })
        };
        let stored = Feed::of(&stored.await);
        // What the actor has published meanwhile is newer.
        feed.send_if_modified(|feed| *feed == Feed::default() && std::mem::replace(feed, stored) != *feed);
        subscription
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut feeds = lock(&self.feeds.0);
        if feeds.get(&self.id).is_some_and(|feed| feed.receiver_count() == 1) {
            feeds.remove(&self.id);
        }
    }
}
