//! Stands in for the encryption in a build that lacks it. There is never a value of this type.

use serde_json::Value;

use super::api::Api;
use crate::outbound::SendError;
use crate::storage::Stored;

pub(super) enum Crypto {}

impl Crypto {
    pub async fn open(
        _: &Api,
        _: &Stored,
        _: &str,
        _: (&str, &str),
    ) -> Result<Result<Self, Option<String>>, SendError> {
        Ok(Err(None))
    }

    pub async fn receive(&self, _: &Api, _: &Value) -> Result<(), SendError> {
        match *self {}
    }

    pub async fn decrypt(&self, _: &str, _: &Value) -> Option<Value> {
        match *self {}
    }

    pub async fn encrypt(&self, _: &Api, _: &str, _: Vec<String>, _: &Value) -> Result<Value, SendError> {
        match *self {}
    }

    pub fn encrypt_file(&self, _: &[u8]) -> Result<(Vec<u8>, Value), SendError> {
        match *self {}
    }

    pub fn decrypt_file(&self, _: &[u8], _: Value) -> Result<Vec<u8>, SendError> {
        match *self {}
    }
}
