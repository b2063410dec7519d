//! One bot's state, and the lookups that its other files share.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::Value;
use tokio::sync::OnceCell;

use super::api::Api;
use super::message;
use super::place::{Place, place_in};
use crate::catch_up::Post;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;
use crate::platform::Settings;
use crate::storage::Stored;
use crate::sync::lock;

pub(super) struct Discord {
    pub api: Api,
    pub settings: Settings,
    pub stored: Stored,
    bot: OnceCell<Bot>,
    places: Mutex<HashMap<String, Place>>,
    /// The bot's own role in each server.
    roles: Mutex<HashMap<String, Option<String>>>,
}

pub(super) struct Bot {
    pub id: String,
    pub name: String,
}

impl Discord {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        let (api, stored) = (Api::new(&settings)?, Stored::default());
        Ok(Self { api, settings, stored, bot: OnceCell::new(), places: Mutex::default(), roles: Mutex::default() })
    }

    pub async fn bot(&self) -> Result<&Bot, SendError> {
        let ask = || async {
            let me = self.api.get("users/@me").await?;
            let id = me["id"]
                .given()
                .ok_or(SendError::NotSent("the answer is not Discord's; check api_url and the proxy".into()))?;
            Ok(Bot { id, name: format!("@{}", me["username"].text()) })
        };
        self.bot.get_or_try_init(ask).await
    }

    /// `None` if there is no such thing, or the bot may not see it.
    pub async fn look_up(&self, path: &str) -> Result<Option<Value>, SendError> {
        match after_pauses(|| self.api.get(path)).await {
            Err(SendError::Permanent(_) | SendError::BadMarkup(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn place(&self, id: &str) -> Result<Place, SendError> {
        if let Some(place) = lock(&self.places).get(id) {
            return Ok(place.clone());
        }
        let path = format!("channels/{id}");
        let channel = after_pauses(|| self.api.get(&path)).await?;
        let mut place = place_in(id, &channel);
        if place.address.topic.is_some() {
            // A thread that was opened on a message has that message's id.
            let chat = &place.address.chat;
            place.root = self.look_up(&format!("channels/{chat}/messages/{id}")).await?.map(|_| format!("{chat}/{id}"));
        }
        Ok(lock(&self.places).entry(id.into()).or_insert(place).clone())
    }

    /// `None` for what no person wrote.
    pub async fn read(&self, message: &Value) -> Result<Option<Post>, SendError> {
        if !message::is_a_persons(message) {
            return Ok(None);
        }
        let (bot, place) = (self.bot().await?, self.place(message["channel_id"].text()).await?);
        let role = match &place.server {
            Some(server) if !message["mention_roles"].items().is_empty() => self.role_in(server, bot).await?,
            _ => None,
        };
        Ok(message::read(message, place, &bot.id, role.as_deref()))
    }

    /// It has the bot's name, so people pick it as often as the bot.
    async fn role_in(&self, server: &str, bot: &Bot) -> Result<Option<String>, SendError> {
        if let Some(role) = lock(&self.roles).get(server) {
            return Ok(role.clone());
        }
        let roles = self.look_up(&format!("guilds/{server}/roles")).await?.unwrap_or_default();
        let role =
            roles.items().iter().find(|role| role["tags"]["bot_id"] == bot.id).and_then(|role| role["id"].given());
        Ok(lock(&self.roles).entry(server.into()).or_insert(role).clone())
    }

    /// A bot that is invited again gets a new role.
    pub fn forget_roles(&self) {
        lock(&self.roles).clear();
    }
}
