//! Slack, by Socket Mode.

mod api;
mod check;
mod client;
mod history;
mod markup;
mod message;
mod socket_mode;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::multipart::Form as Multipart;
use serde_json::{Value, json};

use self::client::Slack;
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

/// A workspace allows 50 updates a minute, which all chats share.
const SECONDS_BETWEEN_PREVIEWS: f64 = 1.5;

pub(crate) const PLATFORM: Platform = Platform {
    kind: "slack",
    outgoing_transport: "socket",
    registers_webhook: false,
    keys: &[
        Key::new(
            "app_token",
            Need::Always,
            Form::Secret(Some("-._")),
            "the app-level token (xapp-…), from Basic Information",
        ),
        Key::new(
            "bot_token",
            Need::Always,
            Form::Secret(Some("-._")),
            "the bot token (xoxb-…), from OAuth & Permissions",
        ),
        Key::new("heartbeat_seconds", Need::Optional, Form::Number(1, 120), "how often the socket pings"),
    ],
    pace: Pace { overall: 5.0, per_chat: 1.0 },
    person: |typed| {
        let id = typed.trim_start_matches("<@").trim_end_matches('>').to_ascii_uppercase();
        (id.starts_with(['U', 'W']) && id.len() > 1 && id.chars().all(|c| c.is_ascii_alphanumeric())).then_some(id)
    },
    people_hint: "member ids, as \"U012ABC\"",
    has_usernames: false,
    has_webhook: false,
    api_schemes: WEB_SCHEMES,
    command_prefix: '!',
    first_steps: concat!(
        "At https://api.slack.com/apps, create an app from this manifest, and install it. Then, under Basic Information,\n",
        "make an app-level token with the scope connections:write.\n\n",
        include_str!("manifest.yaml")
    ),
    chats_by_id: false,
    create_app: None,
    open: |settings| Ok(Arc::new(Slack::new(settings)?)),
};

#[async_trait]
impl Channel for Slack {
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
        vec![self.try_tokens().await.unwrap_or_else(|error| Finding::Failure(error.cause()))]
    }

    async fn setup_problems(&self, groups: &[String]) -> Vec<String> {
        self.find_problems(groups).await.unwrap_or_else(|error| vec![error.cause()])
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
        let mut fields = markup::fields(message);
        (fields["channel"], fields["thread_ts"]) = (json!(to.chat), json!(to.topic));
        (fields["unfurl_links"], fields["unfurl_media"]) = (false.into(), false.into());
        Ok(self.api.call("chat.postMessage", &fields).await?["ts"].given())
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let place = self
            .api
            .call("files.getUploadURLExternal", &json!({"filename": upload.name, "length": upload.bytes.len()}))
            .await?;
        let request = self.api.http.client.post(place["upload_url"].text()).timeout(FILE_TIMEOUT);
        let status =
            self.api.http.send(request.multipart(Multipart::new().part("body", upload.part()))).await?.status();
        if !status.is_success() {
            return Err(SendError::MaybeSent(format!("HTTP {status} for the upload")));
        }
        let files = json!([{"id": place["file_id"], "title": upload.name}]);
        let fields = json!({"files": files, "channel_id": to.chat, "thread_ts": to.topic});
        self.api.call("files.completeUploadExternal", &fields).await.map(drop)
    }

    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        if message.live && !self.api.pauses.is_due("preview", SECONDS_BETWEEN_PREVIEWS) {
            return Ok(());
        }
        let mut fields = markup::fields(message);
        (fields["channel"], fields["ts"]) = (json!(to.chat), id.into());
        self.api.call("chat.update", &fields).await.map(drop)
    }

    async fn remove_buttons(&self, to: &Address, id: &str) -> Result<(), SendError> {
        let message = self.message(&to.chat, id).await?;
        let blocks: Value =
            message["blocks"].items().iter().filter(|block| block["type"] != "actions").cloned().collect();
        let fields = json!({"channel": to.chat, "ts": id, "text": message["text"], "blocks": blocks, "parse": "none"});
        self.api.call("chat.update", &fields).await.map(drop)
    }

    async fn retire(&self, to: &Address, id: &str, _: &Message<'_>) -> Result<(), SendError> {
        self.api.call("chat.delete", &json!({"channel": to.chat, "ts": id})).await.map(drop)
    }

    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError> {
        match self.api.call("reactions.add", &json!({"channel": to.chat, "timestamp": id, "name": "eyes"})).await {
            Err(SendError::Permanent(code)) if code == "already_reacted" => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        let (is_html, link) = file.handle.split_once(' ').unwrap_or_default();
        self.api.download(link, is_html == "true").await
    }

    async fn quoted(&self, id: &str) -> Result<Quote, SendError> {
        let ((channel, ts), bot) = (id.split_once('/').unwrap_or_default(), self.bot().await?);
        let message = self.message(channel, ts).await?;
        Ok(message::reading(&bot.id, &message).into_quote(id.into(), message["user"] == bot.id))
    }
}
