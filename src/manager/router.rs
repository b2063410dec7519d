//! Takes each event to the one actor of its conversation.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;

use super::actor;
use super::feed::Subscription;
use super::state::{DedupKey, Manager, QueuedEvent};
use crate::conversation::access;
use crate::model::{Actor, ConversationId, Event, Receipt, Right, WEB};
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
    pub fn can_reach(&self, id: &ConversationId) -> bool {
        let config = self.config();
        let known = |channel: &crate::config::ChannelConfig| {
            let chat = id.address().chat;
            let listed = channel.allow.ids.contains(&chat) || channel.groups.contains(&chat);
            listed && channel.platform.chats_by_id || self.store.state(id).is_some()
        };
        let exists = id.task().is_none() || self.store.state(id).is_some();
        exists && (id.channel() == WEB || config.channels.get(id.channel()).is_some_and(known))
    }

    /// Has each conversation in which someone may have lost a right look at that now, and not at its next message.
    pub(super) fn recheck_rights(self: &Arc<Self>) {
        let config = self.config();
        let has_lapsed = |(id, rights): &(ConversationId, Vec<(Actor, Right)>)| {
            let roster = self.roster(&config, id.channel());
            rights.iter().any(|(actor, right)| !access::holds(actor, *right, &roster))
        };
        let mut affected: BTreeSet<_> = lock(&self.actors).keys().cloned().collect();
        affected.extend(self.store.rights_in_use().filter(has_lapsed).map(|(id, _)| id));
        affected.iter().for_each(|id| self.post(id, Event::RightsChanged));
    }

    pub fn subscribe(&self, id: &ConversationId) -> Subscription {
        self.feeds.subscribe(id, || self.conversation(id))
    }
}
