//! The stand-in Bot API, as one of the platforms.

use std::sync::Arc;

use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{Bubble, EventSender, Said, StandIn};
use crate::support::telegram::{TOKEN, Telegram};

pub const GROUP: i64 = -400;

pub struct Bot {
    pub api: Telegram,
    sender: EventSender,
}

impl Bot {
    pub async fn start(webhook: bool) -> Arc<Self> {
        let (api, sender) = (Telegram::start().await, EventSender::default());
        let (registry, poller) = (api.clone(), sender.clone());
        if webhook {
            sender.use_webhook(move |update| {
                let webhook = registry.records().webhook.clone()?;
                assert_eq!(webhook["url"], format!("https://bot.example.com{}", poller.route()));
                Some((vec![("x-telegram-bot-api-secret-token", webhook["secret_token"].given()?)], update.to_string()))
            });
        } else {
            tokio::spawn(async move {
                loop {
                    registry.offer(poller.next().await);
                    while !registry.records().unconfirmed.is_empty() {
                        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
                    }
                    poller.acknowledged();
                }
            });
        }
        Arc::new(Self { api, sender })
    }

    /// Returns the update's id, which is also its message's.
    pub fn push(&self, kind: &str, body: Value) -> i64 {
        let update = self.api.update(kind, body);
        self.sender.push(update.clone());
        update["update_id"].as_i64().unwrap()
    }

    pub fn message(&self, said: &Said) -> Value {
        let mut message = place(said.user, said.in_group, said.topic);
        message["from"] = from(said.user);
        let (text, entities) =
            if said.media.is_some() { ("caption", "caption_entities") } else { ("text", "entities") };
        message[text] = said.text.clone().into();
        if said.mention {
            message[text] = format!("@Test_Bot {}", said.text).into();
            message[entities] = json!([{"type": "mention", "offset": 0, "length": 9}]);
        }
        if let Some((kind, bytes)) = &said.media {
            let id = format!("f{}", fastrand::u64(..));
            self.api.records().files.insert(id.clone(), bytes.clone());
            match *kind {
                "image" => {
                    message["photo"] =
                        json!([{"file_id": id, "width": 9, "height": 9}, {"file_id": "small", "width": 1, "height": 1}])
                }
                "file" => message["document"] = json!({"file_id": id, "file_name": "../notes 1.txt"}),
                kind => message[kind] = json!({"file_id": id}),
            }
        }
        if let Some(quote) = &said.quote {
            message["reply_to_message"] = json!({
                "message_id": quote.id.parse::<i64>().unwrap(),
                "from": from(7_000_000_001),
                "text": quote.text,
            });
        }
        message
    }
}

fn from(user: i64) -> Value {
    json!({"id": user, "first_name": format!("User {user}")})
}

fn place(user: i64, in_group: bool, topic: Option<u32>) -> Value {
    let chat = if in_group { json!({"id": GROUP, "type": "group"}) } else { json!({"id": user, "type": "private"}) };
    json!({"chat": chat, "date": 1, "message_thread_id": topic, "is_topic_message": topic.is_some()})
}

impl StandIn for Bot {
    fn table(&self) -> String {
        format!(
            "kind = 'telegram'\ntoken = '{TOKEN}'\napi_url = '{}'\nallow = [1001, 1002]\nadmins = 1001\ngroups = [{GROUP}]",
            self.api.url
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        self.push("message", self.message(said)).to_string()
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let mut message = place(user, bubble.in_group, bubble.topic);
        message["message_id"] = bubble.id.parse::<i64>().unwrap().into();
        self.push("callback_query", json!({"from": from(user), "message": message, "data": value}));
    }

    fn bubbles(&self) -> Vec<Bubble> {
        let shown = self.api.records().shown.clone();
        let bubbles = shown.into_iter().filter(|shown| !shown.deleted).map(|shown| Bubble {
            id: shown.id.to_string(),
            in_group: shown.chat < 0,
            topic: Some(shown.request["message_thread_id"].count() as u32).filter(|topic| *topic > 0),
            buttons: shown.buttons().into_iter().map(|(label, data)| (label, data.into())).collect(),
            image: shown.request["photo"] == true,
            text: shown.text,
            file: shown.file,
        });
        bubbles.collect()
    }
}
