//! A running turn as a draft, which a client shows at once and in place, and which goes by itself.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::api::{Api, ApiError};
use crate::address::Address;
use crate::inbound::{Content, Inbound, Person};
use crate::json::Loose;
use crate::outbound::Message;

pub(super) const STOP_UPDATE: &str = "stopped_message_generation";
/// It sets a draft's id apart from a message's.
const PREFIX: &str = "draft-";

/// What the Stop button of each draft sends. A draft has no buttons but Telegram's own.
#[derive(Default)]
pub(super) struct Drafts(Mutex<HashMap<u64, String>>);

pub(super) fn number(id: &str) -> Option<u64> {
    id.strip_prefix(PREFIX)?.parse().ok()
}

impl Drafts {
    fn stops(&self) -> MutexGuard<'_, HashMap<u64, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Begins a draft unless `draft` is given. Returns its id.
    pub async fn show(
        &self,
        api: &Api,
        to: &Address,
        draft: Option<u64>,
        message: &Message<'_>,
    ) -> Result<String, ApiError> {
        let (draft, stop) =
            (draft.unwrap_or_else(|| fastrand::u64(1..1 << 31)), message.buttons.iter().flatten().next());
        let request =
            json!({"draft_id": draft, "text": message.part.markup, "parse_mode": "HTML", "can_stop": stop.is_some()});
        api.call_in(to, "sendMessageDraft", request).await?;
        self.stops().extend(stop.map(|stop| (draft, stop.data.clone())));
        Ok(format!("{PREFIX}{draft}"))
    }

    pub fn forget(&self, draft: u64) {
        self.stops().remove(&draft);
    }

    /// The press of a draft's Stop button, if `update` is one and its turn is still running.
    pub fn press(&self, update: &Value, bot: u64) -> Option<Inbound> {
        let (stopped, chat) = (&update[STOP_UPDATE], &update[STOP_UPDATE]["chat"]);
        let (draft, id) = (stopped["draft_id"].as_u64()?, chat["id"].as_i64()?.to_string());
        let topic = stopped["message_thread_id"].as_i64().map(|topic| topic.to_string());
        Some(Inbound {
            key: format!("{bot}/{}", update["update_id"]),
            address: Address { chat: id.clone(), topic, route: None },
            // Drafts are for private chats alone, whose id is their person's.
            sender: Person { id, username: chat["username"].given(), name: chat["first_name"].text().into() },
            message_id: format!("{PREFIX}{draft}"),
            content: Content::Press(self.stops().get(&draft)?.clone()),
            ..Inbound::default()
        })
    }
}
