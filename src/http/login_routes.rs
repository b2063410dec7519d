//! Logging in and out, and listing and revoking logins.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, HeaderName, Method, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::{Caller, login_of, public_origin, same, text};
use super::extract::{Running, parse};
use super::login_codes::CODE_LIFE;
use super::logins::{LOGIN_LIFE, api_token};
use super::problem::{Problem, Reply};
use crate::config::Config;
use crate::model::Login;
use crate::text::speaker;

type Cookie = [(HeaderName, String); 1];

/// An empty `value` takes the cookie away.
fn cookie(headers: &HeaderMap, config: &Config, value: &str) -> Cookie {
    let by_https = text(headers, HeaderName::from_static("x-forwarded-proto")) == Some("https")
        || text(headers, header::HOST).is_some_and(|host| public_origin(config) == Some(format!("https://{host}")));
    let (seconds, secure) =
        (if value.is_empty() { 0 } else { LOGIN_LIFE.as_secs() }, if by_https { "; Secure" } else { "" });
    [(header::SET_COOKIE, format!("threadline={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}"))]
}

/// Enough to tell one's own devices apart. Browsers also name those that they descend from, so the order matters.
fn device(user_agent: &str) -> String {
    let first_of = |names: &[(&str, &'static str)]| {
        names.iter().find(|(mark, _)| user_agent.contains(mark)).map(|(_, name)| *name)
    };
    let browser = first_of(&[
        ("Edg", "Edge"),
        ("Firefox", "Firefox"),
        ("FxiOS", "Firefox"),
        ("Chrome", "Chrome"),
        ("CriOS", "Chrome"),
        ("Safari", "Safari"),
    ]);
    let system = first_of(&[
        ("iPhone", "iPhone"),
        ("iPad", "iPad"),
        ("Android", "Android"),
        ("Windows", "Windows"),
        ("Mac", "macOS"),
        ("Linux", "Linux"),
    ]);
    match (browser, system) {
        (Some(browser), Some(system)) => format!("{browser}, {system}"),
        _ => crate::model::snippet(if user_agent.is_empty() { "?" } else { user_agent }, 40),
    }
}

async fn log_in(running: &Running, headers: &HeaderMap) -> Result<Cookie, Problem> {
    // Its cookie is about to be replaced, and nobody could log out of it then.
    if let Some(earlier) = login_of(headers, &running.logins) {
        let _ = running.logins.end(&earlier, "the web page").await;
    }
    let value = running.logins.begin(device(text(headers, header::USER_AGENT).unwrap_or_default())).await;
    Ok(cookie(headers, &running.manager.config(), &value.map_err(Problem::internal)?))
}

#[derive(Deserialize)]
pub struct Presented {
    #[serde(default)]
    code: String,
}

/// A chat app fetches a link to show a preview of it, and a browser may fetch one before it is opened.
fn is_a_preview(method: &Method, headers: &HeaderMap) -> bool {
    let agent = text(headers, header::USER_AGENT).unwrap_or_default().to_lowercase();
    method == Method::HEAD
        || ["sec-purpose", "purpose", "x-purpose"].iter().any(|name| headers.contains_key(*name))
        || ["bot", "preview", "externalhit", "whatsapp", "spider", "crawler", "synapse"]
            .iter()
            .any(|mark| agent.contains(mark))
}

pub async fn by_link(
    State(running): State<Running>,
    method: Method,
    headers: HeaderMap,
    Query(Presented { code }): Query<Presented>,
) -> Result<Response, Problem> {
    Ok(match () {
        // If it is a person's browser after all, the page logs in with the code.
        () if is_a_preview(&method, &headers) && code.chars().all(|c| c.is_ascii_hexdigit()) => {
            Redirect::to(&format!("/#code={code}")).into_response()
        }
        () if running.codes.redeem(&code) => (log_in(&running, &headers).await?, Redirect::to("/")).into_response(),
        () => Redirect::to("/#expired").into_response(),
    })
}

/// It takes the token, a code, or the whole link.
pub async fn by_form(State(running): State<Running>, headers: HeaderMap, body: Bytes) -> Result<Response, Problem> {
    let (config, Presented { code }) = (running.manager.config(), parse(&body)?);
    match same(code.trim(), api_token(&config))
        || running.codes.redeem(code.trim().rsplit("code=").next().unwrap_or_default())
    {
        true => Ok((log_in(&running, &headers).await?, Json(json!({}))).into_response()),
        false => Err(Problem::unauthorized("that is neither the API token nor an unused login link")),
    }
}

pub async fn log_out(State(running): State<Running>, headers: HeaderMap) -> impl IntoResponse {
    let ended = match login_of(&headers, &running.logins) {
        Some(login) => end(&running, &login, "the web page").await,
        None => Ok(Json(json!({}))),
    };
    (cookie(&headers, &running.manager.config(), ""), ended)
}

async fn end(running: &Running, id: &str, by: &str) -> Reply {
    running.logins.end(id, by).await.map_err(|trouble| {
        let text =
            format!("{trouble}. The login has ended, but it comes back if the gateway stops before that is mended");
        Problem(axum::http::StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", text)
    })?;
    Ok(Json(json!({})))
}

pub async fn list(State(running): State<Running>, Extension(caller): Extension<Caller>) -> Json<Value> {
    let view = |login: Login| {
        json!({
            "id": login.id,
            "device": login.device,
            "at": login.at,
            "used_at": login.used_at,
            "push": login.push.map(|push| json!({"error": push.error})),
            "current": caller.login() == Some(&login.id),
        })
    };
    Json(json!({"logins": running.logins.all().into_iter().map(view).collect::<Value>()}))
}

pub async fn revoke(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply {
    running.logins.get(&id).ok_or_else(|| Problem::not_found("there is no such login"))?;
    end(&running, &id, &speaker(&caller.actor())).await
}

/// The address by which another device can reach the gateway, if one is known.
fn origin_for_a_phone(headers: &HeaderMap, config: &Config) -> Option<String> {
    let by_host = || text(headers, header::HOST).map(|host| format!("http://{host}"));
    let leaves_the_machine = |origin: &String| {
        let host = reqwest::Url::parse(origin).ok().and_then(|url| url.host_str().map(String::from));
        host.is_some_and(|host| host != "localhost" && !host.starts_with("127.") && host != "[::1]")
    };
    public_origin(config)
        .or(text(headers, header::ORIGIN).map(String::from).or_else(by_host).filter(leaves_the_machine))
}

pub async fn new_link(State(running): State<Running>, headers: HeaderMap) -> Reply {
    let (config, path) = (running.manager.config(), running.codes.issue().map_err(Problem::internal)?);
    let for_a_phone = origin_for_a_phone(&headers, &config).map(|origin| origin + &path);
    let qr =
        for_a_phone.as_deref().and_then(crate::qr::as_path).map(|(width, path)| json!({"width": width, "path": path}));
    Ok(Json(json!({
        "path": path,
        "seconds": CODE_LIFE.as_secs(),
        "public_url": config.server.public_url,
        "phone_url": for_a_phone,
        "qr": qr,
    })))
}
