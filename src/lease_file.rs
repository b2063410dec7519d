//! When the leader's lease ends, in a file, so that each agent's reaper knows it even while the gateway is frozen.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::platform::process::clock;

pub fn path(data_dir: &Path) -> PathBuf {
    data_dir.join("lease")
}

/// It writes in place, which needs no room on the disk.
pub fn write(mut file: &File, end: Duration) -> io::Result<()> {
    file.rewind()?;
    file.write_all(&(end.as_millis() as u64).to_be_bytes())
}

/// `None` once the lease has ended, and if the file cannot be read.
pub fn time_left(path: &Path) -> Option<Duration> {
    let end = u64::from_be_bytes(std::fs::read(path).ok()?.try_into().ok()?);
    Duration::from_millis(end).checked_sub(clock())
}
