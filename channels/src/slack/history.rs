//! What was said while the socket was closed.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::client::Slack;
use super::message::{position, thread_place, ts_at};
use crate::catch_up::{History, Missed};
use crate::hook::since_epoch;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

const PAGE: usize = 200;
/// Each thread costs a request. A quieter one is found only while its root is on the channel's first page.
const LIVE_THREAD_MICROS: u64 = 14 * 86_400 * 1_000_000;

#[async_trait]
impl History for Slack {
    async fn places(&self, cursors: &[(String, u64)], groups: &[String]) -> Result<Vec<String>, SendError> {
        let now = since_epoch().as_micros() as u64;
        let mut known: Vec<_> = cursors
            .iter()
            .filter(|(place, cursor)| !place.contains('/') || cursor + LIVE_THREAD_MICROS > now)
            .collect();
        known.sort_by_key(|(_, cursor)| std::cmp::Reverse(*cursor));
        // Someone may have written for the first time.
        let direct = match self.pages("users.conversations", json!({"types": "im"}), "channels", |_| false).await {
            Err(SendError::Permanent(why)) => {
                tracing::warn!("first messages that were sent while the gateway was away cannot be found: {why}");
                Vec::new()
            }
            listed => listed?,
        };
        let known = known.into_iter().map(|(place, _)| place.clone());
        Ok(known.chain(groups.iter().cloned()).chain(direct.iter().filter_map(|chat| chat["id"].given())).collect())
    }

    async fn after(&self, place: &str, cursor: u64) -> Result<Missed, SendError> {
        let (bot, mut missed) = (self.bot().await?, Missed::default());
        let (channel, root) = place.split_once('/').unwrap_or((place, ""));
        let messages = if root.is_empty() {
            // The first page is read whole, since an old message on it may have a new reply.
            let is_old = |message: &Value| position(&message["ts"]) <= cursor;
            self.pages("conversations.history", json!({"channel": channel}), "messages", is_old).await?
        } else {
            let fields = json!({"channel": channel, "ts": root, "oldest": ts_at(cursor)});
            self.pages("conversations.replies", fields, "messages", |_| false).await?
        };
        let joins =
            messages.iter().filter(|message| message["subtype"].text().ends_with("_join") && message["user"] == bot.id);
        let cursor = joins.map(|join| position(&join["ts"])).fold(cursor, u64::max);
        for message in &messages {
            let last_reply = position(&message["latest_reply"]);
            if root.is_empty() && last_reply > 0 {
                missed.threads.push((thread_place(channel, message["ts"].text()), last_reply));
            }
            if position(&message["ts"]) > cursor {
                // A thread lists its root, and a channel the replies that were also sent there.
                missed.posts.extend(self.read(bot, channel, message, None).await.filter(|post| post.place == place));
            }
        }
        Ok(missed)
    }
}

impl Slack {
    /// The `list` of each page, up to the first that has an item for which `is_last` holds.
    async fn pages(
        &self,
        method: &str,
        mut fields: Value,
        list: &str,
        is_last: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, SendError> {
        let mut items = Vec::new();
        fields["limit"] = PAGE.into();
        loop {
            let page = after_pauses(|| self.api.call(method, &fields)).await?;
            items.extend_from_slice(page[list].items());
            match page["response_metadata"]["next_cursor"].given() {
                Some(next) if !page[list].items().iter().any(&is_last) => fields["cursor"] = next.into(),
                _ => return Ok(items),
            }
        }
    }
}
