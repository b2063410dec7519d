//! The records that belong to no conversation step.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::conversation::{OutgoingRecord, ReceiptRecord};
use super::stored::{Stored, record};
use crate::model::{ConversationId, Outgoing, Receipt};

/// An input that has been handled.
pub struct Seen {
    pub at: Timestamp,
    /// For an `Idempotency-Key`: a digest of the request, and what it was answered.
    pub answered: Option<(u64, Receipt)>,
}

record! {
    struct SeenRecord for Seen {
        at: Timestamp,
        ; optional
        answered: Option<(u64, ReceiptRecord)>,
    }
}

/// A sent message that the platform will not give back.
#[derive(Serialize, Deserialize)]
pub struct SentCopy {
    pub at: Timestamp,
    pub text: String,
}

/// Leads from some other name to a conversation.
#[derive(Serialize, Deserialize)]
pub struct Pointer {
    pub at: Timestamp,
    pub conversation: String,
}

impl Pointer {
    pub fn to(id: &ConversationId) -> Self {
        Self { at: Timestamp::now(), conversation: id.to_string() }
    }
}

/// A message that the platform refused for good.
pub struct Undelivered {
    pub at: Timestamp,
    pub outgoing: Outgoing,
    pub reason: String,
}

record! {
    struct UndeliveredRecord for Undelivered {
        at: Timestamp,
        outgoing: OutgoingRecord,
        reason: String,
    }
}

/// How far the erasure of a conversation has come.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Erasure {
    Removing,
    /// Its records can no longer be read, but files still hold them.
    Wiping,
}

/// How often a budget has been topped up, in the period of the last time.
#[derive(Serialize, Deserialize)]
pub struct TopUps {
    pub at: Timestamp,
    pub times: u32,
}
