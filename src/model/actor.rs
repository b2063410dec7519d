//! Whom something acts for, and what they may do.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The holder of the API token.
    #[default]
    Api,
    Person {
        id: String,
        name: String,
    },
}

impl Sender {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Api => None,
            Self::Person { id, .. } => Some(id),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Stranger,
    Member,
    Approver,
    Admin,
}
