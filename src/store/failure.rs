//! A store that cannot be read or written stops the gateway, before anything unsaved is acknowledged.

use std::fmt::Display;
use std::io::Write as _;

use serde::de::DeserializeOwned;

pub(super) fn fatal(error: impl Display) -> ! {
    // The log may be on the same full disk, where `eprintln!` would panic.
    let _ = writeln!(
        std::io::stderr(),
        "error: the store failed, so the gateway stops: {error}. Free some disk space; if the store is damaged, restore a backup."
    );
    std::process::exit(1)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    serde_json::from_slice(bytes).unwrap_or_else(|error| fatal(format!("a record is damaged ({:?})", error.classify())))
}
