//! Takes forwards, and the gateway's own notices, to their conversations.

use std::sync::Arc;

use super::state::{DedupKey, Manager};
use crate::model::{
    Body, Buttons, CommandNotice, ConversationId, Event, Forward, JobResult, Notice, Outgoing, Payload, Post,
    Recipient, RequestNotice,
};

impl Manager {
    pub(super) async fn notify(self: &Arc<Self>, chat: &ConversationId, notice: impl Into<Notice>, buttons: Buttons) {
        let _ = self.submit(chat, Event::Notify(notice.into(), buttons), None).await;
    }

    /// It takes its place in each receiver's order before this returns, so forwards arrive as they were sent.
    pub(super) async fn forward(self: &Arc<Self>, from: &ConversationId, forward: Forward) {
        if !matches!(forward.payload, Payload::Session { .. }) {
            return self.submit_forward(from, forward).await;
        }
        // A session never has two processes.
        let (manager, from) = (Arc::clone(self), from.clone());
        tokio::spawn(async move {
            manager.runtimes.vacate(&from).await;
            manager.submit_forward(&from, forward).await;
        });
    }

    async fn submit_forward(self: &Arc<Self>, from: &ConversationId, Forward { number, to, payload }: Forward) {
        let (receivers, mut reply): (_, Vec<Body>) = match to {
            Recipient::Admins => {
                let admins: Vec<_> = self.admin_chats(from.channel()).await.into_iter().map(|(_, chat)| chat).collect();
                let asks = matches!(&payload, Payload::Show { outgoing } if matches!(**outgoing, Outgoing::Post(Post { body: Body::Notice(Notice::Request(_)), silent: false, .. })));
                let reply = asks.then(|| RequestNotice::AdminsAsked { reached: !admins.is_empty() }.into());
                (admins, reply.into_iter().collect())
            }
            Recipient::Conversation(id) if id.root() == from.root() || self.store.knows(&id).await => {
                (vec![id], Vec::new())
            }
            Recipient::Conversation(_) => (Vec::new(), vec![CommandNotice::NoSuchChat.into()]),
        };
        let submit = |to: ConversationId| {
            // Format 1 stored this prefix, and a forward from before an upgrade must still be recognised.
            let dedup = DedupKey { key: format!("parcel/{from}/{number}"), digest: None, route: None };
            // What a chat's own task replies is shown in the chat anyway.
            (to.root() != from.root(), self.submit(&to, Event::Forwarded(payload.clone()), Some(dedup)))
        };
        let (commits, manager, from): (Vec<_>, _, _) =
            (receivers.into_iter().map(submit).collect(), Arc::clone(self), from.clone());
        tokio::spawn(async move {
            for (elsewhere, commit) in commits {
                // In a shutdown it stays with its sender, until the next start.
                let Ok(receipt) = commit.await else { return };
                reply.extend(receipt.filter(|_| elsewhere).into_iter().flat_map(|receipt| receipt.reply));
            }
            manager.post(&from, Event::JobDone(JobResult::Forwarded { id: number, reply }));
        });
    }
}
