//! Logging in and out, and listing and revoking logins.

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, HeaderName, Method, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::{Caller, login_of, public_origin, same, text};
use super::extract::{Running, parse};
use super::login_codes::CODE_LIFE;
use super::logins::{LOGIN_LIFE, api_token};
use super::problem::{Problem, Reply};
use super::views::Done;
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
        true => Ok((log_in(&running, &headers).await?, Json(Done {})).into_response()),
        false => Err(Problem::unauthorized("that is neither the API token nor an unused login link")),
    }
}

pub async fn log_out(State(running): State<Running>, headers: HeaderMap) -> impl IntoResponse {
    let ended = match login_of(&headers, &running.logins) {
        Some(login) => end(&running, &login, "the web page").await,
        None => Ok(Json(Done {})),
    };
    (cookie(&headers, &running.manager.config(), ""), ended)
}

async fn end(running: &Running, id: &str, by: &str) -> Reply<Done> {
    running.logins.end(id, by).await.map_err(|trouble| {
        let text =
            format!("{trouble}. The login has ended, but it comes back if the gateway stops before that is fixed");
        Problem(axum::http::StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", text)
    })?;
    Ok(Json(Done {}))
}

#[derive(Serialize, ToSchema)]
pub struct LoginList {
    logins: Vec<Browser>,
}

#[derive(Serialize, ToSchema)]
pub struct Browser {
    id: String,
    device: String,
    at: Timestamp,
    used_at: Timestamp,
    /// It is null unless the browser takes notifications.
    push: Option<PushState>,
    /// It has made this request.
    current: bool,
}

#[derive(Serialize, ToSchema)]
pub struct PushState {
    error: Option<String>,
}

/// The browsers that are logged in to the page.
#[utoipa::path(
    get, path = "/api/v1/logins", operation_id = "list_logins",
    responses((status = 200, body = LoginList))
)]
pub async fn list(State(running): State<Running>, Extension(caller): Extension<Caller>) -> Json<LoginList> {
    let view = |Login { id, device, at, used_at, push, .. }| {
        let (push, current) = (push.map(|push| PushState { error: push.error }), caller.login() == Some(&id));
        Browser { id, device, at, used_at, push, current }
    };
    Json(LoginList { logins: running.logins.all().into_iter().map(view).collect() })
}

/// Ends a login.
#[utoipa::path(
    delete, path = "/api/v1/logins/{login}", operation_id = "revoke_login",
    responses((status = 200, body = Done))
)]
pub async fn revoke(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Reply<Done> {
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

#[derive(Serialize, ToSchema)]
pub struct LoginLink {
    path: String,
    /// How long it works.
    seconds: i64,
    public_url: Option<String>,
    phone_url: Option<String>,
    qr: Option<QrCode>,
}

/// An SVG path in a square of that width.
#[derive(Serialize, ToSchema)]
pub struct QrCode {
    width: usize,
    path: String,
}

/// Makes a link that logs in to the page once.
#[utoipa::path(
    post, path = "/api/v1/login-links", operation_id = "make_login_link",
    responses((status = 200, body = LoginLink))
)]
pub async fn new_link(State(running): State<Running>, headers: HeaderMap) -> Reply<LoginLink> {
    let (config, path) = (running.manager.config(), running.codes.issue().map_err(Problem::internal)?);
    let for_a_phone = origin_for_a_phone(&headers, &config).map(|origin| origin + &path);
    let qr = for_a_phone.as_deref().and_then(crate::qr::as_path).map(|(width, path)| QrCode { width, path });
    let (seconds, public_url) = (CODE_LIFE.as_secs(), config.server.public_url.clone());
    Ok(Json(LoginLink { path, seconds, public_url, phone_url: for_a_phone, qr }))
}
