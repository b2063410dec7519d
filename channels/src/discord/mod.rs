//! Discord, by its gateway.

mod api;
mod check;
mod client;
mod connection;
mod history;
mod identify;
mod markup;
mod menu;
mod message;
mod place;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use reqwest::multipart::Form as Multipart;
use serde_json::{Value, json};

use self::client::Discord;
#[cfg(test)]
pub(crate) use self::markup::tests::check_rendering;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError};
use crate::inbound::{Quote, RemoteFile, Sink};
use crate::json::Loose;
use crate::net::FILE_TIMEOUT;
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::{Form, Key, Need, Platform, WEB_SCHEMES};
use crate::storage::Storage;

const LONGEST_NONCE: usize = 25;

pub(crate) const PLATFORM: Platform = Platform {
    kind: "discord",
    outgoing_transport: "socket",
    registers_webhook: false,
    keys: &[Key::new("token", Need::Always, Form::Secret(Some("-._ ")), "the bot's token, from the portal's Bot page")],
    pace: Pace { overall: 40.0, per_chat: 1.0 },
    person: |typed| typed.trim_start_matches("<@").trim_end_matches('>').parse::<u64>().ok().map(|id| id.to_string()),
    people_hint: "user ids, as \"80351110224678912\"",
    has_usernames: false,
    has_webhook: false,
    api_schemes: WEB_SCHEMES,
    command_prefix: '/',
    first_steps: "At https://discord.com/developers/applications, create an application. On its Bot page, switch on Message Content\nIntent, and reset the token.",
    chats_by_id: false,
    create_app: None,
    open: |settings| Ok(Arc::new(Discord::new(settings)?)),
};

/// A thread is a channel of its own.
fn path(to: &Address, rest: &str) -> String {
    format!("channels/{}/{rest}", to.topic.as_ref().unwrap_or(&to.chat))
}

/// With these, a repeat within a few minutes gives the first message back.
fn once(mut fields: Value, key: &str) -> Value {
    if !key.is_empty() {
        (fields["nonce"], fields["enforce_nonce"]) =
            (key.chars().take(LONGEST_NONCE).collect::<String>().into(), true.into());
    }
    fields
}

#[async_trait]
impl Channel for Discord {
    fn use_storage(&self, storage: Arc<dyn Storage>) {
        self.stored.attach(storage);
    }

    async fn listen(&self, sink: &dyn Sink) {
        let _ = self.receive(sink).await;
    }

    async fn hook(&self, _: Hook<'_>, _: &dyn Sink) -> Result<Value, HookError> {
        Err(HookError::Refused)
    }

    async fn check(&self, _: Checkup) -> Vec<Finding> {
        vec![self.try_token().await.unwrap_or_else(|error| Finding::Failure(error.cause()))]
    }

    async fn setup_problems(&self, groups: &[String]) -> Vec<String> {
        self.find_problems(groups).await.unwrap_or_else(|error| vec![error.cause()])
    }

    fn largest_file(&self) -> usize {
        10 << 20
    }

    fn abilities(&self) -> Abilities {
        Abilities { live: true, forgets: false }
    }

    fn pace(&self, _: &Address) -> Pace {
        self.settings.pace
    }

    fn render(&self, text: &str, format: Format) -> Vec<Part> {
        markup::render(text, format)
    }

    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<Option<String>, SendError> {
        let plain =
            once(markup::fields(message, if message.silent { markup::NO_NOTIFICATION } else { 0 }), message.key);
        if let Some(id) = message.reply_to {
            let mut reply = plain.clone();
            reply["message_reference"] = json!({"message_id": id, "fail_if_not_exists": false});
            match self.api.call(Method::POST, &path(to, "messages"), &reply).await {
                // A reply needs the right to read the history.
                Err(SendError::Permanent(_)) => {}
                sent => return Ok(sent?["id"].given()),
            }
        }
        Ok(self.api.call(Method::POST, &path(to, "messages"), &plain).await?["id"].given())
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let fields = once(json!({"attachments": [{"id": 0, "filename": upload.name}]}), upload.key);
        let form = Multipart::new().text("payload_json", fields.to_string()).part("files[0]", upload.part());
        self.api
            .send(Method::POST, &path(to, "messages"), |request| request.multipart(form).timeout(FILE_TIMEOUT))
            .await
            .map(drop)
    }

    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        self.api.call(Method::PATCH, &path(to, &format!("messages/{id}")), &markup::fields(message, 0)).await.map(drop)
    }

    async fn remove_buttons(&self, to: &Address, id: &str) -> Result<(), SendError> {
        let fields = json!({"components": [], "allowed_mentions": {"parse": []}});
        self.api.call(Method::PATCH, &path(to, &format!("messages/{id}")), &fields).await.map(drop)
    }

    async fn retire(&self, to: &Address, id: &str, _: &Message<'_>) -> Result<(), SendError> {
        self.api.call(Method::DELETE, &path(to, &format!("messages/{id}")), &Value::Null).await.map(drop)
    }

    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError> {
        self.api.call(Method::PUT, &path(to, &format!("messages/{id}/reactions/👀/@me")), &Value::Null).await.map(drop)
    }

    async fn typing(&self, to: &Address) -> Result<(), SendError> {
        match self.api.call(Method::POST, &path(to, "typing"), &Value::Null).await {
            // Its limit is its own, and must not hold up an answer.
            Err(SendError::RetryAfter(_)) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        self.api.http.download(&file.handle).await
    }

    async fn quoted(&self, id: &str) -> Result<Quote, SendError> {
        let ((channel, message), bot) = (id.split_once('/').unwrap_or_default(), self.bot().await?);
        let message = self.api.get(&format!("channels/{channel}/messages/{message}")).await?;
        Ok(message::reading(&message, &bot.id).into_quote(id.into(), message["author"]["id"] == bot.id))
    }
}
