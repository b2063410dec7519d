//! What one kind of agent must supply: a translation of orders and lines, with no I/O.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::interface::SessionKey;
use crate::model::{Failure, Order, Outcome, Report, Run};

pub trait Codec: Send {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out);
    /// One line from the agent. What is not understood is ignored, or refused if it is a request.
    fn line(&mut self, line: Value, out: &mut Out);
}

#[derive(Default)]
pub struct Out {
    /// For the agent.
    pub lines: Vec<Value>,
    pub reports: Vec<(SessionKey, Run, Report)>,
    /// Whether the agent now has background tasks, if that has changed.
    pub background: Option<bool>,
}

impl Out {
    pub fn report(&mut self, key: &SessionKey, run: Run, report: Report) {
        self.reports.push((key.clone(), run, report));
    }

    pub fn fail(&mut self, key: &SessionKey, run: Run, failure: Failure) {
        self.report(key, run, Report::Ended(Outcome::Failed(failure)));
    }
}

/// Unique across processes, so that a late report can never be taken for another turn's.
pub fn unprompted_run() -> Run {
    static LAST: AtomicU64 = AtomicU64::new(0);
    Run::Unprompted(LAST.fetch_add(1, Ordering::Relaxed))
}
