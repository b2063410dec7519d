//! One bot's state, and how it stays connected.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use super::connection::{Arrival, Connection, new_id, not_connected};
use super::{message, unread};
use crate::inbound::{Closed, Health, Sink};
use crate::net::Http;
use crate::outbound::SendError;
use crate::platform::Settings;
use crate::socket::{Attempts, Socket};
use crate::storage::Stored;
use crate::sync::lock;

/// Subscribing is rate limited, and two programs would otherwise eject each other without end.
const SLOW_RETRY: Duration = Duration::from_secs(30);
/// The connection that this one has ejected may still be storing what it got last.
const HANDOVER: Duration = Duration::from_secs(30);
const EJECTED: &str =
    "another program has connected as this bot, and WeCom allows one; stop it, or give it a bot of its own";

pub(super) struct WeCom {
    pub http: Http,
    pub settings: Settings,
    pub stored: Stored,
    connection: Mutex<Option<Connection>>,
}

/// What is still in it when the gateway stops listening is kept for the next time.
struct Arrivals(mpsc::UnboundedReceiver<Arrival>, Stored);

impl Drop for Arrivals {
    fn drop(&mut self) {
        self.0.close();
        let (frames, stored): (Vec<_>, _) =
            (std::iter::from_fn(|| self.0.try_recv().ok()).flatten().collect(), self.1.clone());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { unread::keep(&stored, frames).await });
        }
    }
}

impl WeCom {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            settings,
            stored: Stored::default(),
            connection: Mutex::default(),
        })
    }

    pub async fn request(&self, command: &str, id: &str, body: Value) -> Result<Value, SendError> {
        let connection = lock(&self.connection).clone().ok_or_else(not_connected)?;
        connection.request(command, id, body).await
    }

    /// This ejects the bot's other connection, if it has one.
    pub async fn subscribe(&self, arrivals: mpsc::UnboundedSender<Arrival>) -> Result<Connection, SendError> {
        let (url, heartbeat) =
            (self.settings.base("wss://openws.work.weixin.qq.com"), self.settings.or("heartbeat_seconds", 30));
        let socket =
            Socket::open(&self.http, &url, Duration::from_secs(heartbeat)).await.map_err(SendError::NotSent)?;
        let connection = Connection::new(socket, arrivals, self.stored.clone());
        let credentials = json!({"bot_id": self.settings.text("bot_id"), "secret": self.settings.text("secret")});
        let error =
            match connection.request("aibot_subscribe", &format!("aibot_subscribe_{}", new_id()), credentials).await {
                Ok(_) => return Ok(connection),
                Err(SendError::Permanent(why)) => SendError::Permanent(format!(
                    "WeCom refuses the bot: {why}; copy bot_id and secret from its long-connection settings"
                )),
                Err(error) => error,
            };
        connection.close();
        Err(error)
    }

    pub async fn receive(&self, sink: &dyn Sink) -> Result<Infallible, Closed> {
        let mut attempts = Attempts::new();
        loop {
            let (sender, receiver) = mpsc::unbounded_channel();
            let mut arrivals = Arrivals(receiver, self.stored.clone());
            let (why, slowly) = match self.subscribe(sender).await {
                Ok(connection) => {
                    *lock(&self.connection) = Some(connection);
                    sink.health(Health::Connected(self.settings.text("bot_id").into()));
                    let why = self.take(&mut arrivals, sink).await?;
                    lock(&self.connection).take().inspect(Connection::close);
                    (why.clone(), why == EJECTED)
                }
                Err(error) => (error.cause(), matches!(error, SendError::Permanent(_) | SendError::RetryAfter(_))),
            };
            drop(arrivals);
            attempts.failed(why, sink).await;
            sleep(if slowly { SLOW_RETRY } else { Duration::ZERO }).await;
        }
    }

    /// Returns why the connection ended.
    async fn take(&self, arrivals: &mut Arrivals, sink: &dyn Sink) -> Result<String, Closed> {
        let (name, began) = (self.settings.text("bot_name"), Instant::now());
        loop {
            let arrival = if began.elapsed() < HANDOVER {
                unread::hand_on(&self.stored, name, sink).await?;
                let Ok(arrival) = timeout(Duration::from_secs(1), arrivals.0.recv()).await else { continue };
                arrival
            } else {
                arrivals.0.recv().await
            };
            let frame = match arrival.unwrap_or(Err(String::new())) {
                Ok(frame) if frame["body"]["event"]["eventtype"] == "disconnected_event" => return Ok(EJECTED.into()),
                Ok(frame) => frame,
                Err(why) => return Ok(why),
            };
            if sink.accept(message::read(&frame, name).into_iter().collect()).await.is_err() {
                unread::keep(&self.stored, vec![frame]).await;
                return Err(Closed);
            }
        }
    }
}
