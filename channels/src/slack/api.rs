//! Slack's Web API, and what its refusals mean.

use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use serde_json::Value;

use crate::json::Loose;
use crate::net::{FILE_TIMEOUT, Http, Reply};
use crate::outbound::SendError;
use crate::pauses::Pauses;
use crate::platform::Settings;

const MOST_REDIRECTS: usize = 3;

pub(super) struct Api {
    pub http: Http,
    /// Slack limits each method by itself.
    pub pauses: Pauses,
    base: String,
    bot_token: String,
    app_token: String,
}

impl Api {
    pub fn new(settings: &Settings) -> reqwest::Result<Self> {
        Ok(Self {
            http: Http::new(&settings.proxy)?,
            pauses: Pauses::default(),
            base: settings.base("https://slack.com/api"),
            bot_token: settings.text("bot_token").into(),
            app_token: settings.text("app_token").into(),
        })
    }

    pub async fn call(&self, method: &str, fields: &Value) -> Result<Value, SendError> {
        Ok(self.reply(method, fields).await?.body)
    }

    pub async fn reply(&self, method: &str, fields: &Value) -> Result<Reply, SendError> {
        self.pauses.check(method)?;
        let token = if method.starts_with("apps.") { &self.app_token } else { &self.bot_token };
        let fields = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let form: Vec<_> = fields
            .map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), String::from)))
            .collect();
        let request = self.http.client.post(format!("{}/{method}", self.base)).bearer_auth(token).form(&form);
        let reply = self.http.json(request).await?;
        match reply.status {
            429 => Err(self.pauses.begin(method, reply.header("retry-after").parse().ok())),
            200 if reply.body["ok"] == true => Ok(reply),
            200 if reply.body["ok"] == false => Err(refusal(method, &reply.body)),
            status @ 400..500 => {
                Err(SendError::NotSent(format!("HTTP {status} from Slack; check api_url and the proxy")))
            }
            200 => Err(SendError::MaybeSent("the answer is not Slack's; check api_url and the proxy".into())),
            status => Err(SendError::MaybeSent(format!("HTTP {status} from Slack"))),
        }
    }

    /// The link comes from a message, so the token goes with it only to Slack's own hosts.
    pub async fn download(&self, link: &str, is_html: bool) -> Result<Option<Vec<u8>>, SendError> {
        let (mut next, api) = (Url::parse(link).ok(), Url::parse(&self.base).ok());
        let is_slacks = |url: &Url| {
            let in_domain = |domain| url.host_str().is_some_and(|host| format!(".{host}").ends_with(domain));
            url.scheme() == "https" && in_domain(".slack.com")
                || api.as_ref().is_some_and(|api| api.origin() == url.origin())
        };
        for _ in 0..=MOST_REDIRECTS {
            let Some(url) = next.filter(is_slacks) else { break };
            let request = self.http.client.get(url.clone()).bearer_auth(&self.bot_token).timeout(FILE_TIMEOUT);
            let response = self.http.send(request).await?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
            if response.status().is_redirection() {
                next = url.join(header(LOCATION)).ok();
            } else if response.status().is_success() && header(CONTENT_TYPE).starts_with("text/html") && !is_html {
                // That is a login page.
                return Err(SendError::Permanent(lacks_scope("files:read")));
            } else {
                return self.http.file(response).await;
            }
        }
        Err(SendError::Permanent("the file is not kept by Slack".into()))
    }
}

pub(super) fn lacks_scope(scopes: &str) -> String {
    format!("add the bot scope {scopes} under OAuth & Permissions, and reinstall the app")
}

fn refusal(method: &str, body: &Value) -> SendError {
    let (code, opens_socket) = (body["error"].text(), method.starts_with("apps."));
    match code {
        // These can be mended, so an answer waits for that.
        "invalid_auth"
        | "not_authed"
        | "account_inactive"
        | "token_revoked"
        | "token_expired"
        | "not_allowed_token_type"
        | "missing_scope"
            if opens_socket =>
        {
            SendError::NotSent(format!(
                "Slack refuses app_token ({code}); under Basic Information, make an app-level token with connections:write"
            ))
        }
        "invalid_auth"
        | "not_authed"
        | "account_inactive"
        | "token_revoked"
        | "token_expired"
        | "not_allowed_token_type" => SendError::NotSent(format!(
            "Slack refuses bot_token ({code}); install the app, and copy its token from OAuth & Permissions"
        )),
        "missing_scope" if method == "chat.postMessage" => SendError::NotSent(lacks_scope("chat:write")),
        "missing_scope" => SendError::Permanent(lacks_scope(body["needed"].text())),
        "channel_not_found" | "not_in_channel" => {
            SendError::Permanent(format!("the bot is not in that channel ({code}); add it with /invite"))
        }
        "msg_too_long" | "msg_blocks_too_long" | "invalid_blocks" | "invalid_blocks_format" => {
            SendError::BadMarkup(code.into())
        }
        "ratelimited" | "rate_limited" | "service_unavailable" | "team_added_to_org" | "org_login_required" => {
            SendError::NotSent(code.into())
        }
        "internal_error" | "fatal_error" | "request_timeout" => SendError::MaybeSent(code.into()),
        _ => SendError::Permanent(code.into()),
    }
}
