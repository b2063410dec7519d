//! Stable names for data, the same in every release.

use sha2::{Digest, Sha256};

/// A name for `pieces` that is the same in every release: 32 hex digits.
pub fn digest(pieces: &[&str]) -> String {
    let hash = pieces.iter().fold(Sha256::new(), |hash, piece| hash.chain_update(piece).chain_update([0])).finalize();
    hash[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn number_for(pieces: &[&str]) -> u64 {
    u64::from_str_radix(&digest(pieces)[..16], 16).unwrap_or_default()
}
