//! What "Always allow" covers.

use crate::model::{Action, Grants, ToolUse};

/// The grant for every ordinary edit.
const EDITS: &str = "edits";
const LONGEST_GRANT: usize = 2000;
const MAX_GRANTS: usize = 200;

pub(super) fn grants_for(tool: &ToolUse) -> Grants {
    let action = match tool.action {
        Action::Edit { ordinary: true } => Some(EDITS.to_owned()),
        Action::Edit { ordinary: false } => None,
        Action::Command => Some(format!("command\n{}", tool.detail)),
        Action::Read | Action::Other => Some(format!("tool\n{}\n{}", tool.target, tool.detail)),
    };
    let short = |grant: &String| grant.len() <= LONGEST_GRANT;
    Grants {
        actions: action.into_iter().filter(short).collect(),
        rules: tool.rules.iter().filter(|r| short(r)).cloned().collect(),
    }
}

impl Grants {
    /// The oldest give way, and are then simply asked for again.
    pub(super) fn add(&mut self, more: Self) {
        for (list, more) in [(&mut self.actions, more.actions), (&mut self.rules, more.rules)] {
            list.retain(|grant| !more.contains(grant));
            list.extend(more);
            list.drain(..list.len().saturating_sub(MAX_GRANTS));
        }
    }
}
