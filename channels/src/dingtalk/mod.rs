//! DingTalk, by Stream mode or HTTP callback.

mod api;
mod body;
mod callback;
mod card;
mod client;
mod markup;
mod message;
mod route;
mod stream;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use self::api::Api;
use self::client::DingTalk;
#[cfg(test)]
pub(crate) use self::markup::tests::check_rendering;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError, since_epoch};
use crate::inbound::{RemoteFile, Sink};
use crate::json::Loose;
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::WEB_SCHEMES;
use crate::platform::{Form, Key, Need, Platform};
use crate::socket;

pub(crate) const PLATFORM: Platform = Platform {
    kind: "dingtalk",
    outgoing_transport: "socket",
    registers_webhook: false,
    keys: &[
        Key::new("client_id", Need::Always, Form::Text, "the Client ID (AppKey), from the console's Credentials page"),
        Key::new(
            "client_secret",
            Need::Always,
            Form::Secret(None),
            "the Client Secret (AppSecret), from the same page",
        ),
        Key::new("cards", Need::Optional, Form::Flag, "whether to use AI cards for progress and buttons"),
        Key::new("card_template", Need::Optional, Form::Text, "the id of an AI card template"),
        Key::new("card_variable", Need::Optional, Form::Text, "the template's streaming Markdown variable"),
        Key::new("heartbeat_seconds", Need::Optional, Form::Number(1, 120), "how often Stream mode pings"),
    ],
    // A chat that gets over 20 messages a minute may be blocked for ten.
    pace: Pace { overall: 18.0, per_chat: 0.28 },
    person: |typed| (!typed.starts_with('@') && !typed.contains(char::is_whitespace)).then(|| typed.into()),
    people_hint: "people's user ids in the organisation, as \"manager1\"",
    has_usernames: false,
    has_webhook: true,
    api_schemes: WEB_SCHEMES,
    command_prefix: '/',
    first_steps: "",
    chats_by_id: false,
    create_app: None,
    open: |settings| Ok(Arc::new(DingTalk { api: Api::new(&settings)?, settings })),
};

#[async_trait]
impl Channel for DingTalk {
    async fn listen(&self, sink: &dyn Sink) {
        if !self.settings.webhook {
            return self.keep_stream(sink).await;
        }
        let connect = async || {
            self.api.token(None).await.map_err(|error| error.cause())?;
            self.register_card_callback().await;
            Ok(self.settings.text("client_id").into())
        };
        socket::announce(sink, connect).await;
        std::future::pending().await
    }

    async fn hook(&self, hook: Hook<'_>, sink: &dyn Sink) -> Result<Value, HookError> {
        let (now, body) = (since_epoch().as_millis() as u64, || serde_json::from_slice(hook.body).unwrap_or_default());
        if callback::from_robot(hook, self.settings.text("client_secret"), now) {
            sink.accept(message::read(&body()).into_iter().collect()).await?;
            Ok(json!({"msgtype": "empty"}))
        } else if callback::from_card(hook, &self.card_secret(), now) {
            sink.accept(card::press(&body(), hook.header("x-ddpaas-signature-timestamp")).into_iter().collect())
                .await?;
            Ok(json!({}))
        } else {
            Err(HookError::Refused)
        }
    }

    async fn check(&self, _: Checkup) -> Vec<Finding> {
        vec![match self.api.token(None).await {
            Ok(_) => Finding::Fine("the credentials work; its scopes cannot be checked from here".into()),
            Err(error) => Finding::Failure(error.cause()),
        }]
    }

    fn abilities(&self) -> Abilities {
        Abilities { live: self.uses_cards(), forgets: self.uses_cards() }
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
        if self.uses_cards() && !message.plain && (message.live || !message.buttons.is_empty()) {
            match self.send_card(to, message).await {
                // A card that is set up wrongly gets a 5xx.
                Err(error @ (SendError::Permanent(_) | SendError::BadMarkup(_) | SendError::MaybeSent(_)))
                    if !message.live =>
                {
                    tracing::warn!("a card was refused, so its text goes as a message: {error}");
                }
                outcome => return outcome.map(Some),
            }
        }
        self.send_text(to, message).await.map(|()| None)
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let image = if upload.image { self.api.upload("image", upload).await.ok() } else { None };
        if let Some(media) = image {
            return self.send_proactively(to, "sampleImageMsg", json!({"photoURL": media})).await;
        }
        match self.send_as_file(to, upload).await {
            // Only a few types are documented, and zip is one.
            Err(SendError::Permanent(why)) => {
                let (name, bytes) =
                    (format!("{}.zip", upload.name), zipped(upload).map_err(|_| SendError::Permanent(why))?);
                self.send_as_file(to, &Upload { name: &name, bytes: &bytes, ..*upload }).await
            }
            outcome => outcome,
        }
    }

    async fn edit(&self, _: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        if message.live && self.stream_card(id, message, false).await.is_ok() {
            return Ok(());
        }
        self.update_card(id, message).await
    }

    /// A card that is not finalised spins for ever.
    async fn retire(&self, _: &Address, id: &str, last: &Message<'_>) -> Result<(), SendError> {
        let _ = self.stream_card(id, last, true).await;
        self.update_card(id, last).await
    }

    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError> {
        let emotion = json!({"emotionId": "2659900", "emotionName": "👀", "text": "👀", "backgroundId": "im_bg_1"});
        let body = json!({
            "robotCode": self.route(to).robot, "openMsgId": id, "openConversationId": to.chat,
            "emotionType": 2, "emotionName": "👀", "textEmotion": emotion,
        });
        self.api.call(Method::POST, "robot/emotion/reply", &body).await.map(drop)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        let (robot, code) = file.handle.split_once(' ').unwrap_or_default();
        let robot = if robot.is_empty() { self.settings.text("client_id") } else { robot };
        let body = json!({"robotCode": robot, "downloadCode": code});
        let link = self.api.call(Method::POST, "robot/messageFiles/download", &body).await?;
        self.api.http.download(link["downloadUrl"].text()).await
    }
}

fn zipped(upload: &Upload<'_>) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file(upload.name, zip::write::SimpleFileOptions::default())?;
    std::io::Write::write_all(&mut archive, upload.bytes)?;
    Ok(archive.finish()?.into_inner())
}
