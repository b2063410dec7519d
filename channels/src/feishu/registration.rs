//! Creates an app with its scopes, once its owner has scanned a code.

use std::io::Write;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use reqwest::Url;
use serde_json::json;

use crate::json::Loose;
use crate::net::{Http, describe_error};
use crate::platform::{NewApp, Settings, ShowLink};

const SCOPES: &str = "im:message.p2p_msg:readonly im:message.group_at_msg:readonly im:message:send_as_bot im:message:update \
                      im:message:readonly im:resource im:message.reactions:write_only";
const SLOWER_BY: Duration = Duration::from_secs(5);

pub(super) async fn create_app(settings: Settings, show: ShowLink) -> Result<NewApp, String> {
    let http = Http::new(&settings.proxy).map_err(describe_error)?;
    let mut base = settings.base("https://open.feishu.cn");
    let post = |base: &str, form: &[(&str, &str)]| {
        let accounts = base.replacen("://open.", "://accounts.", 1);
        http.json(http.client.post(format!("{accounts}/oauth/v1/app/registration")).form(form))
    };
    let form = [
        ("action", "begin"),
        ("archetype", "PersonalAgent"),
        ("auth_method", "client_secret"),
        ("request_user_info", "open_id"),
    ];
    let begun = post(&base, &form).await.map_err(|error| format!("cannot reach Feishu: {}", error.cause()))?;
    let link = Url::parse(begun.body["verification_uri_complete"].text());
    let mut link = link
        .map_err(|_| format!("Feishu gave no code to scan (HTTP {} {})", begun.status, begun.body["error"].text()))?;
    let wishes = wishes().map_err(|error| error.to_string())?;
    link.query_pairs_mut().extend_pairs([
        ("from", "sdk"),
        ("tp", "sdk"),
        ("source", "threadline"),
        ("addons", &wishes),
    ]);
    show(link.as_str());

    let seconds =
        |field: &str, default| Duration::from_secs(begun.body[field].as_u64().unwrap_or(default).clamp(1, 3600));
    let (mut pause, deadline) = (seconds("interval", 5), Instant::now() + seconds("expires_in", 600));
    while Instant::now() < deadline {
        // The code stays good while the network is away.
        let polled = post(&base, &[("action", "poll"), ("device_code", begun.body["device_code"].text())]).await;
        let reply = polled.map(|reply| reply.body).unwrap_or_default();
        if reply["user_info"]["tenant_brand"] == "lark" && base.contains("feishu.cn") {
            base = base.replace("feishu.cn", "larksuite.com");
            continue;
        }
        if let (Some(id), Some(secret)) = (reply["client_id"].given(), reply["client_secret"].given()) {
            let (values, owner) =
                ([("app_id", id), ("app_secret", secret)].into(), reply["user_info"]["open_id"].given());
            return Ok(NewApp { values, owner, api_url: (base != "https://open.feishu.cn").then_some(base) });
        }
        match reply["error"].text() {
            "" | "authorization_pending" => {}
            "slow_down" => pause += SLOWER_BY,
            error => return Err(format!("Feishu made no app ({error} {})", reply["error_description"].text())),
        }
        tokio::time::sleep(pause).await;
    }
    Err("the code has expired, and no app was made; run this again".into())
}

/// What the app needs beyond Feishu's template, which the owner is asked to confirm.
fn wishes() -> std::io::Result<String> {
    let wishes = json!({
        "scopes": {"tenant": SCOPES.split(' ').collect::<Vec<_>>()},
        "events": {"items": {"tenant": ["im.message.receive_v1"]}},
        "callbacks": {"items": ["card.action.trigger"]},
    });
    let mut zipped = GzEncoder::new(Vec::new(), Compression::best());
    zipped.write_all(wishes.to_string().as_bytes())?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(zipped.finish()?))
}
