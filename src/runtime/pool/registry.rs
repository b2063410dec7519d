//! Which conversation sits in which process.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::model::{ConversationId, Opening, Order, Run};
use crate::runtime::interface::SessionKey;
use crate::runtime::launch::{Launch, Plan};

pub type ProcessId = u64;

#[derive(Default)]
pub struct Registry {
    pub last_id: ProcessId,
    pub processes: HashMap<ProcessId, Process>,
    pub placements: HashMap<ConversationId, Placement>,
    /// Placements that have no process yet, in order of arrival.
    pub waiting: VecDeque<ConversationId>,
}

pub struct Process {
    pub launch: Launch,
    /// `None` once it is closing.
    pub orders: Option<mpsc::UnboundedSender<(SessionKey, Order)>>,
    /// It takes no new sessions, and closes as soon as no turn runs in it.
    pub retiring: bool,
    pub has_been_ready: bool,
    /// The sessions that have side work in it.
    pub side_work: HashSet<SessionKey>,
    /// The sessions that were left in mid-turn, and since when. Their turns may still be running.
    pub abandoned: HashMap<SessionKey, Instant>,
    pub held: HashSet<SessionKey>,
    pub used_at: Instant,
}

/// A conversation's place in a process.
pub struct Placement {
    pub key: SessionKey,
    pub process: Option<ProcessId>,
    /// Kept until the agent is ready, in case the process turns out to have died.
    pub unopened: Option<Arc<Plan>>,
    pub opening: Box<Opening>,
    pub in_turn: bool,
    /// The agent has been given this turn, and so will report its end.
    pub prompted: bool,
    pub unprompted: Option<Run>,
    pub told_to_wait: bool,
    /// The commands that the agent offered while no turn was there to hear it.
    pub early_offers: Option<Vec<String>>,
}

impl Placement {
    pub fn runs(&self) -> impl Iterator<Item = Run> + use<> {
        self.unprompted.into_iter().chain(self.in_turn.then_some(self.opening.run))
    }
}

impl Registry {
    pub fn is_busy(&self, process: ProcessId) -> bool {
        self.placements
            .values()
            .any(|placement| placement.process == Some(process) && placement.runs().next().is_some())
    }

    pub fn close(&mut self, process: ProcessId) {
        self.processes.entry(process).and_modify(|process| process.orders = None);
    }

    pub fn retire(&mut self, process: ProcessId) {
        self.processes.entry(process).and_modify(|process| process.retiring = true);
        // A turn that will not stop is no reason to end another chat's side work.
        let spared = self
            .processes
            .get(&process)
            .is_some_and(|process| !process.abandoned.is_empty() && !process.side_work.is_empty());
        if !self.is_busy(process) && !spared {
            self.close(process);
        }
    }

    pub fn forward(&mut self, conversation: &ConversationId, order: Order) {
        let Some((placement, id)) =
            self.placements.get_mut(conversation).and_then(|placement| placement.process.map(|id| (placement, id)))
        else {
            return;
        };
        placement.prompted |= matches!(order, Order::Prompt(_));
        if let Some(process) = self.processes.get_mut(&id) {
            process.used_at = Instant::now();
            let _ = process.orders.as_ref().map(|orders| orders.send((placement.key.clone(), order)));
        }
    }

    /// Returns the process if it has to be looked at again, once the abandoned turn has had time to end.
    pub fn release(&mut self, conversation: &ConversationId, exit: bool) -> Option<ProcessId> {
        self.forward(conversation, Order::Release { exit });
        let placement = self.placements.remove(conversation)?;
        let (id, in_turn) = (placement.process?, placement.runs().next().is_some());
        let alone = !self.placements.values().any(|placement| placement.process == Some(id));
        let (others_in_turn, process) = (self.is_busy(id), self.processes.get_mut(&id)?);
        process.side_work.remove(&placement.key);
        if in_turn && (others_in_turn || !process.side_work.is_empty()) {
            let may_run_on = placement.prompted || placement.unprompted.is_some();
            process.abandoned.extend(may_run_on.then(|| (placement.key, Instant::now())));
            return may_run_on.then_some(id);
        }
        // Where no other chat is at work, the end of the process is the best proof that an abandoned turn has stopped.
        if !process.launch.shared || in_turn || exit && alone {
            self.retire(id);
        }
        None
    }
}
