//! One bot's state, and the calls that its other files share.

use reqwest::{Method, multipart};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::api::{Api, ApiError};
use super::event;
use super::route::Route;
use crate::address::Address;
use crate::inbound::{Closed, Sink};
use crate::json::Loose;
use crate::net::FILE_TIMEOUT;
use crate::outbound::SendError;
use crate::platform::Settings;

pub(super) struct Feishu {
    pub(super) api: Api,
    pub(super) settings: Settings,
    /// Its open id and its name.
    pub(super) bot: OnceCell<(String, String)>,
}

impl Feishu {
    pub(super) async fn bot(&self) -> Result<&(String, String), SendError> {
        let fetch = async || {
            let bot = &self.api.json(Method::GET, &["bot", "v3", "info"], &Value::Null).await?["bot"];
            let id =
                bot["open_id"].given().ok_or(SendError::NotSent("the app has no bot; add that capability".into()))?;
            Ok((id, bot["app_name"].given().unwrap_or_else(|| self.settings.text("app_id").into())))
        };
        self.bot.get_or_try_init(fetch).await
    }

    /// Stores one event, and returns the reply to it.
    pub(super) async fn receive(&self, event: &Value, sink: &dyn Sink) -> Result<Value, Closed> {
        let bot = match event["event"]["message"]["mentions"].items() {
            [] => "",
            _ => &self.bot().await.map_err(|_| Closed)?.0,
        };
        sink.accept(event::read(event, bot).into_iter().collect()).await?;
        Ok(json!({}))
    }

    pub(super) async fn post(
        &self,
        to: &Address,
        reply_to: Option<&str>,
        mut body: Value,
    ) -> Result<Option<String>, ApiError> {
        let anchors = Route::of(to).anchors;
        // Each attempt has a key of its own, since a refused one may count as used.
        let key = body["uuid"].text().to_owned();
        for (attempt, target) in reply_to.into_iter().chain(anchors.iter().map(String::as_str)).enumerate() {
            let mut body = body.clone();
            (body["uuid"], body["reply_in_thread"]) = (format!("{key}r{attempt}").into(), to.topic.is_some().into());
            match self.api.json(Method::POST, &["im", "v1", "messages", target, "reply"], &body).await {
                Err(ApiError::TargetGone(_)) => {}
                sent => return Ok(sent?["data"]["message_id"].given()),
            }
        }
        body["receive_id"] = to.chat.as_str().into();
        let request =
            || self.api.request(Method::POST, &["im", "v1", "messages"]).query(&[("receive_id_type", "chat_id")]);
        Ok(self.api.call(|| request().json(&body)).await?["data"]["message_id"].given())
    }

    pub(super) async fn upload(
        &self,
        route: &str,
        form: impl Fn(multipart::Form) -> multipart::Form + Sync,
    ) -> Result<Value, ApiError> {
        let request = || self.api.request(Method::POST, &["im", "v1", route]).timeout(FILE_TIMEOUT);
        Ok(self.api.call(|| request().multipart(form(multipart::Form::new().percent_encode_noop()))).await?["data"]
            .take())
    }
}
