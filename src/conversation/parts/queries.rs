//! What can be asked of a conversation without changing it.

use super::state::Parts;
use crate::conversation::context::Context;
use crate::conversation::session::projects;
use crate::model::{Controls, DiffJob, DiffRequest, Notice};

impl Parts {
    pub fn controls(&self, cx: &Context) -> Controls {
        Controls {
            provider: self.sessions.effective(cx),
            effort: self.sessions.effort(cx),
            gauges: self.turns.gauges(&self.sessions),
            has_folder: !self.tasks.worker(&self.sessions, cx).abilities.own_loop,
        }
    }

    pub fn projects(&self, cx: &Context) -> Vec<String> {
        projects::names(&self.sessions, cx)
    }

    /// What `/diff` compares.
    pub fn diff_job(&self, request: DiffRequest, cx: &Context) -> Result<DiffJob, Notice> {
        match request.of_turn() {
            Some((named, _)) => self.turns.diff_of_turn(named, request, &self.sessions, cx),
            None => Ok(DiffJob { folder: self.folder(cx), request, turn: None }),
        }
    }
}
