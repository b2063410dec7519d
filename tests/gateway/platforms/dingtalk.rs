//! A stand-in for both of DingTalk's hosts, its signed callbacks and Stream mode.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::ws::{Message as Packet, WebSocket, WebSocketUpgrade};
use axum::extract::{DefaultBodyLimit, RawQuery, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{Bubble, EventSender, Said, StandIn};

pub const APP: [&str; 2] = ["ding1", "dingtalk-client-secret"];
const GROUP: &str = "cidGr+oup/A==";

#[derive(Default)]
pub struct Records {
    bubbles: Vec<Bubble>,
    files: HashMap<String, Vec<u8>>,
    /// Only the newest works.
    pub token: u32,
    ticket: Option<String>,
    pub webhooks_dead: bool,
    pub refuses_cards: bool,
    pub only_zip: bool,
    /// Where session webhooks point, if not here.
    pub reply_host: Option<String>,
    pub proactive: usize,
    card_secret: Option<String>,
    /// The cards that still spin.
    pub open_cards: Vec<String>,
}

#[derive(Default)]
pub struct DingTalk {
    pub url: std::sync::OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
}

fn sign(secret: &str, message: &str) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(message);
    BASE64_STANDARD.encode(mac.finalize().into_bytes())
}

impl DingTalk {
    pub async fn start(webhook: bool) -> Arc<Self> {
        let dingtalk = Arc::new(Self::default());
        let connect =
            async |State(dingtalk): State<Arc<Self>>, RawQuery(query): RawQuery, upgrade: WebSocketUpgrade| {
                if dingtalk.records().ticket.take_if(|ticket| query.unwrap() == format!("ticket={ticket}")).is_none() {
                    return StatusCode::FORBIDDEN.into_response();
                }
                upgrade.on_upgrade(async move |socket| dingtalk.serve(socket).await.unwrap_or_default())
            };
        let router = Router::new()
            .route("/connect", axum::routing::get(connect))
            .fallback(handle)
            .layer(DefaultBodyLimit::max(21 << 20));
        dingtalk.url.set(crate::support::serve(router.with_state(dingtalk.clone())).await).unwrap();
        let registry = dingtalk.clone();
        if webhook {
            dingtalk.sender.use_webhook(move |event| {
                let time = event["createAt"].as_i64().unwrap_or(jiff::Timestamp::now().as_millisecond()).to_string();
                let headers = match event["outTrackId"].is_string() {
                    true => [
                        ("x-ddpaas-signature", sign(registry.records().card_secret.as_ref()?, &time)),
                        ("x-ddpaas-signature-timestamp", time),
                    ],
                    false => [("sign", sign(APP[1], &format!("{time}\n{}", APP[1]))), ("timestamp", time)],
                };
                Some((headers.into(), event.to_string()))
            });
        }
        dingtalk
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    async fn serve(&self, mut socket: WebSocket) -> Option<()> {
        let frame = |kind: &str, topic: &str, id: &str, data: &Value| {
            let headers = json!({"topic": topic, "messageId": id, "contentType": "application/json", "time": "1"});
            Packet::text(
                json!({"specVersion": "1.0", "type": kind, "headers": headers, "data": data.to_string()}).to_string(),
            )
        };
        let (connection, mut in_flight) = (self.sender.connected(), Some("ping".to_owned()));
        socket.send(frame("SYSTEM", "ping", "ping", &json!({"opaque": "x"}))).await.ok()?;
        loop {
            tokio::select! {
                event = self.sender.next(), if in_flight.is_none() => {
                    self.sender.alive(connection).await;
                    let id = in_flight.insert(fastrand::u64(..).to_string());
                    // After its notice a connection still answers pings, and carries nothing.
                    if event == "disconnect" {
                        self.sender.acknowledged();
                        socket.send(frame("SYSTEM", "disconnect", id, &json!({}))).await.ok()?;
                        continue;
                    }
                    let topic = if event["outTrackId"].is_string() { "/v1.0/card/instances/callback" } else { "/v1.0/im/bot/messages/get" };
                    socket.send(frame("CALLBACK", topic, id, &event)).await.ok()?;
                }
                received = socket.recv() => {
                    self.sender.alive(connection).await;
                    let Packet::Text(ack) = received?.ok()? else { continue };
                    let (ack, id): (Value, _) = (serde_json::from_str(&ack).unwrap(), in_flight.take().unwrap());
                    assert!(ack["headers"]["messageId"] == id && ack["data"].inner().is_object(), "{ack}");
                    if id == "ping" {
                        assert_eq!(ack["data"].inner()["opaque"], "x");
                    } else if ack["code"] == 200 {
                        self.sender.acknowledged();
                    }
                }
            }
        }
    }
}

impl Records {
    fn show(&mut self, in_group: bool, kind: &str, content: &Value) -> Option<()> {
        let mut bubble = Bubble { id: format!("b{}", self.bubbles.len()), in_group, ..Bubble::default() };
        assert!(!content.to_string().contains("@all") && !content.to_string().contains("dtmd:"), "{content}");
        let text = match kind.trim_start_matches("sample").to_lowercase().as_str() {
            _ if content.to_string().len() > 15_000 => None,
            "file" if self.only_zip && content["fileType"] != "zip" => None,
            "text" => content["content"].given(),
            "markdown" => content["title"].given().and(content["text"].given()).map(|text| text.replace("**", "")),
            kind => {
                bubble.image = kind == "imagemsg";
                bubble.file =
                    Some(self.files.get(content[if bubble.image { "photoURL" } else { "mediaId" }].text())?.clone());
                if bubble.image {
                    Some(String::new())
                } else {
                    content["fileType"].given().and(content["fileName"].given())
                }
            }
        };
        self.bubbles.push(Bubble { text: text?.replace('\u{200b}', ""), ..bubble });
        Some(())
    }

    fn fill_card(&mut self, body: &Value) -> Option<()> {
        let (id, data) = (body["outTrackId"].text(), &body["cardData"]["cardParamMap"]);
        assert!(data.as_object()?.values().all(Value::is_string) && id.len() <= 100);
        let card = self.bubbles.iter_mut().find(|bubble| bubble.id == id)?;
        card.text = data["msgContent"].text().replace("**", "").replace('\u{200b}', "");
        let layout = data["sys_full_json_obj"].inner();
        card.buttons = layout["msgButtons"]
            .items()
            .iter()
            .map(|button| (button["text"].text().into(), button["id"].clone()))
            .collect();
        self.open_cards.retain(|open| open != id);
        self.open_cards.extend((data["flowStatus"] != "3").then(|| id.into()));
        Some(())
    }

    fn call(&mut self, host: &str, route: &str, body: &Value) -> Option<Value> {
        let ours = body["robotCode"] == APP[0];
        match route {
            "robot/groupMessages/send" | "robot/oToMessages/batchSend" if ours => {
                let in_group = route.contains("group");
                assert!(if in_group {
                    body["openConversationId"] == GROUP
                } else {
                    body["userIds"][0].text().starts_with("0100")
                });
                self.proactive += 1;
                self.show(in_group, body["msgKey"].text(), &body["msgParam"].inner())?;
            }
            "robot/messageFiles/download" if ours => {
                return Some(json!({"downloadUrl": format!("{host}/files/{}", body["downloadCode"].text())}));
            }
            "robot/emotion/reply" if ours => {}
            "card/callbacks/register" => self.card_secret = body["apiSecret"].given(),
            "card/instances/createAndDeliver" if self.refuses_cards => return Some(json!({"success": false})),
            "card/instances/createAndDeliver" => {
                assert!(body["cardTemplateId"].text().ends_with(".schema"));
                let in_group = body["openSpaceId"] == format!("dtv1.card//IM_GROUP.{GROUP}");
                assert!(body[if in_group { "imGroupOpenDeliverModel" } else { "imRobotOpenDeliverModel" }].is_object());
                self.bubbles.push(Bubble { id: body["outTrackId"].given()?, in_group, ..Bubble::default() });
                self.fill_card(body)?;
            }
            "card/instances" => self.fill_card(body)?,
            "card/streaming" if body["isFull"] == true && body["guid"].is_string() && body["key"] == "msgContent" => {
                self.bubbles.iter_mut().find(|bubble| body["outTrackId"] == bubble.id)?.text =
                    body["content"].given()?;
            }
            _ => return None,
        }
        Some(json!({"success": true, "processQueryKey": "k"}))
    }
}

async fn handle(State(dingtalk): State<Arc<DingTalk>>, request: Request) -> Response {
    let (uri, headers, host) = (request.uri().clone(), request.headers().clone(), dingtalk.url.get().unwrap());
    let (body, file) = match uri.path() {
        "/media/upload" => crate::support::form(request).await,
        _ => (
            serde_json::from_slice(&axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap())
                .unwrap_or_default(),
            None,
        ),
    };
    let (mut records, query) = (dingtalk.records(), uri.query().unwrap_or_default());
    let (token, given) = (format!("t{}", records.token), headers.get("x-acs-dingtalk-access-token"));
    let refuse = |code| (StatusCode::BAD_REQUEST, Json(json!({"code": code, "message": "refused"}))).into_response();
    Json(match uri.path().trim_start_matches("/v1.0/") {
        "oauth2/accessToken" if body["appKey"] == APP[0] && body["appSecret"] == APP[1] => json!({
            "accessToken": token,
            "expireIn": 7200,
        }),
        "gateway/connections/open"
            if body["clientSecret"] == APP[1] && headers["accept"].to_str().unwrap().contains("application/json") =>
        {
            json!({
                "endpoint": format!("{}/connect", host.replace("http", "ws")),
                "ticket": records.ticket.insert(fastrand::u64(..).to_string()),
            })
        }
        "oauth2/accessToken" | "gateway/connections/open" => return refuse("invalidClientIdOrSecret"),
        "/robot/sendBySession" if records.webhooks_dead => json!({"errcode": 300_001, "errmsg": "no such session"}),
        "/robot/sendBySession" => {
            let shown = records.show(query == "session=true", body["msgtype"].text(), &body[body["msgtype"].text()]);
            json!({"errcode": shown.map_or(460_101, |()| 0)})
        }
        "/media/upload" if !query.contains(&format!("access_token={token}")) => json!({
            "errcode": 40_014,
            "errmsg": "bad token",
        }),
        "/media/upload" if body["media"] == true => {
            let id = format!("@media{}", records.files.len());
            records.files.insert(id.clone(), file.unwrap().1);
            json!({"errcode": 0, "media_id": id})
        }
        // Either header would break the URL's signature.
        path if path.starts_with("/files/") && given.or(headers.get("content-type")).is_none() => {
            return records.files[&path[7..]].clone().into_response();
        }
        _ if given.is_none_or(|given| *given != token) => return refuse("InvalidAuthentication"),
        route => {
            return records
                .call(host, route, &body)
                .map_or_else(|| refuse("invalidParameter"), |reply| Json(reply).into_response());
        }
    })
    .into_response()
}

impl StandIn for DingTalk {
    fn table(&self) -> String {
        let ([id, secret], url) = (APP, self.url.get().unwrap());
        format!(
            "kind = 'dingtalk'\nclient_id = '{id}'\nclient_secret = '{secret}'\napi_url = '{url}'\nheartbeat_seconds = 1\n\
             allow = ['01001', '01002']\nadmins = '01001'\ngroups = ['{GROUP}']"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        let (mut records, now) = (self.records(), jiff::Timestamp::now().as_millisecond());
        let (code, host) =
            (fastrand::u64(..).to_string(), records.reply_host.clone().unwrap_or(self.url.get().unwrap().clone()));
        records.files.extend(said.media.clone().map(|(_, bytes)| (code.clone(), bytes)));
        let (kind, content) = match &said.media {
            None => ("text", Value::Null),
            Some(("image", _)) => {
                ("richText", json!({"richText": [{"type": "picture", "downloadCode": code}, {"text": said.text}]}))
            }
            Some(("file", _)) => ("file", json!({"downloadCode": code, "fileName": "../notes 1.txt"})),
            Some(("voice", words)) => {
                ("audio", json!({"downloadCode": "unused", "recognition": str::from_utf8(words).unwrap()}))
            }
            Some(_) => ("unknownMsgType", json!({})),
        };
        let quote = said
            .quote
            .as_ref()
            .map(|quote| json!({"msgType": "text", "senderId": "$:bot", "content": {"text": quote.text}}));
        let id = format!("msg{code}+/=");
        let mut message = json!({
            "msgId": id, "conversationId": if said.in_group { GROUP.into() } else { format!("cid:{}+/=", said.user) },
            "conversationType": if said.in_group { "2" } else { "1" }, "isInAtList": said.mention, "chatbotUserId": "$:bot",
            "senderStaffId": format!("0{}", said.user), "senderId": "$:LWCP_v1:$x", "senderNick": format!("User {}", said.user),
            "sessionWebhook": format!("{host}/robot/sendBySession?session={}", said.in_group), "sessionWebhookExpiredTime": now + 5_400_000,
            "robotCode": APP[0], "createAt": now, "msgtype": kind, "content": content,
            "text": {"content": format!(" {}", said.text), "repliedMsg": quote},
        });
        message.as_object_mut().unwrap().extend(said.fields.clone());
        self.sender.push(message);
        id
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let content = json!({"cardPrivateData": {"actionIds": ["node_1"], "params": {"id": value}}});
        self.sender.push(json!({
            "type": "actionCallback",
            "outTrackId": bubble.id,
            "userId": format!("0{user}"),
            "content": content.to_string(),
        }));
    }

    fn bubbles(&self) -> Vec<Bubble> {
        self.records().bubbles.clone()
    }
}
