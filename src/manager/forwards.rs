//! Takes forwards, and the gateway's own notices, to their conversations.

use std::sync::Arc;

use super::access;
use super::state::{DedupKey, Manager};
use crate::model::{ConversationId, Event, Forward, JobResult, Outgoing, Payload, Post, Recipient};

impl Manager {
    pub(super) fn admin_chats(&self, channel: &str) -> Vec<ConversationId> {
        access::admins(&self.store, &self.config(), channel).into_iter().map(|(_, chat)| chat).collect()
    }

    pub(super) async fn notify(self: &Arc<Self>, chat: &ConversationId, post: Post) {
        let _ = self.submit(chat, Event::Forwarded(Payload::Show(Outgoing::Post(post))), None).await;
    }

    /// It takes its place in each receiver's order before this returns, so forwards arrive as they were sent.
    pub(super) fn forward(self: &Arc<Self>, from: &ConversationId, forward: Forward) {
        if !matches!(forward.payload, Payload::Session(_)) {
            return self.submit_forward(from, forward);
        }
        // A session never has two processes.
        let (manager, from) = (Arc::clone(self), from.clone());
        tokio::spawn(async move {
            manager.runtimes.vacate(&from).await;
            manager.submit_forward(&from, forward);
        });
    }

    fn submit_forward(self: &Arc<Self>, from: &ConversationId, Forward { number, to, payload }: Forward) {
        let words = self.config().chats_on(from.channel()).words;
        let (receivers, mut reply) = match to {
            Recipient::Admins => {
                let admins = self.admin_chats(from.channel());
                let reply =
                    matches!(payload, Payload::Show(Outgoing::Post(_))).then(|| words.admins_asked(!admins.is_empty()));
                (admins, reply)
            }
            Recipient::Conversation(id) => match ConversationId::stored(&id) {
                id if id.root() == from.root() || self.store.state(&id).is_some() => (vec![id], None),
                _ => (Vec::new(), Some(words.no_such_chat())),
            },
        };
        let submit = |to: ConversationId| {
            let once = DedupKey { key: format!("parcel/{from}/{number}"), digest: None, route: None };
            // What a chat's own task replies is shown in the chat anyway.
            (to.root() != from.root(), self.submit(&to, Event::Forwarded(payload.clone()), Some(once)))
        };
        let (commits, manager, from): (Vec<_>, _, _) =
            (receivers.into_iter().map(submit).collect(), Arc::clone(self), from.clone());
        tokio::spawn(async move {
            for (elsewhere, commit) in commits {
                // In a shutdown it stays with its sender, until the next start.
                let Ok(receipt) = commit.await else { return };
                reply = reply.or(receipt.filter(|_| elsewhere).and_then(|receipt| receipt.reply));
            }
            manager.post(&from, Event::JobDone(JobResult::Forwarded(number, reply)));
        });
    }
}
