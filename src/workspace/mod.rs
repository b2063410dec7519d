//! The machine on which a provider works: this one, or the remote side of its launcher.

mod files;
mod git;
mod machine;
pub mod sandbox;

pub use self::files::REMOTE_ATTACHMENTS;
pub use self::git::Changes;
pub use self::machine::{Machine, Ran, inherited, invocation, quote};
