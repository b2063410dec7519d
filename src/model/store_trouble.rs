//! Why the store takes no new input.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoreTrouble {
    /// In bytes.
    LowOnRoom { free: u64, needed: u64 },
    /// In the system's words.
    CannotWrite { why: String },
    /// In the words of the database, or of the network.
    NoDatabase { why: String },
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

/// For the log and the API.
impl fmt::Display for StoreTrouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LowOnRoom { free, needed } => {
                write!(
                    out,
                    "the disk is nearly full: {} are free, and {} are needed",
                    megabytes(*free),
                    megabytes(*needed)
                )
            }
            Self::CannotWrite { why } => write!(out, "the store cannot be written: {why}"),
            Self::NoDatabase { why } => write!(out, "the database is not available: {why}"),
        }
    }
}
