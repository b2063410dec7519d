//! What a conversation is told about the config.

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::actor::Roster;
use super::choice::Choice;
use super::conversation_id::ConversationId;
use super::ids::RequestId;
use super::provider::Provider;
use super::secrets::Secrets;
use super::usage::Budgets;

pub struct Policy<'a> {
    pub id: &'a ConversationId,
    pub providers: &'a [Provider],
    /// The one that a chat uses until it picks another.
    pub provider: &'a Provider,
    pub rules: &'a Rules,
    pub secrets: &'a Secrets,
    pub roster: &'a Roster,
    /// The config lists its chat under `groups`.
    pub is_group: bool,
    /// Its channel has left the config, perhaps only for a moment. Nothing starts, and nothing lapses either.
    pub channel_gone: bool,
    /// A restore raises this, so that a button from before it cannot answer a new request.
    pub request_floor: RequestId,
    /// The gateway is shutting down, so nothing more is dequeued.
    pub draining: bool,
    /// An admin has had it drained: messages are taken, and wait for its next start.
    pub drained: bool,
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub on_busy: OnBusy,
    pub on_drift: OnDrift,
    pub on_restart: OnRestart,
    pub on_limit: OnLimit,
    pub queue_limit: usize,
    pub silence_timeout: SignedDuration,
    pub approval_timeout: SignedDuration,
    pub timezone: TimeZone,
    pub budgets: Budgets,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            on_busy: OnBusy::Steer,
            on_drift: OnDrift::New,
            on_restart: OnRestart::Ask,
            on_limit: OnLimit::Ask,
            queue_limit: 100,
            silence_timeout: SignedDuration::from_mins(15),
            approval_timeout: SignedDuration::from_hours(1),
            timezone: TimeZone::UTC,
            budgets: Budgets::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBusy {
    Steer,
    Queue,
    Interrupt,
}

impl Choice for OnBusy {
    const NAMES: &'static [(&'static str, Self)] =
        &[("steer", Self::Steer), ("queue", Self::Queue), ("interrupt", Self::Interrupt)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnDrift {
    New,
    Carry,
}

impl Choice for OnDrift {
    const NAMES: &'static [(&'static str, Self)] = &[("new", Self::New), ("carry", Self::Carry)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnRestart {
    Ask,
    Continue,
}

impl Choice for OnRestart {
    const NAMES: &'static [(&'static str, Self)] = &[("ask", Self::Ask), ("continue", Self::Continue)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnLimit {
    Ask,
    Wait,
    Switch,
}

impl Choice for OnLimit {
    const NAMES: &'static [(&'static str, Self)] =
        &[("ask", Self::Ask), ("wait", Self::Wait), ("switch", Self::Switch)];
}
