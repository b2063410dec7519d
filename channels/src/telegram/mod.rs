//! Telegram, by long polling or webhook.

mod api;
mod check;
mod client;
mod drafts;
mod html;
mod media;
mod receive;
mod rich_in;
mod update;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use teloxide::payloads::{
    DeleteMessage, EditMessageReplyMarkup, EditMessageText, SendChatAction, SendMessage, SetMessageReaction,
};
use teloxide::types::{
    ChatAction, ChatId, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageId, ParseMode,
    ReactionType, ReplyParameters, ThreadId,
};
use tokio::sync::OnceCell;

use self::api::{Api, ApiError};
use self::client::Telegram;
use crate::address::Address;
use crate::channel::Channel;
use crate::finding::{Checkup, Finding};
use crate::hook::{Hook, HookError};
use crate::inbound::{RemoteFile, Sink};
use crate::outbound::{Abilities, Format, Message, Pace, Part, SendError, Upload};
use crate::platform::WEB_SCHEMES;
use crate::platform::{Form, Key, Need, Platform};

pub(crate) const PLATFORM: Platform = Platform {
    kind: "telegram",
    outgoing_transport: "poll",
    registers_webhook: true,
    keys: &[
        Key::new(
            "token",
            Need::Always,
            Form::Secret(Some(":_-")),
            "the bot's token from @BotFather, as 123456:ABC-def",
        )
        .in_variable("bot_token"),
        Key::new("webhook_secret", Need::Optional, Form::Secret(Some("_-")), "letters, digits, `_` and `-`"),
        Key::new("poll_seconds", Need::Optional, Form::Number(1, 50), "how long one poll waits"),
        Key::new("drafts", Need::Optional, Form::Flag, "whether a running turn shows as a draft in a direct chat"),
        Key::new("rich_messages", Need::Optional, Form::Flag, "whether tables and headings are sent as rich messages"),
    ],
    pace: Pace { overall: 30.0, per_chat: 1.0 },
    person: |typed| typed.parse::<u64>().ok().map(|id| id.to_string()),
    people_hint: "people's ids, as 1001, and usernames with their @, as \"@ada\"",
    has_usernames: true,
    has_webhook: true,
    api_schemes: WEB_SCHEMES,
    command_prefix: '/',
    first_steps: "",
    chats_by_id: true,
    create_app: None,
    open: |settings| {
        Ok(Arc::new(Telegram {
            api: Arc::new(Api::new(&settings)?),
            settings,
            drafts: Default::default(),
            bot: OnceCell::new(),
        }))
    },
};

/// A group takes 20 messages a minute.
const GROUP_SLOWDOWN: f64 = 3.0;

/// A preview would make Telegram fetch whatever URL an agent writes.
const NO_PREVIEW: LinkPreviewOptions = LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
};

#[async_trait]
impl Channel for Telegram {
    async fn listen(&self, sink: &dyn Sink) {
        if self.settings.webhook { self.keep_webhook(sink).await } else { self.poll(sink).await }
    }

    async fn hook(&self, hook: Hook<'_>, sink: &dyn Sink) -> Result<Value, HookError> {
        self.receive_hook(hook, sink).await
    }

    async fn check(&self, checkup: Checkup) -> Vec<Finding> {
        self.examine(checkup).await.unwrap_or_else(|error| vec![Finding::Failure(error.advice())])
    }

    fn abilities(&self) -> Abilities {
        Abilities { live: true, forgets: false }
    }

    fn pace(&self, to: &Address) -> Pace {
        let pace = self.settings.pace;
        Pace { per_chat: pace.per_chat / if to.chat.starts_with('-') { GROUP_SLOWDOWN } else { 1.0 }, ..pace }
    }

    fn render(&self, text: &str, format: Format) -> Vec<Part> {
        html::render(text, format, self.settings.or("rich_messages", false))
    }

    async fn send(&self, to: &Address, message: &Message<'_>) -> Result<Option<String>, SendError> {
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
        let id = |sent: Value| sent["message_id"].as_i64().map(|id| id.to_string());
        // A message with buttons may be edited, which is done in the usual form.
        let newer = match message.part.rich.as_ref().filter(|_| !message.plain && message.buttons.is_empty()) {
            Some(html) => {
                let mut rich = json!({"rich_message": {"html": html, "skip_entity_detection": true}, "disable_notification": message.silent});
                request.reply_parameters.iter().for_each(|reply| rich["reply_parameters"] = json!(reply));
                Some(self.api.call_in(to, "sendRichMessage", rich).await.map(id))
            }
            None if message.live && self.settings.or("drafts", false) && !to.chat.starts_with('-') => {
                Some(self.drafts.show(&self.api, to, None, message).await.map(Some))
            }
            None => None,
        };
        match newer {
            Some(Err(error)) if error.may_want_older_form() => {
                tracing::debug!("the usual form is sent: {}", error.advice())
            }
            Some(sent) => return Ok(sent?),
            None => {}
        }
        Ok(id(self.api.call(&request).await?))
    }

    async fn send_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let form = |field| {
            let form = reqwest::multipart::Form::new().percent_encode_noop().text("chat_id", to.chat.clone());
            let form = to.topic.iter().fold(form, |form, topic| form.text("message_thread_id", topic.clone()));
            form.part(field, upload.part())
        };
        if upload.image {
            match self.api.upload("sendPhoto", form("photo")).await {
                // Too large or too narrow for a photo.
                Err(ApiError::Refused(400 | 413, _)) => {}
                sent => return Ok(sent.map(drop)?),
            }
        }
        Ok(self.api.upload("sendDocument", form("document")).await.map(drop)?)
    }

    async fn download(&self, file: &RemoteFile) -> Result<Option<Vec<u8>>, SendError> {
        self.api.download(&file.handle).await
    }

    async fn edit(&self, to: &Address, id: &str, message: &Message<'_>) -> Result<(), SendError> {
        if let Some(draft) = drafts::number(id) {
            return Ok(self.drafts.show(&self.api, to, Some(draft), message).await.map(drop)?);
        }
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

    async fn retire(&self, to: &Address, id: &str, _: &Message<'_>) -> Result<(), SendError> {
        if let Some(draft) = drafts::number(id) {
            self.drafts.forget(draft);
            return Ok(());
        }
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
