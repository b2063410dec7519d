//! One person's Telegram chat with the bot.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::eventually;
use super::telegram::{Shown, Telegram};

pub struct Chat {
    pub(super) telegram: Telegram,
    pub(super) id: i64,
    pub(super) user: i64,
    pub(super) log: PathBuf,
    pub(super) read: HashSet<i64>,
}

/// Telegram gives groups negative ids.
fn place(id: i64) -> Value {
    json!({"id": id, "type": if id < 0 { "group" } else { "private" }})
}

impl Chat {
    fn from(&self) -> Value {
        json!({"id": self.user, "first_name": format!("User {}", self.user), "username": format!("User{}", self.user)})
    }

    /// Sends a message with these fields, and returns its id.
    pub fn send(&self, fields: Value) -> i64 {
        let mut message = json!({"from": self.from(), "chat": place(self.id), "date": 1});
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.telegram.push("message", message)
    }

    pub fn say(&self, text: &str) -> i64 {
        // In a group the bot answers only what is addressed to it.
        let to_bot = json!({"message_id": 1, "date": 1, "from": {"id": 7_000_000_001_i64, "is_bot": true, "first_name": "Test"}});
        self.send(if self.id == self.user {
            json!({"text": text})
        } else {
            json!({"text": text, "reply_to_message": to_bot})
        })
    }

    pub fn reply_to(&self, shown: &Shown, text: &str) {
        let bot = json!({"id": 7_000_000_001_i64, "is_bot": true, "first_name": "Test"});
        self.send(json!({"text": text, "reply_to_message": {"message_id": shown.id, "date": 1, "from": bot, "text": shown.text}}));
    }

    pub fn press(&self, shown: &Shown, label: &str) {
        let (_, data) = shown
            .buttons()
            .into_iter()
            .find(|(name, _)| name == label)
            .unwrap_or_else(|| panic!("no {label} on {shown:?}"));
        let message = json!({"message_id": shown.id, "chat": place(shown.chat), "date": 1});
        self.telegram.push("callback_query", json!({"from": self.from(), "message": message, "data": data}));
    }

    /// What the chat shows now.
    pub fn shown(&self) -> Vec<Shown> {
        self.telegram.records().shown.iter().filter(|shown| shown.chat == self.id && !shown.deleted).cloned().collect()
    }

    /// The messages that are there to stay.
    pub fn texts(&self) -> Vec<String> {
        self.shown().into_iter().filter(|shown| !shown.is_preview()).map(|shown| shown.text).collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.texts().iter().filter(|shown| shown.contains(text)).count()
    }

    pub async fn find(&self, what: &str, wanted: impl Fn(&Shown) -> bool) -> Shown {
        let found = eventually(async || self.shown().into_iter().find(&wanted)).await;
        found.unwrap_or_else(|| {
            let chat: Vec<_> = self.shown().into_iter().rev().map(|shown| shown.text).collect();
            let log = std::fs::read_to_string(&self.log).unwrap();
            panic!("the chat never showed {what:?}. The newest first: {chat:#?}\nlog: {log}")
        })
    }

    /// Waits for a message with `text` that this method has not returned before.
    pub async fn sees(&mut self, text: &str) -> Shown {
        let shown = self
            .find(text, |shown| !self.read.contains(&shown.id) && !shown.is_preview() && shown.text.contains(text))
            .await;
        self.read.insert(shown.id);
        shown
    }

    pub async fn sees_preview(&self, text: &str) -> Shown {
        self.find(text, |shown| shown.is_preview() && shown.text.contains(text)).await
    }

    /// Waits until `card` reads `text` and has lost its buttons.
    pub async fn sees_closed(&self, card: &Shown, text: &str) -> Shown {
        self.find(text, |shown| shown.id == card.id && shown.text.contains(text) && shown.buttons().is_empty()).await
    }

    pub async fn ask(&mut self, text: &str, answer: &str) -> Shown {
        self.say(text);
        self.sees(answer).await
    }

    /// What the model has been told in this session.
    pub async fn recall(&mut self) -> String {
        self.ask("recall", "recall: ").await.text
    }
}
