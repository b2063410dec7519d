//! A stand-in for Feishu: the open API, signed and encrypted events, and the long connection.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::ws::{Message as Packet, WebSocket, WebSocketUpgrade};
use axum::extract::{DefaultBodyLimit, RawQuery, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeEncrypt, KeyIvInit};
use prost::Message;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use threadline_channels::Loose;

use super::event_sender::SignedRequest;
use super::{Bubble, EventSender, Said, StandIn};

pub const APP: [&str; 4] =
    ["cli_a1b2c3d4e5f60718", "feishu-app-secret", "feishu-verification-token", "feishu-encrypt-key"];

#[derive(Default)]
pub struct Records {
    bubbles: Vec<Bubble>,
    /// Which bubbles are cards.
    cards: Vec<String>,
    /// People's messages, by id.
    pub messages: HashMap<String, Value>,
    pub files: HashMap<String, (String, Vec<u8>)>,
    sent: HashMap<String, String>,
    /// Only the newest works.
    pub token: u32,
    ticket: Option<String>,
    /// Codes for the next sends, which come under HTTP 200. Zero delivers, and then loses the reply.
    pub faults: Vec<u32>,
    pub reactions: usize,
    registration_calls: u32,
    pub unpublished: bool,
}

#[derive(Default)]
pub struct Feishu {
    pub url: std::sync::OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
}

#[derive(Clone, PartialEq, Message)]
struct Frame {
    #[prost(uint64, optional, tag = 1)]
    seq_id: Option<u64>,
    #[prost(uint64, optional, tag = 2)]
    log_id: Option<u64>,
    #[prost(int32, optional, tag = 3)]
    service: Option<i32>,
    #[prost(int32, optional, tag = 4)]
    method: Option<i32>,
    #[prost(btree_map = "string, string", tag = 5)]
    headers: std::collections::BTreeMap<String, String>,
    #[prost(bytes, tag = 8)]
    payload: Vec<u8>,
}

fn packet(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Packet {
    let headers = headers.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let frame = Frame {
        seq_id: Some(1),
        log_id: Some(2),
        service: Some(7),
        method: Some(method),
        headers,
        payload: payload.into(),
    };
    Packet::binary(frame.encode_to_vec())
}

fn envelope(kind: &str, event: Value) -> Value {
    let header = json!({
        "event_id": fastrand::u64(..).to_string(),
        "event_type": kind,
        "token": APP[2],
        "app_id": APP[0],
        "create_time": "1",
    });
    json!({"schema": "2.0", "header": header, "event": event})
}

/// A message comes again under a new event id.
fn afresh(event: &Value) -> String {
    match event["header"]["event_type"].text() {
        kind @ "im.message.receive_v1" => envelope(kind, event["event"].clone()).to_string(),
        _ => event.to_string(),
    }
}

fn sign(event: &Value) -> Option<SignedRequest> {
    let iv = fastrand::u128(..).to_be_bytes();
    let cipher = cbc::Encryptor::<aes::Aes256>::new_from_slices(&Sha256::digest(APP[3]), &iv).unwrap();
    let encrypted = [iv.to_vec(), cipher.encrypt_padded_vec::<Pkcs7>(afresh(event).as_bytes())].concat();
    let (body, now) =
        (json!({"encrypt": BASE64_STANDARD.encode(encrypted)}).to_string(), jiff::Timestamp::now().as_second());
    let signature =
        Sha256::digest(format!("{now}42{}{body}", APP[3])).iter().map(|byte| format!("{byte:02x}")).collect();
    let headers = vec![
        ("X-Lark-Request-Timestamp", now.to_string()),
        ("X-Lark-Request-Nonce", "42".into()),
        ("X-Lark-Signature", signature),
    ];
    Some((if event["type"] == "url_verification" { Vec::new() } else { headers }, body))
}

impl Feishu {
    pub async fn start(webhook: bool) -> Arc<Self> {
        let feishu = Arc::new(Self::default());
        let connect = async |State(feishu): State<Arc<Self>>, RawQuery(query): RawQuery, upgrade: WebSocketUpgrade| {
            if feishu.records().ticket.take_if(|ticket| query.unwrap().contains(&**ticket)).is_none() {
                return StatusCode::FORBIDDEN.into_response();
            }
            upgrade.on_upgrade(async move |socket| feishu.serve(socket).await.unwrap_or_default())
        };
        let router = Router::new()
            .route("/ws", axum::routing::get(connect))
            .fallback(handle)
            .layer(DefaultBodyLimit::max(30 << 20));
        feishu.url.set(crate::support::serve(router.with_state(feishu.clone())).await).unwrap();
        if webhook {
            feishu.sender.use_webhook(sign);
        }
        feishu
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    /// Each event goes in two parts, the second first.
    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let (connection, mut in_flight) = (self.sender.connected(), None);
        loop {
            tokio::select! {
                event = self.sender.next(), if in_flight.is_none() => {
                    self.sender.alive(connection).await;
                    let (event, id) = (afresh(&event).into_bytes(), in_flight.insert(fastrand::u64(..).to_string()));
                    for (seq, part) in [("1", &event[50..]), ("0", &event[..50])] {
                        let headers = [("type", "event"), ("message_id", id), ("sum", "2"), ("seq", seq), ("trace_id", "t")];
                        socket.send(packet(1, &headers, part)).await.ok()?;
                    }
                }
                received = socket.recv() => {
                    self.sender.alive(connection).await;
                    let Packet::Binary(bytes) = received?.ok()? else { continue };
                    let frame = Frame::decode(bytes).unwrap();
                    assert!(frame.seq_id.and(frame.log_id).is_some() && frame.service == Some(7));
                    if frame.method.unwrap() == 0 {
                        self.sender.events().pings += 1;
                        let config = br#"{"PingInterval":1,"ReconnectCount":-1,"ReconnectInterval":1,"ReconnectNonce":1}"#;
                        socket.send(packet(0, &[("type", "pong")], config)).await.ok()?;
                        continue;
                    }
                    assert!(in_flight.take().as_ref() == frame.headers.get("message_id") && frame.headers.contains_key("biz_rt"));
                    if serde_json::from_slice::<Value>(&frame.payload).unwrap()["code"] == 200 {
                        self.sender.acknowledged();
                    }
                }
            }
        }
    }
}

impl Records {
    /// What `content` shows, or the code that refuses it.
    fn show(&self, kind: &str, content: &Value) -> Result<Bubble, u32> {
        let (mut bubble, size, content) = (Bubble::default(), content.to_string().len(), content.inner());
        assert!(!content.to_string().to_lowercase().contains("<at "), "a live mention in {content}");
        match kind {
            _ if size > if kind == "text" { 150_000 } else { 30_000 } => return Err(230_025),
            _ if ["@example.com", "13800138000"]
                .iter()
                .any(|private| content.to_string().replace('\u{200b}', "").contains(private)) =>
            {
                return Err(230_028);
            }
            "text" => bubble.text = content["text"].given().ok_or(230_001_u32)?,
            "image" | "file" => {
                let (name, bytes) = self.files.get(content[format!("{kind}_key")].text()).ok_or(230_001_u32)?.clone();
                (bubble.text, bubble.file, bubble.image) = (name, Some(bytes), kind == "image");
            }
            "interactive" if content["schema"] == "2.0" => {
                for element in content["body"]["elements"].items() {
                    let (label, markdown) = (element["text"]["content"].text(), element["content"].text());
                    match element["tag"].text() {
                        "markdown" if markdown.contains("![") || markdown.matches("\n|-").count() > 3 => {
                            return Err(230_099);
                        }
                        "markdown" => bubble.text += &shown(markdown),
                        "div" => bubble.text += label,
                        "button" if element["behaviors"][0]["value"].is_object() => {
                            bubble.buttons.push((label.into(), element["behaviors"][0]["value"].clone()));
                        }
                        _ => return Err(200_861),
                    }
                }
            }
            _ => return Err(230_001),
        }
        Ok(bubble)
    }

    fn send(&mut self, body: &Value, in_group: bool, topic: Option<u32>) -> Result<Value, u32> {
        let (uuid, kind, fault) = (body["uuid"].text(), body["msg_type"].text(), self.faults.pop());
        assert!((1..=50).contains(&uuid.len()));
        fault.filter(|code| *code != 0).map_or(Ok(()), Err)?;
        if !self.sent.contains_key(uuid) {
            let bubble = Bubble {
                id: format!("om_b{}", self.bubbles.len()),
                in_group,
                topic,
                ..self.show(kind, &body["content"])?
            };
            self.cards.extend((kind == "interactive").then(|| bubble.id.clone()));
            self.sent.insert(uuid.into(), bubble.id.clone());
            self.bubbles.push(bubble);
        }
        if fault.is_some() { Err(230_049) } else { Ok(json!({"message_id": self.sent[uuid]})) }
    }

    fn call(
        &mut self,
        method: &str,
        route: &[&str],
        body: &Value,
        file: Option<(String, Vec<u8>)>,
    ) -> Result<Value, u32> {
        match (method, route) {
            ("POST", ["messages?receive_id_type=chat_id"]) => {
                self.send(body, body["receive_id"].text().contains("group"), None)
            }
            ("POST", ["messages", id, "reply"]) => {
                let target = self.messages.get(*id).ok_or(230_011_u32)?;
                let topic = target["thread_id"].text().strip_prefix("omt_").map(|topic| topic.parse().unwrap());
                assert!(topic.is_some() || body["reply_in_thread"] != true, "this reply would open a thread");
                self.send(body, target["chat_type"] == "group", topic)
            }
            ("POST", ["messages", _, "reactions"]) => {
                self.reactions += 1;
                Ok(json!({"reaction_id": "r"}))
            }
            ("PATCH", ["messages", id])
                if self.cards.iter().any(|card| card == id)
                    && body["content"].inner()["config"]["update_multi"] == true =>
            {
                let Bubble { text, buttons, .. } = self.show("interactive", &body["content"])?;
                let bubble = self.bubbles.iter_mut().find(|bubble| bubble.id == *id).unwrap();
                (bubble.text, bubble.buttons) = (text, buttons);
                Ok(json!({}))
            }
            ("GET", ["messages", id]) => Ok(
                json!({"items": [match self.messages.get(id.trim_end_matches("?card_msg_content_type=user_card_content")) {
                    Some(card) if card["message_type"] == "interactive" && !id.contains('?') => {
                        let elements = json!({"elements": [[{"tag": "text", "text": "请升级至最新版本客户端，以查看内容"}]]});
                        json!({"msg_type": "interactive", "body": {"content": elements.to_string()}})
                    }
                    Some(message) => json!({"msg_type": message["message_type"], "body": {"content": message["content"]}}),
                    None => json!({"msg_type": "interactive", "body": {"content": "{}"}}),
                }]}),
            ),
            ("POST", [kind @ ("images" | "files")])
                if body["image_type"] == "message" || body["file_name"].is_string() =>
            {
                let (kind, key) = (kind.trim_end_matches('s'), format!("key{}", self.files.len()));
                self.files.insert(key.clone(), file.filter(|_| body[kind] == true).ok_or(234_001_u32)?);
                Ok(json!({format!("{kind}_key"): key}))
            }
            _ => Err(230_001),
        }
    }
}

fn shown(markdown: &str) -> String {
    let reference = |piece: &str| {
        let (number, rest) = piece.split_once(';')?;
        Some(format!("{}{rest}", char::from_u32(number.parse().ok()?)?))
    };
    let bare = markdown.replace("**", "").replace('\u{200b}', "");
    bare.split("&#").map(|piece| reference(piece).unwrap_or(piece.into())).collect()
}

async fn handle(State(feishu): State<Arc<Feishu>>, request: Request) -> Response {
    let (method, path) = (request.method().to_string(), request.uri().to_string());
    let bearer = request.headers().get("authorization").cloned();
    let (body, file) = match path.ends_with("/images") || path.ends_with("/files") {
        true => crate::support::form(request).await,
        false => (
            serde_json::from_slice(&axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap())
                .unwrap_or_default(),
            None,
        ),
    };
    let mut records = feishu.records();
    let token = format!("t-{}", records.token);
    let route: Vec<_> = path.trim_start_matches("/open-apis").trim_start_matches("/im/v1").split('/').skip(1).collect();
    Json(match route[..] {
        ["auth", "v3", "tenant_access_token", "internal"]
            if body["app_id"] == APP[0] && body["app_secret"] == APP[1] =>
        {
            json!({"code": 0, "msg": "ok", "tenant_access_token": token, "expire": 7200})
        }
        ["callback", "ws", "endpoint"] if body["AppID"] == APP[0] && body["AppSecret"] == APP[1] => {
            let (host, ticket) =
                (feishu.url.get().unwrap().replace("http", "ws"), records.ticket.insert(fastrand::u64(..).to_string()));
            let config = json!({"PingInterval": 1, "ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 1});
            json!({
                "code": 0,
                "data": {"URL": format!("{host}/ws?device_id=1&service_id=7&ticket={ticket}"), "ClientConfig": config},
            })
        }
        ["oauth", "v1", "app", "registration"] => {
            records.registration_calls += 1;
            match records.registration_calls {
                1 => json!({"device_code": "d", "verification_uri_complete": "https://open.feishu.cn/page/launcher?user_code=A", "interval": 1}),
                2 => return (StatusCode::BAD_REQUEST, Json(json!({"error": "authorization_pending"}))).into_response(),
                _ => json!({"client_id": APP[0], "client_secret": APP[1], "user_info": {"open_id": "ou_1001", "tenant_brand": "feishu"}}),
            }
        }
        ["auth" | "callback", ..] => json!({"code": 10014, "msg": "app secret invalid"}),
        _ if bearer.is_none_or(|bearer| bearer != format!("Bearer {token}")) => {
            return (
                StatusCode::BAD_REQUEST,
                Json(json!({
                    "code": 99_991_663,
                    "msg": "invalid access token",
                })),
            )
                .into_response();
        }
        ["application", "v6", "scopes"] => {
            let scope = |name, status| json!({"scope_name": name, "grant_status": status, "scope_type": "tenant"});
            let scopes = [
                scope("im:message", 1),
                scope("im:message.p2p_msg:readonly", 1),
                scope("im:message.group_at_msg:readonly", 2),
            ];
            json!({"code": 0, "data": {"scopes": scopes}})
        }
        ["bot", "v3", "info"] if records.unpublished => json!({"code": 11205, "msg": "app do not have bot"}),
        ["bot", "v3", "info"] => json!({"code": 0, "bot": {"open_id": "ou_bot", "app_name": "Test"}}),
        ["messages", id, "resources", key]
            if records.messages[id]["content"].text().contains(key.split('?').next().unwrap()) =>
        {
            assert!(key.ends_with(if key.starts_with("image") { "?type=image" } else { "?type=file" }));
            return records.files[key.split('?').next().unwrap()].1.clone().into_response();
        }
        _ => match records.call(&method, &route, &body, file) {
            Ok(data) => json!({"code": 0, "msg": "success", "data": data}),
            Err(code) => json!({"code": code, "msg": "refused"}),
        },
    })
    .into_response()
}

impl StandIn for Feishu {
    fn table(&self) -> String {
        let ([id, secret, token, key], url) = (APP, self.url.get().unwrap());
        format!(
            "kind = 'feishu'\napp_id = '{id}'\napp_secret = '{secret}'\nverification_token = '{token}'\nencrypt_key = '{key}'\n\
             api_url = '{url}'\nallow = ['ou_1001', 'ou_1002']\nadmins = 'ou_1001'\ngroups = ['oc_group']"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        let mut records = self.records();
        let (id, mention) = (format!("om_p{}", fastrand::u64(..)), if said.mention { "@_user_1 " } else { "" });
        let key = format!("{}{id}", said.media.as_ref().map_or("", |(kind, _)| kind));
        records.files.extend(said.media.clone().map(|(_, bytes)| (key.clone(), (String::new(), bytes))));
        let (kind, content) = match said.media.as_ref().map(|(kind, _)| *kind) {
            None => ("text", json!({"text": format!("{mention}{}", said.text)})),
            Some("image") => {
                ("post", json!({"content": [[{"tag": "img", "image_key": key}], [{"tag": "text", "text": said.text}]]}))
            }
            Some("file") => ("file", json!({"file_key": key, "file_name": "../notes 1.txt"})),
            Some(kind) => (if kind == "voice" { "audio" } else { kind }, json!({"file_key": key})),
        };
        let (chat, chat_type) =
            if said.in_group { ("oc_group".into(), "group") } else { (format!("oc_{}", said.user), "p2p") };
        let mentions = said.mention.then(|| json!([{"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Test"}]));
        let mut message = json!({
            "message_id": id, "chat_id": chat, "chat_type": chat_type, "message_type": kind, "content": content.to_string(),
            "mentions": mentions, "thread_id": said.topic.map(|topic| format!("omt_{topic}")),
            "parent_id": said.quote.as_ref().map(|quote| &quote.id), "root_id": said.quote.as_ref().map(|quote| &quote.id),
        });
        message.as_object_mut().unwrap().extend(said.fields.clone());
        let sender = json!({"sender_id": {"open_id": format!("ou_{}", said.user)}, "sender_type": "user"});
        self.sender.push(envelope("im.message.receive_v1", json!({"message": message, "sender": sender})));
        records.messages.insert(id.clone(), message);
        id
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let chat = if bubble.in_group { "oc_group".into() } else { format!("oc_{user}") };
        let context = json!({"open_message_id": bubble.id, "open_chat_id": chat});
        let event = json!({
            "operator": {"open_id": format!("ou_{user}")},
            "token": "c-1",
            "action": {"value": value},
            "context": context,
        });
        self.sender.push(envelope("card.action.trigger", event));
    }

    fn bubbles(&self) -> Vec<Bubble> {
        self.records().bubbles.clone()
    }
}
