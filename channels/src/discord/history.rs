//! What was said while there was no session.

use async_trait::async_trait;

use super::client::Discord;
use crate::catch_up::{History, Missed};
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

const PAGE: usize = 100;

#[async_trait]
impl History for Discord {
    /// A bot cannot list its direct chats, so it knows only those that it has heard from.
    async fn places(&self, cursors: &[(String, u64)], groups: &[String]) -> Result<Vec<String>, SendError> {
        Ok(groups.iter().chain(cursors.iter().map(|(place, _)| place)).cloned().collect())
    }

    async fn after(&self, id: &str, mut cursor: u64) -> Result<Missed, SendError> {
        let (place, mut missed) = (self.place(id).await?, Missed::default());
        if let (Some(server), None) = (&place.server, &place.address.topic) {
            let active = self.look_up(&format!("guilds/{server}/threads/active")).await?.unwrap_or_default();
            let threads = active["threads"].items().iter().filter(|thread| thread["parent_id"] == id);
            missed.threads =
                threads.map(|thread| (thread["id"].text().into(), thread["last_message_id"].count())).collect();
        }
        loop {
            let path = format!("channels/{id}/messages?after={cursor}&limit={PAGE}");
            let page = match after_pauses(|| self.api.get(&path)).await {
                // A forum has threads, and no messages of its own.
                Err(SendError::Permanent(_)) if !missed.threads.is_empty() => return Ok(missed),
                page => page?,
            };
            for message in page.items() {
                cursor = cursor.max(message["id"].count());
                missed.posts.extend(self.read(message).await?);
            }
            if page.items().len() < PAGE {
                return Ok(missed);
            }
        }
    }
}
