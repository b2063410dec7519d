//! Takes each event to the one actor of its conversation.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio_stream::StreamExt;
use tracing::Instrument;

use super::actor;
use super::feed::Subscription;
use super::state::{DedupKey, Manager, QueuedEvent};
use crate::conversation::access;
use crate::model::{ConversationId, Event, Receipt, WEB};
use crate::sync::lock;

impl Manager {
    pub(super) fn post(self: &Arc<Self>, id: &ConversationId, event: Event) {
        self.route(id, QueuedEvent { event, dedup: None, done: None });
    }

    /// Takes its place in the conversation's order at once. The receiver hears after the commit, or not at all if
    /// the gateway is shutting down.
    pub fn submit(
        self: &Arc<Self>,
        id: &ConversationId,
        event: Event,
        dedup: Option<DedupKey>,
    ) -> oneshot::Receiver<Option<Receipt>> {
        let (done, committed) = oneshot::channel();
        if !self.is_draining() {
            self.route(id, QueuedEvent { event, dedup, done: Some(done) });
        }
        committed
    }

    pub(super) fn route(self: &Arc<Self>, id: &ConversationId, queued: QueuedEvent) {
        let mut actors = lock(&self.actors);
        if actors.get(id).is_none_or(mpsc::UnboundedSender::is_closed) {
            let (sender, events) = mpsc::unbounded_channel();
            actors.insert(id.clone(), sender);
            tokio::spawn(actor::run(Arc::clone(self), id.clone(), events).instrument(id.span()));
        }
        if let Some(actor) = actors.get(id) {
            let _ = actor.send(Box::new(queued));
        }
    }

    /// Whether the API may write to `id`: a web chat, or a chat that its channel knows.
    pub async fn can_reach(&self, id: &ConversationId) -> bool {
        let (config, stored) = (self.config(), self.store.knows(id).await);
        let known = |channel: &crate::config::ChannelConfig| {
            let chat = id.address().chat;
            let listed = channel.allow.ids.contains(&chat) || channel.groups.contains(&chat);
            listed && channel.platform.chats_by_id || stored
        };
        (id.task().is_none() || stored) && (id.channel() == WEB || config.channels.get(id.channel()).is_some_and(known))
    }

    /// Has each conversation in which someone may have lost a right look at that now, and not at its next message.
    pub(super) async fn recheck_rights(self: &Arc<Self>) {
        let (config, mut in_use) = (self.config(), self.store.rights_in_use());
        let mut affected: BTreeSet<_> = lock(&self.actors).keys().cloned().collect();
        while let Some((id, rights)) = in_use.next().await {
            let roster = self.roster(&config, id.channel()).await;
            affected.extend(rights.iter().any(|(actor, right)| !access::holds(actor, *right, &roster)).then_some(id));
        }
        affected.iter().for_each(|id| self.post(id, Event::RightsChanged));
    }

    pub async fn subscribe(self: &Arc<Self>, id: &ConversationId) -> Subscription {
        let subscription = self.feeds.subscribe(id, async { self.conversation(id).await.0 }).await;
        // What a running turn is doing is not stored. Its actor publishes that after any event.
        if subscription.feed.borrow().turn.is_some() {
            let _ = self.store.unless_stalled(self.submit(id, Event::Tick, None)).await;
        }
        subscription
    }
}
