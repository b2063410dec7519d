//! For a test that opens again what it has just closed.

use std::fs::File;
use std::path::Path;

/// A child of another test holds copies of all open files while it starts, and with them their locks.
pub fn wait_until_unlocked(path: &Path) {
    if let Ok(file) = File::open(path) {
        file.lock().and_then(|()| file.unlock()).unwrap();
    }
}
