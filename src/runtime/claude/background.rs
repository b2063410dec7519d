//! Whom Claude's background work is for, so that a turn which comes of it acts for the same person.

use std::collections::{HashMap, VecDeque};

use crate::model::Actor;

/// Claude reports the end of each task, so only one that is stuck stays here.
const MAX_TASKS: usize = 1000;

#[derive(Default)]
pub struct BackgroundWork {
    /// By the task's id.
    owners: HashMap<String, Actor>,
    /// The owners of the tasks that have ended and that the model has not been told of, oldest first.
    ended: VecDeque<Actor>,
}

impl BackgroundWork {
    pub fn started(&mut self, task: &str, owner: Actor) {
        if self.owners.len() < MAX_TASKS {
            self.owners.insert(task.into(), owner);
        }
    }

    pub fn owner(&self, task: &str) -> Option<Actor> {
        self.owners.get(task).cloned()
    }

    pub fn ended(&mut self, task: &str) {
        self.ended.extend(self.owners.remove(task));
        self.ended.truncate(MAX_TASKS);
    }

    /// The running turn goes back to the model, which is then told of all that have ended.
    pub fn joined_running_turn(&mut self) {
        self.ended.clear();
    }

    /// The owner of the task whose end has begun a turn.
    pub fn take_cause(&mut self) -> Option<Actor> {
        self.ended.pop_front()
    }
}
