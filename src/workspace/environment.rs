//! What a program that the gateway starts may know of the gateway's variables.

use std::ffi::OsString;

use crate::model::Secrets;

/// The gateway's environment, without its secrets.
pub fn inherited(withheld: &Secrets) -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, value)| {
        !name.to_string_lossy().starts_with("THREADLINE_") && !withheld.found_in(&value.to_string_lossy())
    })
}
