//! WebSocket connections. The upgrade goes through the channel's HTTP client, and so through its proxy.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::{StatusCode, Upgraded, header};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;
pub(crate) use tokio_tungstenite::tungstenite::Message as Packet;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::backoff::backoff;
use crate::inbound::{Health, Sink};
use crate::net::Http;
use crate::outbound::SendError;
use crate::pauses::after_pauses;

pub(crate) const LARGEST_EVENT: usize = 4 << 20;
const CLOSED: &str = "the platform closed the connection";
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection that ends sooner counts as a failure, so that one which is dropped at once is not reopened in a rush.
const STEADY: Duration = Duration::from_secs(30);

pub(crate) struct Socket {
    stream: WebSocketStream<Upgraded>,
    /// How often to ping. Twice as long without a word is a dead connection.
    pub heartbeat: Duration,
    heard_at: Instant,
    pinged_at: Option<Instant>,
    /// The code with which the platform closed it.
    pub close_code: Option<u16>,
}

impl Socket {
    /// `url` holds credentials, so no error names it.
    pub async fn open(http: &Http, url: &str, heartbeat: Duration) -> Result<Self, String> {
        let key = generate_key();
        let request = (http.client.get(url.replacen("ws", "http", 1)))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let response = http.send(request).await.map_err(|error| error.cause())?;
        let said = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if response.status() != StatusCode::SWITCHING_PROTOCOLS
            || said("sec-websocket-accept") != derive_accept_key(key.as_bytes())
        {
            return Err(format!("the connection was refused (HTTP {}) {}", response.status(), said("handshake-msg")));
        }
        let upgraded = response.upgrade().await.map_err(crate::net::describe_error)?;
        let config = WebSocketConfig::default().max_message_size(Some(LARGEST_EVENT)).read_buffer_size(16 << 10);
        let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await;
        Ok(Self { stream, heartbeat, heard_at: Instant::now(), pinged_at: None, close_code: None })
    }

    pub async fn send(&mut self, packet: Packet) -> Result<(), String> {
        let sent = timeout(WRITE_TIMEOUT, self.stream.send(packet)).await;
        sent.map_err(|_| "the connection takes no data")?.map_err(|error| format!("the connection broke: {error}"))
    }

    /// Puts the next ping off by this part of a heartbeat.
    pub fn delay_ping(&mut self, part: f64) {
        let now = Instant::now();
        self.pinged_at = Some(now.checked_sub(self.heartbeat.mul_f64(1.0 - part)).unwrap_or(now));
    }

    /// The next text or binary message. Meanwhile it sends `ping`, at once and then at each heartbeat.
    pub async fn receive(&mut self, ping: &Packet) -> Result<Vec<u8>, String> {
        loop {
            let ping_at = match self.pinged_at.map(|at| at + self.heartbeat) {
                Some(at) if at > Instant::now() => at,
                _ => {
                    self.send(ping.clone()).await?;
                    *self.pinged_at.insert(Instant::now()) + self.heartbeat
                }
            };
            let dead_at = self.heard_at + 2 * self.heartbeat;
            match timeout_at(ping_at.min(dead_at), self.stream.next()).await {
                Err(_) if dead_at <= Instant::now() => return Err("the connection has gone silent".into()),
                Err(_) => {}
                Ok(None) => return Err(CLOSED.into()),
                Ok(Some(Ok(Packet::Close(frame)))) => {
                    self.close_code = frame.map(|frame| frame.code.into());
                    return Err(CLOSED.into());
                }
                Ok(Some(Err(error))) => return Err(format!("the connection broke: {error}")),
                Ok(Some(Ok(packet))) => {
                    self.heard_at = Instant::now();
                    if packet.is_text() || packet.is_binary() {
                        return Ok(packet.into_data().into());
                    }
                }
            }
        }
    }
}

/// Paces the attempts to connect.
pub(crate) struct Attempts {
    failures: u32,
    began: Instant,
}

impl Attempts {
    pub fn new() -> Self {
        Self { failures: 0, began: Instant::now() }
    }

    pub async fn until_it_works<T, F: Future<Output = Result<T, SendError>>>(
        &mut self,
        sink: &dyn Sink,
        request: impl Fn() -> F,
    ) -> T {
        loop {
            match after_pauses(&request).await {
                Ok(answer) => return answer,
                Err(error) => self.failed(error.cause(), sink).await,
            }
        }
    }

    /// Reports why the last one ended, and waits until the next is due.
    pub async fn failed(&mut self, why: String, sink: &dyn Sink) {
        sink.health(Health::Down(why));
        self.failures = if self.began.elapsed() > STEADY { 1 } else { self.failures.saturating_add(1) };
        tokio::time::sleep(backoff(self.failures)).await;
        self.began = Instant::now();
    }
}

/// Repeats `connect` until it works, and reports the account that it names.
pub(crate) async fn announce<F: Future<Output = Result<String, String>>>(sink: &dyn Sink, connect: impl Fn() -> F) {
    let mut attempts = Attempts::new();
    loop {
        match connect().await {
            Ok(account) => return sink.health(Health::Connected(account)),
            Err(why) => attempts.failed(why, sink).await,
        }
    }
}
