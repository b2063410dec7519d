//! Tells people when the store stops the intake, and when it has been repaired.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::state::Manager;
use crate::model::{Audited, ConversationId, Event, StoreNotice};
use crate::store::{Batch, Damage, REPORT};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const CONVERSATIONS_NAMED: usize = 10;

impl Manager {
    async fn report_takeover(&self) {
        let Some(from) = self.store.replaced_leader() else { return };
        self.tell_unstored(&self.all_admin_chats().await, &StoreNotice::TookOver { from: from.into() });
        // An admin who has only the web page has no chat to be told in.
        let (by, action, detail) = ("the gateway".into(), "took over".into(), format!("from {from}"));
        let mut batch = Batch::default();
        batch.audit(&Audited { at: Timestamp::now(), by, action, detail, conversation: None });
        let _ = self.store.unless_stalled(self.store.commit(batch)).await;
    }

    pub(super) async fn report_pauses(self: Arc<Self>) {
        self.report_takeover().await;
        loop {
            // A database that is away cannot say who the admins are.
            let known = self.store.unless_stalled(self.all_admin_chats()).await.unwrap_or_default();
            let trouble = loop {
                match self.store.trouble() {
                    // A gateway that has lost the lead leaves the talking to the next leader.
                    Some(trouble) if self.store.leads() => break trouble,
                    _ => tokio::time::sleep(LOOK_EVERY).await,
                }
            };
            tracing::error!("no new message is taken, because {trouble}");
            let chats = self.store.unless_stalled(self.all_admin_chats()).await.unwrap_or(known);
            self.tell_unstored(&chats, &StoreNotice::Paused { trouble });
            self.intake_resumed().await;
            tracing::info!("the store can be written again, and messages are taken");
            self.tell_unstored(&self.all_admin_chats().await, &StoreNotice::Resumed);
        }
    }

    /// Returns at once unless the store keeps new input out.
    pub(super) async fn intake_resumed(&self) {
        while self.store.trouble().is_some() {
            tokio::time::sleep(LOOK_EVERY / 4).await;
        }
    }

    async fn all_admin_chats(&self) -> Vec<ConversationId> {
        let mut chats = Vec::new();
        for channel in self.config().channels.keys() {
            chats.extend(self.admin_chats(channel).await.into_iter().map(|(_, chat)| chat));
        }
        chats
    }

    fn tell_unstored(&self, chats: &[ConversationId], notice: &StoreNotice) {
        chats.iter().for_each(|chat| self.delivery.send_unstored(chat, None, None, notice.clone().into()));
    }

    /// Looks for damage that no read has met yet, and then reports each repair.
    pub(super) async fn report_damage(self: Arc<Self>) {
        if let Err(error) = self.store.check().await {
            tracing::error!("the store could not be checked and repaired: {error}");
        }
        while let Some(damage) = self.store.next_damage().await {
            let (affected, Damage { lost, kept_in }) = (damage.conversations(), damage);
            affected.iter().for_each(|id| self.post(id, Event::Notify(StoreNotice::RecordsLost.into(), Vec::new())));
            let conversations = affected.into_iter().take(CONVERSATIONS_NAMED).collect();
            let report = kept_in.join(REPORT).display().to_string();
            self.tell_admins(StoreNotice::Repaired { lost: lost.len(), conversations, report }).await;
        }
    }
}
