//! WeCom's AI bot, by its long connection.

mod client;
mod connection;
mod markup;
mod media;
mod message;
mod send;
mod unread;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use self::client::WeCom;
#[cfg(test)]
pub(crate) use self::markup::tests::check_rendering;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError};
use crate::inbound::{Download, RemoteFile, Sink};
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::{Form, Key, Need, Platform};
use crate::storage::Storage;

const LARGEST_IMAGE: usize = 10 << 20;

pub(crate) const PLATFORM: Platform = Platform {
    kind: "wecom",
    outgoing_transport: "socket",
    registers_webhook: false,
    keys: &[
        Key::new("bot_id", Need::Always, Form::Text, "the Bot ID, from the bot's long-connection settings"),
        Key::new("secret", Need::Always, Form::Secret(None), "the Secret, from the same place"),
        Key::new("bot_name", Need::Optional, Form::Text, "the bot's name, as it is mentioned in groups"),
        Key::new("heartbeat_seconds", Need::Optional, Form::Number(1, 120), "how often the connection pings"),
    ],
    // A chat may get 30 messages a minute and 1,000 an hour, and one with buttons is two.
    pace: Pace { overall: 20.0, per_chat: 0.25 },
    person: |typed| (!typed.starts_with('@') && !typed.contains(char::is_whitespace)).then(|| typed.to_lowercase()),
    people_hint: "people's user ids in the organisation, as \"ada\"",
    has_usernames: false,
    has_webhook: false,
    api_schemes: &["ws", "wss"],
    command_prefix: '/',
    first_steps: "In WeCom, create an AI bot (智能机器人) in API mode, and choose the long connection (使用长连接).",
    chats_by_id: false,
    create_app: None,
    open: |settings| Ok(Arc::new(WeCom::new(settings)?)),
};

#[async_trait]
impl Channel for WeCom {
    fn use_storage(&self, storage: Arc<dyn Storage>) {
        self.stored.attach(storage);
    }

    async fn listen(&self, sink: &dyn Sink) {
        let _ = self.receive(sink).await;
    }

    async fn hook(&self, _: Hook<'_>, _: &dyn Sink) -> Result<Value, HookError> {
        Err(HookError::Refused)
    }

    async fn check(&self, checkup: Checkup) -> Vec<Finding> {
        if checkup.in_use {
            return vec![Finding::Fine(
                "the credentials are left to the running gateway, since a second connection would eject it".into(),
            )];
        }
        vec![match self.subscribe(tokio::sync::mpsc::unbounded_channel().0).await {
            Ok(connection) => {
                connection.close();
                Finding::Fine("the credentials work".into())
            }
            Err(error) => Finding::Failure(error.cause()),
        }]
    }

    fn abilities(&self) -> Abilities {
        Abilities { live: true, forgets: false }
    }

    fn redelivers(&self) -> bool {
        false
    }

    fn pace(&self, _: &Address) -> Pace {
        self.settings.pace
    }

    fn render(&self, text: &str, format: Format) -> Vec<Part> {
        markup::render(text, format)
    }

    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<Option<String>, SendError> {
        match message.live {
            true => self.begin_stream(to, message).await.map(Some),
            false => self.send_text(to, message).await.map(|()| None),
        }
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let send_as = |kind: &'static str| async move {
            let media = self.upload(kind, upload).await?;
            self.push(to, json!({"msgtype": kind, kind: {"media_id": media}})).await
        };
        if upload.image && upload.bytes.len() <= LARGEST_IMAGE {
            match send_as("image").await {
                Err(SendError::Permanent(why)) => tracing::debug!("a picture was refused, so it goes as a file: {why}"),
                outcome => return outcome,
            }
        }
        send_as("file").await
    }

    async fn edit(&self, _: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        self.update_stream(id, message, false).await
    }

    async fn retire(&self, _: &Address, id: &str, last: &Message<'_>) -> Result<(), SendError> {
        self.update_stream(id, last, true).await
    }

    async fn react(&self, _: &Address, _: &str) -> Result<(), SendError> {
        Err(SendError::Permanent("WeCom has no reactions".into()))
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        Ok(self.fetch(file).await?.bytes)
    }

    async fn download_named(&self, file: &RemoteFile) -> Result<Download, SendError> {
        self.fetch(file).await
    }
}
