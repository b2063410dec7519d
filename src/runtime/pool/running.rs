//! One process's life: its start, its reports, and its end.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::catalogues;
use super::registry::{Placement, Process, ProcessId, Registry};
use super::state::Pool;
use crate::model::{Failure, Outcome, Report, Run};
use crate::runtime::codec::{Out, unprompted_run};
use crate::runtime::launch::Plan;
use crate::runtime::process;
use crate::sync::lock;
use crate::{paths, reaper};

impl Pool {
    pub(super) fn spawn(&self, registry: &mut Registry, plan: Arc<Plan>) -> ProcessId {
        registry.last_id += 1;
        let (id, pool, (sender, orders)) = (registry.last_id, self.clone(), mpsc::unbounded_channel());
        let process = Process {
            launch: plan.launch.clone(),
            orders: Some(sender),
            retiring: false,
            has_been_ready: false,
            side_work: HashSet::new(),
            abandoned: HashMap::new(),
            held: HashSet::new(),
            used_at: Instant::now(),
        };
        registry.processes.insert(id, process);
        self.0.tasks.spawn(async move {
            let lock_file = reaper::lock_file(&plan.config.data_dir);
            pool.0.earlier_agents_gone.get_or_init(|| wait_for_earlier_agents(&lock_file)).await;
            let driving = process::drive(&plan, &pool.0.backlog, orders, |mut heard| {
                heard
                    .catalogue
                    .take()
                    .into_iter()
                    .for_each(|found| pool.0.catalogues.set(&catalogues::key(&plan.backend), Some(Ok(found))));
                pool.hear(id, heard)
            });
            let ended = tokio::select! {
                ended = AssertUnwindSafe(driving).catch_unwind() => ended,
                never = pool.evict_when_idle(id) => match never {},
            };
            let ending = ended.unwrap_or(Ok("a fault in the gateway".into()));
            pool.exited(id, ending.unwrap_or_else(|error| error.to_string()));
            pool.0.an_exit.notify_waiters();
        });
        id
    }

    async fn evict_when_idle(&self, id: ProcessId) -> std::convert::Infallible {
        let mut config = self.0.config.clone();
        loop {
            let (idle, now) = (config.borrow_and_update().pool.idle, Instant::now());
            let due = {
                let mut registry = lock(&self.0.registry);
                let quiet =
                    registry.processes.get(&id).filter(|process| process.side_work.is_empty() && !registry.is_busy(id));
                let due = quiet.map(|process| process.used_at + idle);
                if due.is_some_and(|due| due <= now) {
                    registry.close(id);
                }
                due.filter(|due| *due > now)
            };
            tokio::select! {
                () = tokio::time::sleep_until(due.unwrap_or(now + idle)) => {}
                Ok(()) = config.changed() => {}
            }
        }
    }

    fn hear(&self, id: ProcessId, Out { reports, warnings, unknown, .. }: Out) {
        let registry = &mut *lock(&self.0.registry);
        let Some(process) = registry.processes.get_mut(&id) else { return };
        unknown.into_iter().for_each(|message| self.0.unknown.note(process.launch.kind, message));
        for warning in warnings {
            let placed = registry.placements.values().filter(|placement| placement.process == Some(id));
            let aside = |placement: &Placement| process.side_work.contains(&placement.key).then(unprompted_run);
            for (placement, run) in
                placed.filter_map(|placement| Some((placement, placement.runs().next().or_else(|| aside(placement))?)))
            {
                (self.0.reporter)(&placement.key, run, Report::Warning(warning.clone()));
            }
        }
        let mut freed = false;
        for (key, run, report) in reports {
            freed |= matches!(report, Report::Ended(_)) && process.abandoned.remove(&key).is_some();
            let Some(placement) = registry
                .placements
                .get_mut(&key.conversation)
                .filter(|placement| placement.key == key && placement.process == Some(id))
            else {
                continue;
            };
            process.used_at = Instant::now();
            if run == Run::NONE && !key.only_asks_for_catalogue() {
                match report {
                    Report::Offers(names) if placement.opening.run == run => placement.early_offers = Some(names),
                    Report::Offers(_) => (self.0.reporter)(&key, placement.opening.run, report),
                    Report::Ready => process.has_been_ready = true,
                    // The next turn meets the same in a new process, and can then tell its chat. A shared one just tries again.
                    Report::Lost | Report::Ended(_) if !process.launch.shared || !process.has_been_ready => {
                        (process.retiring, process.has_been_ready, freed) = (true, true, true)
                    }
                    _ => {}
                }
                continue;
            }
            match &report {
                Report::Ready => (placement.unopened, process.has_been_ready) = (None, true),
                Report::Lost => (placement.unopened, placement.in_turn) = (None, false),
                Report::Began(_) => placement.unprompted = Some(run),
                Report::SideWork(jobs) if jobs.is_empty() => freed |= process.side_work.remove(&key),
                Report::SideWork(_) => drop(process.side_work.insert(key.clone())),
                Report::Ended(outcome) => {
                    freed |= placement.unprompted.take_if(|unprompted| *unprompted == run).is_some();
                    // A new process reads the login afresh.
                    process.retiring |=
                        matches!(outcome, Outcome::Failed(Failure::LoggedOut(_) | Failure::CannotStart(_)));
                }
                _ => {}
            }
            (self.0.reporter)(&key, run, report);
        }
        if freed {
            self.settle(registry);
        }
    }

    fn exited(&self, id: ProcessId, ending: String) {
        let registry = &mut *lock(&self.0.registry);
        let Some(process) = registry.processes.remove(&id) else { return };
        let orphans: Vec<_> = registry.placements.extract_if(|_, placement| placement.process == Some(id)).collect();
        for (conversation, placement) in orphans {
            let fail = |run, failure| (self.0.reporter)(&placement.key, run, Report::Ended(Outcome::Failed(failure)));
            if placement.runs().next().is_none() {
                if placement.opening.run == Run::NONE && !process.has_been_ready && process.orders.is_some() {
                    tracing::warn!(%conversation, "the agent could not start ahead of the next message: {ending}");
                }
                continue;
            }
            if placement.unopened.is_some() && (process.has_been_ready || process.orders.is_none()) {
                registry.waiting.push_front(conversation.clone());
                registry.placements.insert(conversation, Placement { process: None, unprompted: None, ..placement });
            } else if placement.unopened.is_some() {
                fail(placement.opening.run, Failure::CannotStart(ending.clone()));
            } else {
                placement.runs().for_each(|run| fail(run, Failure::Died(ending.clone())));
            }
        }
        for key in &process.side_work {
            (self.0.reporter)(key, unprompted_run(), Report::SideWorkLost);
        }
        self.settle(registry);
    }
}

/// The reapers of a gateway that was killed hold this lock until their agents are gone.
async fn wait_for_earlier_agents(lock_file: &std::path::Path) {
    let Ok(file) = paths::lock_file(lock_file) else { return };
    let deadline = Instant::now() + Duration::from_secs(5);
    while file.try_lock().is_err() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
