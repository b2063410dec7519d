//! The token, and what can stand between the bot and its messages.

use teloxide::payloads::{GetMe, GetUpdates, GetWebhookInfo};

use super::api::ApiError;
use super::client::Telegram;
use super::receive::webhook_trouble;
use crate::finding::{Checkup, Finding};
use crate::json::Loose;

/// Long enough for another poller to come back and cut this poll off.
const TRIAL_POLL_SECONDS: u32 = 3;

impl Telegram {
    pub(super) async fn examine(&self, checkup: Checkup) -> Result<Vec<Finding>, ApiError> {
        let (me, webhook) = (self.api.call(&GetMe::new()).await?, self.api.call(&GetWebhookInfo::new()).await?);
        let mut findings = vec![Finding::Fine(format!("the token is that of @{}", me["username"].text()))];
        match webhook["url"].given() {
            Some(url) if Some(&url) == self.settings.hook_url.as_ref() => findings.extend(webhook_trouble(&webhook).map(Finding::Failure)),
            // The rest of another program's address may be its secret.
            Some(url) => findings.push(Finding::Failure(format!(
                "its messages go to a webhook at {}; stop the program behind that, and (re)start the gateway, which takes the bot over",
                url.split('/').nth(2).and_then(|authority| authority.rsplit('@').next()).unwrap_or_default()
            ))),
            None if checkup.in_use => {}
            // With no offset, it confirms nothing.
            None => {
                let poll = GetUpdates { timeout: Some(TRIAL_POLL_SECONDS), limit: Some(1), ..GetUpdates::new() };
                findings.extend(self.api.call(&poll).await.err().map(|error| Finding::Failure(error.advice())));
            }
        }
        if checkup.groups && me["can_read_all_group_messages"] != true {
            findings.push(Finding::Warning(
                "privacy mode keeps mentions in groups from the bot; make it an admin of the group, or turn that off with @BotFather's /setprivacy and add it again".into(),
            ));
        }
        Ok(findings)
    }
}
