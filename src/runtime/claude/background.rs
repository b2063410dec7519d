//! Claude's sub-agents and background commands, and whom they are for. A turn that comes of one acts for the same person.

use std::collections::VecDeque;

use super::wire;
use crate::model::{Actor, SideJob, SideKind};
use crate::runtime::codec::MAX_SIDE_JOBS;

struct Task {
    job: SideJob,
    in_background: bool,
    stopped: bool,
}

#[derive(Default)]
pub struct BackgroundWork {
    running: Vec<Task>,
    /// The background tasks that have ended and that the model has not been told of, oldest first.
    ended: VecDeque<Task>,
}

pub enum Cause {
    EndOf(Actor),
    /// The person has stopped this actor's tasks, and wants no more done about them.
    StopOf(Actor),
}

impl BackgroundWork {
    /// Returns whether the turn now waits for a sub-agent.
    pub fn started(&mut self, task: wire::Task, turn_of: &Actor) -> bool {
        let kind = if task.task_type == "local_bash" { SideKind::Command } else { SideKind::SubAgent };
        let awaited = kind == SideKind::SubAgent && !task.is_backgrounded && task.parent_task_id.is_empty();
        let owner = self.job(&task.parent_task_id).map_or(turn_of, |parent| &parent.owner).clone();
        let has_room = self.running.len() < MAX_SIDE_JOBS;
        match self.running.iter_mut().find(|known| known.job.id == task.task_id) {
            Some(known) => known.in_background |= task.is_backgrounded,
            None if has_room && !task.ambient => {
                let job = SideJob { id: task.task_id, kind, name: task.description, owner };
                self.running.push(Task { job, in_background: task.is_backgrounded, stopped: false });
            }
            None => {}
        }
        awaited && !task.ambient
    }

    /// `tasks` are all that run in the background.
    pub fn replace(&mut self, tasks: Vec<wire::Task>, turn_of: &Actor) {
        self.running.retain(|known| !known.in_background || tasks.iter().any(|task| task.task_id == known.job.id));
        for task in tasks.into_iter().take(MAX_SIDE_JOBS) {
            self.started(wire::Task { is_backgrounded: true, ..task }, turn_of);
        }
    }

    pub fn job(&self, id: &str) -> Option<&SideJob> {
        self.running.iter().map(|task| &task.job).find(|job| job.id == id)
    }

    /// A command in the foreground is part of its turn.
    pub fn jobs(&self) -> impl Iterator<Item = SideJob> {
        let listed = self.running.iter().filter(|task| task.in_background || task.job.kind == SideKind::SubAgent);
        listed.map(|task| task.job.clone())
    }

    /// Returns whether it is one of Claude's tasks.
    pub fn mark_stopped(&mut self, id: &str) -> bool {
        self.running.iter_mut().find(|task| task.job.id == id).map(|task| task.stopped = true).is_some()
    }

    pub fn ended(&mut self, id: &str) {
        self.ended.extend(self.running.extract_if(.., |task| task.job.id == id).filter(|task| task.in_background));
        self.ended.truncate(MAX_SIDE_JOBS);
    }

    /// The running turn goes back to the model, which is then told of all that have ended.
    pub fn joined_running_turn(&mut self) {
        self.ended.clear();
    }

    /// Why Claude has begun a turn by itself.
    pub fn take_cause(&mut self) -> Option<Cause> {
        match self.ended.iter().position(|task| !task.stopped) {
            Some(first) => self.ended.drain(..=first).next_back().map(|task| Cause::EndOf(task.job.owner)),
            // Each may begin a turn of its own.
            None => self.ended.pop_front().map(|task| Cause::StopOf(task.job.owner)),
        }
    }

    /// A person has spoken since the stop.
    pub fn forget_stops(&mut self) {
        self.ended.retain(|task| !task.stopped);
    }
}
