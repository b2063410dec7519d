//! Counts the messages from agents that no codec understands, and logs each kind once.

use std::collections::HashSet;
use std::sync::Mutex;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use crate::config::Kind;
use crate::model::Choice;
use crate::sync::lock;

/// An agent could make up any number.
const KINDS_LOGGED: usize = 200;

pub type Counts = Family<[(&'static str, &'static str); 1], Counter>;

#[derive(Default)]
pub struct UnknownMessages {
    pub counts: Counts,
    logged: Mutex<HashSet<(&'static str, String)>>,
}

impl UnknownMessages {
    pub fn note(&self, runtime: Kind, message: String) {
        let (runtime, mut logged) = (runtime.name(), lock(&self.logged));
        self.counts.get_or_create(&[("runtime", runtime)]).inc();
        if logged.len() < KINDS_LOGGED && logged.insert((runtime, message.clone())) {
            tracing::warn!("an agent of kind {runtime} sent a message that this version does not know: {message:?}");
        }
    }
}
