//! What the pool's files share.

use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, OnceCell};
use tokio_util::task::TaskTracker;

use super::catalogues::Catalogues;
use super::registry::Registry;
use crate::config::Current;
use crate::runtime::interface::{Backlog, Reporter};
use crate::runtime::unknown::UnknownMessages;

#[derive(Clone)]
pub struct Pool(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub config: Current,
    pub reporter: Reporter,
    pub backlog: Backlog,
    pub tasks: TaskTracker,
    pub earlier_agents_gone: OnceCell<()>,
    pub registry: Mutex<Registry>,
    pub an_exit: Notify,
    pub unknown: UnknownMessages,
    pub catalogues: Catalogues,
    /// Held while an agent is opened only for its catalogue.
    pub asking: tokio::sync::Mutex<()>,
}
