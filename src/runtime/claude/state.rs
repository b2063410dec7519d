//! What the Claude codec remembers of its process.

use std::collections::HashMap;

use serde_json::Value;

use super::background::BackgroundWork;
use super::wire::CanUseTool;
use crate::model::{Actor, Allowance, DraftId, Opening, Outcome, Report, Run, SideJob, Usage};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;

#[derive(Default)]
pub struct Claude {
    /// It runs on this machine.
    pub(super) is_local: bool,
    pub(super) opened: Option<(SessionKey, Box<Opening>)>,
    pub(super) ready: bool,
    /// Since its last result, which is the first to give a sum.
    pub(super) using: Usage,
    /// The level that this process has been given.
    pub(super) effort: Option<String>,
    pub(super) default_model: DefaultModel,
    /// Its name for the model, and how many tokens the model was last shown.
    pub(super) context: (String, u64),
    /// It is not repeated while it stays the same.
    pub(super) allowance: Option<Allowance>,
    /// The id of the opening's request that has no response yet.
    pub(super) awaited: Option<&'static str>,
    pub(super) session_id: String,
    /// The turn that output belongs to.
    pub(super) turn: Option<Turn>,
    /// A prompt that is written and not started. It differs from `turn` while Claude runs one of its own.
    pub(super) prompt: Option<(String, Run)>,
    /// Steers that are written and not started, by uuid.
    pub(super) unread: HashMap<String, (Run, DraftId)>,
    /// The open requests, by their ids.
    pub(super) asked: HashMap<String, Asked>,
    pub(super) background: BackgroundWork,
    /// The side work as it was last reported.
    pub(super) listed: Vec<SideJob>,
}

/// A resumed session keeps its last model, so going back to the default takes two requests.
#[derive(Default)]
pub(super) enum DefaultModel {
    #[default]
    Unknown,
    /// By the user's settings, which may name none.
    Known(Option<String>),
    Set,
}

pub(super) struct Turn {
    pub(super) run: Run,
    /// Whom it acts for.
    pub(super) led_by: Option<Actor>,
    /// The message that began it.
    pub(super) uuid: String,
    /// The outcome of a result after which steers were still unread.
    pub(super) paused: Option<Outcome>,
    pub(super) said: bool,
    /// It came of `/stop` ending a sub-agent. It is interrupted at once, and the chat hears nothing of it.
    pub(super) unwanted: bool,
}

pub(super) enum Asked {
    /// With the side job that asks.
    Permission(CanUseTool, Option<SideJob>),
    /// The MCP message.
    ToolCall(Value),
}

impl Asked {
    pub(super) fn side_job(&self) -> Option<&SideJob> {
        if let Self::Permission(_, job) = self { job.as_ref() } else { None }
    }
}

impl Claude {
    pub fn new(is_local: bool) -> Self {
        Self { is_local, ..Self::default() }
    }

    /// In the running turn.
    pub(super) fn report(&self, out: &mut Out, report: Report) {
        if let Some(((key, _), turn)) = self.opened.as_ref().zip(self.turn.as_ref().filter(|turn| !turn.unwanted)) {
            out.report(key, turn.run, report);
        }
    }

    pub(super) fn report_aside(&self, out: &mut Out, report: Report) {
        if let Some((key, _)) = &self.opened {
            out.report_aside(key, report);
        }
    }

    /// Whom the running turn acts for.
    pub(super) fn actor(&self) -> Option<Actor> {
        let led_by = self.turn.as_ref().and_then(|turn| turn.led_by.as_ref());
        led_by.or(self.opened.as_ref().map(|(_, opening)| &opening.actor)).cloned()
    }

    pub(super) fn list_side_work(&mut self, out: &mut Out) {
        let askers = self.asked.values().filter_map(Asked::side_job).cloned();
        if let Some((key, _)) = &self.opened {
            out.list_side_work(key, &mut self.listed, self.background.jobs().chain(askers));
        }
    }
}
