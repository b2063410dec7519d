//! The machine on which a provider works: this one, or the remote side of its launcher.

mod commands;
mod files;
mod git;
mod machine;
pub mod patch;
pub mod sandbox;
mod snapshots;

pub use self::files::REMOTE_ATTACHMENTS;
pub use self::git::Changes;
pub use self::machine::{Machine, Ran, inherited, invocation, quote};
pub use self::snapshots::Snapshots;
