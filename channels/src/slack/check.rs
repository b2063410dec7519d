//! The tokens, the scopes, and the channels that the bot should be in.

use serde_json::{Value, json};

use super::api::lacks_scope;
use super::client::Slack;
use crate::finding::Finding;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

pub(super) const MANIFEST: &str = include_str!("manifest.yaml");

impl Slack {
    /// Asking for a socket's address opens none.
    pub(super) async fn try_tokens(&self) -> Result<Finding, SendError> {
        let bot = self.bot().await?;
        self.api.call("apps.connections.open", &Value::Null).await?;
        Ok(Finding::Fine(format!("the tokens work, and the bot is {}", bot.name)))
    }

    pub(super) async fn find_problems(&self, groups: &[String]) -> Result<Vec<String>, SendError> {
        let me = after_pauses(|| self.api.reply("auth.test", &Value::Null)).await?;
        let granted: Vec<_> = me.header("x-oauth-scopes").split(',').map(str::trim).collect();
        let missing: Vec<_> = scopes().filter(|scope| !granted.contains(scope)).collect();
        let mut problems = Vec::from_iter((!missing.is_empty()).then(|| lacks_scope(&missing.join(", "))));
        for group in groups {
            let fields = json!({"channel": group});
            let is_member = match after_pauses(|| self.api.call("conversations.info", &fields)).await {
                Ok(found) => found["channel"]["is_member"] != false && found["channel"]["is_archived"] != true,
                // Without its scope, a channel cannot be looked at.
                Err(SendError::Permanent(why)) => why.contains("scope"),
                Err(error) => return Err(error),
            };
            let bot = me.body["user"].text();
            problems.extend((!is_member).then(|| {
                format!("the bot is not in the channel {group}; send /invite @{bot} there, or take it out of `groups`")
            }));
        }
        Ok(problems)
    }
}

/// The manifest's first list after `bot:`.
fn scopes() -> impl Iterator<Item = &'static str> {
    let list = MANIFEST.split_once(" bot: [").and_then(|(_, rest)| rest.split(']').next());
    list.unwrap_or_default().split(',').map(str::trim)
}
