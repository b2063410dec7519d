//! Telegram, by long polling, in direct chats.

mod api;
mod html;
mod poll;
mod update;

use std::sync::Arc;

use async_trait::async_trait;
use secrecy::{ExposeSecret, SecretString};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use teloxide::payloads::{
    DeleteMessage, EditMessageReplyMarkup, EditMessageText, SendChatAction, SendMessage, SetMessageReaction,
};
use teloxide::requests::Payload;
use teloxide::types::{
    ChatAction, ChatId, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageId, ParseMode,
    ReactionType, ReplyParameters, ThreadId,
};

use self::api::Api;
use crate::{Address, Channel, Format, Message, Pace, Part, Proxy, SendError, Sink};

/// A preview would make Telegram fetch whatever URL an agent writes.
const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    pub token: SecretString,
    pub api_url: String,
    pub proxy: Proxy,
    pub pace: Pace,
    /// How long one poll waits. One that takes a fifth longer, plus 2 s, counts as stalled.
    pub poll_seconds: u32,
    /// The command menu: names without the slash, and descriptions.
    pub menu: Vec<(String, String)>,
}

impl Settings {
    /// Telegram's own address and documented limits.
    pub fn new(token: SecretString) -> Self {
        Self {
            token,
            api_url: "https://api.telegram.org".into(),
            proxy: Proxy::default(),
            pace: Pace { overall: 30.0, per_chat: 1.0 },
            poll_seconds: 25,
            menu: Vec::new(),
        }
    }
}

impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        let Self { token, api_url, proxy, pace, poll_seconds, menu } = self;
        token.expose_secret() == other.token.expose_secret()
            && (api_url, proxy, pace, poll_seconds, menu)
                == (&other.api_url, &other.proxy, &other.pace, &other.poll_seconds, &other.menu)
    }
}

pub struct Telegram {
    api: Arc<Api>,
    pace: Pace,
    poll_seconds: u32,
    menu: Vec<(String, String)>,
}

impl Telegram {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        let Settings { token, api_url, proxy, pace, poll_seconds, menu } = settings;
        Ok(Self { api: Arc::new(Api::new(&api_url, &token, proxy)?), pace, poll_seconds, menu })
    }

    /// A call whose result says nothing, and that is safe to repeat.
    async fn perform(&self, payload: impl Payload + Serialize) -> Result<(), SendError> {
        match self.api.call::<_, IgnoredAny>(&payload).await {
            Err(error) if !error.is_unchanged() => Err(error.into()),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Channel for Telegram {
    async fn listen(&self, sink: &dyn Sink) {
        self.poll(sink).await;
    }

    fn pace(&self, _: &Address) -> Pace {
        self.pace
    }

    fn render(&self, text: &str, format: Format) -> Vec<Part> {
        html::render(text, format)
    }

    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<String, SendError> {
        #[derive(Deserialize)]
        struct Sent {
            message_id: i64,
        }

        let (text, parse_mode) = body(message);
        let reply_to = message.reply_to.map(message_id).transpose()?;
        let request = SendMessage {
            parse_mode,
            message_thread_id: topic(to)?,
            link_preview_options: Some(NO_PREVIEW),
            disable_notification: message.silent.then_some(true),
            reply_parameters: reply_to.map(|id| ReplyParameters::new(id).allow_sending_without_reply()),
            reply_markup: keyboard(message).map(Into::into),
            ..SendMessage::new(chat(to)?, text)
        };
        Ok(self.api.call::<_, Sent>(&request).await?.message_id.to_string())
    }

    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        let (text, parse_mode) = body(message);
        self.perform(EditMessageText {
            parse_mode,
            link_preview_options: Some(NO_PREVIEW),
            reply_markup: keyboard(message),
            ..EditMessageText::new(chat(to)?, message_id(id)?, text)
        })
        .await
    }

    async fn remove_buttons(&self, to: &Address, id: &str) -> Result<(), SendError> {
        self.perform(EditMessageReplyMarkup::new(chat(to)?, message_id(id)?)).await
    }

    async fn delete(&self, to: &Address, id: &str) -> Result<(), SendError> {
        self.perform(DeleteMessage::new(chat(to)?, message_id(id)?)).await
    }

    async fn react(&self, to: &Address, id: &str) -> Result<(), SendError> {
        let reaction = Some(vec![ReactionType::Emoji { emoji: "👀".into() }]);
        self.perform(SetMessageReaction { reaction, ..SetMessageReaction::new(chat(to)?, message_id(id)?) }).await
    }

    async fn typing(&self, to: &Address) -> Result<(), SendError> {
        let request = SendChatAction::new(chat(to)?, ChatAction::Typing);
        self.perform(SendChatAction { message_thread_id: topic(to)?, ..request }).await
    }
}

fn body<'a>(message: &Message<'a>) -> (&'a str, Option<ParseMode>) {
    if message.plain { (&message.part.plain, None) } else { (&message.part.markup, Some(ParseMode::Html)) }
}

fn keyboard(message: &Message<'_>) -> Option<InlineKeyboardMarkup> {
    let rows = message.buttons.iter().map(|row| row.iter().map(|b| InlineKeyboardButton::callback(&b.label, &b.data)));
    (!message.buttons.is_empty()).then(|| InlineKeyboardMarkup::new(rows))
}

fn number<T: std::str::FromStr>(id: &str) -> Result<T, SendError> {
    id.parse().map_err(|_| SendError::Permanent(format!("{id} is not a Telegram id")))
}

fn chat(to: &Address) -> Result<ChatId, SendError> {
    number(&to.chat).map(ChatId)
}

fn message_id(id: &str) -> Result<MessageId, SendError> {
    number(id).map(MessageId)
}

fn topic(to: &Address) -> Result<Option<ThreadId>, SendError> {
    to.topic.as_deref().map(|id| message_id(id).map(ThreadId)).transpose()
}
