//! A stand-in for WeCom's long connection. Unlike WeCom, it keeps what is said while no bot is connected.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use axum::Router;
use axum::extract::ws::{Message as Packet, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockModeEncrypt, KeyIvInit};
use serde_json::{Value, json};
use threadline_channels::Loose;
use tokio::sync::watch;

use super::{Bubble, EventSender, Said, StandIn, unique_micros};

pub const BOT: [&str; 2] = ["aib1", "wecom-bot-secret"];
const GROUP: &str = "wrGroup";
const KEY: [u8; 32] = [7; 32];

#[derive(Default)]
pub struct Records {
    bubbles: Vec<Bubble>,
    /// Each with its name.
    files: HashMap<String, (String, Vec<u8>)>,
    /// Whether each callback came from the group.
    callbacks: HashMap<String, bool>,
    pub refuses_group_pushes: bool,
    pub open_streams: Vec<String>,
}

#[derive(Default)]
pub struct WeCom {
    pub url: OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
    /// The one connection that is subscribed.
    subscribed: watch::Sender<usize>,
}

impl WeCom {
    pub async fn start() -> Arc<Self> {
        let wecom = Arc::new(Self::default());
        let connect = async |State(wecom): State<Arc<Self>>, upgrade: WebSocketUpgrade| {
            upgrade.on_upgrade(async move |socket| wecom.serve(socket).await.unwrap_or_default())
        };
        let download = async |State(wecom): State<Arc<Self>>, Path(id): Path<String>| {
            let (name, mut bytes) = wecom.records().files[&id].clone();
            let padding = 32 - bytes.len() % 32;
            bytes.extend(vec![padding as u8; padding]);
            // What is too large is refused unread, and is slow to encrypt.
            if bytes.len() <= 20 << 20 {
                bytes = cbc::Encryptor::<aes::Aes256>::new_from_slices(&KEY, &KEY[..16])
                    .unwrap()
                    .encrypt_padded_vec::<NoPadding>(&bytes);
            }
            ([("content-disposition", format!("attachment; filename=\"{name}\""))], bytes)
        };
        let router = Router::new().route("/", get(connect)).route("/files/{id}", get(download));
        wecom.url.set(crate::support::serve(router.with_state(wecom.clone())).await).unwrap();
        wecom
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn socket_url(&self) -> String {
        self.url.get().unwrap().replace("http", "ws")
    }

    /// Callbacks have no acknowledgement. One counts as delivered once the ping after it is answered.
    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let (connection, mut subscribed, mut in_flight) = (self.sender.connected(), self.subscribed.subscribe(), None);
        let mut is_subscribed = false;
        loop {
            tokio::select! {
                biased;
                _ = async { subscribed.wait_for(|current| *current != connection).await.map(drop) }, if is_subscribed => {
                    let event = json!({"cmd": "aibot_event_callback", "headers": {"req_id": "e"}, "body": {"msgtype": "event", "event": {"eventtype": "disconnected_event"}}});
                    return socket.send(Packet::text(event.to_string())).await.ok();
                }
                received = socket.recv() => {
                    self.sender.alive(connection).await;
                    let frame: Value = match received?.ok()? {
                        Packet::Text(text) => serde_json::from_str(&text).unwrap(),
                        _ => {
                            in_flight.take().inspect(|event| self.sender.acknowledge(event));
                            continue;
                        }
                    };
                    let (id, body) = (frame["headers"]["req_id"].text(), &frame["body"]);
                    let outcome = match frame["cmd"].text() {
                        "aibot_subscribe" if [&body["bot_id"], &body["secret"]] == BOT.map(Value::from).each_ref() && !self.sender.events().conditions.revoked => {
                            self.subscribed.send_replace(connection);
                            is_subscribed = true;
                            Ok(Value::Null)
                        }
                        "aibot_subscribe" => Err(853_000),
                        _ if !is_subscribed => Err(846_609),
                        "aibot_send_msg" if self.sender.events().conditions.is_rate_limited() => Err(-1),
                        command => self.records().call(command, id, body),
                    };
                    let answer = json!({"headers": {"req_id": id}, "errcode": outcome.clone().err().unwrap_or(0), "errmsg": "said so", "body": outcome.ok()});
                    socket.send(Packet::text(answer.to_string())).await.ok()?;
                }
                event = self.sender.next(), if is_subscribed && in_flight.is_none() => {
                    self.sender.alive(connection).await;
                    socket.send(Packet::text(in_flight.insert(event).to_string())).await.ok()?;
                    socket.send(Packet::Ping(Default::default())).await.ok()?;
                }
            }
        }
    }

    fn push(&self, command: &str, user: i64, in_group: bool, mut body: Value) -> String {
        let id = unique_micros().to_string();
        (body["msgid"], body["from"]) = (id.clone().into(), json!({"userid": format!("User{user}")}));
        (body["chattype"], body["chatid"]) =
            (if in_group { "group" } else { "single" }.into(), in_group.then_some(GROUP).into());
        self.records().callbacks.extend((command == "aibot_msg_callback").then(|| (id.clone(), in_group)));
        self.sender.push(json!({"cmd": command, "headers": {"req_id": id}, "body": body}));
        id
    }
}

impl Records {
    fn show(&mut self, in_group: bool, body: &Value) -> Result<Value, i64> {
        let (kind, content) = (body["msgtype"].text(), &body[body["msgtype"].text()]);
        assert!(!["@all", "<@"].iter().any(|mention| content.to_string().contains(mention)), "{content}");
        let buttons =
            content["button_list"].items().iter().map(|button| (button["text"].text().into(), button["key"].clone()));
        let (name, file) = self.files.get(content["media_id"].text()).cloned().unzip();
        let bubble = Bubble {
            id: content["id"].given().unwrap_or(format!("b{}", self.bubbles.len())),
            in_group,
            topic: None,
            text: name.unwrap_or(content["content"].text().replace("**", "").replace('\u{200b}', "")),
            buttons: buttons.collect(),
            file,
            image: kind == "image",
        };
        if content["content"].text().len() > 20_480 || bubble.buttons.len() > 6 {
            return Err(40_058);
        }
        self.open_streams.retain(|id| *id != bubble.id);
        self.open_streams.extend((content["finish"] == false).then(|| bubble.id.clone()));
        match self.bubbles.iter_mut().find(|shown| shown.id == bubble.id) {
            Some(shown) => *shown = bubble,
            None => self.bubbles.push(bubble),
        }
        Ok(Value::Null)
    }

    fn call(&mut self, command: &str, id: &str, body: &Value) -> Result<Value, i64> {
        match command {
            "ping" => Ok(Value::Null),
            "aibot_send_msg" if body["chatid"] == GROUP && self.refuses_group_pushes => Err(600_039),
            "aibot_send_msg" => self.show(body["chatid"] == GROUP, body),
            "aibot_respond_msg" => self.show(*self.callbacks.get(id).ok_or(846_605)?, body),
            "aibot_upload_media_init" if body["md5"].text().len() == 32 => {
                self.files.insert(id.into(), (body["filename"].text().into(), Vec::new()));
                Ok(json!({"upload_id": id}))
            }
            "aibot_upload_media_chunk" => {
                let (_, bytes) = self.files.get_mut(body["upload_id"].text()).unwrap();
                assert_eq!(body["chunk_index"], bytes.len() / (512 << 10));
                bytes.extend(BASE64_STANDARD.decode(body["base64_data"].text()).unwrap());
                Ok(Value::Null)
            }
            "aibot_upload_media_finish" => Ok(json!({"media_id": body["upload_id"]})),
            _ => Err(40_058),
        }
    }
}

impl StandIn for WeCom {
    fn table(&self) -> String {
        let ([id, secret], url) = (BOT, self.socket_url());
        format!(
            "kind = 'wecom'\nbot_id = '{id}'\nsecret = '{secret}'\napi_url = '{url}'\nheartbeat_seconds = 1\nbot_name = 'Code Bot'\n\
             allow = ['user1001', 'USER1002']\nadmins = 'User1001'\ngroups = ['{GROUP}']"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        // A group passes on only what mentions the bot, and quoting it adds the mention.
        if said.in_group && !said.mention && said.quote.is_none() {
            return String::new();
        }
        let text = |text: &str| json!({"msgtype": "text", "text": {"content": text}});
        let (id, typed) = (
            unique_micros().to_string(),
            text(&format!("{}{}", if said.in_group { "@Code Bot " } else { "" }, said.text)),
        );
        let link = json!({"url": format!("{}/files/{id}", self.url.get().unwrap()), "aeskey": BASE64_STANDARD_NO_PAD.encode(KEY)});
        self.records().files.extend(
            said.media
                .clone()
                .map(|(kind, bytes)| (id, (if kind == "file" { "..%2Fnotes%201.txt" } else { "a.png" }.into(), bytes))),
        );
        let mut body = match &said.media {
            None => typed,
            Some(("image", _)) => {
                json!({"msgtype": "mixed", "mixed": {"msg_item": [{"msgtype": "image", "image": link}, typed]}})
            }
            Some(("file", _)) => json!({"msgtype": "file", "file": link}),
            Some(("voice", words)) => json!({"msgtype": "voice", "voice": {"content": str::from_utf8(words).unwrap()}}),
            Some(_) => json!({"msgtype": "location"}),
        };
        body["quote"] = said.quote.as_ref().map(|quote| text(&quote.text)).into();
        self.push("aibot_msg_callback", said.user, said.in_group, body)
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let event = json!({"eventtype": "template_card_event", "template_card_event": {"event_key": value}});
        self.push("aibot_event_callback", user, bubble.in_group, json!({"msgtype": "event", "event": event}));
    }

    fn bubbles(&self) -> Vec<Bubble> {
        self.records().bubbles.clone()
    }
}
