//! The homeserver's client API, and what its refusals mean.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::json::Loose;
use crate::net::{Http, Reply};
use crate::outbound::SendError;
use crate::pauses::{Pauses, after_pauses};
use crate::platform::Settings;

pub(super) struct Api {
    pub http: Http,
    /// A server counts all of an account's events together.
    pub pauses: Pauses,
    base: String,
    token: String,
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        let server = settings.base(settings.text("homeserver").trim());
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            pauses: Pauses::default(),
            base: if server.contains("://") { server } else { format!("https://{server}") },
            token: settings.text("access_token").into(),
        })
    }

    /// `api` is as `client/v3`. Each of `path` is one segment, whatever it holds.
    pub fn request(&self, method: Method, api: &str, path: &[&str]) -> RequestBuilder {
        const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');
        let path: String = path.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, RESERVED))).collect();
        self.http.client.request(method, format!("{}/_matrix/{api}{path}", self.base)).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Value, SendError> {
        after_pauses(|| self.send("read", self.request(Method::GET, "client/v3", path).query(query))).await
    }

    /// `None` if there is no such thing, or the bot may not see it.
    pub async fn look_up(&self, path: &[&str]) -> Result<Option<Value>, SendError> {
        match self.get(path, &[]).await {
            Err(SendError::Permanent(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, SendError> {
        let kind = if path[0] == "rooms" { path[2] } else { path[0] };
        self.send(kind, self.request(method, "client/v3", path).json(body)).await
    }

    /// `kind` names the rate limit that it falls under.
    pub async fn send(&self, kind: &str, request: RequestBuilder) -> Result<Value, SendError> {
        self.pauses.check(kind)?;
        let reply = self.http.json(request).await?;
        match reply.status {
            200 if reply.body.is_object() => Ok(reply.body),
            429 => {
                let seconds = reply.body["retry_after_ms"].as_f64().map(|ms| ms / 1000.0);
                Err(self.pauses.begin(kind, seconds.or(reply.header("retry-after").parse().ok())))
            }
            _ => Err(refusal(&reply)),
        }
    }
}

fn refusal(Reply { status, body, .. }: &Reply) -> SendError {
    let said = format!("{} ({})", body["error"].text(), body["errcode"].text());
    match (status, body["errcode"].text()) {
        (401, _) => SendError::NotSent(format!(
            "the homeserver refuses access_token: {said}; log in again, and put the new token into the config"
        )),
        (500.., _) => SendError::MaybeSent(format!("HTTP {status} from the homeserver")),
        (413, _) => SendError::Permanent("it is too large for the homeserver".into()),
        (_, "" | "M_UNRECOGNIZED") => SendError::NotSent(format!(
            "no Matrix server answers there (HTTP {status}); `homeserver` is the address that clients use"
        )),
        _ => SendError::Permanent(said),
    }
}
