//! Socket Mode.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::{Bot, Slack};
use super::message;
use crate::catch_up::Cursors;
use crate::hook::since_epoch;
use crate::inbound::{Closed, Health, Sink};
use crate::json::Loose;
use crate::pauses::after_pauses;
use crate::socket::{Attempts, Packet, Socket};

/// Slack closes a connection about ten seconds after it has given notice.
const LAST_READS: Duration = Duration::from_secs(15);

struct Listener<'a> {
    slack: &'a Slack,
    bot: &'a Bot,
    cursors: Cursors<'a>,
    sink: &'a dyn Sink,
}

enum End {
    /// It will be closed soon, and still carries events.
    Notice(Box<Socket>),
    Lost(String),
}

impl Slack {
    pub(super) async fn receive(&self, sink: &dyn Sink) -> Result<Infallible, Closed> {
        let bot = Attempts::new().until_it_works(sink, || self.bot()).await;
        let cursors = Cursors::load(&self.stored, &bot.id, since_epoch().as_micros() as u64).await?;
        let listener = Listener { slack: self, bot, cursors, sink };
        tokio::select! {
            closed = listener.cursors.catch_up(self, sink) => closed,
            closed = listener.keep_connected() => closed,
        }
    }
}

impl Listener<'_> {
    async fn keep_connected(&self) -> Result<Infallible, Closed> {
        let (mut attempts, mut leaving) = (Attempts::new(), None::<Box<Socket>>);
        loop {
            // The old connection is read until the new one stands, so a routine change misses nothing.
            let mut last_reads = std::pin::pin!(self.read_to_the_end(leaving.take()));
            let (mut connect, mut overlaps) = (std::pin::pin!(self.connect()), true);
            let connected = loop {
                tokio::select! {
                    biased;
                    ended = &mut last_reads, if overlaps => overlaps = ended.map(|()| false)?,
                    connected = &mut connect => break connected,
                }
            };
            let current = async {
                let socket = match connected {
                    Ok(socket) => socket,
                    Err(why) => return Ok(End::Lost(why)),
                };
                if !overlaps {
                    self.cursors.note_gap().await?;
                }
                self.sink.health(Health::Connected(self.bot.name.clone()));
                self.serve(socket).await
            };
            let old = async {
                if overlaps {
                    last_reads.await?;
                }
                std::future::pending().await
            };
            match tokio::select! { ended = current => ended, closed = old => closed }? {
                End::Notice(socket) => leaving = Some(socket),
                End::Lost(why) => attempts.failed(why, self.sink).await,
            }
        }
    }

    async fn read_to_the_end(&self, mut leaving: Option<Box<Socket>>) -> Result<(), Closed> {
        // A warning is followed by a second notice.
        while let Some(socket) = leaving.take() {
            if let Ok(ended) = tokio::time::timeout(LAST_READS, self.serve(*socket)).await
                && let End::Notice(socket) = ended?
            {
                leaving = Some(socket);
            }
        }
        Ok(())
    }

    async fn connect(&self) -> Result<Socket, String> {
        let (api, heartbeat) = (&self.slack.api, Duration::from_secs(self.slack.settings.or("heartbeat_seconds", 10)));
        let opened =
            after_pauses(|| api.call("apps.connections.open", &Value::Null)).await.map_err(|error| error.cause())?;
        Socket::open(&api.http, opened["url"].text(), heartbeat).await
    }

    async fn serve(&self, mut socket: Socket) -> Result<End, Closed> {
        let ping = Packet::Ping(Default::default());
        loop {
            let frame: Value = match socket.receive(&ping).await {
                Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
                Err(why) => return Ok(End::Lost(why)),
            };
            match frame["type"].text() {
                "disconnect" if frame["reason"] == "link_disabled" => {
                    return Ok(End::Lost("Socket Mode is off; switch it on in the app's settings".into()));
                }
                "disconnect" => return Ok(End::Notice(socket.into())),
                // One more is the connection that this one replaces.
                "hello" if frame["num_connections"].count() > 2 => {
                    tracing::warn!(
                        "Slack counts {} connections of this app, which share its messages; stop any other program that uses app_token",
                        frame["num_connections"]
                    );
                }
                _ => {}
            }
            if self.take(&frame).await? && frame["envelope_id"].is_string() {
                let ack = Packet::text(json!({"envelope_id": frame["envelope_id"]}).to_string());
                if let Err(why) = socket.send(ack).await {
                    return Ok(End::Lost(why));
                }
            }
        }
    }

    /// Returns whether the frame may be acknowledged. Slack sends one that is not again.
    async fn take(&self, frame: &Value) -> Result<bool, Closed> {
        let (payload, event) = (&frame["payload"], &frame["payload"]["event"]);
        let inbound = match frame["type"].text() {
            "events_api" if event["type"] == "message" => {
                return match self.slack.read(self.bot, event["channel"].text(), event, Some(&self.sink.groups())).await
                {
                    Some(post) => self.cursors.take(post, self.sink, Vec::new()).await,
                    None => Ok(true),
                };
            }
            "events_api" => {
                self.sink.setup_changed();
                None
            }
            "interactive" => message::press(payload),
            "slash_commands" => message::slash_command(&self.bot.id, payload),
            _ => None,
        };
        if let Some(mut inbound) = inbound {
            inbound.sender.name = self.slack.name_of(&inbound.sender.id).await;
            self.cursors.let_missed_go_first(&inbound.address.chat).await;
            self.sink.accept(vec![inbound]).await?;
        }
        Ok(true)
    }
}
