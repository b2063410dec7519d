//! The machine on which a provider works: this one, the remote side of its launcher, or a pod.

mod commands;
mod environment;
mod files;
mod git;
mod machine;
pub mod patch;
mod pod;
mod pod_manifests;
pub mod sandbox;
mod snapshots;

pub use self::environment::inherited;
pub use self::files::REMOTE_ATTACHMENTS;
pub use self::git::Changes;
pub use self::machine::{Machine, Ran, invocation, quote};
pub use self::pod::Pod;
pub use self::snapshots::Snapshots;
