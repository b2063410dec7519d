//! A stand-in for Slack's Web API and Socket Mode.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use axum::extract::ws::{Message as Packet, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{Bubble, EventSender, Said, StandIn, shown_markdown, unique_micros, with_exclamation_mark};

pub const TOKENS: [&str; 2] = ["xapp-1-app-secret", "xoxb-1-bot-secret"];
pub const GROUP: &str = "C1";
const SCOPES: &str = "chat:write,commands,reactions:write,users:read,files:write,im:history,mpim:history,channels:history,groups:history,im:read,mpim:read,channels:read,groups:read";
/// Slack may give fewer than were asked for.
const PAGE: usize = 50;

#[derive(Default)]
struct Records {
    /// Each has its `channel`, which the history leaves out.
    messages: Vec<Value>,
    files: HashMap<String, Vec<u8>>,
    roots: HashMap<u32, String>,
}

#[derive(Default)]
pub struct Slack {
    pub url: OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
}

fn new_ts() -> String {
    let micros = unique_micros();
    format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000)
}

impl Slack {
    pub async fn start() -> Arc<Self> {
        let slack = Arc::new(Self::default());
        let connect = async |State(slack): State<Arc<Self>>, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| slack.serve(socket).await.unwrap_or_default())
        };
        let upload = async |State(slack): State<Arc<Self>>, Path(id): Path<String>, request: Request| {
            let (_, file) = crate::support::form(request).await;
            slack.records().files.insert(id, file.unwrap().1);
            "OK"
        };
        let download = async |State(slack): State<Arc<Self>>, Path(id): Path<String>, headers: HeaderMap| match headers
            ["authorization"]
            == format!("Bearer {}", TOKENS[1])
            && !slack.sender.events().conditions.lacks_right
        {
            true => slack.records().files[&id].clone().into_response(),
            false => Html("Sign in").into_response(),
        };
        let router = Router::new()
            .route("/link", get(connect))
            .route("/files/{id}", get(download).post(upload))
            .route("/api/{method}", post(handle));
        slack.url.set(crate::support::serve(router.with_state(slack.clone())).await).unwrap();
        slack
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let (connection, mut in_flight, mut leaving) = (self.sender.connected(), HashMap::new(), false);
        socket.send(Packet::text(json!({"type": "hello", "num_connections": 1}).to_string())).await.ok()?;
        let mut retry_at = tokio::time::Instant::now();
        loop {
            tokio::select! {
                event = async { tokio::time::sleep_until(retry_at).await; self.sender.next().await }, if !leaving => {
                    self.sender.alive(connection).await;
                    let id = fastrand::u64(..).to_string();
                    let frame = match event["type"].text() {
                        "disconnect" => event.clone(),
                        "block_actions" => json!({"type": "interactive", "envelope_id": id, "payload": event}),
                        _ if event["command"].is_string() => json!({"type": "slash_commands", "envelope_id": id, "payload": event}),
                        _ => json!({"type": "events_api", "envelope_id": id, "payload": {"type": "event_callback", "event": event}}),
                    };
                    leaving = event["type"] == "disconnect";
                    if leaving {
                        self.sender.acknowledged();
                    }
                    socket.send(Packet::text(frame.to_string())).await.ok()?;
                    in_flight.insert(id, event);
                    retry_at = tokio::time::Instant::now() + Duration::from_millis(500);
                }
                received = socket.recv() => {
                    self.sender.alive(connection).await;
                    let Packet::Text(ack) = received?.ok()? else { continue };
                    self.sender.acknowledge(&in_flight.remove(serde_json::from_str::<Value>(&ack).unwrap()["envelope_id"].text()).unwrap());
                    retry_at = tokio::time::Instant::now();
                }
            }
        }
    }
}

impl Records {
    fn page(&self, fields: &Value, wanted: impl Fn(&Value) -> bool, newest_first: bool) -> Value {
        let mut found: Vec<_> = self
            .messages
            .iter()
            .filter(|message| message["channel"] == fields["channel"] && wanted(message))
            .cloned()
            .collect();
        if newest_first {
            found.reverse();
        }
        let (start, mut page) = (fields["cursor"].count() as usize, Vec::new());
        for mut message in found.iter().skip(start).take(PAGE).cloned() {
            message.as_object_mut().unwrap().remove("channel");
            if let Some(reply) = self.messages.iter().rfind(|reply| reply["thread_ts"] == message["ts"]) {
                (message["thread_ts"], message["latest_reply"]) = (message["ts"].clone(), reply["ts"].clone());
            }
            page.push(message);
        }
        let next = if start + PAGE < found.len() { (start + PAGE).to_string() } else { String::new() };
        json!({"messages": page, "response_metadata": {"next_cursor": next}})
    }

    fn call(&mut self, host: &str, method: &str, fields: &Value) -> Result<Value, &'static str> {
        let (ts, blocks) = (&fields["ts"], fields["blocks"].inner());
        assert!(!["<!", "<@"].iter().any(|mention| fields.to_string().contains(mention)), "{fields}");
        let too_long = |block: &Value| {
            block["text"].text().chars().count() > 12_000 || block["text"]["text"].text().chars().count() > 3000
        };
        if blocks.items().iter().any(too_long) || fields["text"].text().chars().count() > 4000 {
            return Err("msg_too_long");
        }
        let own =
            self.messages.iter().position(|message| message["ts"] == *ts && message["channel"] == fields["channel"]);
        let mut post = |channel: &Value, mut message: Value| {
            (message["ts"], message["channel"], message["thread_ts"]) =
                (new_ts().into(), channel.clone(), fields["thread_ts"].clone());
            (message["user"], message["bot_id"]) = ("UBOT".into(), "B1".into());
            self.messages.push(message.clone());
            json!({"channel": channel, "ts": message["ts"]})
        };
        Ok(match method {
            "apps.connections.open" => json!({"url": format!("{}/link?ticket=1", host.replace("http", "ws"))}),
            "auth.test" => json!({"user_id": "UBOT", "user": "threadline"}),
            "users.info" => {
                json!({"user": {"real_name": fields["user"].text().replace('U', "User "), "profile": {"display_name": ""}}})
            }
            "chat.postMessage" => {
                post(&fields["channel"], json!({"text": fields["text"].given().ok_or("no_text")?, "blocks": blocks}))
            }
            "files.getUploadURLExternal" => {
                let id = format!("F{}", unique_micros());
                json!({"file_id": id, "upload_url": format!("{host}/files/{id}")})
            }
            "files.completeUploadExternal" => post(&fields["channel_id"], json!({"files": fields["files"].inner()})),
            "chat.update" => {
                let message = &mut self.messages[own.ok_or("message_not_found")?];
                (message["text"], message["blocks"]) = (fields["text"].clone(), blocks);
                json!({})
            }
            "chat.delete" => json!({"ts": self.messages.remove(own.ok_or("message_not_found")?)["ts"]}),
            "reactions.add" | "conversations.info" => json!({"channel": {"is_member": true}}),
            "users.conversations" => {
                let direct =
                    self.messages.iter().map(|message| message["channel"].text()).filter(|id| id.starts_with('D'));
                json!({"channels": direct.map(|id| json!({"id": id})).collect::<Value>()})
            }
            "conversations.history" => self.page(fields, |message| message["thread_ts"].is_null(), true),
            "conversations.replies" => {
                let is_newer =
                    |message: &Value| message["thread_ts"] == *ts && message["ts"].text() > fields["oldest"].text();
                self.page(fields, |message| message["ts"] == *ts || is_newer(message), false)
            }
            _ => return Err("unknown_method"),
        })
    }
}

async fn handle(
    State(slack): State<Arc<Slack>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    form: String,
) -> Response {
    let fields = reqwest::Url::parse(&format!("form:?{form}"))
        .unwrap()
        .query_pairs()
        .map(|(name, value)| (name.into_owned(), value.into_owned()))
        .collect::<Value>();
    let (mut records, token) =
        (slack.records(), format!("Bearer {}", TOKENS[usize::from(!method.starts_with("apps."))]));
    let conditions = &mut slack.sender.events().conditions;
    let outcome = match &*method {
        _ if headers["authorization"] != token => Err("invalid_auth"),
        _ if conditions.revoked => Err("token_revoked"),
        _ if conditions.removed_from_group && fields["channel"] == GROUP => Err("channel_not_found"),
        "chat.postMessage" | "conversations.history" if conditions.is_rate_limited() => {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1")]).into_response();
        }
        _ => records.call(slack.url.get().unwrap(), &method, &fields),
    };
    let mut body = outcome.clone().unwrap_or_else(|error| json!({"error": error}));
    body["ok"] = outcome.is_ok().into();
    ([("x-oauth-scopes", format!("{SCOPES}{}", if conditions.lacks_right { "" } else { ",files:read" }))], Json(body))
        .into_response()
}

impl StandIn for Slack {
    fn table(&self) -> String {
        let ([app, bot], url) = (TOKENS, self.url.get().unwrap());
        format!(
            "kind = 'slack'\napp_token = '{app}'\nbot_token = '{bot}'\napi_url = '{url}/api'\nheartbeat_seconds = 1\n\
             allow = ['U1001', ' u1002']\nadmins = 'U1001'\ngroups = ['{GROUP}']"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        let (records, channel) =
            (&mut *self.records(), if said.in_group { GROUP.into() } else { format!("D{}", said.user) });
        let root = said.topic.map(|topic| {
            let open = || {
                records.messages.push(json!({"channel": channel, "ts": new_ts(), "user": "U1002", "text": "the root"}));
                records.messages.last().unwrap()["ts"].text().to_owned()
            };
            records.roots.entry(topic).or_insert_with(open).clone()
        });
        let (ts, typed) = (
            new_ts(),
            with_exclamation_mark(&said.text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        );
        let mut message = json!({
            "type": "message", "channel": channel, "ts": ts, "thread_ts": root, "user": format!("U{}", said.user),
            "text": if said.mention { format!("<@UBOT> {typed}") } else { typed },
        });
        if let Some((kind, bytes)) = &said.media {
            records.files.insert(ts.clone(), bytes.clone());
            let mut file = match *kind {
                "image" => json!({"name": "image.png", "mimetype": "image/png"}),
                "file" => json!({"name": "../notes 1.txt", "mimetype": "text/plain"}),
                "voice" => json!({"name": "audio_message.webm", "mimetype": "audio/webm", "subtype": "slack_audio"}),
                _ => json!({"name": "A document elsewhere", "is_external": true}),
            };
            file["url_private_download"] = format!("{}/files/{ts}", self.url.get().unwrap()).into();
            (message["subtype"], message["files"]) = ("file_share".into(), json!([file]));
        }
        if let Some(quote) = &said.quote {
            message["attachments"] = json!([{"is_share": true, "author_id": "UBOT", "channel_id": channel, "ts": quote.id, "text": quote.text}]);
        }
        message.as_object_mut().unwrap().extend(said.fields.clone());
        records.messages.push(message.clone());
        if !self.sender.events().conditions.events_expire {
            self.sender.push(message);
        }
        ts
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let message = self.records().messages.iter().find(|message| message["ts"] == bubble.id).unwrap().clone();
        self.sender.push(json!({
            "type": "block_actions", "user": {"id": format!("U{user}")}, "channel": {"id": message["channel"]},
            "message": message, "actions": [{"value": value, "action_ts": new_ts()}],
        }));
    }

    fn bubbles(&self) -> Vec<Bubble> {
        let records = self.records();
        let bubble = |message: &Value| {
            let (first, file) = (&message["blocks"][0], &message["files"][0]);
            let text = if first["type"] == "markdown" {
                shown_markdown(first["text"].text())
            } else {
                message["text"].text().into()
            };
            let buttons = message["blocks"].items().iter().flat_map(|block| block["elements"].items());
            Bubble {
                id: message["ts"].text().into(),
                in_group: message["channel"] == GROUP,
                topic: records.roots.iter().find(|(_, root)| message["thread_ts"] == **root).map(|(topic, _)| *topic),
                text: text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") + file["title"].text(),
                buttons: buttons
                    .map(|button| (button["text"]["text"].text().into(), button["value"].clone()))
                    .collect(),
                file: records.files.get(file["id"].text()).cloned(),
                image: file["title"].text().ends_with(".png"),
            }
        };
        records.messages.iter().filter(|message| message["user"] == "UBOT").map(bubble).collect()
    }
}
