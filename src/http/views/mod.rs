//! The bodies that several routes share. They are spelled out here, so that the stored format can change under them.

mod conversation;
mod entry;
mod totals;

use serde::Serialize;
use utoipa::ToSchema;

pub use self::conversation::{Conversation, Session, conversation, name, session};
pub use self::entry::{Attachment, Entry, attachment, entry};
pub use self::totals::{Totals, totals};
use crate::model::{self, Refusal, Verdict};
use crate::text::Words;

/// What has become of a message.
#[derive(Default, Serialize, ToSchema)]
pub struct Receipt {
    /// `started`, `steered`, `queued`, `not_submitted`, `command` or `ignored`.
    pub verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// The number by which the queue and the transcript refer to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<u64>,
    /// Its place in the queue, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<usize>,
    /// Why it was not submitted: `not_idle`, `no_active_turn`, `turn_mismatch`, `active_turn_not_steerable`,
    /// `runtime_cannot_steer`, `queue_full`, `too_long`, `over_budget` or `too_late`.
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_unused: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The button has been spent.
    TooLate,
    #[serde(untagged)]
    Refused(Refusal),
}

pub fn receipt(receipt: &model::Receipt, words: Words) -> Receipt {
    let (position, reason) = match receipt.verdict {
        Verdict::Queued(position) => (Some(position), None),
        Verdict::NotSubmitted(refusal) => (None, Some(Reason::Refused(refusal))),
        _ => (None, None),
    };
    Receipt {
        verdict: receipt.verdict.name(),
        turn: receipt.turn.map(|turn| turn.0),
        input: receipt.input.map(|input| input.0),
        position,
        reason,
        reply: words.reply(&receipt.reply),
        files_unused: receipt.leaves_files().then_some(true),
    }
}

/// What a chat would have been told.
#[derive(Serialize, ToSchema)]
pub struct Said {
    pub reply: String,
}

#[derive(Serialize, ToSchema)]
pub struct Done {}
