//! Qwen Code's background tasks, and the turns that it begins when one ends. The protocol itself has neither.

use serde_json::json;

use super::state::{AgentSession, Purpose, Turn};
use super::wire::{QwenTask, QwenTasks};
use crate::model::{Report, SideJob, SideKind};
use crate::runtime::codec::{MAX_SIDE_JOBS, Out, unprompted_run};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

impl AgentSession {
    pub(super) fn ask_for_tasks(&self, key: &SessionKey, rpc: &mut Rpc<Purpose>, out: &mut Out) {
        rpc.request(out, "qwen/status/session/tasks", json!({"sessionId": self.id}), Purpose::ListTasks(key.clone()));
    }

    pub(super) fn take_tasks(&mut self, key: &SessionKey, QwenTasks { tasks }: QwenTasks, out: &mut Out) {
        self.side.cancelled.retain(|id| tasks.iter().any(|task| task.id == *id));
        let adopt = |QwenTask { id, kind: own_kind, label, .. }| {
            let known = self.side.tasks.iter().find(|(job, _)| job.id == id);
            let kind = if own_kind == "agent" { SideKind::SubAgent } else { SideKind::Command };
            (
                SideJob {
                    owner: known.map_or_else(|| self.actor(), |(job, _)| job.owner.clone()),
                    id,
                    kind,
                    name: label,
                },
                own_kind,
            )
        };
        self.side.tasks = tasks
            .into_iter()
            .filter(|task| task.status == "running" && !self.side.cancelled.contains(&task.id))
            .take(MAX_SIDE_JOBS)
            .map(adopt)
            .collect();
        self.list_side_work(key, out);
    }

    /// `None` stops all.
    pub(super) fn stop_tasks(
        &mut self,
        key: &SessionKey,
        ids: Option<&[String]>,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        for (job, kind) in self.side.tasks.iter().filter(|(job, _)| ids.is_none_or(|ids| ids.contains(&job.id))) {
            let params = json!({"sessionId": self.id, "taskId": job.id, "taskKind": kind});
            rpc.request(
                out,
                "qwen/control/session/task/cancel",
                params,
                Purpose::StopTask(key.clone(), job.id.clone()),
            );
        }
        self.side.stopped |= self.side.tasks.iter().all(|(job, _)| ids.is_none_or(|ids| ids.contains(&job.id)));
    }

    /// Returns whether the agent may go ahead.
    pub(super) fn begin_own_turn(&mut self, key: &SessionKey, out: &mut Out) -> bool {
        match &self.turn {
            _ if self.side.stopped => return false,
            Some(turn) => self.side.own_turn_waits = turn.prompt.is_some(),
            // It does not say whose task has ended, so with several owners it waits for the next prompt.
            None if self.side.tasks.windows(2).any(|pair| pair[0].0.owner != pair[1].0.owner) => return false,
            None => {
                // The task that has ended is still on the list.
                let actor = self.side.tasks.first().map_or_else(|| self.actor(), |(job, _)| job.owner.clone());
                out.report(key, self.turn.insert(Turn::new(unprompted_run(), None)).run, Report::Began(actor));
            }
        }
        true
    }
}
