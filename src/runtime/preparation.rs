//! What has to be in place before an agent can follow an order: its worktree, and on a remote machine its attachments.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::JoinHandle;

use super::interface::SessionKey;
use super::launch::Plan;
use crate::model::{Failure, Order, Prompt, Run, repository_of};

/// An order whose preparation is over, and how that went.
type Finished = (SessionKey, Order, Result<(), String>);

/// Prepares each session's orders in turn, and different sessions' orders side by side. So one slow checkout holds up
/// no other session of a shared process.
pub struct Preparation {
    plan: Arc<Plan>,
    worktrees_made: HashSet<PathBuf>,
    /// Each session's workspace, and its latest turn.
    sessions: HashMap<SessionKey, (PathBuf, Run)>,
    running: FuturesUnordered<JoinHandle<Finished>>,
    /// The orders that came after one that is still being prepared.
    waiting: HashMap<SessionKey, Vec<Order>>,
    ready: VecDeque<Prepared>,
}

pub enum Prepared {
    Order(SessionKey, Order),
    Failed(SessionKey, Run, Failure),
}

impl Preparation {
    /// Returns once the folder in which the process starts is there.
    pub async fn start(plan: &Arc<Plan>) -> Result<Self, String> {
        make_worktree(plan, &plan.launch.folder).await?;
        Ok(Self {
            plan: Arc::clone(plan),
            worktrees_made: HashSet::from([plan.launch.folder.clone()]),
            sessions: HashMap::new(),
            running: FuturesUnordered::new(),
            waiting: HashMap::new(),
            ready: VecDeque::new(),
        })
    }

    pub fn push(&mut self, key: SessionKey, mut order: Order) {
        if let Some(waiting) = self.waiting.get_mut(&key) {
            return waiting.push(order);
        }
        let takes_time = match &order {
            Order::Open(opening) => {
                let workspace = &opening.identity.workspace;
                self.sessions.insert(key.clone(), (workspace.clone(), opening.run));
                let is_there = self.worktrees_made.contains(workspace)
                    && (self.plan.launch.machine.is_remote() || workspace.is_dir());
                repository_of(workspace).is_some() && !is_there
            }
            Order::Release { .. } => {
                if let Some((workspace, _)) = self.sessions.remove(&key) {
                    self.worktrees_made.remove(&workspace);
                }
                false
            }
            Order::Prompt(Prompt { attachments, .. }) | Order::Steer { attachments, .. } => {
                self.plan.launch.machine.is_remote() && !attachments.is_empty()
            }
            Order::Reply { .. } | Order::Interrupt | Order::StopSideWork(_) | Order::Finish | Order::Kill => false,
        };
        if !takes_time {
            return self.ready.push_back(Prepared::Order(key, order));
        }
        self.waiting.insert(key.clone(), Vec::new());
        let plan = Arc::clone(&self.plan);
        // A checkout is a task of its own, so that the end of the process does not leave half of one behind.
        self.running.push(tokio::spawn(async move {
            let outcome = prepare(&plan, &mut order).await;
            (key, order, outcome)
        }));
    }

    /// Waits for the next order that can be followed, or that cannot. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Prepared {
        loop {
            if let Some(prepared) = self.ready.pop_front() {
                return prepared;
            }
            match self.running.next().await {
                Some(Ok((key, order, outcome))) => self.finish(key, order, outcome),
                Some(Err(error)) => tracing::error!("an order for an agent could not be prepared: {error}"),
                None => std::future::pending().await,
            }
        }
    }

    fn finish(&mut self, key: SessionKey, order: Order, outcome: Result<(), String>) {
        match (outcome, order) {
            (Ok(()), order) => {
                if let Order::Open(opening) = &order {
                    self.worktrees_made.insert(opening.identity.workspace.clone());
                }
                self.ready.push_back(Prepared::Order(key.clone(), order));
            }
            // A steer that is never consumed runs as the next turn.
            (Err(_), Order::Steer { .. }) => {}
            (Err(why), _) => {
                let failed = |(_, run): &(_, Run)| Prepared::Failed(key.clone(), *run, Failure::CannotStart(why));
                self.ready.extend(self.sessions.get(&key).map(failed));
            }
        }
        for order in self.waiting.remove(&key).unwrap_or_default() {
            self.push(key.clone(), order);
        }
    }
}

async fn prepare(plan: &Plan, order: &mut Order) -> Result<(), String> {
    match order {
        Order::Open(opening) => make_worktree(plan, &opening.identity.workspace).await?,
        Order::Prompt(Prompt { attachments, .. }) | Order::Steer { attachments, .. } => {
            for attachment in attachments {
                attachment.remote = Some(plan.launch.machine.upload(&plan.config, &attachment.file).await?);
            }
        }
        _ => {}
    }
    Ok(())
}

async fn make_worktree(plan: &Plan, folder: &Path) -> Result<(), String> {
    plan.launch.machine.make_worktree(&plan.config, folder).await
}
