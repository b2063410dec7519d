//! Requests to a channel's webhook, and the pieces that verify them.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::inbound::Closed;

#[derive(Clone, Copy)]
pub struct Hook<'a> {
    pub headers: &'a HeaderMap,
    /// Exactly as received.
    pub body: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub enum HookError {
    /// One refusal for every failed check, so that none reveals which.
    Refused,
    /// Nothing was stored; the platform should try again.
    Unavailable,
}

impl From<Closed> for HookError {
    fn from(_: Closed) -> Self {
        Self::Unavailable
    }
}

impl Hook<'_> {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// Compares in constant time. An empty secret matches nothing.
pub(crate) fn same_secret(given: &str, secret: &str) -> bool {
    !secret.is_empty() && bool::from(given.as_bytes().ct_eq(secret.as_bytes()))
}

pub(crate) fn sha256_hex(pieces: &[&[u8]]) -> String {
    let digest = pieces.iter().fold(Sha256::new(), |hash, piece| hash.chain_update(piece)).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
