//! Calls to the open API. A reply is judged by its `code`, whatever the HTTP status.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::json::Loose;
use crate::net::{Http, Reply};
use crate::outbound::SendError;
use crate::platform::Settings;
use crate::token::Token;

pub(super) struct Api {
    pub http: Http,
    pub base: String,
    credentials: Value,
    token: Token,
}

#[derive(Debug, PartialEq)]
pub(super) enum ApiError {
    TokenRefused,
    /// The message or thread that a reply was meant for.
    TargetGone(String),
    TooLarge,
    /// Feishu's audit does not let the content through.
    Sensitive(String),
    Other(SendError),
}

impl From<SendError> for ApiError {
    fn from(error: SendError) -> Self {
        Self::Other(error)
    }
}

impl From<ApiError> for SendError {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::TokenRefused => Self::NotSent("Feishu refuses the app's token".into()),
            ApiError::TargetGone(why) => Self::Permanent(why),
            ApiError::TooLarge => Self::Permanent("the file is too large".into()),
            ApiError::Sensitive(why) => Self::BadMarkup(why),
            ApiError::Other(error) => error,
        }
    }
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            base: settings.base("https://open.feishu.cn"),
            credentials: json!({"app_id": settings.text("app_id"), "app_secret": settings.text("app_secret")}),
            token: Token::default(),
        })
    }

    /// Each of `route` stays one segment, whatever an id holds.
    pub fn request(&self, method: Method, route: &[&str]) -> RequestBuilder {
        let url = Url::parse(&self.base).map(|mut url| {
            if let Ok(mut path) = url.path_segments_mut() {
                path.pop_if_empty().push("open-apis").extend(route);
            }
            String::from(url)
        });
        self.http.client.request(method, url.unwrap_or_default())
    }

    async fn fetch_token(&self) -> Result<(String, u64), SendError> {
        let request = self.request(Method::POST, &["auth", "v3", "tenant_access_token", "internal"]);
        let reply = judge(self.http.json(request.json(&self.credentials)).await?).map_err(|error| {
            SendError::NotSent(format!(
                "no token; check app_id, app_secret and api_url: {}",
                SendError::from(error).cause()
            ))
        })?;
        Ok((reply["tenant_access_token"].text().into(), reply["expire"].count()))
    }

    /// Runs `attempt` with the token, and once more with a new one if that is refused.
    async fn authorized<T, F>(&self, attempt: impl Fn(String) -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let token = self.token.get(None, self.fetch_token()).await?;
        match attempt(token.clone()).await {
            Err(ApiError::TokenRefused) => {}
            outcome => return outcome,
        }
        attempt(self.token.get(Some(&token), self.fetch_token()).await?).await
    }

    pub async fn call(&self, request: impl Fn() -> RequestBuilder + Sync) -> Result<Value, ApiError> {
        let request = &request;
        self.authorized(|token| async move { judge(self.http.json(request().bearer_auth(token)).await?) }).await
    }

    pub async fn json(&self, method: Method, route: &[&str], body: &Value) -> Result<Value, ApiError> {
        let request = || self.request(method.clone(), route);
        self.call(|| if body.is_null() { request() } else { request().json(body) }).await
    }

    pub async fn download(&self, request: impl Fn() -> RequestBuilder + Sync) -> Result<Option<Vec<u8>>, ApiError> {
        let request = &request;
        let attempt = |token| async move {
            let response = self.http.send(request().bearer_auth(token)).await?;
            // The file itself may be JSON, so only the status tells.
            if response.status() == 200 {
                return Ok(self.http.bytes(response).await?);
            }
            match judge(self.http.reply(response).await?) {
                Err(ApiError::TooLarge) => Ok(None),
                Err(error) => Err(error),
                Ok(_) => Err(SendError::Permanent("Feishu sent no file".into()).into()),
            }
        };
        self.authorized(attempt).await
    }
}

fn judge(Reply { status, headers, body }: Reply) -> Result<Value, ApiError> {
    let why = format!("Feishu says {} {}", body["code"], body["msg"].text());
    let reset = headers.get("x-ogw-ratelimit-reset").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
    let pause = SendError::RetryAfter(Duration::from_secs(reset.unwrap_or(1).min(3600)));
    Err(match body["code"].as_i64() {
        Some(0) => return Ok(body),
        Some(99_991_661 | 99_991_663 | 99_991_664 | 99_991_671) => ApiError::TokenRefused,
        Some(230_011 | 231_003 | 230_071 | 230_019) => ApiError::TargetGone(why),
        Some(230_028 | 230_022) => ApiError::Sensitive(why),
        Some(234_037) => ApiError::TooLarge,
        Some(99_991_400 | 230_020 | 11_232) => pause.into(),
        Some(230_099 | 230_001 | 230_025 | 200_570 | 200_861) => SendError::BadMarkup(why).into(),
        Some(230_049) => SendError::MaybeSent(why).into(),
        Some(_) if status < 500 => SendError::Permanent(why).into(),
        None if status == 429 => pause.into(),
        _ => SendError::MaybeSent(format!("Feishu answers HTTP {status} {}", body["msg"].text())).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors;

    #[test]
    fn error_vectors() {
        for case in vectors::load(include_str!("vectors/errors.json"))["cases"].items() {
            let reply = Reply {
                status: case["status"].count() as u16,
                headers: vectors::headers(case),
                body: case["body"].clone(),
            };
            let (error, wait) = (judge(reply).unwrap_err(), case["expect"]["wait_s"].as_u64().unwrap_or(1));
            let right = match case["expect"]["handling"].text() {
                "refresh_token" => error == ApiError::TokenRefused,
                "retry_later" => error == SendError::RetryAfter(Duration::from_secs(wait)).into(),
                "split" | "resend_plain" => matches!(error.into(), SendError::BadMarkup(_)),
                "resend_without_reply" => matches!(error, ApiError::TargetGone(_)),
                // Live cards are patched, so there is no stream that could close.
                "tell_operator" | "stream_closed" => {
                    matches!(error.into(), SendError::Permanent(why) if why.contains(case["body"]["msg"].text()))
                }
                other => panic!("unknown handling {other}"),
            };
            assert!(right, "{}", case["name"]);
        }
    }
}
