//! Codex's sub-agents and background commands. A sub-agent is a thread of its own, which Codex never announces.

use serde_json::json;

use super::state::{BackgroundCommand, Purpose, SubAgent, Thread};
use super::wire::{self, Terminals};
use crate::model::{Actor, Report, SideJob, SideKind};
use crate::runtime::codec::{MAX_SIDE_JOBS, Out};
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::Rpc;

pub(super) fn interrupt(rpc: &mut Rpc<Purpose>, out: &mut Out, thread: &str, turn: &str) {
    rpc.request(out, "turn/interrupt", json!({"threadId": thread, "turnId": turn}), Purpose::Nothing);
}

pub(super) fn end_commands(rpc: &mut Rpc<Purpose>, out: &mut Out, thread: &str) {
    rpc.request(out, "thread/backgroundTerminals/clean", json!({"threadId": thread}), Purpose::Nothing);
}

fn end_command(rpc: &mut Rpc<Purpose>, out: &mut Out, thread: &str, process: &str) {
    let params = json!({"threadId": thread, "processId": process});
    rpc.request(out, "thread/backgroundTerminals/terminate", params, Purpose::Nothing);
}

impl SubAgent {
    pub(super) fn label(&self, task: Option<&String>) -> String {
        task.map_or_else(|| self.name.clone(), |task| format!("{}: {task}", self.name))
    }
}

impl Thread {
    pub(super) fn add_sub_agent(&mut self, id: String, about: &wire::Thread) {
        let name = if about.agent_nickname.is_empty() { id.clone() } else { about.agent_nickname.clone() };
        self.side.assigned.entry(id.clone()).or_insert_with(|| self.actor.clone());
        self.side.sub_agents.insert(id, SubAgent { name, turn_id: None, total_tokens: 0 });
    }

    /// Whom the work of `thread`, this one or a sub-agent's, is for.
    pub(super) fn actor_of(&self, thread: &str) -> Actor {
        self.side.assigned.get(thread).filter(|_| thread != self.id).unwrap_or(&self.actor).clone()
    }

    pub(super) fn list_side_work(&mut self, key: &SessionKey, out: &mut Out) {
        let is_busy = |id: &String, agent: &SubAgent| {
            agent.turn_id.is_some() || self.asked.values().any(|asked| asked.thread == *id)
        };
        let job = |(id, agent): (&String, &SubAgent)| SideJob {
            id: id.clone(),
            kind: SideKind::SubAgent,
            name: agent.label(self.side.tasks.get(id)),
            owner: self.actor_of(id),
        };
        let agents = self.side.sub_agents.iter().filter(|(id, agent)| is_busy(id, agent)).map(job);
        let jobs: Vec<_> = agents.chain(self.side.commands.values().map(|command| command.job.clone())).collect();
        out.list_side_work(key, &mut self.side.listed, jobs.into_iter());
    }

    /// A turn of `thread` has ended. Neither its end nor an interrupt ends its commands.
    pub(super) fn clean_up_after(
        &mut self,
        key: &SessionKey,
        thread: &str,
        interrupted: bool,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        for (ticket, _) in self.asked.extract_if(|_, asked| asked.thread == thread) {
            out.report_aside(key, Report::Withdrawn(ticket));
        }
        if self.side.unfinished.extract_if(|_, of| of == thread).count() > 0 || interrupted {
            let purpose = Purpose::LeftRunning { thread: thread.into(), actor: self.actor_of(thread), interrupted };
            rpc.request(out, "thread/backgroundTerminals/list", json!({"threadId": thread}), purpose);
        }
    }

    /// `terminals` are all that run in `thread`. Those of earlier turns are known already, and go on. With no `owner`, the new
    /// ones are ended.
    pub(super) fn take_terminals(
        &mut self,
        thread: &str,
        terminals: Terminals,
        owner: Option<Actor>,
        rpc: &mut Rpc<Purpose>,
        out: &mut Out,
    ) {
        for wire::Terminal { item_id, process_id, command } in terminals.data {
            match &owner {
                _ if self.side.commands.contains_key(&item_id) => {}
                Some(owner) if self.side.commands.len() < MAX_SIDE_JOBS => {
                    let job =
                        SideJob { id: item_id.clone(), kind: SideKind::Command, name: command, owner: owner.clone() };
                    self.side.commands.insert(item_id, BackgroundCommand { job, thread: thread.into(), process_id });
                }
                _ => end_command(rpc, out, thread, &process_id),
            }
        }
    }

    pub(super) fn stop_side_job(&self, id: &str, rpc: &mut Rpc<Purpose>, out: &mut Out) {
        if let Some(SubAgent { turn_id: Some(turn), .. }) = self.side.sub_agents.get(id) {
            interrupt(rpc, out, id, turn);
        } else if let Some(command) = self.side.commands.get(id) {
            end_command(rpc, out, &command.thread, &command.process_id);
        }
    }

    /// The session is left.
    pub(super) fn unload(&self, key: &SessionKey, rpc: &mut Rpc<Purpose>, out: &mut Out) {
        for id in self.side.sub_agents.keys() {
            self.stop_side_job(id, rpc, out);
            // It may be given work again under lower permissions, and must then ask.
            let asking = json!({"threadId": id, "approvalPolicy": "untrusted", "sandboxPolicy": {"type": "readOnly"}});
            rpc.request(out, "thread/settings/update", asking, Purpose::Nothing);
        }
        for id in self.side.sub_agents.keys().chain([&self.id]) {
            end_commands(rpc, out, id);
            rpc.request(out, "thread/unsubscribe", json!({"threadId": id}), Purpose::Nothing);
        }
        out.report_aside(key, Report::SideWork(Vec::new()));
    }
}
