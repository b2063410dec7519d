//! Calls to the Bot API, and what its errors mean.
//!
//! Requests are teloxide's typed payloads, but they are posted from here: teloxide's own client sleeps ten seconds
//! inside a call that meets a 5xx, and reads some ordinary messages as empty ones.

use std::time::Duration;

use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use teloxide::requests::Payload;

use crate::{Proxy, SendError};

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Api {
    client: Client,
    proxy: Proxy,
    /// Holds the token.
    base: SecretString,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ApiError {
    Unreachable(String),
    /// The request may have arrived: a time-out, a cut connection, a 5xx or a reply that is not the API's.
    NoAnswer(String),
    Flood(Duration),
    BadToken,
    Conflict(String),
    Refused(u16, String),
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Option<T>,
    description: Option<String>,
    parameters: Option<Parameters>,
}

#[derive(Deserialize)]
struct Parameters {
    retry_after: Option<u64>,
}

impl Api {
    pub fn new(api_url: &str, token: &SecretString, proxy: Proxy) -> reqwest::Result<Self> {
        let base = format!("{}/bot{}", api_url.trim_end_matches('/'), token.expose_secret()).into();
        Ok(Self { client: proxy.client()?, proxy, base })
    }

    pub async fn call<P: Payload + Serialize, T: DeserializeOwned>(&self, payload: &P) -> Result<T, ApiError> {
        self.call_within(payload, TIMEOUT).await
    }

    pub async fn call_within<P, T>(&self, payload: &P, timeout: Duration) -> Result<T, ApiError>
    where
        P: Payload + Serialize,
        T: DeserializeOwned,
    {
        let (initial, rest) = P::NAME.split_at(1);
        let url = format!("{}/{}{rest}", self.base.expose_secret(), initial.to_lowercase());
        let failed = |error: reqwest::Error| match error.is_connect() {
            true => ApiError::Unreachable(self.proxy.explain(error)),
            false => ApiError::NoAnswer(self.proxy.explain(error)),
        };
        let response = self.client.post(url).json(payload).timeout(timeout).send().await.map_err(failed)?;
        let status = response.status().as_u16();
        read_reply(status, &response.bytes().await.map_err(failed)?)
    }
}

fn read_reply<T: DeserializeOwned>(status: u16, body: &[u8]) -> Result<T, ApiError> {
    let Ok(reply) = serde_json::from_slice::<Reply<T>>(body) else {
        return Err(ApiError::NoAnswer(format!("HTTP {status} with a body that is not the Bot API's")));
    };
    let description = reply.description.unwrap_or_default();
    let pause = Duration::from_secs(reply.parameters.and_then(|p| p.retry_after).unwrap_or(1));
    match (status, reply.result) {
        (200, Some(result)) => Ok(result),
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

    /// What an admin should read when receiving fails.
    pub fn advice(&self) -> String {
        match self {
            Self::Unreachable(why) => format!("cannot reach Telegram: {why}"),
            Self::NoAnswer(why) => format!("Telegram does not answer: {why}"),
            Self::Flood(pause) => format!("Telegram asks for a pause of {} s", pause.as_secs()),
            Self::BadToken => "Telegram refuses the token (401); put the one from @BotFather into the config".into(),
            Self::Conflict(why) => format!("another program seems to use this bot's token; stop it (409 {why})"),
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
    use serde_json::Value;

    use super::*;

    #[test]
    fn error_vectors_are_classified() {
        let vectors: Value = serde_json::from_str(include_str!("vectors/errors.json")).unwrap();
        for case in vectors["cases"].as_array().unwrap() {
            let status = case["status"].as_u64().unwrap() as u16;
            let error = read_reply::<Value>(status, case["body"].to_string().as_bytes()).unwrap_err();
            let right = match case["expect"]["handling"].as_str().unwrap() {
                "success" => error.is_unchanged(),
                "bad_credentials" => error == ApiError::BadToken,
                "conflict" => matches!(error, ApiError::Conflict(_)),
                "retry_later" => SendError::from(error) == SendError::RetryAfter(Duration::from_secs(7)),
                "resend_plain" | "split" => matches!(error.into(), SendError::BadMarkup(_)),
                // Replies are sent with `allow_sending_without_reply`, and only groups migrate.
                "permanent" | "resend_without_reply" | "resend_to_new_chat" => {
                    matches!(error.into(), SendError::Permanent(_))
                }
                other => panic!("unknown handling {other}"),
            };
            assert!(right, "{}", case["name"]);
        }
    }

    #[test]
    fn a_proxy_error_page_is_an_unknown_outcome() {
        assert!(matches!(read_reply::<Value>(502, b"<html>"), Err(ApiError::NoAnswer(_))));
    }
}
