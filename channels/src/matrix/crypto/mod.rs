//! Encrypted rooms. matrix-sdk-crypto does all of the cryptography; this carries its requests and keeps its keys.

mod key_store;
mod requests;

use std::io::Read;

use matrix_sdk_common::ruma::{DeviceId, OwnedUserId, RoomId, UserId};
use matrix_sdk_crypto::{
    AttachmentDecryptor, AttachmentEncryptor, DecryptionSettings, EncryptionSettings, EncryptionSyncChanges,
    OlmMachine, TrustRequirement,
};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::key_store::KeyStore;
use self::requests::{Requests, failed};
use super::api::Api;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::storage::Stored;

/// Nobody is there to verify a device. Who may write is decided by `allow`, as in any room.
const SETTINGS: DecryptionSettings =
    DecryptionSettings { sender_device_trust_requirement: TrustRequirement::Untrusted };
const DEVICE_TAKEN: &str = "encrypted rooms cannot be read, because access_token belongs to a device whose keys another program or data folder has; log in again for a token that nothing else uses";

pub(super) struct Crypto {
    machine: OlmMachine,
    keys: std::sync::Arc<KeyStore>,
    /// The machine must not have two of the same request under way.
    busy: Mutex<()>,
}

fn typed<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    serde_json::from_str(&value.to_string())
}

impl Crypto {
    /// The inner error is one that only an admin can mend.
    pub async fn open(
        api: &Api,
        stored: &Stored,
        prefix: &str,
        (user, device): (&str, &str),
    ) -> Result<Result<Self, Option<String>>, SendError> {
        let published = api.call(Method::POST, &["keys", "query"], &json!({"device_keys": {user: [device]}})).await?;
        let keys = match KeyStore::load(stored.clone(), format!("{prefix}keys/")).await {
            Ok(keys) => std::sync::Arc::new(keys),
            Err(error) => {
                return Ok(Err(Some(format!(
                    "the stored encryption keys cannot be read ({error}); log in again for a new access_token"
                ))));
            }
        };
        let (user_id, device_id) = (UserId::parse(user).map_err(failed)?, <&DeviceId>::from(device));
        let machine = OlmMachine::with_store(&user_id, device_id, keys.clone(), None).await.map_err(failed)?;
        // New keys for a device that has some would spoil it for the client that made those.
        let known_as = published["device_keys"][user][device]["keys"][format!("ed25519:{device}")].given();
        if device.is_empty() || known_as.is_some_and(|key| key != machine.identity_keys().ed25519.to_base64()) {
            return Ok(Err(Some(DEVICE_TAKEN.into())));
        }
        let requests = Requests { api, machine: &machine, keys: &keys };
        requests.send_waiting().await?;
        // Clients may keep their keys from a device that its own account has not signed.
        if (published["master_keys"][user].is_null() || machine.cross_signing_status().await.is_complete())
            && let Err(error) = requests.sign_own_device().await
        {
            tracing::warn!(
                "the bot's device is not cross-signed, so some clients may not encrypt for it: {}",
                error.cause()
            );
        }
        Ok(Ok(Self { machine, keys, busy: Mutex::new(()) }))
    }

    fn requests<'a>(&'a self, api: &'a Api) -> Requests<'a> {
        Requests { api, machine: &self.machine, keys: &self.keys }
    }

    /// Returns once the keys in `sync` are on disk, since the server forgets them at the next cursor.
    pub async fn receive(&self, api: &Api, sync: &Value) -> Result<(), SendError> {
        let _busy = self.busy.lock().await;
        let fallback_keys: Option<Vec<_>> = typed(&sync["device_unused_fallback_key_types"]).ok();
        let changes = EncryptionSyncChanges {
            to_device_events: typed(&sync["to_device"]["events"]).unwrap_or_default(),
            changed_devices: &typed(&sync["device_lists"]).unwrap_or_default(),
            one_time_keys_counts: &typed(&sync["device_one_time_keys_count"]).unwrap_or_default(),
            unused_fallback_keys: fallback_keys.as_deref(),
            next_batch_token: None,
        };
        self.machine.receive_sync_changes(changes, &SETTINGS).await.map_err(failed)?;
        self.keys.save().await?;
        // The machine asks again, and messages must not wait for that.
        if let Err(error) = self.requests(api).send_waiting().await {
            tracing::warn!("encryption keys could not be exchanged yet: {}", error.cause());
        }
        Ok(())
    }

    pub async fn decrypt(&self, room: &str, event: &Value) -> Option<Value> {
        let decrypted =
            self.machine.decrypt_room_event(&typed(event).ok()?, &RoomId::parse(room).ok()?, &SETTINGS).await;
        let decrypted =
            decrypted.inspect_err(|error| tracing::debug!("an event in {room} cannot be decrypted: {error}")).ok()?;
        serde_json::from_str(decrypted.event.json().get()).ok()
    }

    /// First each device of `members` gets the room's key, if it lacks it.
    pub async fn encrypt(
        &self,
        api: &Api,
        room: &str,
        members: Vec<String>,
        content: &Value,
    ) -> Result<Value, SendError> {
        let (_busy, requests, room) =
            (self.busy.lock().await, self.requests(api), RoomId::parse(room).map_err(failed)?);
        let members: Vec<OwnedUserId> = members.iter().filter_map(|id| UserId::parse(id).ok()).collect();
        let members: Vec<&UserId> = members.iter().map(AsRef::as_ref).collect();
        self.machine.update_tracked_users(members.clone()).await.map_err(failed)?;
        requests.send_waiting().await?;
        if let Some((id, claim)) =
            self.machine.get_missing_sessions(members.clone().into_iter()).await.map_err(failed)?
        {
            requests.claim(&id, &claim).await?;
        }
        for share in self
            .machine
            .share_room_key(&room, members.into_iter(), EncryptionSettings::default())
            .await
            .map_err(failed)?
        {
            requests.send_to_devices(&share.txn_id, &share).await?;
        }
        let encrypted = self
            .machine
            .encrypt_room_event_raw(&room, "m.room.message", &typed(content).map_err(failed)?)
            .await
            .map_err(failed)?;
        serde_json::from_str(encrypted.content.json().get()).map_err(failed)
    }

    /// Also returns what describes the file in its message, but for its address.
    pub fn encrypt_file(&self, mut bytes: &[u8]) -> Result<(Vec<u8>, Value), SendError> {
        let (mut encryptor, mut encrypted) = (AttachmentEncryptor::new(&mut bytes), Vec::new());
        encryptor.read_to_end(&mut encrypted).map_err(failed)?;
        Ok((encrypted, json!(encryptor.finish())))
    }

    pub fn decrypt_file(&self, mut bytes: &[u8], file: Value) -> Result<Vec<u8>, SendError> {
        let mut plain = Vec::new();
        let decryptor = typed(&file).ok().and_then(|key| AttachmentDecryptor::new(&mut bytes, key).ok());
        let read = decryptor.and_then(|mut decryptor| decryptor.read_to_end(&mut plain).ok());
        read.map(|_| plain).ok_or(SendError::Permanent("it cannot be decrypted".into()))
    }
}
