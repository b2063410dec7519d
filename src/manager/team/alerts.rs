//! Tells the admins of a trouble once, however many messages meet it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use threadline_channels::Health;

use crate::manager::state::Manager;
use crate::model::{Body, ConversationId, Ending, Event, Failure, Notice, TeamNotice, TurnNotice, Write};
use crate::sync::lock;

const UNDELIVERED_REMINDER: Duration = Duration::from_hours(24);
/// A shorter outage mends itself before anyone could act.
const LONG_OUTAGE: Duration = Duration::from_mins(5);

impl Manager {
    /// A provider is in trouble from a failure that will repeat until its next completed turn.
    pub fn watch_provider(self: &Arc<Self>, id: &ConversationId, write: &Write) {
        match write {
            Write::Ledger(row) if row.ending == Ending::Completed => drop(lock(&self.troubles).remove(&row.provider)),
            Write::Entry(entry)
                if let Body::Notice(Notice::Turn(TurnNotice::Failed { provider, failure, .. })) = &entry.body =>
            {
                if !matches!(failure, Failure::LoggedOut(_) | Failure::Missing(_) | Failure::LimitReached(_)) {
                    return;
                }
                let before = lock(&self.troubles).insert(provider.clone(), failure.clone());
                if matches!(failure, Failure::LoggedOut(_)) && !matches!(before, Some(Failure::LoggedOut(_))) {
                    let (manager, told, notice) =
                        (Arc::clone(self), id.root(), TeamNotice::LoginLapsed { provider: provider.clone() });
                    tokio::spawn(async move { manager.alert(notice, |chat| *chat != told).await });
                }
            }
            _ => {}
        }
    }

    pub async fn report_undelivered(self: Arc<Self>) {
        let (mut refused, mut told) = (self.delivery.refused.subscribe(), HashMap::<String, Instant>::new());
        while refused.changed().await.is_ok() {
            let Some(chat) = refused.borrow_and_update().clone() else { continue };
            if told.get(chat.channel()).is_none_or(|at| at.elapsed() >= UNDELIVERED_REMINDER) {
                told.insert(chat.channel().into(), Instant::now());
                let is_told = |admins: &ConversationId| admins.channel() == chat.channel() && *admins != chat;
                self.alert(TeamNotice::CannotDeliver { chat: chat.clone() }, is_told).await;
            }
        }
    }

    /// The channel has just gone down. Only the admins of other channels can hear of it.
    pub async fn report_outage(self: Arc<Self>, channel: String, since: Timestamp) {
        tokio::time::sleep(LONG_OUTAGE).await;
        let health = lock(&self.healths)
            .get(&channel)
            .filter(|now| now.down_since == Some(since))
            .and_then(|now| now.health.clone());
        if let Some(Health::Down(why)) = health {
            self.alert(TeamNotice::ChannelDown { channel: channel.clone(), why }, |chat| chat.channel() != channel)
                .await;
        }
    }

    pub(super) async fn alert(self: &Arc<Self>, notice: TeamNotice, is_told: impl Fn(&ConversationId) -> bool) {
        for channel in self.config().channels.keys() {
            for (_, chat) in self.admin_chats(channel).await.iter().filter(|(_, chat)| is_told(chat)) {
                self.post(chat, Event::Notify(notice.clone().into(), Vec::new()));
            }
        }
    }
}
