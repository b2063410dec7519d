//! The encryption's store: matrix-sdk-crypto's own in memory, and a copy in the gateway's store of what cannot be had again.
//!
//! That is the device's keys, its sessions with other devices, the rooms' keys and the cross-signing keys. Other
//! people's devices are asked for again after a restart, and the bot begins a new key of its own for each room.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::error::Error;
use std::sync::Mutex;

use async_trait::async_trait;
use matrix_sdk_common::cross_process_lock::CrossProcessLockGeneration;
use matrix_sdk_common::ruma::events::secret::request::SecretName;
use matrix_sdk_common::ruma::{DeviceId, OwnedDeviceId, RoomId, TransactionId, UserId};
use matrix_sdk_crypto::olm::{
    Curve25519PublicKey, InboundGroupSession, OlmMessageHash, OutboundGroupSession, PrivateCrossSigningIdentity,
    SenderDataType,
};
use matrix_sdk_crypto::store::types::{
    BackupKeys, Changes, DehydratedDeviceKey, PendingChanges, RoomKeyCounts, RoomKeyWithheldEntry,
    RoomPendingKeyBundleDetails, RoomSettings, StoredRoomKeyBundleData,
};
use matrix_sdk_crypto::store::{CryptoStore, MemoryStore};
use matrix_sdk_crypto::{
    Account, DeviceData, GossipRequest, LocalTrust, SecretInfo, Session, TrackedUser, UserIdentityData,
};
use serde_json::{from_str, json};
use zeroize::Zeroizing;

use crate::outbound::SendError;
use crate::storage::Stored;
use crate::sync::lock;

pub(super) struct KeyStore {
    memory: MemoryStore,
    stored: Stored,
    prefix: String,
    /// What has changed since [`Self::save`] last worked.
    unsaved: Mutex<BTreeMap<String, String>>,
    /// Every sync hands the account back, changed or not.
    last_account: Mutex<String>,
}

impl std::fmt::Debug for KeyStore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("KeyStore")
    }
}

impl KeyStore {
    pub async fn load(stored: Stored, prefix: String) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let (records, memory) = (BTreeMap::from_iter(stored.under(&prefix).await), MemoryStore::new());
        if let Some(account) = records.get("account") {
            let (account, mut changes) = (Account::from_pickle(from_str(account)?)?, Changes::default());
            for (name, text) in &records {
                match name.split('/').next() {
                    Some("identity") => {
                        changes.private_identity = Some(PrivateCrossSigningIdentity::from_pickle(from_str(text)?)?)
                    }
                    Some("session") => {
                        changes.sessions.push(Session::from_pickle(account.device_keys(), from_str(text)?)?)
                    }
                    Some("room-key") => {
                        changes.inbound_group_sessions.push(InboundGroupSession::from_pickle(from_str(text)?)?)
                    }
                    Some("device") => changes.devices.new.push(from_str(text)?),
                    _ => {}
                }
            }
            memory.save_pending_changes(PendingChanges { account: Some(account) }).await?;
            memory.save_changes(changes).await?;
        }
        Ok(Self { memory, stored, prefix, unsaved: Mutex::default(), last_account: Mutex::default() })
    }

    /// If the disk refuses, the changes wait for the next call.
    pub async fn save(&self) -> Result<(), SendError> {
        let changes = lock(&self.unsaved).clone();
        let records = changes.iter().map(|(name, text)| (format!("{}{name}", self.prefix), Some(text.clone())));
        self.stored
            .write(records.collect())
            .await
            .map_err(|_| SendError::NotSent("the encryption keys cannot be stored just now".into()))?;
        lock(&self.unsaved).retain(|name, text| changes.get(name) != Some(text));
        Ok(())
    }

    fn note(&self, name: String, value: impl serde::Serialize) {
        lock(&self.unsaved).insert(name, json!(value).to_string());
    }

    async fn note_room_keys(&self, keys: &[InboundGroupSession]) {
        for key in keys {
            self.note(format!("room-key/{}/{}", key.room_id(), key.session_id()), key.pickle().await);
        }
    }
}

/// Implements the trait with the methods in braces, and leaves those listed after them to the store in memory.
macro_rules! crypto_store {
    ({ $($own:tt)* } $($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        #[async_trait]
        impl CryptoStore for KeyStore {
            type Error = Infallible;

            $($own)*

            $(async fn $name(&self, $($argument: $kind),*) -> Result<$result, Infallible> {
                self.memory.$name($($argument),*).await
            })*
        }
    };
}

crypto_store! {
    {
        async fn save_pending_changes(&self, changes: PendingChanges) -> Result<(), Infallible> {
            // The store in memory would take no account for none at all.
            let Some(account) = &changes.account else { return Ok(()) };
            let pickle = json!(account.pickle()).to_string();
            if std::mem::replace(&mut *lock(&self.last_account), pickle.clone()) != pickle {
                lock(&self.unsaved).insert("account".into(), pickle);
            }
            self.memory.save_pending_changes(changes).await
        }

        async fn save_changes(&self, mut changes: Changes) -> Result<(), Infallible> {
            match &changes.private_identity {
                Some(identity) => self.note("identity".into(), identity.pickle().await),
                None => changes.private_identity = self.memory.load_identity().await?,
            }
            for session in &changes.sessions {
                self.note(format!("session/{}", session.session_id()), session.pickle().await);
            }
            self.note_room_keys(&changes.inbound_group_sessions).await;
            // Only the bot's own device is ever verified.
            let devices = changes.devices.new.iter().chain(&changes.devices.changed);
            for device in devices.filter(|device| device.local_trust_state() == LocalTrust::Verified) {
                self.note("device".into(), device);
            }
            self.memory.save_changes(changes).await
        }

        async fn save_inbound_group_sessions(
            &self,
            keys: Vec<InboundGroupSession>,
            backup: Option<&str>,
        ) -> Result<(), Infallible> {
            self.note_room_keys(&keys).await;
            self.memory.save_inbound_group_sessions(keys, backup).await
        }
    }
    load_account() -> Option<Account>;
    load_identity() -> Option<PrivateCrossSigningIdentity>;
    get_sessions(sender: &str) -> Option<Vec<Session>>;
    get_inbound_group_session(room: &RoomId, id: &str) -> Option<InboundGroupSession>;
    get_withheld_info(room: &RoomId, id: &str) -> Option<RoomKeyWithheldEntry>;
    get_withheld_sessions_by_room_id(room: &RoomId) -> Vec<RoomKeyWithheldEntry>;
    get_inbound_group_sessions() -> Vec<InboundGroupSession>;
    inbound_group_session_counts(backup: Option<&str>) -> RoomKeyCounts;
    get_inbound_group_sessions_by_room_id(room: &RoomId) -> Vec<InboundGroupSession>;
    get_inbound_group_sessions_for_device_batch(
        key: Curve25519PublicKey, kind: SenderDataType, after: Option<String>, limit: usize
    ) -> Vec<InboundGroupSession>;
    inbound_group_sessions_for_backup(backup: &str, limit: usize) -> Vec<InboundGroupSession>;
    mark_inbound_group_sessions_as_backed_up(backup: &str, ids: &[(&RoomId, &str)]) -> ();
    reset_backup_state() -> ();
    load_backup_keys() -> BackupKeys;
    load_dehydrated_device_pickle_key() -> Option<DehydratedDeviceKey>;
    delete_dehydrated_device_pickle_key() -> ();
    get_outbound_group_session(room: &RoomId) -> Option<OutboundGroupSession>;
    load_tracked_users() -> Vec<TrackedUser>;
    save_tracked_users(users: &[(&UserId, bool)]) -> ();
    get_device(user: &UserId, device: &DeviceId) -> Option<DeviceData>;
    get_user_devices(user: &UserId) -> HashMap<OwnedDeviceId, DeviceData>;
    get_own_device() -> DeviceData;
    get_user_identity(user: &UserId) -> Option<UserIdentityData>;
    is_message_known(hash: &OlmMessageHash) -> bool;
    get_outgoing_secret_requests(id: &TransactionId) -> Option<GossipRequest>;
    get_secret_request_by_info(secret: &SecretInfo) -> Option<GossipRequest>;
    get_unsent_secret_requests() -> Vec<GossipRequest>;
    delete_outgoing_secret_requests(id: &TransactionId) -> ();
    get_secrets_from_inbox(name: &SecretName) -> Vec<Zeroizing<String>>;
    delete_secrets_from_inbox(name: &SecretName) -> ();
    get_room_settings(room: &RoomId) -> Option<RoomSettings>;
    get_received_room_key_bundle_data(room: &RoomId, user: &UserId) -> Option<StoredRoomKeyBundleData>;
    get_pending_key_bundle_details_for_room(room: &RoomId) -> Option<RoomPendingKeyBundleDetails>;
    get_all_rooms_pending_key_bundles() -> Vec<RoomPendingKeyBundleDetails>;
    has_downloaded_all_room_keys(room: &RoomId) -> bool;
    get_custom_value(key: &str) -> Option<Vec<u8>>;
    set_custom_value(key: &str, value: Vec<u8>) -> ();
    remove_custom_value(key: &str) -> ();
    try_take_leased_lock(ms: u32, key: &str, holder: &str) -> Option<CrossProcessLockGeneration>;
    next_batch_token() -> Option<String>;
    close() -> ();
    reopen() -> ();
    get_size() -> Option<usize>;
}
