//! One bot's state, and the calls that its other files share.

use reqwest::Method;
use serde_json::{Value, json};

use super::api::Api;
use super::markup;
use super::route::Route;
use crate::address::Address;
use crate::hook::since_epoch;
use crate::outbound::{Format, Message, SendError, Upload};
use crate::platform::Settings;

/// A session webhook is not trusted with its last minute.
pub(super) const EXPIRY_MARGIN_MS: u64 = 60_000;

pub(super) struct DingTalk {
    pub(super) api: Api,
    pub(super) settings: Settings,
}

impl DingTalk {
    pub(super) fn route(&self, to: &Address) -> Route {
        let route: Route = to.route.as_deref().and_then(|route| serde_json::from_str(route).ok()).unwrap_or_default();
        Route { robot: route.robot.or_else(|| Some(self.settings.text("client_id").into())), ..route }
    }

    /// Sends through the robot API, which needs no recent message and costs metered calls.
    pub(super) async fn send_proactively(&self, to: &Address, kind: &str, parameters: Value) -> Result<(), SendError> {
        let route = self.route(to);
        let mut body = json!({"robotCode": route.robot, "msgKey": kind, "msgParam": parameters.to_string()});
        let (path, field, target) = match (route.group, route.staff) {
            (true, _) => ("robot/groupMessages/send", "openConversationId", json!(to.chat)),
            (false, Some(staff)) => ("robot/oToMessages/batchSend", "userIds", json!([staff])),
            (false, None) => return Err(SendError::Permanent("this person has no user id; publish the robot".into())),
        };
        body[field] = target;
        self.api.call(Method::POST, path, &body).await.map(drop)
    }

    pub(super) async fn send_as_file(&self, to: &Address, upload: &Upload<'_>) -> Result<(), SendError> {
        let extension = upload.name.rsplit_once('.').map_or("txt", |(_, extension)| extension);
        let file =
            json!({"mediaId": self.api.upload("file", upload).await?, "fileName": upload.name, "fileType": extension});
        self.send_proactively(to, "sampleFile", file).await
    }

    pub(super) async fn send_text(&self, to: &Address, message: &Message<'_>) -> Result<(), SendError> {
        let (kind, key, content) = match message.part.format == Format::Markdown && !message.plain {
            true => (
                "markdown",
                "sampleMarkdown",
                json!({"title": markup::defuse(&message.summary()), "text": markup::markdown(message)}),
            ),
            false => ("text", "sampleText", json!({"content": markup::plain(message)})),
        };
        let route = self.route(to);
        if route.expires > since_epoch().as_millis() as u64 + EXPIRY_MARGIN_MS {
            // After a time-out the message may have arrived, so only a clear refusal leads to the other way.
            match self.api.reply(&route.url, &json!({"msgtype": kind, kind: content})).await {
                Err(SendError::Permanent(why)) => tracing::debug!("the session webhook cannot be used: {why}"),
                outcome => return outcome,
            }
        }
        self.send_proactively(to, key, content).await
    }
}
