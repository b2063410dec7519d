//! The slash commands.

use std::convert::Infallible;

use reqwest::Method;
use serde_json::{Value, json};

use super::client::Discord;
use crate::backoff::backoff;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

const LONGEST_DESCRIPTION: usize = 100;

impl Discord {
    /// Replaces the app's commands, and then waits for ever.
    pub(super) async fn register_menu(&self) -> Infallible {
        let command = |(name, about): &(String, String)| {
            let about: String = about.chars().take(LONGEST_DESCRIPTION).collect();
            json!({"name": name, "description": about, "options": [{"type": 3, "name": "text", "description": about}]})
        };
        let commands: Value = self.settings.menu.iter().map(command).collect();
        let register = || async {
            let app = self.api.get("applications/@me").await?;
            self.api.call(Method::PUT, &format!("applications/{}/commands", app["id"].text()), &commands).await
        };
        for failures in 1..=u32::MAX {
            match after_pauses(register).await {
                Ok(_) => break,
                Err(SendError::NotSent(_) | SendError::MaybeSent(_)) => tokio::time::sleep(8 * backoff(failures)).await,
                Err(error) => {
                    tracing::warn!("the command menu was refused, so commands must be typed in full: {error}");
                    break;
                }
            }
        }
        std::future::pending().await
    }
}
