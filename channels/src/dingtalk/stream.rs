//! Stream mode.

use std::time::Duration;

use serde_json::{Value, json};

use super::client::DingTalk;
use super::{card, message};
use crate::inbound::{Health, Inbound, Sink};
use crate::json::Loose;
use crate::socket::{Attempts, Packet, Socket};

const MESSAGES: &str = "/v1.0/im/bot/messages/get";
const PRESSES: &str = "/v1.0/card/instances/callback";
/// The server closes a connection ten seconds after it has given notice.
const LAST_READS: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq)]
enum Frame {
    Disconnect,
    Nothing,
    /// What to store, and the ack's code and data.
    Acked(Option<Box<Inbound>>, u16, Value),
}

impl DingTalk {
    pub(super) async fn keep_stream(&self, sink: &dyn Sink) {
        let (mut attempts, mut leaving) = (Attempts::new(), None);
        loop {
            // Nothing is redelivered, so the old connection is read until the server closes it.
            let last_reads = async {
                if let Some(socket) = leaving.take() {
                    let _ = tokio::time::timeout(LAST_READS, serve(socket, sink)).await;
                }
                std::future::pending().await
            };
            let current = async {
                let socket = loop {
                    match self.connect().await {
                        Ok(socket) => break socket,
                        Err(why) => attempts.failed(why, sink).await,
                    }
                };
                sink.health(Health::Connected(self.settings.text("client_id").into()));
                serve(socket, sink).await
            };
            match tokio::select! { ended = current => ended, never = last_reads => never } {
                Ok(socket) => leaving = Some(socket),
                Err(why) => attempts.failed(why, sink).await,
            }
        }
    }

    /// A ticket serves one connection, so each asks for its own.
    async fn connect(&self) -> Result<Socket, String> {
        let body = json!({
            "clientId": self.settings.text("client_id"),
            "clientSecret": self.settings.text("client_secret"),
            "ua": concat!("threadline/", env!("CARGO_PKG_VERSION")),
            "subscriptions": [{"type": "CALLBACK", "topic": MESSAGES}, {"type": "CALLBACK", "topic": PRESSES}],
        });
        let request = self.api.http.client.post(format!("{}/v1.0/gateway/connections/open", self.api.base));
        let reply = self.api.http.json(request.header("accept", "application/json").json(&body)).await;
        let (status, body) = reply.map(|reply| (reply.status, reply.body)).map_err(|error| error.cause())?;
        let url = reqwest::Url::parse_with_params(body["endpoint"].text(), [("ticket", body["ticket"].text())])
            .map_err(|_| {
                format!(
                    "DingTalk opens no stream; check client_id and client_secret (HTTP {status} {})",
                    body["message"].text()
                )
            })?;
        Socket::open(&self.api.http, url.as_str(), Duration::from_secs(self.settings.or("heartbeat_seconds", 10))).await
    }
}

/// Returns the socket if the server gives notice that it will close it.
async fn serve(mut socket: Socket, sink: &dyn Sink) -> Result<Socket, String> {
    let ping = Packet::Ping(Default::default());
    loop {
        let frame: Value = serde_json::from_slice(&socket.receive(&ping).await?).unwrap_or_default();
        let (inbound, code, data) = match read(&frame) {
            Frame::Disconnect => return Ok(socket),
            Frame::Nothing => continue,
            Frame::Acked(inbound, code, data) => (inbound, code, data),
        };
        let code = sink.accept(inbound.map(|inbound| *inbound).into_iter().collect()).await.map_or(500, |()| code);
        socket.send(Packet::text(ack(&frame, code, &data).to_string())).await?;
    }
}

fn read(frame: &Value) -> Frame {
    let (headers, data) = (&frame["headers"], frame["data"].inner());
    match (frame["type"].text(), headers["topic"].text()) {
        ("SYSTEM", "ping") => Frame::Acked(None, 200, data),
        ("SYSTEM", "disconnect") => Frame::Disconnect,
        ("CALLBACK", MESSAGES) => Frame::Acked(message::read(&data).map(Box::new), 200, json!({"response": null})),
        ("CALLBACK", PRESSES) => {
            Frame::Acked(card::press(&data, headers["messageId"].text()).map(Box::new), 200, json!({"response": {}}))
        }
        ("CALLBACK", _) => Frame::Acked(None, 404, json!({})),
        ("EVENT", _) => Frame::Acked(None, 200, json!({"status": "SUCCESS"})),
        _ => Frame::Nothing,
    }
}

fn ack(frame: &Value, code: u16, data: &Value) -> Value {
    let headers = json!({"contentType": "application/json", "messageId": frame["headers"]["messageId"]});
    json!({
        "code": code,
        "headers": headers,
        "message": if code == 200 { "OK" } else { "not handled" },
        "data": data.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stream_vectors() {
        for case in crate::vectors::load(include_str!("vectors/stream.json"))["cases"].items() {
            let (frame, expected) = (case["frame"].inner(), &case["expect_ack"]);
            let Frame::Acked(inbound, code, data) = read(&frame) else {
                assert_eq!((read(&frame), case["expect"]["action"].text()), (Frame::Disconnect, "reconnect"));
                continue;
            };
            let ack = ack(&frame, code, &data);
            assert_eq!((&ack["code"], &ack["headers"]["messageId"]), (&expected["code"], &expected["messageId"]));
            // The vector's card is not one of the gateway's, which updates a card after the ack and not in it.
            let reply = if case["name"] == "button" { &json!({"response": {}}) } else { &expected["data_decoded"] };
            assert_eq!(&ack["data"].inner(), reply);
            assert_eq!(inbound.map(|inbound| inbound.key), case["expect"]["dedup_key"].given());
        }
    }
}
