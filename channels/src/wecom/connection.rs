//! The one socket, which carries requests as well as callbacks.
//!
//! It is served by a task of its own, because answers are still sent after the gateway has stopped listening.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::unread;
use crate::json::Loose;
use crate::outbound::SendError;
use crate::socket::{Packet, Socket};
use crate::storage::Stored;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// A channel that is reopened leaves this one open until the new one has ejected it, so no message falls between them.
const LINGER: Duration = Duration::from_secs(10);
/// WeCom names no wait, and counts by the minute.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(30);

/// A callback, or why the connection has ended.
pub(super) type Arrival = Result<Value, String>;
type Answer = oneshot::Sender<Result<Value, SendError>>;

#[derive(Clone)]
pub(super) struct Connection {
    requests: mpsc::UnboundedSender<(Value, Answer)>,
    task: AbortHandle,
}

pub(super) fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Connection {
    pub fn new(socket: Socket, arrivals: mpsc::UnboundedSender<Arrival>, stored: Stored) -> Self {
        let (requests, waiting) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            let why = serve(socket, waiting, &arrivals, &stored).await.err().unwrap_or_default();
            let _ = arrivals.send(Err(why));
        });
        Self { requests, task: task.abort_handle() }
    }

    pub fn close(&self) {
        self.task.abort();
    }

    /// Returns the answer's body. A reply has the `id` of its callback, and any other request a new one.
    pub async fn request(&self, command: &str, id: &str, body: Value) -> Result<Value, SendError> {
        let (answer, answered) = oneshot::channel();
        let frame = json!({"cmd": command, "headers": {"req_id": id}, "body": body});
        self.requests.send((frame, answer)).map_err(|_| not_connected())?;
        match tokio::time::timeout(ANSWER_TIMEOUT, answered).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(SendError::MaybeSent("no answer from WeCom".into())),
        }
    }
}

pub(super) fn not_connected() -> SendError {
    SendError::NotSent("there is no connection to WeCom".into())
}

async fn serve(
    mut socket: Socket,
    mut requests: mpsc::UnboundedReceiver<(Value, Answer)>,
    arrivals: &mpsc::UnboundedSender<Arrival>,
    stored: &Stored,
) -> Result<(), String> {
    let (mut unanswered, mut closes_at) = (HashMap::<String, Answer>::new(), None);
    socket.delay_ping(1.0);
    loop {
        let ping =
            Packet::text(json!({"cmd": "ping", "headers": {"req_id": format!("ping_{}", new_id())}}).to_string());
        tokio::select! {
            bytes = socket.receive(&ping) => {
                let mut frame = parse(&bytes?);
                if frame["cmd"].is_string() {
                    if let Err(mpsc::error::SendError(Ok(frame))) = arrivals.send(Ok(frame)) {
                        unread::keep(stored, vec![frame]).await;
                    }
                } else if let Some(answer) = unanswered.remove(frame["headers"]["req_id"].text()) {
                    let _ = answer.send(verdict(&frame).map(|()| frame["body"].take()));
                    if frame["errcode"] == 846_609 {
                        return Err("WeCom has ended the subscription".into());
                    }
                }
            }
            request = requests.recv(), if closes_at.is_none() => {
                let Some((frame, answer)) = request else {
                    closes_at = Some(tokio::time::Instant::now() + LINGER);
                    continue;
                };
                unanswered.retain(|_, answer| !answer.is_closed());
                let id = frame["headers"]["req_id"].text();
                // Answers carry only the id, so two requests with the same one could not be told apart.
                if unanswered.contains_key(id) {
                    let _ = answer.send(Err(SendError::NotSent("an earlier reply is not answered yet".into())));
                } else {
                    unanswered.insert(id.into(), answer);
                    socket.send(Packet::text(frame.to_string())).await?;
                }
            }
            () = tokio::time::sleep_until(closes_at.unwrap_or_else(tokio::time::Instant::now)), if closes_at.is_some() => return Ok(()),
        }
    }
}

/// WeCom leaves control characters in a person's text unescaped.
fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| {
        let escape = |byte: &u8| if *byte < b' ' { format!("\\u{byte:04x}").into_bytes() } else { vec![*byte] };
        serde_json::from_slice(&bytes.iter().flat_map(escape).collect::<Vec<_>>()).unwrap_or_else(|error| {
            tracing::warn!("a frame from WeCom cannot be read: {error}");
            Value::Null
        })
    })
}

fn verdict(answer: &Value) -> Result<(), SendError> {
    let said = format!("{} (code {})", answer["errmsg"].text(), answer["errcode"]);
    match answer["errcode"].as_i64() {
        // Two updates raced, and one of them shows.
        Some(0 | 6000) => Ok(()),
        Some(846_607 | 45_009 | 45_033) => Err(SendError::RetryAfter(RATE_LIMIT_WAIT)),
        Some(846_609 | -1) => Err(SendError::NotSent(said)),
        _ => Err(SendError::Permanent(said)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_raw_control_character_loses_no_message() {
        assert_eq!(super::parse(b"{\"content\": \"a\nb\x1b\"}")["content"], "a\nb\x1b");
    }
}
