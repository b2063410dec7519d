//! The connection to Discord's gateway, and the session that outlives it.

use std::convert::Infallible;
use std::time::Duration;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::BAD_TOKEN;
use super::check::{NO_INTENT, reads_content};
use super::client::{Bot, Discord};
use super::message;
use crate::catch_up::Cursors;
use crate::inbound::{Closed, Content, Health, Sink};
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;
use crate::socket::{Attempts, Packet, Socket};
use crate::storage::{Changes, record};

/// Servers, their messages, direct messages, and the content of messages.
const INTENTS: u32 = 1 | 1 << 9 | 1 << 12 | 1 << 15;
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// After a refusal that only a person can mend.
const LONGEST_RESUMABLE: Duration = Duration::from_secs(180);
const REFUSED_WAIT: Duration = Duration::from_secs(30);
/// Then the session may be what is broken.
const MOST_FAILED_RESUMES: u32 = 5;

const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;

#[derive(Serialize, Deserialize)]
struct Session {
    id: String,
    url: String,
    /// The last event that was dealt with.
    seq: u64,
}

struct Listener<'a> {
    discord: &'a Discord,
    bot: &'a Bot,
    cursors: &'a Cursors<'a>,
    sink: &'a dyn Sink,
    session: Option<Session>,
    failed_resumes: u32,
}

enum End {
    /// Discord asks for a new connection.
    Routine,
    Lost(String),
    Closed,
}

impl From<Closed> for End {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

impl From<String> for End {
    fn from(why: String) -> Self {
        Self::Lost(why)
    }
}

impl From<SendError> for End {
    fn from(error: SendError) -> Self {
        Self::Lost(error.cause())
    }
}

impl Discord {
    pub(super) async fn receive(&self, sink: &dyn Sink) -> Result<Infallible, Closed> {
        let bot = Attempts::new().until_it_works(sink, || self.bot()).await;
        let cursors = &Cursors::load(&self.stored, &bot.id, message::id_of_now()).await?;
        let session = self.stored.get(&format!("{}/session", bot.id)).await;
        let listener = Listener { discord: self, bot, cursors, sink, session, failed_resumes: 0 };
        tokio::select! {
            closed = cursors.catch_up(self, sink) => closed,
            closed = listener.keep_connected() => closed,
            never = self.register_menu() => match never {},
        }
    }
}

impl Listener<'_> {
    /// A socket is only ever dropped. A proper close would end the session.
    async fn keep_connected(mut self) -> Result<Infallible, Closed> {
        let (mut attempts, mut last_reached) = (Attempts::new(), tokio::time::Instant::now());
        loop {
            if self.failed_resumes >= MOST_FAILED_RESUMES || last_reached.elapsed() > LONGEST_RESUMABLE {
                self.session = None;
            }
            let (Err(end), code) = match self.connect().await {
                // A network that is down says nothing about the session, so only this counts against it.
                Ok(mut socket) => {
                    self.failed_resumes += 1;
                    let end = self.serve(&mut socket).await;
                    last_reached = tokio::time::Instant::now();
                    (end, socket.close_code)
                }
                Err(end) => (Err(end), None),
            };
            if matches!(code, Some(4003..=4004 | 4007 | 4009..=4014)) {
                self.session = None;
            }
            match (end, code.and_then(refusal)) {
                (End::Closed, _) => return Err(Closed),
                (_, Some(why)) => {
                    self.sink.health(Health::Down(why));
                    tokio::time::sleep(REFUSED_WAIT).await;
                }
                (End::Lost(why), None) => attempts.failed(why, self.sink).await,
                (End::Routine, None) => tokio::time::sleep(crate::backoff(self.failed_resumes)).await,
            }
        }
    }

    async fn connect(&self) -> Result<Socket, End> {
        let api = &self.discord.api;
        let (url, greeting) = match &self.session {
            Some(Session { id, url, seq }) => {
                (url.clone(), json!({"op": RESUME, "d": {"token": api.token, "session_id": id, "seq": seq}}))
            }
            None => {
                // Asking costs no login, and being refused does.
                if !reads_content(&after_pauses(|| api.get("applications/@me")).await?) {
                    return Err(End::Lost(NO_INTENT.into()));
                }
                let gateway = after_pauses(|| api.get("gateway/bot")).await?;
                self.discord.wait_to_identify(&gateway["session_start_limit"], self.sink).await?;
                let properties = json!({"os": std::env::consts::OS, "browser": "threadline", "device": "threadline"});
                (
                    gateway["url"].text().into(),
                    json!({"op": IDENTIFY, "d": {"token": api.token, "intents": INTENTS, "properties": properties}}),
                )
            }
        };
        let url = format!("{}/?v=10&encoding=json", url.trim_end_matches('/'));
        let mut socket = Socket::open(&api.http, &url, HELLO_TIMEOUT).await?;
        socket.delay_ping(1.0);
        let hello = self.next_frame(&mut socket).await?;
        socket.heartbeat = Duration::from_millis(hello["d"]["heartbeat_interval"].count().clamp(500, 600_000));
        socket.delay_ping(fastrand::f64());
        socket.send(Packet::text(greeting.to_string())).await?;
        Ok(socket)
    }

    fn heartbeat(&self) -> Packet {
        Packet::text(json!({"op": HEARTBEAT, "d": self.session.as_ref().map(|session| session.seq)}).to_string())
    }

    async fn next_frame(&self, socket: &mut Socket) -> Result<Value, String> {
        Ok(serde_json::from_slice(&socket.receive(&self.heartbeat()).await?).unwrap_or_default())
    }

    async fn serve(&mut self, socket: &mut Socket) -> Result<Infallible, End> {
        loop {
            let frame = self.next_frame(socket).await?;
            match frame["op"].as_u64() {
                Some(DISPATCH) => {
                    self.dispatch(frame["t"].text(), &frame["d"], frame["s"].count()).await?;
                    self.session.iter_mut().for_each(|session| session.seq = session.seq.max(frame["s"].count()));
                }
                Some(HEARTBEAT) => socket.send(self.heartbeat()).await?,
                Some(RECONNECT) => return Err(End::Routine),
                Some(INVALID_SESSION) => {
                    self.session.take_if(|_| frame["d"] != true);
                    return Err(End::Routine);
                }
                _ => {}
            }
        }
    }

    /// With this stored, a restart resumes after the event `seq`.
    fn progress(&self, seq: u64) -> Changes {
        let session =
            self.session.iter().map(|session| Session { id: session.id.clone(), url: session.url.clone(), seq });
        session.map(|session| record(format!("{}/session", self.bot.id), &session)).collect()
    }

    async fn dispatch(&mut self, kind: &str, event: &Value, seq: u64) -> Result<(), End> {
        match kind {
            "READY" | "RESUMED" => {
                if kind == "READY" {
                    self.cursors.note_gap().await?;
                    self.session = Some(Session {
                        id: event["session_id"].text().into(),
                        url: event["resume_gateway_url"].text().into(),
                        seq,
                    });
                    self.discord.stored.write(self.progress(seq)).await?;
                }
                self.failed_resumes = 0;
                self.sink.health(Health::Connected(self.bot.name.clone()));
            }
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => match self.discord.read(event).await {
                Ok(Some(post)) if kind == "MESSAGE_CREATE" => {
                    self.cursors.take(post, self.sink, self.progress(seq)).await?;
                }
                Ok(post) => {
                    self.sink
                        .accept(post.and_then(|post| message::as_edit(post.inbound, event)).into_iter().collect())
                        .await?
                }
                Err(SendError::Permanent(why)) => {
                    tracing::warn!("a message in {} cannot be read: {why}", event["channel_id"])
                }
                // The event comes again when the session is resumed.
                Err(error) => return Err(error.into()),
            },
            "INTERACTION_CREATE" => self.answer(event, seq).await?,
            "GUILD_CREATE" | "GUILD_DELETE" | "GUILD_ROLE_UPDATE" | "CHANNEL_UPDATE" | "CHANNEL_DELETE" => {
                self.discord.forget_roles();
                self.sink.setup_changed();
            }
            _ => {}
        }
        Ok(())
    }

    /// The real answer follows as a message. What was typed is shown to its sender alone, who may be a stranger.
    async fn answer(&self, interaction: &Value, seq: u64) -> Result<(), Closed> {
        let Some(inbound) = message::interaction(interaction) else { return Ok(()) };
        let body = match &inbound.content {
            Content::Text(typed) => {
                let content: String = typed.chars().take(900).collect();
                json!({"type": 4, "data": {"content": content, "flags": 64, "allowed_mentions": {"parse": []}}})
            }
            _ => json!({"type": 6}),
        };
        self.cursors.let_missed_go_first(interaction["channel_id"].text()).await;
        self.sink.accept(vec![inbound]).await?;
        let path = format!("interactions/{}/{}/callback", interaction["id"].text(), interaction["token"].text());
        if let Err(error) = self.discord.api.call(Method::POST, &path, &body).await {
            tracing::debug!("an interaction was taken, and could not be confirmed: {error}");
        }
        self.discord.stored.write(self.progress(seq)).await
    }
}

fn refusal(close_code: u16) -> Option<String> {
    match close_code {
        4004 => Some(BAD_TOKEN.into()),
        4014 => Some(NO_INTENT.into()),
        4010..=4013 => Some(format!(
            "Discord refuses this kind of connection (code {close_code}); a bot in over 2,500 servers is not supported"
        )),
        _ => None,
    }
}
