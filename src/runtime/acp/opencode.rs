//! Makes OpenCode ask. By default it allows everything, so it gets an agent of the gateway's for each level.
//!
//! Among an agent's permission rules the last that matches decides. So the user's own rules, which OpenCode prints on
//! request, are repeated after the gateway's.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::Permissions;

/// The variable whose JSON is merged over all of OpenCode's config files.
pub const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const READING_TOOLS: [&str; 9] =
    ["read", "glob", "grep", "list", "lsp", "skill", "todowrite", "websearch", "threadline_*"];

pub fn agent_for(level: Permissions) -> &'static str {
    match level {
        Permissions::ReadOnly => "threadline-read-only",
        Permissions::Ask | Permissions::Edits => "threadline-ask",
        Permissions::All => "threadline-all",
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Rule {
    Action(String),
    ByPattern(IndexMap<String, String>),
}

/// By tool.
type Rules = IndexMap<String, Rule>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Agent {
    permission: Rules,
    #[serde(flatten)]
    rest: IndexMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UsersConfig {
    permission: Rules,
    agent: IndexMap<String, Agent>,
    default_agent: Option<String>,
}

/// A tool's name is a pattern, so a star more makes a key that no earlier rule has.
fn append(rules: &mut Rules, tool: &str, rule: Rule) {
    let mut key = tool.to_owned();
    while rules.contains_key(&key) {
        key.push('*');
    }
    rules.insert(key, rule);
}

fn rules_for<'u>(level: Permissions, users: impl Iterator<Item = (&'u String, &'u Rule)>) -> Rules {
    let (mut rules, action) = (Rules::new(), |action: &str| Rule::Action(action.into()));
    if level == Permissions::All {
        users.for_each(|(tool, rule)| append(&mut rules, tool, rule.clone()));
        return rules;
    }
    let read_only = level == Permissions::ReadOnly;
    append(&mut rules, "*", action(if read_only { "deny" } else { "ask" }));
    READING_TOOLS.iter().for_each(|tool| append(&mut rules, tool, action("allow")));
    let secrets = [("*.env", "ask"), ("*.env.*", "ask"), ("*.env.example", "allow")];
    append(&mut rules, "read", Rule::ByPattern(secrets.map(|(files, action)| (files.into(), action.into())).into()));
    // Its shell stays denied under `read-only`, since it never asks about a line with no program in it, as `> file`.
    append(&mut rules, "external_directory", action("ask"));
    for (tool, rule) in users {
        if !read_only || READING_TOOLS.contains(&tool.as_str()) {
            append(&mut rules, tool, rule.clone());
        }
    }
    // Over ACP, OpenCode does not pass on these, or a sub-agent's requests, and the turn would hang.
    ["task", "question", "plan_enter", "plan_exit"].iter().for_each(|tool| append(&mut rules, tool, action("deny")));
    rules
}

/// The value for [`CONFIG`]. `printed` is the output of `opencode debug config`, and `given` is the user's own value.
pub fn config(printed: &[u8], given: Option<&str>) -> Result<String, serde_json::Error> {
    let users: UsersConfig = serde_json::from_slice(printed)?;
    let mut usual = users.agent.get(users.default_agent.as_deref().unwrap_or("build")).cloned().unwrap_or_default();
    usual.rest.retain(|field, _| !["name", "disable", "hidden", "tools"].contains(&field.as_str()));
    let agent = |level| {
        let permission = rules_for(level, users.permission.iter().chain(&usual.permission));
        (agent_for(level), Agent { permission, rest: usual.rest.clone() })
    };
    let agents =
        serde_json::to_string(&IndexMap::from([Permissions::ReadOnly, Permissions::Ask, Permissions::All].map(agent)))?;
    // The user's value may have comments, so it is not parsed. `mode` is an older name for primary agents, which it is
    // unlikely to use as well.
    let theirs = given.and_then(|given| given.trim().strip_prefix('{')).unwrap_or("}");
    Ok(format!(r#"{{"mode":{agents},"experimental":{},{theirs}"#, json!({"continue_loop_on_deny": true})))
}
