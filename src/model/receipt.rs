//! What the sender of an input gets back.

use serde::{Deserialize, Serialize};

use super::ids::{DraftId, TurnId};
use super::verdict::Verdict;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub verdict: Verdict,
    /// The turn that the input started or joined.
    pub turn: Option<TurnId>,
    pub input: Option<DraftId>,
    /// The verdict in a sentence, or a command's answer.
    pub reply: Option<String>,
}

impl From<Verdict> for Receipt {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, turn: None, input: None, reply: None }
    }
}
