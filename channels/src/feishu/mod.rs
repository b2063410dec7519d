//! Feishu and Lark, by long connection or webhook.

mod api;
mod body;
mod card;
mod check;
mod client;
mod event;
mod frame;
mod registration;
mod route;
mod socket;
mod webhook;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::{Method, multipart};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::api::{Api, ApiError};
#[cfg(test)]
pub(crate) use self::card::tests::check_rendering;
use self::client::Feishu;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook;
use crate::hook::{Hook, HookError};
use crate::inbound::{FileKind, Quote, RemoteFile, Sink};
use crate::net::FILE_TIMEOUT;
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::WEB_SCHEMES;
use crate::platform::{Form, Key, Need, Platform};

pub(crate) const PLATFORM: Platform = Platform {
    kind: "feishu",
    outgoing_transport: "socket",
    registers_webhook: false,
    keys: &[
        Key::new("app_id", Need::Always, Form::Text, "the App ID, from the console's Credentials page"),
        Key::new("app_secret", Need::Always, Form::Secret(None), "the App Secret, from the console's Credentials page"),
        Key::new(
            "verification_token",
            Need::ForWebhook,
            Form::Secret(None),
            "the Verification Token, from Events and Callbacks",
        ),
        Key::new("encrypt_key", Need::Optional, Form::Secret(None), "the Encrypt Key, from Events and Callbacks"),
        Key::new("streaming", Need::Optional, Form::Flag, "whether a running turn has a live card"),
    ],
    // An app may send 1,000 messages a minute.
    pace: Pace { overall: 16.0, per_chat: 4.0 },
    person: |typed| Some(typed.to_lowercase()).filter(|id| id.starts_with("ou_") && !id.contains(char::is_whitespace)),
    people_hint: "people's open ids for this app, as \"ou_1a2b\"",
    has_usernames: false,
    has_webhook: true,
    api_schemes: WEB_SCHEMES,
    command_prefix: '/',
    first_steps: "",
    chats_by_id: false,
    create_app: Some(|settings, show| Box::pin(registration::create_app(settings, show))),
    open: |settings| Ok(Arc::new(Feishu { api: Api::new(&settings)?, settings, bot: OnceCell::new() })),
};

const LARGEST_IMAGE: usize = 10 << 20;

#[async_trait]
impl Channel for Feishu {
    async fn listen(&self, sink: &dyn Sink) {
        if !self.settings.webhook {
            return self.keep_socket(sink).await;
        }
        crate::socket::announce(sink, async || Ok(self.bot().await.map_err(|error| error.cause())?.1.clone())).await;
        std::future::pending().await
    }

    async fn hook(&self, hook: Hook<'_>, sink: &dyn Sink) -> Result<Value, HookError> {
        let (token, key) = (self.settings.text("verification_token"), self.settings.text("encrypt_key"));
        let event = webhook::open(hook, token, key, hook::since_epoch().as_secs()).ok_or(HookError::Refused)?;
        match webhook::challenge(&event) {
            Some(reply) => Ok(reply),
            None => Ok(self.receive(&event, sink).await?),
        }
    }

    async fn check(&self, checkup: Checkup) -> Vec<Finding> {
        self.examine(checkup).await
    }

    fn abilities(&self) -> Abilities {
        Abilities { live: self.settings.or("streaming", true), forgets: true }
    }

    fn pace(&self, _: &Address) -> Pace {
        self.settings.pace
    }

    fn render(&self, text: &str, format: Format) -> Vec<Part> {
        card::render(text, format)
    }

    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<Option<String>, SendError> {
        let needs_card = message.part.format == Format::Markdown || message.live || !message.buttons.is_empty();
        let body = |message: &Message<'_>, attempt: &str| {
            let (kind, content) = match needs_card && !message.plain {
                true => ("interactive", card::card(to, message)),
                false => {
                    ("text", json!({"text": card::defuse(&(message.part.plain.clone() + &message.typed_buttons()))}))
                }
            };
            json!({"msg_type": kind, "content": content.to_string(), "uuid": format!("{}{}{attempt}", message.key, &kind[..1])})
        };
        match self.post(to, message.reply_to, body(message, "")).await {
            Err(ApiError::Sensitive(_)) if let Some(part) = card::without_addresses(message.part) => {
                Ok(self.post(to, message.reply_to, body(&Message { part: &part, ..*message }, "a")).await?)
            }
            sent => Ok(sent?),
        }
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let mut uploaded = None;
        if upload.image && upload.bytes.len() <= LARGEST_IMAGE {
            let image = self.upload("images", |form| form.text("image_type", "message").part("image", upload.part()));
            uploaded = image.await.ok().map(|data| ("image", json!({"image_key": data["image_key"]})));
        }
        let (kind, content) = match uploaded {
            Some(image) => image,
            None => {
                let name = || upload.name.to_owned();
                let form = |form: multipart::Form| {
                    form.text("file_type", "stream").text("file_name", name()).part("file", upload.part())
                };
                ("file", json!({"file_key": self.upload("files", form).await?["file_key"]}))
            }
        };
        self.post(to, None, json!({"msg_type": kind, "content": content.to_string(), "uuid": upload.key})).await?;
        Ok(())
    }

    /// A card, unlike a text, takes any number of edits, and this way needs no scope beyond sending.
    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        let (route, body) = (
            ["im", "v1", "messages", id],
            |message: &Message<'_>| json!({"content": card::card(to, message).to_string()}),
        );
        let edited = match self.api.json(Method::PATCH, &route, &body(message)).await {
            Err(ApiError::Sensitive(_)) if let Some(part) = card::without_addresses(message.part) => {
                self.api.json(Method::PATCH, &route, &body(&Message { part: &part, ..*message })).await
            }
            edited => edited,
        };
        Ok(edited.map(drop)?)
    }

    async fn react(&self, _: &Address, id: &str) -> Result<(), SendError> {
        let body = json!({"reaction_type": {"emoji_type": "OK"}});
        Ok(self.api.json(Method::POST, &["im", "v1", "messages", id, "reactions"], &body).await.map(drop)?)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        let (message, key) = file.handle.split_once(' ').unwrap_or_default();
        let kind = if file.kind == FileKind::Image { "image" } else { "file" };
        let request = || self.api.request(Method::GET, &["im", "v1", "messages", message, "resources", key]);
        Ok(self.api.download(|| request().query(&[("type", kind)]).timeout(FILE_TIMEOUT)).await?)
    }

    async fn quoted(&self, id: &str) -> Result<Quote, SendError> {
        let request = || self.api.request(Method::GET, &["im", "v1", "messages", id]);
        let mut reply = self.api.call(request).await?;
        if reply["data"]["items"][0]["msg_type"] == "interactive" {
            // Or the card is a line that asks for a newer client.
            let as_sent = self.api.call(|| request().query(&[("card_msg_content_type", "user_card_content")]));
            reply = as_sent.await.unwrap_or(reply);
        }
        Ok(event::quote(id, &reply["data"]["items"][0]))
    }
}
