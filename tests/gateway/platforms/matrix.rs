//! A stand-in for a homeserver, for the faults that a real one cannot be made to have. `agents/matrix` meets Synapse.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{Bubble, EventSender, Said, StandIn, unique_micros, with_exclamation_mark};

pub const TOKEN: &str = "syt_matrix_secret";
pub const GROUP: &str = "!group:e.com";
const BOT: &str = "@bot:e.com";

#[derive(Default)]
struct Records {
    /// Each has its `room_id`.
    events: Vec<Value>,
    /// What `/sync` has given out. A cursor is a place in it.
    synced: Vec<Value>,
    files: HashMap<String, Vec<u8>>,
    transactions: HashMap<String, Value>,
}

#[derive(Default)]
pub struct Matrix {
    pub url: OnceLock<String>,
    sender: EventSender,
    records: Mutex<Records>,
}

impl Matrix {
    pub async fn start() -> Arc<Self> {
        let matrix = Arc::new(Self::default());
        let router = Router::new().route("/_matrix/{api}/{version}/{*path}", any(handle));
        matrix.url.set(crate::support::serve(router.with_state(matrix.clone())).await).unwrap();
        matrix
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    /// One event at a time, which counts as taken once the cursor after it is used.
    async fn sync(&self, query: &HashMap<String, String>) -> Value {
        let Some(since) = query.get("since").map(|since| since.parse::<usize>().unwrap()) else {
            return json!({"next_batch": "0"});
        };
        if since == self.records().synced.len() {
            self.records()
                .synced
                .last_mut()
                .map(|event| event.as_object_mut().unwrap().remove("pending").map(|_| self.sender.acknowledge(event)));
            let wait = Duration::from_millis(query["timeout"].parse::<u64>().unwrap().min(1000));
            if let Ok(mut event) = tokio::time::timeout(wait, self.sender.next()).await
                && self.records().synced.len() == since
            {
                event["pending"] = true.into();
                self.records().synced.push(event);
            }
        }
        match self.records().synced.get(since) {
            Some(event) => {
                json!({"next_batch": (since + 1).to_string(), "rooms": {"join": {event["room_id"].as_str().unwrap_or(GROUP): {"timeline": {"events": [event]}}}}})
            }
            None => json!({"next_batch": since.to_string()}),
        }
    }

    pub fn push(&self, room: &str, user: i64, kind: &str, content: Value) -> String {
        let event = self.records().add(room, &format!("@user:{user}"), kind, content);
        self.sender.push(event.clone());
        event["event_id"].text().into()
    }
}

impl Records {
    fn add(&mut self, room: &str, sender: &str, kind: &str, content: Value) -> Value {
        self.events.push(json!({"event_id": format!("${}", unique_micros()), "room_id": room, "sender": sender, "type": kind, "content": content}));
        self.events.last().unwrap().clone()
    }

    fn last_edit(&self, id: &Value) -> Option<&Value> {
        self.events
            .iter()
            .rfind(|edit| edit["content"]["m.relates_to"] == json!({"rel_type": "m.replace", "event_id": id}))
    }

    fn call(&mut self, path: &[&str], bytes: &[u8]) -> Option<Value> {
        let body: Value = serde_json::from_slice(bytes).unwrap_or_default();
        Some(match path {
            ["account", "whoami"] => json!({"user_id": BOT, "device_id": "DEVICE"}),
            ["keys", "upload"] => json!({"one_time_key_counts": {"signed_curve25519": 50}}),
            ["keys", ..] | ["rooms", _, "typing", BOT] => json!({}),
            ["upload"] => {
                let id = unique_micros().to_string();
                self.files.insert(id.clone(), bytes.into());
                json!({"content_uri": format!("mxc://e.com/{id}")})
            }
            ["rooms", room, "joined_members"] => {
                let people = if *room == GROUP { vec!["1001", "1002", "1009"] } else { vec![&room[4..]] };
                let people =
                    people.iter().map(|id| (format!("@user:{id}"), json!({"display_name": format!("User {id}")})));
                json!({"joined": people.chain([(BOT.into(), json!({"display_name": "Bot"}))]).collect::<Value>()})
            }
            ["rooms", _, "event", id] => match id.strip_prefix("$root") {
                Some(_) => {
                    json!({"type": "m.room.message", "sender": "@user:1002", "content": {"msgtype": "m.text", "body": "the root"}})
                }
                None => {
                    let mut event = self.events.iter().find(|event| event["event_id"] == *id)?.clone();
                    event["unsigned"] = json!({"m.relations": {"m.replace": self.last_edit(&event["event_id"])}});
                    event
                }
            },
            ["rooms", room, "send", kind, transaction] => {
                let is_silent = body["m.mentions"] == json!({}) && !body["body"].text().contains("@room");
                assert!(bytes.len() < 65_000 && (is_silent || *kind == "m.reaction"), "{body}");
                let id = self
                    .transactions
                    .get(*transaction)
                    .cloned()
                    .unwrap_or_else(|| self.add(room, BOT, kind, body)["event_id"].take());
                self.transactions.insert((*transaction).into(), id.clone());
                json!({"event_id": id})
            }
            _ => return None,
        })
    }
}

async fn handle(
    State(matrix): State<Arc<Matrix>>,
    Path((_, _, path)): Path<(String, String, String)>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let refuse = |status: StatusCode, code| {
        (status, Json(json!({"errcode": code, "error": "Refused", "retry_after_ms": 1000}))).into_response()
    };
    let path: Vec<_> = path.split('/').collect();
    let (revoked, removed) = Some(&matrix.sender.events().conditions)
        .map(|conditions| (conditions.revoked, conditions.removed_from_group))
        .unwrap();
    match &path[..] {
        _ if revoked || headers["authorization"] != format!("Bearer {TOKEN}") => {
            refuse(StatusCode::UNAUTHORIZED, "M_UNKNOWN_TOKEN")
        }
        ["sync"] => Json(matrix.sync(&query).await).into_response(),
        ["joined_rooms"] => Json(json!({"joined_rooms": Vec::from_iter((!removed).then_some(GROUP))})).into_response(),
        ["media", "download", "e.com", id] => matrix.records().files[*id].clone().into_response(),
        ["rooms", _, "send", ..] if matrix.sender.events().conditions.is_rate_limited() => {
            refuse(StatusCode::TOO_MANY_REQUESTS, "M_LIMIT_EXCEEDED")
        }
        path => matrix
            .records()
            .call(path, &body)
            .map_or_else(|| refuse(StatusCode::NOT_FOUND, "M_NOT_FOUND"), |body| Json(body).into_response()),
    }
}

impl StandIn for Matrix {
    fn table(&self) -> String {
        let url = self.url.get().unwrap();
        format!(
            "kind = 'matrix'\nhomeserver = '{url}/'\naccess_token = '{TOKEN}'\n\
             allow = ['@user:1001', 'User:1002']\nadmins = '@user:1001'\ngroups = ['{GROUP}']"
        )
    }

    fn sender(&self) -> &EventSender {
        &self.sender
    }

    fn say(&self, said: &Said) -> String {
        let (typed, file) = (with_exclamation_mark(&said.text), unique_micros().to_string());
        let mut content = json!({"msgtype": "m.text", "body": typed, "m.mentions": {}});
        if said.mention {
            (content["body"], content["m.mentions"]) = (format!("Bot: {typed}").into(), json!({"user_ids": [BOT]}));
        }
        if let Some((kind, bytes)) = &said.media {
            self.records().files.insert(file.clone(), bytes.clone());
            content = match *kind {
                "image" => json!({"msgtype": "m.image", "filename": "image.png", "body": typed}),
                "file" => json!({"msgtype": "m.file", "body": "../notes 1.txt"}),
                "voice" => json!({"msgtype": "m.audio", "body": "voice.ogg", "org.matrix.msc3245.voice": {}}),
                _ => json!({"msgtype": "m.location", "body": "Somewhere"}),
            };
            content["url"] = format!("mxc://e.com/{file}").into();
        }
        if let Some(root) = said.topic.map(|topic| format!("$root{topic}")) {
            content["m.relates_to"] = json!({"rel_type": "m.thread", "event_id": root, "is_falling_back": true, "m.in_reply_to": {"event_id": root}});
        }
        said.quote.iter().for_each(|quote| content["m.relates_to"] = json!({"m.in_reply_to": {"event_id": quote.id}}));
        content.as_object_mut().unwrap().extend(said.fields.clone());
        self.push(
            &if said.in_group { GROUP.into() } else { format!("!dm:{}", said.user) },
            said.user,
            "m.room.message",
            content,
        )
    }

    fn press(&self, user: i64, bubble: &Bubble, value: &Value) {
        let room = self.records().events.iter().find(|event| event["event_id"] == bubble.id).unwrap()["room_id"]
            .text()
            .to_owned();
        self.push(
            &room,
            user,
            "m.reaction",
            json!({"m.relates_to": {"rel_type": "m.annotation", "event_id": bubble.id, "key": value}}),
        );
    }

    fn bubbles(&self) -> Vec<Bubble> {
        let records = self.records();
        let bubble = |event: &Value| {
            let content = records
                .last_edit(&event["event_id"])
                .map_or(&event["content"], |edit| &edit["content"]["m.new_content"]);
            let numbered = content["body"]
                .text()
                .lines()
                .filter_map(|line| line.split_once(' '))
                .filter(|(key, _)| key.ends_with('\u{20e3}'));
            Bubble {
                id: event["event_id"].text().into(),
                in_group: event["room_id"] == GROUP,
                topic: event["content"]["m.relates_to"]["event_id"].text().trim_start_matches("$root").parse().ok(),
                text: content["body"].text().replace('\u{200b}', ""),
                buttons: numbered.map(|(key, rest)| (rest.split(": ").next().unwrap().into(), key.into())).collect(),
                file: records.files.get(content["url"].text().trim_start_matches("mxc://e.com/")).cloned(),
                image: content["msgtype"] == "m.image",
            }
        };
        let is_shown = |event: &&Value| {
            event["sender"] == BOT && event["type"] == "m.room.message" && event["content"]["m.new_content"].is_null()
        };
        records.events.iter().filter(is_shown).map(bubble).collect()
    }
}
