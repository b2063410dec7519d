//! What "Always allow" covers.

use crate::conversation::access::Permit;
use crate::model::{Action, Grant, GrantScope, ToolUse};

/// The grant for every ordinary edit.
const EDITS: &str = "edits";
const LONGEST_GRANT: usize = 2000;
const MAX_GRANTS: usize = 400;

/// What "Always allow" would grant for `tool`.
pub fn scopes(tool: &ToolUse) -> Vec<GrantScope> {
    let action = match tool.action {
        Action::Edit { ordinary: true } => Some(EDITS.to_owned()),
        Action::Edit { ordinary: false } => None,
        Action::Command => Some(format!("command\n{}", tool.detail)),
        Action::Read | Action::Other => Some(format!("tool\n{}\n{}", tool.target, tool.detail)),
    };
    let short = |text: &String| text.len() <= LONGEST_GRANT;
    let rules = tool.rules.iter().filter(|rule| short(rule)).cloned().map(GrantScope::Rule);
    action.into_iter().filter(short).map(GrantScope::Action).chain(rules).collect()
}

/// Whether a grant covers `tool` as a whole action. Rules are the runtime's to match.
pub fn cover(grants: &[Grant], tool: &ToolUse) -> bool {
    let action = scopes(tool).into_iter().find(|scope| matches!(scope, GrantScope::Action(_)));
    grants.iter().any(|grant| action.as_ref() == Some(&grant.scope))
}

pub fn rules<'a>(scopes: impl IntoIterator<Item = &'a GrantScope>) -> Vec<String> {
    scopes
        .into_iter()
        .filter_map(|scope| if let GrantScope::Rule(rule) = scope { Some(rule.clone()) } else { None })
        .collect()
}

/// The oldest grants give way, and are then simply asked for again.
pub(super) fn add(grants: &mut Vec<Grant>, permit: &Permit, scopes: Vec<GrantScope>) {
    grants.retain(|grant| !scopes.contains(&grant.scope));
    grants.extend(scopes.into_iter().map(|scope| Grant { scope, by: permit.actor().clone() }));
    grants.drain(..grants.len().saturating_sub(MAX_GRANTS));
}
