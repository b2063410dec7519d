//! Calls to both of DingTalk's hosts. The older one fails under HTTP 200, and the newer one sometimes does.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Url};
use serde_json::{Value, json};

use crate::json::Loose;
use crate::net::{FILE_TIMEOUT, Http, Reply};
use crate::outbound::{SendError, Upload};
use crate::platform::Settings;
use crate::token::Token;

pub(super) struct Api {
    pub http: Http,
    pub base: String,
    old_base: String,
    credentials: Value,
    token: Token,
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            base: settings.base("https://api.dingtalk.com"),
            old_base: settings.base("https://oapi.dingtalk.com"),
            credentials: json!({"appKey": settings.text("client_id"), "appSecret": settings.text("client_secret")}),
            token: Token::default(),
        })
    }

    pub async fn token(&self, refused: Option<&str>) -> Result<String, SendError> {
        let fetch = async {
            let request =
                self.http.client.post(format!("{}/v1.0/oauth2/accessToken", self.base)).json(&self.credentials);
            let advice = |error: SendError| format!("no token; check client_id and client_secret: {}", error.cause());
            let reply = judge(self.http.json(request).await?).map_err(|error| SendError::NotSent(advice(error)))?;
            Ok((reply["accessToken"].text().into(), reply["expireIn"].count()))
        };
        self.token.get(refused, fetch).await
    }

    /// Makes `request` with the token, and once more with a new one if that is refused.
    async fn authorized(&self, request: impl Fn(&str) -> RequestBuilder) -> Result<Value, SendError> {
        let token = self.token(None).await?;
        let mut reply = self.http.json(request(&token)).await?;
        if refuses_token(&reply) {
            let token = self.token(Some(&token)).await?;
            reply = self.http.json(request(&token)).await?;
        }
        judge(reply)
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, SendError> {
        let request = || self.http.client.request(method.clone(), format!("{}/v1.0/{path}", self.base)).json(body);
        self.authorized(|token| request().header("x-acs-dingtalk-access-token", token)).await
    }

    /// Returns the media id.
    pub async fn upload(&self, kind: &str, upload: &Upload<'_>) -> Result<String, SendError> {
        let request = |token: &str| {
            let form = reqwest::multipart::Form::new().percent_encode_noop().part("media", upload.part());
            let request = self.http.client.post(format!("{}/media/upload", self.old_base));
            request.query(&[("access_token", token), ("type", kind)]).multipart(form).timeout(FILE_TIMEOUT)
        };
        self.authorized(request).await?["media_id"].given().ok_or(SendError::Permanent("no media id came back".into()))
    }

    /// Posts to a session webhook. No signature covers the message that named it, so its host is pinned.
    pub async fn reply(&self, url: &str, body: &Value) -> Result<(), SendError> {
        let pinned = Url::parse(&self.old_base).map(|base| base.origin());
        let url = Url::parse(url).ok().filter(|url| Ok(url.origin()) == pinned);
        let url = url.ok_or(SendError::Permanent("it is not on DingTalk's host".into()))?;
        let reply = self.http.json(self.http.client.post(url).json(body)).await?;
        match (reply.status, &reply.body["errcode"]) {
            (300..429, Value::Null) => Err(SendError::Permanent(format!("HTTP {}", reply.status))),
            _ => judge(reply).map(drop),
        }
    }
}

fn refuses_token(Reply { status, body, .. }: &Reply) -> bool {
    let expired = |code: &Value| [40_014, 42_001].contains(&code.count());
    *status == 401 || body["code"] == "InvalidAuthentication" || expired(&body["errcode"]) || expired(&body["sub_code"])
}

fn judge(reply: Reply) -> Result<Value, SendError> {
    let (status, body) = (reply.status, &reply.body);
    let (code, errcode) = (body["code"].text(), body["errcode"].as_i64().unwrap_or(0));
    let why = match errcode {
        0 => format!("DingTalk says HTTP {status} {code} {}", body["message"].text()),
        _ => format!("DingTalk says {errcode} {}", body["errmsg"].text()),
    };
    let pause = |seconds| SendError::RetryAfter(Duration::from_secs(seconds));
    let names = |list: &str| !body[list].items().is_empty();
    let too_fast = ["QpsLimit", "QpmLimit", "too.fast", "tooFast", "too.many."].iter().any(|word| code.contains(word));
    let undelivered =
        body["result"]["deliverResults"].items().iter().chain([body]).any(|part| part["success"] == false);
    Err(match errcode {
        _ if refuses_token(&reply) => SendError::NotSent(why),
        _ if too_fast || status == 429 || errcode == 90_002 || names("flowControlledStaffIdList") => pause(2),
        410_100 => pause(600),
        -1 => SendError::NotSent(why),
        _ if errcode == 460_101 || code.ends_with("tooLong") => SendError::BadMarkup(why),
        _ if status >= 500 || code == "unknown.send.result" => SendError::MaybeSent(why),
        // This is how a blocked source address is answered.
        _ if !body.is_object() && matches!(status, 200 | 403) || body["punish"].is_string() => pause(60),
        _ if names("invalidStaffIdList") || names("filteredStaffIdList") => {
            SendError::Permanent("DingTalk does not let the robot write to this person".into())
        }
        0 if status == 200 && !undelivered => return Ok(reply.body),
        _ => SendError::Permanent(why),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors;

    fn reply(status: u64, body: &Value) -> Reply {
        Reply { status: status as u16, headers: Default::default(), body: body.clone() }
    }

    #[test]
    fn error_vectors() {
        for case in vectors::load(include_str!("vectors/errors.json"))["cases"].items() {
            let reply = reply(case["status"].count(), &case["body"]);
            let right = match case["expect"]["handling"].text() {
                "success" => judge(reply).is_ok(),
                "refresh_token" => refuses_token(&reply),
                "retry_later" => matches!(judge(reply), Err(SendError::RetryAfter(_))),
                "send_proactively" | "permanent" | "tell_operator" => {
                    matches!(judge(reply), Err(SendError::Permanent(why)) if why.contains(case["body"]["message"].text()))
                }
                other => panic!("unknown handling {other}"),
            };
            assert!(right, "{}", case["name"]);
        }
    }

    #[test]
    fn http_200_is_no_proof() {
        let card = json!({"success": true, "result": {"deliverResults": [{"success": false}]}});
        for body in [Value::Null, json!({"punish": "deny"}), json!({"flowControlledStaffIdList": ["1"]}), card] {
            assert!(judge(reply(200, &body)).is_err(), "{body}");
        }
    }
}
