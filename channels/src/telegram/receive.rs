//! Both transports: get updates, store them, and only then confirm.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use teloxide::payloads::{
    AnswerCallbackQuery, DeleteWebhook, GetMe, GetUpdates, GetWebhookInfo, SetMyCommands, SetWebhook,
};
use teloxide::requests::Payload;
use teloxide::types::{BotCommand, CallbackQueryId};

use super::api::ApiError;
use super::client::Telegram;
use super::update::{self, Bot};
use crate::backoff::backoff;
use crate::hook::{Hook, HookError, same_secret, sha256_hex, since_epoch};
use crate::inbound::{Closed, Health, Sink};
use crate::json::Loose;

/// Telegram remembers this list, even from another program, so it is always sent.
const UPDATES: [&str; 3] = ["message", "edited_message", "callback_query"];
/// Only Telegram knows that it cannot reach the webhook, so it is asked this often.
const WEBHOOK_CHECK: Duration = Duration::from_secs(60);
/// Often enough to notice that a token works again, and too seldom to look like guessing.
const BAD_TOKEN_PAUSE: Duration = Duration::from_secs(10);

/// teloxide's offset has 32 bits, and update ids need not.
#[derive(serde::Serialize)]
struct Poll {
    #[serde(flatten)]
    request: GetUpdates,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<i64>,
    allowed_updates: Vec<&'static str>,
}

impl Payload for Poll {
    type Output = ();
    const NAME: &'static str = GetUpdates::NAME;
}

/// teloxide's own type is for multipart requests alone.
#[derive(serde::Serialize)]
struct Register(Value);

impl Payload for Register {
    type Output = ();
    const NAME: &'static str = SetWebhook::NAME;
}

impl Telegram {
    pub(super) async fn poll(&self, sink: &dyn Sink) {
        let mut failures = 0;
        let bot = loop {
            match self.connect(&DeleteWebhook::new()).await {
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
                sink.health(Health::Connected(format!("@{}", bot.username)));
            }
            if self.hand_over(&batch, bot, sink).await.is_err() {
                return;
            }
            // An empty batch has confirmed everything, and after a quiet week ids restart at random, perhaps lower.
            offset =
                batch.iter().filter_map(|update| update["update_id"].as_i64()).max().map(|id| id.saturating_add(1));
        }
    }

    /// The webhook stays registered when the gateway stops, so that Telegram keeps what comes meanwhile.
    pub(super) async fn keep_webhook(&self, sink: &dyn Sink) {
        let url = &self.settings.hook_url;
        let register =
            Register(json!({"url": url, "secret_token": self.webhook_secret(), "allowed_updates": self.updates()}));
        let mut failures = 0;
        loop {
            let bot = match self.connect(&register).await {
                Ok(bot) => bot,
                Err(error) => {
                    pause(&error, &mut failures, sink).await;
                    continue;
                }
            };
            let connected = Health::Connected(format!("@{}", bot.username));
            sink.health(connected.clone());
            loop {
                tokio::time::sleep(WEBHOOK_CHECK).await;
                match self.api.call(&GetWebhookInfo::new()).await {
                    Ok(info) if info["url"].as_str() != url.as_deref() => break,
                    Ok(info) => sink.health(webhook_trouble(&info).map_or(connected.clone(), Health::Down)),
                    Err(error) => sink.health(Health::Down(error.advice())),
                }
            }
            sink.health(Health::Down("another program has changed this bot's webhook; stop it".into()));
        }
    }

    fn updates(&self) -> Vec<&'static str> {
        UPDATES.into_iter().chain(self.settings.or("drafts", false).then_some(super::drafts::STOP_UPDATE)).collect()
    }

    /// By default it follows from the token, so it needs no storing and survives a restart.
    fn webhook_secret(&self) -> String {
        self.settings
            .values
            .get("webhook_secret")
            .cloned()
            .unwrap_or_else(|| sha256_hex(&[b"threadline webhook secret\n", self.settings.text("token").as_bytes()]))
    }

    pub(super) async fn receive_hook(&self, hook: Hook<'_>, sink: &dyn Sink) -> Result<Value, HookError> {
        if !same_secret(hook.header("x-telegram-bot-api-secret-token"), &self.webhook_secret()) {
            return Err(HookError::Refused);
        }
        let bot = self.bot().await.map_err(|_| HookError::Unavailable)?;
        self.hand_over(serde_json::from_slice(hook.body).ok().as_slice(), bot, sink).await?;
        Ok(json!({}))
    }

    async fn bot(&self) -> Result<&Bot, ApiError> {
        let read = |me: Value| Bot { id: me["id"].count(), username: me["username"].text().into() };
        self.bot.get_or_try_init(async || self.api.call(&GetMe::new()).await.map(read)).await
    }

    async fn connect(&self, transport: &(impl Payload + serde::Serialize)) -> Result<&Bot, ApiError> {
        let bot = self.bot().await?;
        self.api.call(transport).await?;
        let menu = SetMyCommands::new(self.settings.menu.iter().map(|(name, about)| BotCommand::new(name, about)));
        if let Err(error) = self.api.call(&menu).await {
            tracing::warn!("the command menu was not set: {}", error.advice());
        }
        Ok(bot)
    }

    async fn fetch(&self, offset: Option<i64>, wait: bool) -> Result<Vec<Value>, ApiError> {
        let (mut request, seconds) = (GetUpdates::new(), self.settings.or("poll_seconds", 25));
        request.timeout = Some(if wait { seconds } else { 0 });
        let deadline = Duration::from_secs(seconds.into()).mul_f64(1.2) + Duration::from_secs(2);
        match self.api.call_within(&Poll { request, offset, allowed_updates: self.updates() }, deadline).await? {
            Value::Array(batch) => Ok(batch),
            _ => Err(ApiError::NoAnswer("the updates are not a list".into())),
        }
    }

    async fn hand_over(&self, batch: &[Value], bot: &Bot, sink: &dyn Sink) -> Result<(), Closed> {
        let read = |update| update::read(update, bot).or_else(|| self.drafts.press(update, bot.id));
        sink.accept(batch.iter().filter_map(read).collect()).await?;
        for id in batch.iter().filter_map(|update| update["callback_query"]["id"].given()) {
            // This only stops the button's spinner, so a failure is of no consequence.
            let api = Arc::clone(&self.api);
            tokio::spawn(async move { api.call(&AnswerCallbackQuery::new(CallbackQueryId(id))).await });
        }
        Ok(())
    }
}

/// The last error stays in the info for long, so it counts only while it is fresh and updates wait.
pub(super) fn webhook_trouble(info: &Value) -> Option<String> {
    let fresh = since_epoch().as_secs().saturating_sub(info["last_error_date"].count()) < 3 * WEBHOOK_CHECK.as_secs();
    (fresh && info["pending_update_count"].count() > 0)
        .then(|| format!("Telegram cannot reach the webhook; check public_url ({})", info["last_error_message"].text()))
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
