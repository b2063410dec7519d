//! Discord's HTTP API, its rate limits, and what its refusals mean.

use reqwest::header::{AUTHORIZATION, USER_AGENT};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::json::Loose;
use crate::net::{Http, Reply};
use crate::outbound::SendError;
use crate::pauses::Pauses;
use crate::platform::Settings;

pub(super) const BAD_TOKEN: &str =
    "Discord refuses the token; reset it on the portal's Bot page, and put the new one into the config";
const EVERY_ROUTE: &str = "*";

pub(super) struct Api {
    pub http: Http,
    pub token: String,
    base: String,
    pauses: Pauses,
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        let base = settings.base("https://discord.com/api");
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            token: settings.text("token").trim_start_matches("Bot ").into(),
            base: format!("{}/v10", base.trim_end_matches("/v10")),
            pauses: Pauses::default(),
        })
    }

    pub async fn get(&self, path: &str) -> Result<Value, SendError> {
        self.send(Method::GET, path, |request| request).await
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, SendError> {
        // Without a length, a request that has no body is refused.
        let fill = |request: RequestBuilder| {
            if body.is_null() { request.header("content-length", "0") } else { request.json(body) }
        };
        self.send(method, path, fill).await
    }

    pub async fn send(
        &self,
        method: Method,
        path: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, SendError> {
        let route = route(&method, path);
        self.pauses.check(EVERY_ROUTE).and(self.pauses.check(&route))?;
        let request = (self.http.client.request(method, format!("{}/{path}", self.base)))
            .header(AUTHORIZATION, format!("Bot {}", self.token))
            .header(USER_AGENT, concat!("DiscordBot (threadline, ", env!("CARGO_PKG_VERSION"), ")"));
        let reply = self.http.json(fill(request)).await?;
        if reply.header("x-ratelimit-remaining") == "0" {
            self.pauses.begin(&route, reply.header("x-ratelimit-reset-after").parse().ok());
        }
        match reply.status {
            200..300 => Ok(reply.body),
            429 => {
                // One with no body comes from Cloudflare, and is for every route.
                let seconds = reply.body["retry_after"].as_f64().or(reply.header("retry-after").parse().ok());
                Err(self.pauses.begin(if reply.body["global"] == false { &route } else { EVERY_ROUTE }, seconds))
            }
            _ => Err(refusal(&reply)),
        }
    }
}

/// A limit is for one kind of request in one channel or server, whichever message it is about.
fn route(method: &Method, path: &str) -> String {
    let pieces = path.split('?').next().unwrap_or_default().split('/').enumerate();
    let kept = pieces.filter(|(index, piece)| *index < 2 || piece.chars().all(|c| c.is_ascii_lowercase()));
    kept.fold(method.to_string(), |route, (_, piece)| route + "/" + piece)
}

fn refusal(Reply { status, body, .. }: &Reply) -> SendError {
    let said = format!("{} (HTTP {status}, code {})", body["message"].text(), body["code"].count());
    match (status, body["code"].count()) {
        (401, _) => SendError::NotSent(BAD_TOKEN.into()),
        (500.., _) => SendError::MaybeSent(format!("HTTP {status} from Discord")),
        _ if body.is_null() && *status != 413 => {
            SendError::NotSent(format!("HTTP {status} from Discord; check api_url and the proxy"))
        }
        (_, 50_035) => SendError::BadMarkup(said),
        (_, 10_003 | 10_004 | 50_001 | 50_013) => SendError::Permanent(format!(
            "{said}; invite the bot, and let its role view, read and write in that channel"
        )),
        _ => SendError::Permanent(said),
    }
}
