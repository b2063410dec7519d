//! One bot's state, and what it knows of its rooms.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::OnceCell;

use super::api::Api;
use super::crypto::Crypto;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::platform::Settings;
use crate::storage::Stored;
use crate::sync::lock;

const LONGEST_ID: usize = 255;

pub(super) struct Matrix {
    pub api: Api,
    pub settings: Settings,
    pub stored: Stored,
    account: OnceCell<Account>,
    rooms: Mutex<Rooms>,
    /// By room, sender and missing key, the first event that could not be decrypted.
    pub told: Mutex<HashMap<[String; 3], String>>,
}

pub(super) struct Account {
    pub user: String,
    /// Or what an admin has to mend before there can be any, if anything.
    pub crypto: Result<Crypto, Option<String>>,
}

#[derive(Default)]
struct Rooms {
    known: HashMap<String, Arc<Room>>,
    /// Grows with each change, so that an answer from before one is not kept.
    changes: u64,
}

#[derive(Default)]
pub(super) struct Room {
    /// Each one's name, by id.
    pub members: BTreeMap<String, String>,
    pub encrypted: bool,
}

impl Room {
    /// Matrix has only rooms. One that gains a third member has become a group.
    pub fn is_group(&self) -> bool {
        self.members.len() > 2
    }
}

impl Matrix {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        let (api, stored) = (Api::new(&settings)?, Stored::default());
        Ok(Self { api, settings, stored, account: OnceCell::new(), rooms: Mutex::default(), told: Mutex::default() })
    }

    pub async fn account(&self) -> Result<&Account, SendError> {
        let ask = || async {
            let me = self.api.get(&["account", "whoami"], &[]).await?;
            let (user, device) = (me["user_id"].text(), me["device_id"].text());
            // Keys are worth nothing to another login.
            let prefix = format!("{user}/{device}/");
            // Keys that are not kept would spoil the device for good.
            let crypto = if self.stored.is_attached() {
                Crypto::open(&self.api, &self.stored, &prefix, (user, device)).await?
            } else {
                Err(None)
            };
            Ok(Account { user: user.into(), crypto })
        };
        self.account.get_or_try_init(ask).await
    }

    pub async fn room(&self, id: &str) -> Result<Arc<Room>, SendError> {
        let changes = {
            let rooms = lock(&self.rooms);
            if let Some(room) = rooms.known.get(id) {
                return Ok(Arc::clone(room));
            }
            rooms.changes
        };
        let joined = self.api.get(&["rooms", id, "joined_members"], &[]).await?;
        let members = joined["joined"].as_object().into_iter().flatten();
        let room = Arc::new(Room {
            members: members
                .map(|(id, member)| (id.clone(), member["display_name"].given().unwrap_or(id.clone())))
                .collect(),
            encrypted: self.api.look_up(&["rooms", id, "state", "m.room.encryption", ""]).await?.is_some(),
        });
        let mut rooms = lock(&self.rooms);
        if rooms.changes == changes {
            rooms.known.insert(id.into(), Arc::clone(&room));
        }
        Ok(room)
    }

    pub fn forget_room(&self, id: &str) {
        let mut rooms = lock(&self.rooms);
        rooms.known.remove(id);
        rooms.changes += 1;
    }

    /// `event` as it is if it is not encrypted, and `None` if its key is missing.
    pub async fn decrypted(&self, room: &str, event: &Value) -> Result<Option<Value>, SendError> {
        Ok(match &self.account().await?.crypto {
            _ if event["type"] != "m.room.encrypted" => Some(event.clone()),
            Ok(crypto) => crypto.decrypt(room, event).await,
            Err(_) => None,
        })
    }

    /// The event, with the content of its last edit under `latest`. Null if it cannot be had.
    pub async fn event(&self, room: &str, id: &str) -> Result<Value, SendError> {
        // Anyone can name any id, and one such as `..` would make a request that fails for ever.
        if !id.starts_with('$') || id.len() > LONGEST_ID {
            return Ok(Value::Null);
        }
        let Some(sent) = self.api.look_up(&["rooms", room, "event", id]).await? else { return Ok(Value::Null) };
        let Some(mut event) = self.decrypted(room, &sent).await? else { return Ok(Value::Null) };
        let edit = self.decrypted(room, &sent["unsigned"]["m.relations"]["m.replace"]).await?.unwrap_or_default();
        let is_own = edit["sender"] == event["sender"] && edit["content"]["m.new_content"].is_object();
        event["latest"] = if is_own { edit["content"]["m.new_content"].clone() } else { event["content"].clone() };
        Ok(event)
    }
}
