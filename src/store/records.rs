//! The records that belong to no conversation step.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{ConversationId, Outgoing, Receipt};

/// An input that has been handled.
#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub at: Timestamp,
    /// For an `Idempotency-Key`: a digest of the request, and what it was answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered: Option<(u64, Receipt)>,
}

/// A sent message that the platform will not give back.
#[derive(Serialize, Deserialize)]
pub(super) struct SentCopy {
    pub(super) at: Timestamp,
    pub(super) text: String,
}

/// Leads from some other name to a conversation.
#[derive(Serialize, Deserialize)]
pub(super) struct Pointer {
    pub(super) at: Timestamp,
    pub(super) conversation: String,
}

impl Pointer {
    pub(super) fn to(id: &ConversationId) -> Self {
        Self { at: Timestamp::now(), conversation: id.to_string() }
    }
}

/// A message that the platform refused for good.
#[derive(Serialize, Deserialize)]
pub struct Undelivered {
    pub at: Timestamp,
    pub outgoing: Outgoing,
    pub reason: String,
}
