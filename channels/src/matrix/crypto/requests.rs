//! Makes the requests that the encryption asks for.

use matrix_sdk_common::ruma::TransactionId;
use matrix_sdk_common::ruma::api::IncomingResponse;
use matrix_sdk_common::ruma::api::client::keys::{claim_keys, get_keys, upload_keys, upload_signatures};
use matrix_sdk_common::ruma::api::client::to_device::send_event_to_device;
use matrix_sdk_crypto::OlmMachine;
use matrix_sdk_crypto::types::requests::{AnyIncomingResponse, AnyOutgoingRequest, OutgoingRequest, ToDeviceRequest};
use reqwest::Method;
use serde_json::{Value, json};

use super::key_store::KeyStore;
use crate::matrix::api::Api;
use crate::outbound::SendError;

pub(super) struct Requests<'a> {
    pub api: &'a Api,
    pub machine: &'a OlmMachine,
    pub keys: &'a KeyStore,
}

pub(super) fn failed(error: impl std::fmt::Display) -> SendError {
    SendError::NotSent(format!("the encryption failed: {error}"))
}

impl Requests<'_> {
    pub async fn send_waiting(&self) -> Result<(), SendError> {
        for request in self.machine.outgoing_requests().await.map_err(failed)? {
            self.send(&request).await?;
        }
        Ok(())
    }

    async fn send(&self, request: &OutgoingRequest) -> Result<(), SendError> {
        let id = request.request_id();
        match request.request() {
            AnyOutgoingRequest::KeysUpload(keys) => {
                let mut body = json!({"one_time_keys": keys.one_time_keys, "fallback_keys": keys.fallback_keys});
                keys.device_keys.iter().for_each(|keys| body["device_keys"] = json!(keys));
                match self.exchange::<upload_keys::v3::Response>(id, Method::POST, &["keys", "upload"], body).await {
                    // After a restore, the next ids have been used before. They are passed over, until some are new.
                    Err(SendError::Permanent(why)) if why.contains("already exists") => {
                        let none_left = json!({"one_time_key_counts": {"signed_curve25519": 0}});
                        self.answered::<upload_keys::v3::Response>(id, &none_left).await
                    }
                    outcome => outcome,
                }
            }
            AnyOutgoingRequest::KeysQuery(query) => {
                self.exchange::<get_keys::v3::Response>(
                    id,
                    Method::POST,
                    &["keys", "query"],
                    json!({"device_keys": query.device_keys}),
                )
                .await
            }
            AnyOutgoingRequest::SignatureUpload(signed) => {
                self.exchange::<upload_signatures::v3::Response>(
                    id,
                    Method::POST,
                    &["keys", "signatures", "upload"],
                    json!(signed.signed_keys),
                )
                .await
            }
            AnyOutgoingRequest::KeysClaim(claim) => self.claim(id, claim).await,
            AnyOutgoingRequest::ToDeviceRequest(messages) => self.send_to_devices(id, messages).await,
            // Only a verification by emoji makes these, and the bot takes part in none.
            AnyOutgoingRequest::RoomMessage(_) => Ok(()),
        }
    }

    pub async fn claim(&self, id: &TransactionId, claim: &claim_keys::v3::Request) -> Result<(), SendError> {
        self.exchange::<claim_keys::v3::Response>(
            id,
            Method::POST,
            &["keys", "claim"],
            json!({"one_time_keys": claim.one_time_keys}),
        )
        .await
    }

    pub async fn send_to_devices(&self, id: &TransactionId, request: &ToDeviceRequest) -> Result<(), SendError> {
        let (kind, body) = (request.event_type.to_string(), json!({"messages": request.messages}));
        self.exchange::<send_event_to_device::v3::Response>(
            id,
            Method::PUT,
            &["sendToDevice", &kind, request.txn_id.as_str()],
            body,
        )
        .await
    }

    /// A server asks for no password when an account's first keys are uploaded, or the same ones again.
    pub async fn sign_own_device(&self) -> Result<(), SendError> {
        let requests = self.machine.bootstrap_cross_signing(false).await.map_err(failed)?;
        if let Some(request) = &requests.upload_keys_req {
            self.send(request).await?;
        }
        self.keys.save().await?;
        let keys = requests.upload_signing_keys_req;
        let keys = json!({"master_key": keys.master_key, "self_signing_key": keys.self_signing_key, "user_signing_key": keys.user_signing_key});
        self.api.call(Method::POST, &["keys", "device_signing", "upload"], &keys).await?;
        let signatures = json!(requests.upload_signatures_req.signed_keys);
        self.api.call(Method::POST, &["keys", "signatures", "upload"], &signatures).await.map(drop)
    }

    /// No key is published or used before it is on disk.
    async fn exchange<R: IncomingResponse + Sync + Send>(
        &self,
        id: &TransactionId,
        method: Method,
        path: &[&str],
        body: Value,
    ) -> Result<(), SendError>
    where
        for<'r> &'r R: Into<AnyIncomingResponse<'r>>,
    {
        self.keys.save().await?;
        self.answered::<R>(id, &self.api.call(method, path, &body).await?).await
    }

    async fn answered<R: IncomingResponse + Sync + Send>(
        &self,
        id: &TransactionId,
        answer: &Value,
    ) -> Result<(), SendError>
    where
        for<'r> &'r R: Into<AnyIncomingResponse<'r>>,
    {
        let response = R::try_from_http_response(http::Response::new(answer.to_string())).map_err(failed)?;
        self.machine.mark_request_as_sent(id, &response).await.map_err(failed)?;
        self.keys.save().await
    }
}
