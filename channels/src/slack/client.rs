//! One bot's state, and the lookups that its other files share.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::Api;
use super::message;
use crate::catch_up::Post;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::platform::Settings;
use crate::storage::Stored;
use crate::sync::lock;

/// An event must be acknowledged within three seconds.
const NAME_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Slack {
    pub api: Api,
    pub settings: Settings,
    pub stored: Stored,
    bot: OnceCell<Bot>,
    names: Mutex<HashMap<String, String>>,
}

pub(super) struct Bot {
    pub id: String,
    pub name: String,
}

impl Slack {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        Ok(Self {
            api: Api::new(&settings)?,
            settings,
            stored: Stored::default(),
            bot: OnceCell::new(),
            names: Mutex::default(),
        })
    }

    pub async fn bot(&self) -> Result<&Bot, SendError> {
        let ask = || async {
            let me = self.api.call("auth.test", &Value::Null).await?;
            Ok(Bot { id: me["user_id"].text().into(), name: format!("@{}", me["user"].text()) })
        };
        self.bot.get_or_try_init(ask).await
    }

    /// A message with its sender's name, which events lack.
    pub async fn read(&self, bot: &Bot, channel: &str, event: &Value, groups: Option<&[String]>) -> Option<Post> {
        let mut post = message::read(&bot.id, channel, event)?;
        if groups.is_none_or(|groups| post.inbound.concerns_bot(groups)) {
            post.inbound.sender.name = self.name_of(&post.inbound.sender.id).await;
        }
        Some(post)
    }

    /// The id stands in while the name cannot be had.
    pub async fn name_of(&self, id: &str) -> String {
        if let Some(name) = lock(&self.names).get(id) {
            return name.clone();
        }
        let found = tokio::time::timeout(NAME_TIMEOUT, self.api.call("users.info", &json!({"user": id}))).await;
        let Ok(Ok(Value::Object(found))) = found else { return id.into() };
        let user = found.get("user").unwrap_or(&Value::Null);
        let name =
            [&user["profile"]["display_name"], &user["real_name"], &user["name"]].into_iter().find_map(Loose::given);
        lock(&self.names).entry(id.into()).or_insert(name.unwrap_or(id.into())).clone()
    }

    /// Null if it is gone.
    pub async fn message(&self, channel: &str, ts: &str) -> Result<Value, SendError> {
        let fields = json!({"channel": channel, "ts": ts, "oldest": ts, "latest": ts, "inclusive": true, "limit": 2});
        let found = self.api.call("conversations.replies", &fields).await?;
        Ok(found["messages"].items().iter().find(|message| message["ts"] == ts).cloned().unwrap_or_default())
    }
}
