//! Tells people when the store stops the intake, and when it has been repaired.

use std::sync::Arc;
use std::time::Duration;

use super::state::Manager;
use crate::model::{Event, StoreNotice};
use crate::store::{Damage, REPORT};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const CONVERSATIONS_NAMED: usize = 10;

impl Manager {
    pub(super) async fn report_pauses(self: Arc<Self>) {
        loop {
            let trouble = loop {
                match self.store.trouble() {
                    Some(trouble) => break trouble,
                    None => tokio::time::sleep(LOOK_EVERY).await,
                }
            };
            tracing::error!("no new message is taken, because {trouble}");
            self.tell_admins_unstored(StoreNotice::Paused { trouble }).await;
            self.intake_resumed().await;
            tracing::info!("the store can be written again, and messages are taken");
            self.tell_admins_unstored(StoreNotice::Resumed).await;
        }
    }

    /// Returns at once unless the store keeps new input out.
    pub(super) async fn intake_resumed(&self) {
        while self.store.trouble().is_some() {
            tokio::time::sleep(LOOK_EVERY / 4).await;
        }
    }

    async fn tell_admins_unstored(&self, notice: StoreNotice) {
        for channel in self.config().channels.keys() {
            for (_, chat) in self.admin_chats(channel).await {
                self.delivery.send_unstored(&chat, None, None, notice.clone().into());
            }
        }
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
