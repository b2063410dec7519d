//! Finds each session a process, or has it wait for one.

use std::sync::Arc;

use super::registry::{Placement, Process, ProcessId, Registry};
use super::state::Pool;
use crate::model::{Activity, Opening, Order, Report, Run, Warning};
use crate::runtime::interface::SessionKey;
use crate::runtime::launch::Plan;

impl Pool {
    pub(super) fn open(&self, registry: &mut Registry, key: SessionKey, opening: Box<Opening>, plan: Plan) {
        let conversation = &key.conversation.clone();
        let mut others = registry
            .placements
            .values()
            .filter(|placement| !placement.key.only_asks_for_catalogue())
            .filter(|placement| placement.in_turn && placement.key.conversation.root() != conversation.root());
        if !plan.launch.machine.is_pod()
            && others.any(|placement| placement.opening.identity.workspace == opening.identity.workspace)
        {
            (self.0.reporter)(&key, opening.run, Report::Warning(Warning::SharedFolder));
        }
        let earlier = registry.placements.remove(conversation).filter(|placement| placement.key == key);
        let (unprompted, mut early_offers) =
            earlier.map(|placement| (placement.unprompted, placement.early_offers)).unwrap_or_default();
        if let Some(names) = early_offers.take_if(|_| opening.run != Run::NONE) {
            (self.0.reporter)(&key, opening.run, Report::Offers(names));
        }
        let placement = Placement {
            key,
            process: None,
            unopened: Some(Arc::new(plan)),
            opening,
            in_turn: true,
            unprompted,
            told_to_wait: false,
            prompted: false,
            early_offers,
        };
        registry.placements.insert(conversation.clone(), placement);
        registry.waiting.retain(|waiting| waiting != conversation);
        registry.waiting.push_back(conversation.clone());
    }

    /// Finds processes for the placements that wait, and closes those whose time has come.
    pub(super) fn settle(&self, registry: &mut Registry) {
        let mut freeing = registry.processes.values().filter(|process| process.orders.is_none()).count();
        for conversation in std::mem::take(&mut registry.waiting) {
            let placement = registry.placements.get(&conversation).filter(|placement| placement.process.is_none());
            let Some((key, plan)) =
                placement.and_then(|placement| Some((placement.key.clone(), placement.unopened.clone()?)))
            else {
                continue;
            };
            let found = self.find_process(registry, &key, plan, &mut freeing);
            let Some(placement) = registry.placements.get_mut(&conversation) else { continue };
            let long_wait = found == Err(true);
            if std::mem::replace(&mut placement.told_to_wait, long_wait) != long_wait {
                let activity = if long_wait { Activity::WaitingForProcess } else { Activity::Starting };
                (self.0.reporter)(&key, placement.opening.run, Report::Doing(activity));
            }
            placement.process = found.ok();
            match found {
                Ok(id) => {
                    let opening = placement.opening.clone();
                    // An empty session has no history to guard, and may still move to another agent without waiting.
                    let is_empty = opening.run == Run::NONE && opening.resume.is_none();
                    registry.processes.entry(id).and_modify(|process| {
                        process.held.extend((!is_empty || !process.launch.shared).then_some(key))
                    });
                    registry.forward(&conversation, Order::Open(opening));
                }
                // A session that is opened ahead takes no place from the turns that wait.
                Err(true) if !placement.in_turn => {}
                Err(_) => registry.waiting.push_back(conversation),
            }
        }
        let retiring: Vec<_> =
            registry.processes.iter().filter(|(_, process)| process.retiring).map(|(id, _)| *id).collect();
        retiring.into_iter().for_each(|id| registry.retire(id));
    }

    /// `Err(true)` if the placement has to wait for someone's turn, and `Err(false)` if only for a process to exit.
    fn find_process(
        &self,
        registry: &mut Registry,
        key: &SessionKey,
        plan: Arc<Plan>,
        freeing: &mut usize,
    ) -> Result<ProcessId, bool> {
        let fits = |process: &Process| process.orders.is_some() && process.launch == plan.launch;
        if let Some((&id, holder)) = registry.processes.iter().find(|(_, process)| process.held.contains(key)) {
            if holder.abandoned.contains_key(key) {
                return Err(holder.retiring);
            }
            if fits(holder) {
                return Ok(id);
            }
            registry.retire(id);
            return Err(registry.is_busy(id));
        }
        if let Some((&id, _)) =
            registry.processes.iter().find(|(_, process)| plan.launch.shared && fits(process) && !process.retiring)
        {
            return Ok(id);
        }
        let counted = || registry.processes.iter().filter(|(_, process)| !process.launch.machine.is_pod());
        if plan.launch.machine.is_pod() || counted().count() < self.0.config.borrow().pool.max_processes {
            return Ok(self.spawn(registry, plan));
        }
        if let Some(fewer) = freeing.checked_sub(1) {
            *freeing = fewer;
            return Err(false);
        }
        let idle = counted().filter(|(id, process)| process.orders.is_some() && !registry.is_busy(**id));
        // Side work is worth more than a head start.
        let for_turn = registry.placements.get(&key.conversation).is_some_and(|placement| placement.in_turn);
        let idle = idle.filter(|(_, process)| for_turn || process.side_work.is_empty());
        let longest_idle =
            idle.min_by_key(|(_, process)| (!process.side_work.is_empty(), process.used_at)).map(|(id, _)| *id);
        longest_idle.inspect(|id| registry.close(*id));
        Err(longest_idle.is_none())
    }
}
