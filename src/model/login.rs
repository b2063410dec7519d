//! A browser that has logged in to the page.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Login {
    /// A digest of its cookie, so that the store holds nothing that logs in.
    pub id: String,
    pub at: Timestamp,
    /// To the hour.
    pub used_at: Timestamp,
    /// The browser and its system, as they name themselves.
    pub device: String,
    /// A keyed digest of the API token. The login ends when that changes.
    pub token_mark: String,
    pub push: Option<PushTarget>,
}

/// Where a browser takes notifications, as it has given that. The keys are in base64url.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushTarget {
    pub endpoint: String,
    pub public_key: String,
    pub auth_secret: String,
    pub language: String,
    /// Why the last one did not arrive.
    pub error: Option<String>,
}
