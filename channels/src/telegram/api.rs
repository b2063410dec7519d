//! Calls to the Bot API, and what its errors mean.
//!
//! Requests are teloxide's typed payloads, but they are posted from here: teloxide's own client sleeps ten seconds
//! inside a call that meets a 5xx, and reads some ordinary messages as empty ones.

use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::multipart::Form;
use serde::Serialize;
use serde_json::Value;
use teloxide::payloads::GetFile;
use teloxide::requests::Payload;
use teloxide::types::FileId;

use crate::address::Address;
use crate::json::Loose;
use crate::net::{FILE_TIMEOUT, Http};
use crate::outbound::{LARGEST_FILE, SendError};
use crate::platform::Settings;

const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Api {
    http: Http,
    base: String,
    token: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ApiError {
    Unreachable(String),
    /// The request may have arrived: a time-out, a cut connection, a 5xx or a reply that is not the API's.
    NoAnswer(String),
    Flood(Duration),
    BadToken,
    Conflict(String),
    Moved(i64),
    Refused(u16, String),
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        let (base, token) = (settings.base("https://api.telegram.org"), settings.text("token").to_owned());
        Ok(Self { http: Http::new(&settings.proxy)?, base, token })
    }

    fn post(&self, method: &str) -> RequestBuilder {
        let (initial, rest) = method.split_at(1);
        self.http.client.post(format!("{}/bot{}/{}{rest}", self.base, self.token, initial.to_lowercase()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value, ApiError> {
        match self.http.json(request).await {
            Ok(reply) => read_reply(reply.status, reply.body),
            Err(SendError::NotSent(why)) => Err(ApiError::Unreachable(why)),
            Err(error) => Err(ApiError::NoAnswer(error.cause())),
        }
    }

    pub async fn call<P: Payload + Serialize>(&self, payload: &P) -> Result<Value, ApiError> {
        self.send(self.post(P::NAME).json(payload)).await
    }

    pub async fn call_within<P: Payload + Serialize>(&self, payload: &P, timeout: Duration) -> Result<Value, ApiError> {
        self.send(self.post(P::NAME).json(payload).timeout(timeout)).await
    }

    /// For a method that is newer than teloxide.
    pub async fn call_in(&self, to: &Address, method: &str, mut request: Value) -> Result<Value, ApiError> {
        request["chat_id"] = to.chat.parse::<i64>().ok().into();
        to.topic.iter().for_each(|topic| request["message_thread_id"] = topic.parse::<i64>().ok().into());
        self.send(self.post(method).json(&request)).await
    }

    pub async fn upload(&self, method: &str, form: Form) -> Result<Value, ApiError> {
        self.send(self.post(method).multipart(form).timeout(FILE_TIMEOUT)).await
    }

    pub async fn download(&self, file_id: &str) -> Result<Option<Vec<u8>>, SendError> {
        let file = match self.call(&GetFile::new(FileId(file_id.into()))).await {
            Err(ApiError::Refused(_, why)) if why.to_lowercase().contains("too big") => return Ok(None),
            Ok(file) if file["file_size"].count() > LARGEST_FILE as u64 => return Ok(None),
            file => file?,
        };
        self.http.download(&format!("{}/file/bot{}/{}", self.base, self.token, file["file_path"].text())).await
    }
}

fn read_reply(status: u16, mut reply: Value) -> Result<Value, ApiError> {
    if !reply.is_object() {
        return Err(ApiError::NoAnswer(format!("HTTP {status} with a body that is not the Bot API's")));
    }
    let (result, description) = (reply["result"].take(), reply["description"].text().to_owned());
    let pause = Duration::from_secs(reply["parameters"]["retry_after"].as_u64().unwrap_or(1));
    match (status, reply["parameters"]["migrate_to_chat_id"].as_i64()) {
        (200, _) if !result.is_null() => Ok(result),
        (_, Some(chat)) => Err(ApiError::Moved(chat)),
        (429, _) => Err(ApiError::Flood(pause.min(LONGEST_PAUSE))),
        (401 | 404, _) => Err(ApiError::BadToken),
        (409, _) => Err(ApiError::Conflict(description)),
        (400..500, _) => Err(ApiError::Refused(status, description)),
        _ => Err(ApiError::NoAnswer(format!("HTTP {status} {description}"))),
    }
}

impl ApiError {
    /// An edit that changes nothing, as when it is repeated after a crash.
    pub fn is_unchanged(&self) -> bool {
        matches!(self, Self::Refused(_, why) if why.to_lowercase().contains("message is not modified"))
    }

    /// A server that does not have a method answers as it does to a bad token.
    pub fn may_want_older_form(&self) -> bool {
        matches!(self, Self::Refused(..) | Self::BadToken)
    }

    /// What an admin should read when receiving fails.
    pub fn advice(&self) -> String {
        match self {
            Self::Unreachable(why) => format!("cannot reach Telegram: {why}"),
            Self::NoAnswer(why) => format!("Telegram does not answer: {why}"),
            Self::Flood(pause) => format!("Telegram asks for a pause of {} s", pause.as_secs()),
            Self::BadToken => "Telegram refuses the token (401); use the one from @BotFather".into(),
            Self::Conflict(why) => format!("another program seems to use this bot's token; stop it (409 {why})"),
            Self::Moved(chat) => format!("the chat has moved to {chat}"),
            Self::Refused(status, why) => format!("Telegram refuses the request ({status} {why})"),
        }
    }
}

impl From<ApiError> for SendError {
    fn from(error: ApiError) -> Self {
        let about_markup = |why: &str| {
            ["entit", "too long", "too_long", "url", "text"].iter().any(|word| why.to_lowercase().contains(word))
        };
        match error {
            ApiError::Flood(pause) => Self::RetryAfter(pause),
            ApiError::Moved(chat) => Self::Moved(chat.to_string()),
            ApiError::NoAnswer(why) => Self::MaybeSent(why),
            ApiError::Refused(400, why) if about_markup(&why) => Self::BadMarkup(why),
            ApiError::Refused(_, why) => Self::Permanent(why),
            // A bad token is mended in the config, and the answer should still be waiting then.
            ApiError::Unreachable(_) | ApiError::BadToken | ApiError::Conflict(_) => Self::NotSent(error.advice()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn error_vectors_are_classified() {
        let vectors: Value = serde_json::from_str(include_str!("vectors/errors.json")).unwrap();
        for case in vectors["cases"].as_array().unwrap() {
            let status = case["status"].as_u64().unwrap() as u16;
            let error = read_reply(status, case["body"].clone()).unwrap_err();
            let right = match case["expect"]["handling"].as_str().unwrap() {
                "success" => error.is_unchanged(),
                "bad_credentials" => error == ApiError::BadToken,
                "conflict" => matches!(error, ApiError::Conflict(_)),
                "retry_later" => SendError::from(error) == SendError::RetryAfter(Duration::from_secs(7)),
                "resend_plain" | "split" => matches!(error.into(), SendError::BadMarkup(_)),
                "resend_to_new_chat" => error == ApiError::Moved(-1_002_000_000_404),
                // Replies are sent with `allow_sending_without_reply`.
                "permanent" | "resend_without_reply" => {
                    matches!(error.into(), SendError::Permanent(_))
                }
                other => panic!("unknown handling {other}"),
            };
            assert!(right, "{}", case["name"]);
        }
    }

    #[test]
    fn a_proxy_error_page_is_an_unknown_outcome() {
        assert!(matches!(read_reply(502, Value::Null), Err(ApiError::NoAnswer(_))));
    }
}
