//! A stand-in for Discord's HTTP API and gateway.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use axum::extract::ws::{CloseFrame, Message as Packet, WebSocket, WebSocketUpgrade};
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{Bubble, EventSender, Said, StandIn, shown_markdown, unique_micros};

pub const TOKEN: &str = "MTIz.discord.bot-secret";
pub const GROUP: &str = "500";
const BOT: &str = "99";
const ROLE: &str = "98";

#[derive(Default)]
pub struct Records {
    messages: Vec<Value>,
    files: HashMap<String, Vec<u8>>,
    threads: HashMap<u32, String>,
    /// Each one's events, from which it can be resumed.
    sessions: HashMap<String, Vec<Value>>,
    pub identifies: u64,
    pub commands: Value,
    pub callbacks: Vec<Value>,
}

#[derive(Default)]
pub struct Discord {
    pub url: OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
}

pub fn new_id() -> String {
    let micros = unique_micros();
    (((micros / 1000 - 1_420_070_400_000) << 22) + micros % 1000).to_string()
}

fn user(id: &str) -> Value {
    json!({"id": id, "username": format!("user{id}"), "global_name": format!("User {id}"), "discriminator": "0", "bot": id == BOT})
}

impl Discord {
    pub async fn start() -> Arc<Self> {
        let discord = Arc::new(Self::default());
        let connect = async |State(discord): State<Arc<Self>>, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| discord.serve(socket).await.unwrap_or_default())
        };
        let download = async |State(discord): State<Arc<Self>>, Path(id): Path<String>, request: Request| {
            assert!(!request.headers().contains_key("authorization"));
            discord.records().files[&id].clone()
        };
        let router = Router::new()
            .route("/", get(connect))
            .route("/files/{id}", get(download))
            .fallback(handle)
            .layer(DefaultBodyLimit::max(11 << 20));
        discord.url.set(crate::support::serve(router.with_state(discord.clone())).await).unwrap();
        discord
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    fn socket_url(&self) -> String {
        self.url.get().unwrap().replace("http", "ws")
    }

    /// Numbers an event. `None` if the session has ended.
    fn log(&self, session: &str, kind: &str, data: &Value) -> Option<Value> {
        let mut records = self.records();
        let events = records.sessions.get_mut(session)?;
        events.push(json!({"op": 0, "s": events.len() + 1, "t": kind, "d": data}));
        events.last().cloned()
    }

    /// The session that a greeting begins or resumes, and the frames that answer it.
    fn greet(&self, greeting: &Value) -> (Option<String>, Vec<Value>) {
        let Some(session) = greeting["session_id"].given() else {
            let session = new_id();
            self.records().identifies += 1;
            self.records().sessions.insert(session.clone(), Vec::new());
            let ready = json!({"session_id": session, "resume_gateway_url": self.socket_url(), "user": user(BOT), "application": {"id": "7", "flags": 0}, "guilds": []});
            return (Some(session.clone()), self.log(&session, "READY", &ready).into_iter().collect());
        };
        match self.log(&session, "RESUMED", &json!({})) {
            Some(_) => {
                (Some(session.clone()), self.records().sessions[&session][greeting["seq"].count() as usize..].into())
            }
            None => (None, vec![json!({"op": 9, "d": false})]),
        }
    }

    /// There are no acknowledgements. An event counts as taken once a heartbeat has its number.
    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let (connection, mut session, mut in_flight) = (self.sender.connected(), None::<String>, None::<(u64, Value)>);
        let mut frames = vec![json!({"op": 10, "d": {"heartbeat_interval": 1000}})];
        loop {
            for frame in std::mem::take(&mut frames) {
                socket.send(Packet::text(frame.to_string())).await.ok()?;
            }
            tokio::select! {
                event = self.sender.next(), if session.is_some() && in_flight.is_none() => {
                    self.sender.alive(connection).await;
                    let frame = self.log(session.as_ref()?, event["t"].as_str().unwrap_or("FROM_THE_FUTURE"), &event["d"])?;
                    in_flight = Some((frame["s"].count(), event));
                    frames = vec![frame, json!({"op": 1, "d": null})];
                }
                received = socket.recv() => {
                    self.sender.alive(connection).await;
                    let Packet::Text(text) = received?.ok()? else { continue };
                    let frame: Value = serde_json::from_str(&text).unwrap();
                    if frame["op"] == 1 {
                        in_flight.take_if(|(seq, _)| frame["d"].count() >= *seq).inspect(|(_, event)| self.sender.acknowledge(event));
                        frames.push(json!({"op": 11}));
                    } else if frame["d"]["token"] != TOKEN {
                        return socket.send(Packet::Close(Some(CloseFrame { code: 4004, reason: "".into() }))).await.ok();
                    } else {
                        assert!(frame["op"] == 6 || frame["d"]["intents"] == 37_377, "{frame}");
                        (session, frames) = self.greet(&frame["d"]);
                    }
                }
            }
        }
    }

    pub fn interact(&self, from: i64, channel_id: &str, kind: u8, data: Value, message: &Value) {
        let channel = self.records().channel(channel_id);
        let mut event = json!({"id": new_id(), "token": "t", "type": kind, "channel_id": channel_id, "channel": channel, "data": data, "message": message});
        match channel["guild_id"].given() {
            Some(server) => {
                (event["guild_id"], event["member"]) = (server.into(), json!({"user": user(&from.to_string())}))
            }
            None => event["user"] = user(&from.to_string()),
        }
        self.sender.push(json!({"t": "INTERACTION_CREATE", "d": event}));
    }
}

impl Records {
    fn channel(&self, id: &str) -> Value {
        let last = self.messages.iter().rfind(|message| message["channel_id"] == id).map(|message| &message["id"]);
        match id {
            GROUP => json!({"id": id, "type": 0, "guild_id": "5", "parent_id": "6"}),
            _ if self.threads.values().any(|thread| thread == id) => {
                json!({"id": id, "type": 11, "guild_id": "5", "parent_id": GROUP, "last_message_id": last})
            }
            _ => json!({"id": id, "type": 1, "recipients": [user(&id[1..])]}),
        }
    }

    /// An error is a status and Discord's code.
    fn call(
        &mut self,
        method: &str,
        path: &[&str],
        after: u64,
        body: Value,
        file: Option<(String, Vec<u8>)>,
    ) -> Result<Value, (u16, u32)> {
        let named = self
            .messages
            .iter()
            .position(|message| path.len() > 3 && message["channel_id"] == path[1] && message["id"] == path[3])
            .ok_or((404, 10_008));
        let rows = body["components"].items();
        if body["content"].text().encode_utf16().count() > 2000
            || body["nonce"].text().len() > 25
            || rows.len() > 5
            || rows.iter().any(|row| row["components"].items().len() > 5)
        {
            return Err((400, 50_035));
        }
        assert!(!body["content"].text().contains('@') || body["allowed_mentions"] == json!({"parse": []}), "{body}");
        Ok(match (method, path) {
            ("GET", ["users", "@me"]) => user(BOT),
            ("PUT", ["applications", "7", "commands"]) => std::mem::replace(&mut self.commands, body),
            ("POST", ["interactions", _, _, "callback"]) => {
                self.callbacks.push(body);
                Value::Null
            }
            ("GET", ["guilds", "5", "roles"]) => json!([{"id": ROLE, "tags": {"bot_id": BOT}}]),
            ("GET", ["guilds", "5", "threads", "active"]) => {
                json!({"threads": self.threads.values().map(|id| self.channel(id)).collect::<Value>()})
            }
            ("GET", ["channels", id]) => self.channel(id),
            ("GET", ["channels", id, "messages"]) => {
                let newer = self
                    .messages
                    .iter()
                    .filter(|message| message["channel_id"] == *id && message["id"].count() > after);
                newer.take(100).collect::<Vec<_>>().into_iter().rev().cloned().collect()
            }
            ("POST", ["channels", id, "messages"]) => {
                if let Some(first) = self
                    .messages
                    .iter()
                    .find(|message| body["enforce_nonce"] == true && message["nonce"] == body["nonce"])
                {
                    return Ok(first.clone());
                }
                let mut message = body;
                (message["id"], message["channel_id"], message["author"], message["type"]) =
                    (new_id().into(), (*id).into(), user(BOT), 0.into());
                self.files.extend(file.map(|(_, bytes)| (message["id"].text().into(), bytes)));
                self.messages.push(message.clone());
                message
            }
            ("GET", ["channels", _, "messages", _]) => self.messages[named?].clone(),
            ("PATCH", ["channels", _, "messages", _]) => {
                self.messages[named?].as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
                Value::Null
            }
            ("DELETE", ["channels", _, "messages", _]) => self.messages.remove(named?),
            ("PUT", ["channels", _, "messages", _, "reactions", "%F0%9F%91%80", "@me"]) => named.map(drop)?.into(),
            ("POST", ["channels", _, "typing"]) => Value::Null,
            _ => return Err((404, 0)),
        })
    }
}

async fn handle(State(discord): State<Arc<Discord>>, request: Request) -> Response {
    let (method, uri, headers) = (request.method().to_string(), request.uri().clone(), request.headers().clone());
    let (body, file) = match headers.get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"multipart")) {
        true => Some(crate::support::form(request).await)
            .map(|(fields, file)| (fields["payload_json"].inner(), file))
            .unwrap(),
        false => (
            serde_json::from_slice(&axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap())
                .unwrap_or_default(),
            None,
        ),
    };
    assert!(headers["user-agent"].as_bytes().starts_with(b"DiscordBot ("));
    let path: Vec<_> = uri.path().strip_prefix("/api/v10/").unwrap().split('/').collect();
    let after =
        uri.query().and_then(|query| query.strip_prefix("after=")?.split('&').next()?.parse().ok()).unwrap_or(0);
    let mut records = discord.records();
    let conditions = &mut discord.sender.events().conditions;
    let outcome = match &path[..] {
        _ if conditions.revoked || headers["authorization"] != format!("Bot {TOKEN}") => Err((401, 0)),
        ["channels", GROUP, ..] if conditions.removed_from_group => Err((403, 50_001)),
        ["channels", _, "messages"] if conditions.is_rate_limited() => {
            return (StatusCode::TOO_MANY_REQUESTS, Json(json!({"retry_after": 1.0, "global": false}))).into_response();
        }
        ["applications", "@me"] => Ok(json!({"id": "7", "flags": if conditions.lacks_right { 0 } else { 1 << 19 }})),
        ["gateway", "bot"] => {
            let limit = json!({"total": 1000, "remaining": 1000 - records.identifies, "reset_after": 3_600_000, "max_concurrency": 1});
            Ok(json!({"url": discord.socket_url(), "shards": 1, "session_start_limit": limit}))
        }
        _ => records.call(&method, &path, after, body, file),
    };
    match outcome {
        Ok(body) => Json(body).into_response(),
        Err((status, code)) => {
            (StatusCode::from_u16(status).unwrap(), Json(json!({"code": code, "message": "Refused"}))).into_response()
        }
    }
}

impl StandIn for Discord {
    fn table(&self) -> String {
        let url = self.url.get().unwrap();
        format!(
            "kind = 'discord'\ntoken = '{TOKEN}'\napi_url = '{url}/api'\nallow = [1001, '1002']\nadmins = 1001\ngroups = [{GROUP}]"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        let records = &mut *self.records();
        let open = || {
            records.messages.push(
                json!({"id": new_id(), "channel_id": GROUP, "type": 0, "author": user("1002"), "content": "the root"}),
            );
            records.messages.last().unwrap()["id"].text().to_owned()
        };
        let channel = match said.topic {
            Some(topic) => records.threads.entry(topic).or_insert_with(open).clone(),
            None if said.in_group => GROUP.into(),
            None => format!("7{}", said.user),
        };
        let id = new_id();
        let mut message = json!({
            "id": id, "type": 0, "channel_id": channel, "author": user(&said.user.to_string()), "content": said.text, "attachments": [], "mentions": [],
        });
        // The member picks the bot's role, which has the same name.
        match (said.mention, said.user) {
            (true, 1002) => {
                (message["content"], message["mention_roles"]) =
                    (format!("<@&{ROLE}> {}", said.text).into(), json!([ROLE]))
            }
            (true, _) => {
                (message["content"], message["mentions"]) =
                    (format!("<@{BOT}> {}", said.text).into(), json!([user(BOT)]))
            }
            (false, _) => {}
        }
        let url = format!("{}/files/{id}", self.url.get().unwrap());
        records.files.extend(said.media.clone().map(|(_, bytes)| (id.clone(), bytes)));
        match said.media.as_ref().map(|(kind, _)| *kind) {
            Some("image") => {
                message["attachments"] = json!([{"url": url, "filename": "image.png", "content_type": "image/png"}])
            }
            Some("file") => message["attachments"] = json!([{"url": url, "filename": "../notes 1.txt"}]),
            Some("voice") => {
                message["attachments"] = json!([{"url": url, "filename": "voice-message.ogg", "waveform": "AA=="}])
            }
            Some(_) => message["sticker_items"] = json!([{"id": "1"}]),
            None => {}
        }
        if let Some(quote) = &said.quote {
            (message["type"], message["message_reference"]) =
                (19.into(), json!({"channel_id": channel, "message_id": quote.id}));
            message["referenced_message"] = json!(records.messages.iter().find(|message| message["id"] == quote.id));
        }
        message.as_object_mut().unwrap().extend(said.fields.clone());
        records.messages.push(message.clone());
        if self.sender.events().conditions.events_expire {
            records.sessions.clear();
        } else {
            let kind = records.channel(&channel);
            (message["guild_id"], message["channel_type"]) = (kind["guild_id"].clone(), kind["type"].clone());
            self.sender.push(json!({"t": "MESSAGE_CREATE", "d": message}));
        }
        id
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let message = self.records().messages.iter().find(|message| message["id"] == bubble.id).unwrap().clone();
        self.interact(user, message["channel_id"].text(), 3, json!({"custom_id": value}), &message);
    }

    fn bubbles(&self) -> Vec<Bubble> {
        let records = self.records();
        let bubble = |message: &Value| {
            let (name, buttons) = (
                message["attachments"][0]["filename"].text(),
                message["components"].items().iter().flat_map(|row| row["components"].items()),
            );
            let topic =
                records.threads.iter().find(|(_, thread)| message["channel_id"] == **thread).map(|(topic, _)| *topic);
            Bubble {
                id: message["id"].text().into(),
                in_group: message["channel_id"] == GROUP || topic.is_some(),
                topic,
                text: shown_markdown(message["content"].text()) + name,
                buttons: buttons.map(|button| (button["label"].text().into(), button["custom_id"].clone())).collect(),
                file: records.files.get(message["id"].text()).cloned(),
                image: name.ends_with(".png"),
            }
        };
        records.messages.iter().filter(|message| message["author"]["id"] == BOT).map(bubble).collect()
    }
}
