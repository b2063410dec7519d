//! Hands each of Codex's messages to the session whose thread, or sub-agent, it comes from.

use serde_json::{Value, json};

use super::side_work::interrupt;
use super::state::{Asked, Codex, FromThread, Purpose};
use super::wire::{self, Notification, Request};
use crate::model::{Reading, Report, Warning, snippet};
use crate::runtime::codec::Out;
use crate::runtime::rpc;

/// While a thread's owner is being asked for, which takes a moment. Later notifications are dropped.
const MOST_HELD: usize = 1000;

impl Codex {
    pub(super) fn notification(&mut self, method: &str, params: Value, out: &mut Out) {
        let thread = thread_of(&params);
        match Notification::read(method, params) {
            Notification::Ignored => {}
            Notification::Unknown(kind) => out.unknown.push(kind),
            Notification::ForTheLog(advice) => tracing::debug!("Codex says: {}", snippet(&advice.message, 300)),
            // It is for the account, and names no thread.
            Notification::RateLimits(update) => {
                let reading = super::models::allowance(update.rate_limits)
                    .map(|allowance| Report::Measured(Reading::Allowance(allowance)));
                for (key, turn) in self.threads.iter().filter_map(|(key, thread)| Some((key, thread.turn.as_ref()?))) {
                    reading.iter().for_each(|report| out.report(key, turn.run, report.clone()));
                }
            }
            notification => self.route(thread, FromThread::Notification(notification), out),
        }
    }

    pub(super) fn request(&mut self, id: Value, method: &str, params: Value, out: &mut Out) {
        let (thread, request) = (thread_of(&params), Request::read(method, params));
        if let Request::Unknown(kind) = &request {
            out.unknown.push(kind.clone());
        }
        self.route(thread, FromThread::Request(id, snippet(method, 80), request), out);
    }

    fn route(&mut self, from: String, message: FromThread, out: &mut Out) {
        let Some(key) = self.owners.get(&from).cloned() else { return self.hold(from, message, out) };
        let Some(thread) = self.threads.get_mut(&key) else { return };
        match message {
            FromThread::Notification(notification) => {
                thread.notification(&key, &from, notification, &mut self.rpc, out)
            }
            FromThread::Request(id, method, request) => {
                thread.request(&key, Asked { id, thread: from, request }, method, self.is_local, out)
            }
        }
        thread.list_side_work(&key, out);
        self.advance(&key, out);
    }

    fn hold(&mut self, from: String, message: FromThread, out: &mut Out) {
        if from.is_empty() {
            if let FromThread::Request(id, method, _) = message {
                rpc::refuse(out, id);
                out.warnings.push(Warning::Refused(method));
            }
            return;
        }
        let held = self.held.entry(from.clone()).or_insert_with(|| {
            self.rpc.request(out, "thread/read", json!({"threadId": from}), Purpose::Identify(from.clone()));
            Vec::new()
        });
        if held.len() < MOST_HELD || matches!(message, FromThread::Request(..)) {
            held.push(message);
        }
    }

    pub(super) fn identified(&mut self, id: String, about: wire::Thread, out: &mut Out) {
        let owner = about.parent_thread_id.as_ref().and_then(|parent| self.owners.get(parent)).cloned();
        if let Some(key) = owner.filter(|_| !self.owners.contains_key(&id)) {
            self.threads.entry(key.clone()).and_modify(|thread| thread.add_sub_agent(id.clone(), &about));
            self.owners.insert(id.clone(), key);
        }
        for message in self.held.remove(&id).unwrap_or_default() {
            match message {
                message if self.owners.contains_key(&id) => self.route(id.clone(), message, out),
                // Its session has been left meanwhile.
                FromThread::Notification(Notification::TurnStarted(event)) => {
                    interrupt(&mut self.rpc, out, &id, &event.turn.id)
                }
                FromThread::Request(request, ..) => rpc::refuse(out, request),
                FromThread::Notification(_) => {}
            }
        }
    }
}

fn thread_of(params: &Value) -> String {
    params["threadId"].as_str().unwrap_or_default().into()
}
