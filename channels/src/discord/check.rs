//! The token, the portal's settings, and the channels that the bot should see.

use serde_json::Value;

use super::client::Discord;
use crate::finding::Finding;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

pub(super) const NO_INTENT: &str =
    "the bot may not read messages; switch on Message Content Intent on the portal's Bot page";
/// To view, send, react, attach, read the history and use threads.
const PERMISSIONS: u64 = 309_237_746_752;

/// The types of channel whose messages are all in threads.
const FORUMS: [u64; 2] = [15, 16];

/// One flag is for a verified app, and the other for the rest.
pub(super) fn reads_content(app: &Value) -> bool {
    app["flags"].count() & (1 << 18 | 1 << 19) != 0
}

fn invite_link(app: &Value) -> String {
    format!(
        "https://discord.com/oauth2/authorize?client_id={}&scope=bot+applications.commands&permissions={PERMISSIONS}",
        app["id"].text()
    )
}

impl Discord {
    /// It begins no session.
    pub(super) async fn try_token(&self) -> Result<Finding, SendError> {
        let (bot, app) = (self.bot().await?, self.api.get("applications/@me").await?);
        Ok(Finding::Fine(format!(
            "the token is that of {}; this link adds it to a server: {}",
            bot.name,
            invite_link(&app)
        )))
    }

    pub(super) async fn find_problems(&self, groups: &[String]) -> Result<Vec<String>, SendError> {
        let app = after_pauses(|| self.api.get("applications/@me")).await?;
        let mut problems = Vec::from_iter((!reads_content(&app)).then(|| NO_INTENT.to_owned()));
        if app["interactions_endpoint_url"].given().is_some() {
            problems.push(
                "presses and slash commands go to another server; empty the Interactions Endpoint URL in the portal"
                    .into(),
            );
        }
        for group in groups {
            let Some(channel) = self.look_up(&format!("channels/{group}")).await? else {
                problems.push(format!("the bot cannot see the channel {group}; let its role view it, invite it with {}, or take it out of `groups`", invite_link(&app)));
                continue;
            };
            // Without the permission, the history is empty and no error says so.
            let has_messages = channel["last_message_id"].is_string() && !FORUMS.contains(&channel["type"].count());
            let newest = async || self.look_up(&format!("channels/{group}/messages?limit=1")).await;
            if has_messages && newest().await?.is_none_or(|page| page.items().is_empty()) {
                problems.push(format!("the bot sees no history in the channel {group}, so it could not catch up after an outage; give its role Read Message History"));
            }
        }
        Ok(problems)
    }
}
