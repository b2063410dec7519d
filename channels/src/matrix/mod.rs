//! Matrix, by `/sync`.

mod api;
mod check;
mod client;
mod content;
#[cfg_attr(not(feature = "matrix-encryption"), path = "no_crypto.rs")]
mod crypto;
mod events;
mod invites;
mod markup;
mod send;
mod sync;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use self::client::Matrix;
#[cfg(test)]
pub(crate) use self::markup::tests::check_rendering;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError};
use crate::inbound::{Quote, RemoteFile, Sink};
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::{Form, Key, Need, Platform, WEB_SCHEMES};
use crate::storage::Storage;

/// Half of what Synapse allows an account by default, so that answers have the rest.
const SECONDS_BETWEEN_PREVIEWS: f64 = 10.0;

pub(crate) const PLATFORM: Platform = Platform {
    kind: "matrix",
    outgoing_transport: "poll",
    registers_webhook: false,
    keys: &[
        Key::new("homeserver", Need::Always, Form::Text, "the homeserver's address, as https://matrix.example.com"),
        Key::new(
            "access_token",
            Need::Always,
            Form::Secret(None),
            "an access token of the bot's account, from a login that nothing else uses",
        ),
    ],
    pace: Pace { overall: 10.0, per_chat: 2.0 },
    person: |typed| {
        let (name, server) =
            typed.trim_start_matches("https://matrix.to/#/").trim_start_matches('@').split_once(':')?;
        (!name.is_empty() && !server.is_empty() && !typed.contains(char::is_whitespace))
            .then(|| format!("@{name}:{server}").to_lowercase())
    },
    people_hint: "Matrix ids, as \"@ada:example.com\"",
    has_usernames: false,
    has_webhook: false,
    api_schemes: WEB_SCHEMES,
    command_prefix: '!',
    first_steps: r#"Make an account for the bot, and log in once to get its access token:

  curl https://matrix.example.com/_matrix/client/v3/login \
    -d '{"type": "m.login.password", "identifier": {"type": "m.id.user", "user": "bot"}, "password": "…"}'
"#,
    chats_by_id: false,
    create_app: None,
    open: |settings| Ok(Arc::new(Matrix::new(settings)?)),
};

#[async_trait]
impl Channel for Matrix {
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
        self.try_token().await.unwrap_or_else(|error| vec![Finding::Failure(error.cause())])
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
        self.send_text(to, message).await.map(Some)
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        self.upload(to, upload).await
    }

    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        if message.live && !self.api.pauses.is_due("preview", SECONDS_BETWEEN_PREVIEWS) {
            return Ok(());
        }
        self.replace(&to.chat, id, markup::content(message)).await
    }

    async fn remove_buttons(&self, to: &Address, id: &str) -> Result<(), SendError> {
        match markup::without_buttons(self.event(&to.chat, id).await?["latest"].clone()) {
            Some(content) => self.replace(&to.chat, id, content).await,
            None => Ok(()),
        }
    }

    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError> {
        self.add_reaction(&to.chat, id, "👀").await
    }

    async fn typing(&self, to: &Address) -> Result<(), SendError> {
        let path = ["rooms", &to.chat, "typing", &self.account().await?.user];
        self.api.call(Method::PUT, &path, &json!({"typing": true, "timeout": 5000})).await.map(drop)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        self.fetch(&file.handle).await
    }

    async fn quoted(&self, id: &str) -> Result<Quote, SendError> {
        let (room, event) = id.split_once(' ').unwrap_or_default();
        self.quote(room, event).await
    }
}
