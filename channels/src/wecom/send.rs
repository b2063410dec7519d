//! Pushes, and the stream that shows a running turn.

use serde_json::{Value, json};

use super::client::WeCom;
use super::connection::new_id;
use super::markup;
use super::message::Route;
use crate::address::Address;
use crate::hook::since_epoch;
use crate::outbound::{Message, SendError};

/// A stream that is not finished within six minutes is left spinning.
const LONGEST_STREAM_SECONDS: u64 = 330;

impl WeCom {
    pub(super) async fn push(&self, to: &Address, content: Value) -> Result<(), SendError> {
        let (mut body, route) = (content.clone(), Route::of(to));
        body["chatid"] = json!(to.chat);
        if let Some(route) = &route {
            body["chat_type"] = if route.group { 2 } else { 1 }.into();
        }
        match (self.request("aibot_send_msg", &new_id(), body).await, route) {
            // Some groups refuse a push, and take a reply to their last message.
            (Err(error @ SendError::Permanent(_)), Some(route)) if route.group => self
                .request("aibot_respond_msg", &route.request, content)
                .await
                .map(drop)
                .map_err(|second| if matches!(second, SendError::Permanent(_)) { error } else { second }),
            (outcome, _) => outcome.map(drop),
        }
    }

    /// The card comes second, since it has room for a few words only.
    pub(super) async fn send_text(&self, to: &Address, message: &Message<'_>) -> Result<(), SendError> {
        self.push(to, json!({"msgtype": "markdown", "markdown": {"content": markup::content(message)}})).await?;
        if let Some(card) = markup::card(message)
            && let Err(error) = self.push(to, card).await
        {
            tracing::warn!("a card was not sent, so its buttons have to be typed: {error}");
        }
        Ok(())
    }

    /// Returns an id that holds all that an update needs.
    pub(super) async fn begin_stream(&self, to: &Address, message: &Message<'_>) -> Result<String, SendError> {
        let route = Route::of(to).ok_or(SendError::Permanent("there is no message to reply to".into()))?;
        let id = format!("{} {} {}", since_epoch().as_secs(), new_id(), route.request);
        self.update_stream(&id, message, false).await.map(|()| id)
    }

    pub(super) async fn update_stream(&self, id: &str, message: &Message<'_>, last: bool) -> Result<(), SendError> {
        let mut pieces = id.splitn(3, ' ');
        let (Some(Ok(began)), Some(stream), Some(request)) =
            (pieces.next().map(str::parse::<u64>), pieces.next(), pieces.next())
        else {
            return Err(SendError::Permanent("WeCom cannot edit a message".into()));
        };
        let age = since_epoch().as_secs().saturating_sub(began);
        // Updates come at least every 25 seconds, so by now one has finished it.
        if age > 2 * LONGEST_STREAM_SECONDS {
            return Ok(());
        }
        let stream =
            json!({"id": stream, "content": markup::content(message), "finish": last || age > LONGEST_STREAM_SECONDS});
        self.request("aibot_respond_msg", request, json!({"msgtype": "stream", "stream": stream})).await.map(drop)
    }
}
