//! The credentials, the bot and its scopes.

use reqwest::Method;
use serde_json::Value;

use super::api::ApiError;
use super::client::Feishu;
use crate::finding::{Checkup, Finding};
use crate::json::Loose;
use crate::outbound::SendError;

const GRANTED: u64 = 1;

/// What each is for, and the scopes of which any one will do: the narrowest first, then the older and wider ones.
const DIRECT: (&str, &[&str]) = ("receive direct messages", &["im:message.p2p_msg:readonly", "im:message.p2p_msg"]);
const GROUPS: (&str, &[&str]) = (
    "hear mentions in groups",
    &["im:message.group_at_msg:readonly", "im:message.group_at_msg", "im:message.group_msg"],
);
const SEND: (&str, &[&str]) = ("answer", &["im:message:send_as_bot", "im:message"]);
const OPTIONAL: [(&str, &[&str]); 3] = [
    ("read quotes and files", &["im:message:readonly", "im:message"]),
    ("send files", &["im:resource", "im:resource:upload"]),
    ("react to a steer", &["im:message.reactions:write_only", "im:message"]),
];

impl Feishu {
    pub(super) async fn examine(&self, checkup: Checkup) -> Vec<Finding> {
        let bot = match self.api.json(Method::GET, &["bot", "v3", "info"], &Value::Null).await {
            Ok(info) => Finding::Fine(format!("the credentials are those of {}", info["bot"]["app_name"].text())),
            Err(ApiError::Other(SendError::Permanent(why))) => Finding::Warning(format!(
                "the credentials work, but there is no bot yet; add that capability and publish a version ({why})"
            )),
            Err(error) => return vec![Finding::Failure(SendError::from(error).cause())],
        };
        let Ok(listed) = self.api.json(Method::GET, &["application", "v6", "scopes"], &Value::Null).await else {
            return vec![
                bot,
                Finding::Warning(
                    "its scopes cannot be listed; compare them in the console with docs/admins/platforms/feishu.md"
                        .into(),
                ),
            ];
        };
        let granted = listed["data"]["scopes"]
            .items()
            .iter()
            .filter(|scope| scope["grant_status"] == GRANTED && scope["scope_type"] != "user");
        let granted: Vec<_> = granted.map(|scope| scope["scope_name"].text()).collect();
        let lack = |(purpose, scopes): (&str, &[&str])| {
            (!scopes.iter().any(|scope| granted.contains(scope)))
                .then(|| format!("it cannot {purpose}; add the scope {} and publish a version", scopes[0]))
        };
        let needed =
            [DIRECT, SEND].into_iter().chain(checkup.groups.then_some(GROUPS)).filter_map(lack).map(Finding::Failure);
        [bot].into_iter().chain(needed).chain(OPTIONAL.into_iter().filter_map(lack).map(Finding::Warning)).collect()
    }
}
