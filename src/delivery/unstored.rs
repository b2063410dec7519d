//! Notices about the store itself, which cannot wait in its outbox.

use std::sync::Arc;
use std::time::Duration;

use threadline_channels::{Address, Format, Message};

use super::attempts::Request;
use super::state::Delivery;
use crate::model::{ConversationId, Notice};

/// It waits in memory, so it cannot be retried for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

impl Delivery {
    /// `route` stands in for the conversation's stored one.
    pub fn send_unstored(
        self: &Arc<Self>,
        id: &ConversationId,
        route: Option<String>,
        reply_to: Option<String>,
        notice: Notice,
    ) {
        let (delivery, id) = (Arc::clone(self), id.clone());
        self.tasks.spawn(async move {
            let send = async {
                // A database that is away cannot be read either.
                let stored =
                    delivery.store.unless_stalled(delivery.store.address(&id)).await.unwrap_or_else(|_| id.address());
                let to = Address { route: route.or(stored.route), ..stored };
                let text = delivery.config().chats_on(id.channel()).words.notice(&notice);
                for part in delivery.open_channel(id.channel()).await.channel.render(&text, Format::Plain) {
                    let (mut message, key) = (Message::new(&part), format!("{:032x}", fastrand::u128(..)));
                    (message.reply_to, message.key) = (reply_to.as_deref(), &key);
                    delivery.perform(&id, Some(&to), None, Request::Send(message)).await?;
                }
                anyhow::Ok(())
            };
            if let Err(error) = tokio::time::timeout(GIVE_UP_AFTER, send).await.unwrap_or_else(|late| Err(late.into()))
            {
                tracing::warn!(conversation = %id, "a notice about the store could not be sent: {error}");
            }
        });
    }
}
