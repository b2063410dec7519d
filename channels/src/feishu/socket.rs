//! The long connection.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use prost::Message;
use serde_json::{Value, json};

use super::client::Feishu;
use super::frame::{CONTROL, Frame, Joiner};
use crate::inbound::{Health, Sink};
use crate::json::Loose;
use crate::socket::{Attempts, Packet, Socket};

impl Feishu {
    pub(super) async fn keep_socket(&self, sink: &dyn Sink) {
        let mut attempts = Attempts::new();
        loop {
            let Err(why) = self.serve(sink).await;
            attempts.failed(why, sink).await;
        }
    }

    /// An address serves one connection, so each asks for its own.
    async fn connect(&self) -> Result<(Socket, Packet), String> {
        let credentials = json!({"AppID": self.settings.text("app_id"), "AppSecret": self.settings.text("app_secret")});
        let request = self.api.http.client.post(format!("{}/callback/ws/endpoint", self.api.base));
        let reply = self
            .api
            .http
            .json(request.header("locale", "zh").json(&credentials))
            .await
            .map_err(|error| error.cause())?;
        let (data, code, why) = (&reply.body["data"], &reply.body["code"], reply.body["msg"].text());
        let url = reqwest::Url::parse(data["URL"].text())
            .map_err(|_| format!("Feishu offers no long connection (HTTP {}, code {code}) {why}", reply.status))?;
        let service = url.query_pairs().find(|(name, _)| name == "service_id").and_then(|(_, id)| id.parse().ok());
        let heartbeat = heartbeat(&data["ClientConfig"]).unwrap_or(Duration::from_secs(120));
        let socket = Socket::open(&self.api.http, url.as_str(), heartbeat).await?;
        Ok((socket, Packet::binary(Frame::ping(service.unwrap_or(0)).encode_to_vec())))
    }

    async fn serve(&self, sink: &dyn Sink) -> Result<Infallible, String> {
        // There is no bot until the app is published, and the console wants a connection before that.
        let name = self.bot().await.map_or(self.settings.text("app_id"), |(_, name)| name);
        let ((mut socket, ping), mut joiner) = (self.connect().await?, Joiner::default());
        sink.health(Health::Connected(name.into()));
        loop {
            let Ok(mut frame) = Frame::decode(&*socket.receive(&ping).await?) else { continue };
            let read = |payload: &[u8]| serde_json::from_slice::<Value>(payload).unwrap_or_default();
            if frame.method == CONTROL {
                socket.heartbeat = heartbeat(&read(frame.payload())).unwrap_or(socket.heartbeat);
            } else if let Some(event) = joiner.add(&mut frame).as_deref().map(read) {
                let began = Instant::now();
                let reply = self.receive(&event, sink).await.ok();
                let for_button = reply.as_ref().filter(|_| event["header"]["event_type"] == "card.action.trigger");
                let ack = frame.into_ack(reply.is_some(), for_button, began.elapsed());
                socket.send(Packet::binary(ack.encode_to_vec())).await?;
            }
        }
    }
}

fn heartbeat(config: &Value) -> Option<Duration> {
    Some(config["PingInterval"].count())
        .filter(|seconds| *seconds > 0)
        .map(|seconds| Duration::from_secs(seconds.min(600)))
}
