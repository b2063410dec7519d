//! All that differs between Unix and Windows. Both sides have the same files, with the same functions.

#[cfg(any(windows, test))]
mod npm_shim;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::{files, process, signals, tree};
#[cfg(windows)]
pub use self::windows::{files, process, signals, tree};
