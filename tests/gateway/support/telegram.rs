//! A stand-in for the Bot API: it forgets only confirmed updates, and refuses what Telegram refuses.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequest, Path, Request, State};
use axum::http::StatusCode;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::Notify;

pub const TOKEN: &str = "7000000001:AAF-secret-secret-secret-secret-00";

#[derive(Clone, Debug)]
pub struct Shown {
    pub id: i64,
    pub chat: i64,
    /// As the person sees it.
    pub text: String,
    /// The last request that set it.
    pub request: Value,
    pub deleted: bool,
    pub file: Option<Vec<u8>>,
}

impl Shown {
    pub fn buttons(&self) -> Vec<(String, String)> {
        let rows = self.request["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        rows.flat_map(|row| row.as_array().unwrap())
            .map(|button| (text(&button["text"]), text(&button["callback_data"])))
            .collect()
    }

    pub fn labels(&self) -> Vec<String> {
        self.buttons().into_iter().map(|(label, _)| label).collect()
    }

    pub fn is_preview(&self) -> bool {
        self.labels() == ["Stop"]
    }
}

pub enum Fault {
    Refuse(u16, &'static str),
    Flood(u64),
    Hang,
    Moved(i64),
}

type Faults = Box<dyn FnMut(&str, &Value) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct Records {
    pub shown: Vec<Shown>,
    /// Every call that had the right token, refused or not.
    pub calls: Vec<(String, Value)>,
    pub unconfirmed: Vec<Value>,
    /// Every update ever pushed.
    pub updates: Vec<Value>,
    /// By file id.
    pub files: std::collections::HashMap<String, Vec<u8>>,
    /// What `setWebhook` was last given.
    pub webhook: Option<Value>,
    faults: Option<Faults>,
    last_id: i64,
}

#[derive(Clone, Default)]
pub struct Telegram {
    pub url: String,
    records: Arc<Mutex<Records>>,
    arrived: Arc<Notify>,
}

impl Telegram {
    pub async fn start() -> Self {
        let telegram = Self::default();
        let download =
            async |State(telegram): State<Self>, Path(id): Path<String>| telegram.records().files[&id].clone();
        let router = Router::new()
            .route("/{bot}/{method}", axum::routing::post(handle))
            .route(&format!("/file/bot{TOKEN}/files/{{id}}"), axum::routing::get(download))
            .layer(DefaultBodyLimit::max(50 << 20))
            .with_state(telegram.clone());
        Self { url: super::serve(router).await, ..telegram }
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.records().calls.iter().filter(|(name, _)| name == method).map(|(_, params)| params.clone()).collect()
    }

    pub fn fail(&self, faults: impl FnMut(&str, &Value) -> Option<Fault> + Send + 'static) {
        self.records().faults = Some(Box::new(faults));
        self.arrived.notify_waiters();
    }

    pub fn mend(&self) {
        self.records().faults = None;
    }

    /// Numbers an update of that kind, and its message alike.
    pub fn update(&self, kind: &str, mut body: Value) -> Value {
        let mut records = self.records();
        records.last_id += 1;
        match kind {
            "message" => body["message_id"] = records.last_id.into(),
            "callback_query" => body["id"] = records.last_id.to_string().into(),
            _ => {}
        }
        json!({"update_id": records.last_id, kind: body})
    }

    pub fn offer(&self, update: Value) {
        let mut records = self.records();
        records.updates.push(update.clone());
        records.unconfirmed.push(update);
        self.arrived.notify_waiters();
    }

    /// Returns the id that the update got.
    pub fn push(&self, kind: &str, body: Value) -> i64 {
        let update = self.update(kind, body);
        self.offer(update.clone());
        update["update_id"].as_i64().unwrap()
    }

    /// Delivers everything again, twice over.
    pub fn redeliver(&self) {
        let mut records = self.records();
        records.unconfirmed = records.updates.iter().flat_map(|update| [update.clone(), update.clone()]).collect();
        self.arrived.notify_waiters();
    }

    async fn poll(&self, params: &Value) -> Value {
        let arrived = self.arrived.notified();
        let idle = {
            let mut records = self.records();
            records.unconfirmed.retain(|update| update["update_id"].as_i64() >= params["offset"].as_i64());
            records.unconfirmed.is_empty()
        };
        if idle {
            let _ = tokio::time::timeout(Duration::from_secs(params["timeout"].as_u64().unwrap()), arrived).await;
        }
        self.records().unconfirmed.iter().take(100).cloned().collect()
    }

    fn call(&self, method: &str, params: Value, file: Option<(String, Vec<u8>)>) -> Result<Value, &'static str> {
        let records = &mut *self.records();
        let existing = records.shown.iter_mut().find(|shown| params["message_id"] == shown.id && !shown.deleted);
        match (method, existing) {
            ("getMe", _) => {
                return Ok(
                    json!({"id": 7_000_000_001_i64, "is_bot": true, "first_name": "Test", "username": "test_bot"}),
                );
            }
            ("getWebhookInfo", _) => {
                return Ok(json!({"url": records.webhook.as_ref().map_or("", |hook| hook["url"].as_str().unwrap())}));
            }
            ("getFile", _) => {
                let id = params["file_id"].as_str().unwrap();
                return match records.files.get(id).ok_or("Bad Request: invalid file_id")?.len() {
                    size if size > 20 << 20 => Err("Bad Request: file is too big"),
                    size => Ok(json!({"file_id": id, "file_size": size, "file_path": format!("files/{id}")})),
                };
            }
            ("setWebhook", _) if !params["url"].as_str().unwrap().starts_with("https://") => {
                return Err("Bad Request: bad webhook");
            }
            ("setWebhook", _) => records.webhook = Some(params),
            ("deleteWebhook", _) => records.webhook = None,
            ("sendMessage" | "sendRichMessage" | "sendDocument" | "sendPhoto", _) => {
                records.last_id += 1;
                let shown = Shown {
                    id: records.last_id,
                    chat: params["chat_id"].to_string().trim_matches('"').parse().unwrap(),
                    text: file.as_ref().map_or_else(|| visible(&params), |(name, _)| Ok(name.clone()))?,
                    file: file.map(|(_, bytes)| bytes),
                    request: params,
                    deleted: false,
                };
                if shown.buttons().iter().any(|(_, data)| data.len() > 64) {
                    return Err("Bad Request: BUTTON_DATA_INVALID");
                }
                records.shown.push(shown);
                return Ok(json!({"message_id": records.last_id}));
            }
            ("editMessageText", Some(shown)) => (shown.text, shown.request) = (visible(&params)?, params),
            ("editMessageReplyMarkup", Some(shown)) => shown.request["reply_markup"] = params["reply_markup"].clone(),
            ("deleteMessage", Some(shown)) => shown.deleted = true,
            ("sendMessageDraft", _) if params["chat_id"].as_i64() > Some(0) => {}
            ("setMyCommands" | "sendChatAction" | "setMessageReaction" | "answerCallbackQuery", _) => {}
            _ => return Err("Bad Request: message to edit not found"),
        }
        Ok(true.into())
    }
}

fn visible(params: &Value) -> Result<String, &'static str> {
    let rich = params["rich_message"]["html"].as_str();
    let mut text = params["text"].as_str().or(rich).unwrap().to_owned();
    if params["parse_mode"] == "HTML" || rich.is_some() {
        let words = text
            .split('<')
            .enumerate()
            .map(|(index, piece)| if index == 0 { Some(piece) } else { Some(piece.split_once('>')?.1) });
        let words: String = words.collect::<Option<_>>().ok_or("Bad Request: can't parse entities")?;
        text = words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    }
    match text.encode_utf16().count() {
        _ if text.trim().is_empty() => Err("Bad Request: message text is empty"),
        4097.. => Err("Bad Request: message is too long"),
        _ => Ok(text),
    }
}

async fn handle(
    State(telegram): State<Telegram>,
    Path((bot, method)): Path<(String, String)>,
    request: Request,
) -> (StatusCode, Json<Value>) {
    let (params, file) = match method.as_str() {
        "sendDocument" | "sendPhoto" => super::form(request).await,
        _ => (Json::<Value>::from_request(request, &()).await.unwrap().0, None),
    };
    let refusal = |code, why: &str, wait: Option<u64>| {
        let body = json!({"ok": false, "error_code": code, "description": why, "parameters": {"retry_after": wait}});
        (StatusCode::from_u16(code).unwrap(), Json(body))
    };
    if bot != format!("bot{TOKEN}") {
        return refusal(401, "Unauthorized", None);
    }
    telegram.records().calls.push((method.clone(), params.clone()));
    let fault = telegram.records().faults.as_mut().and_then(|faults| faults(&method, &params));
    let result = match fault {
        Some(Fault::Refuse(code, why)) => return refusal(code, why, None),
        Some(Fault::Flood(seconds)) => return refusal(429, "Too Many Requests", Some(seconds)),
        Some(Fault::Moved(chat)) => {
            let body = json!({"ok": false, "description": "upgraded", "parameters": {"migrate_to_chat_id": chat}});
            return (StatusCode::BAD_REQUEST, Json(body));
        }
        None if method == "getUpdates" && telegram.records().webhook.is_some() => {
            return refusal(409, "Conflict", None);
        }
        Some(Fault::Hang) => std::future::pending().await,
        None if method == "getUpdates" => Ok(telegram.poll(&params).await),
        None => telegram.call(&method, params, file),
    };
    result.map_or_else(
        |why| refusal(400, why, None),
        |result| (StatusCode::OK, Json(json!({"ok": true, "result": result}))),
    )
}
