//! What one kind of agent must supply: a translation of orders and lines, with no I/O.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::interface::SessionKey;
use crate::model::{Catalogue, Failure, Order, Outcome, Report, Run, SideJob, Warning};

/// Of one session.
pub const MAX_SIDE_JOBS: usize = 100;
const LONGEST_ID: usize = 500;

pub trait Codec: Send {
    fn order(&mut self, key: &SessionKey, order: Order, out: &mut Out);
    /// One line from the agent. What is not understood goes into `unknown`, and is refused if it is a request.
    fn line(&mut self, line: Value, out: &mut Out);
}

#[derive(Default)]
pub struct Out {
    /// For the agent.
    pub lines: Vec<Value>,
    pub reports: Vec<(SessionKey, Run, Report)>,
    /// For each turn that runs in the process, since the agent did not say whose they are.
    pub warnings: Vec<Warning>,
    /// The kinds of the messages that were not understood.
    pub unknown: Vec<String>,
    pub catalogue: Option<Catalogue>,
}

impl Out {
    pub fn report(&mut self, key: &SessionKey, run: Run, report: Report) {
        self.reports.push((key.clone(), run, report));
    }

    /// For what belongs to no turn.
    pub fn report_aside(&mut self, key: &SessionKey, report: Report) {
        self.report(key, unprompted_run(), report);
    }

    /// Reports a session's side work if it differs from `listed`, which is what was reported last.
    pub fn list_side_work(&mut self, key: &SessionKey, listed: &mut Vec<SideJob>, jobs: impl Iterator<Item = SideJob>) {
        let mut unique: Vec<SideJob> = Vec::new();
        for job in jobs.take(MAX_SIDE_JOBS) {
            if unique.iter().all(|earlier| earlier.id != job.id) && job.id.len() <= LONGEST_ID {
                unique.push(job);
            }
        }
        if unique != *listed {
            listed.clone_from(&unique);
            self.report_aside(key, Report::SideWork(unique));
        }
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
