//! The long-poll loop: fetch, store, and only then confirm.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use teloxide::payloads::{AnswerCallbackQuery, DeleteWebhook, GetMe, GetUpdates, SetMyCommands};
use teloxide::types::{AllowedUpdate, BotCommand, CallbackQueryId};

use super::Telegram;
use super::api::ApiError;
use super::update::{Update, User};
use crate::{Health, Sink, backoff};

/// Often enough to notice that a token works again, and too seldom to look like guessing.
const BAD_TOKEN_PAUSE: Duration = Duration::from_secs(10);

/// teloxide's offset has 32 bits, and update ids need not.
#[derive(serde::Serialize)]
struct Poll {
    #[serde(flatten)]
    request: GetUpdates,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<i64>,
}

impl teloxide::requests::Payload for Poll {
    type Output = ();
    const NAME: &'static str = GetUpdates::NAME;
}

impl Telegram {
    pub(super) async fn poll(&self, sink: &dyn Sink) {
        let mut failures = 0;
        let bot = loop {
            match self.connect().await {
                Ok(bot) => break bot,
                Err(error) => pause(&error, &mut failures, sink).await,
            }
        };
        // No offset outlives a restart: Telegram repeats what is unconfirmed, and the gateway knows what it has seen.
        let (mut offset, mut healthy) = (None, false);
        loop {
            // While in doubt a poll returns at once, so that recovery shows without waiting for a message.
            let batch = match self.fetch(offset, healthy).await {
                Ok(batch) => batch,
                Err(error) => {
                    healthy = false;
                    pause(&error, &mut failures, sink).await;
                    continue;
                }
            };
            // Only a full poll proves that no second poller cuts it short, so only that resets the backoff.
            if std::mem::replace(&mut healthy, true) {
                failures = 0;
            } else {
                sink.health(Health::Connected(format!("@{}", bot.username.as_deref().unwrap_or("?"))));
            }
            if self.hand_over(&batch, bot.id, sink).await.is_err() {
                return;
            }
            // An empty batch has confirmed everything, and after a quiet week ids restart at random, perhaps lower.
            offset =
                batch.iter().filter_map(|update| update["update_id"].as_i64()).max().map(|id| id.saturating_add(1));
        }
    }

    async fn connect(&self) -> Result<User, ApiError> {
        let bot = self.api.call(&GetMe::new()).await?;
        self.api.call::<_, IgnoredAny>(&DeleteWebhook::new()).await?;
        let menu = SetMyCommands::new(self.menu.iter().map(|(name, about)| BotCommand::new(name, about)));
        if let Err(error) = self.api.call::<_, IgnoredAny>(&menu).await {
            tracing::warn!("the command menu was not set: {}", error.advice());
        }
        Ok(bot)
    }

    async fn fetch(&self, offset: Option<i64>, wait: bool) -> Result<Vec<Value>, ApiError> {
        let mut request = GetUpdates::new();
        request.timeout = Some(if wait { self.poll_seconds } else { 0 });
        // Telegram remembers this list, even from another program, so it is always sent.
        request.allowed_updates = Some(vec![AllowedUpdate::Message, AllowedUpdate::CallbackQuery]);
        let deadline = Duration::from_secs(self.poll_seconds.into()).mul_f64(1.2) + Duration::from_secs(2);
        self.api.call_within(&Poll { request, offset }, deadline).await
    }

    async fn hand_over(&self, batch: &[Value], bot_id: i64, sink: &dyn Sink) -> Result<(), crate::Closed> {
        let (mut inbound, mut presses) = (Vec::new(), Vec::new());
        for raw in batch {
            match Update::deserialize(raw) {
                Ok(update) => {
                    presses.extend(update.callback_query.as_ref().map(|press| press.id.clone()));
                    inbound.extend(update.into_inbound(bot_id));
                }
                Err(_) => {
                    tracing::warn!(id = %raw["update_id"], "skipped an update that does not have the documented shape")
                }
            }
        }
        sink.accept(inbound).await?;
        for id in presses {
            // This only stops the button's spinner, so a failure is of no consequence.
            let api = Arc::clone(&self.api);
            tokio::spawn(
                async move { api.call::<_, IgnoredAny>(&AnswerCallbackQuery::new(CallbackQueryId(id))).await },
            );
        }
        Ok(())
    }
}

async fn pause(error: &ApiError, failures: &mut u32, sink: &dyn Sink) {
    *failures = failures.saturating_add(1);
    sink.health(Health::Down(error.advice()));
    let pause = match error {
        ApiError::Flood(pause) => *pause,
        ApiError::BadToken => BAD_TOKEN_PAUSE,
        _ => backoff(*failures),
    };
    tokio::time::sleep(pause).await;
}
