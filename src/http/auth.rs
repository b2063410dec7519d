//! Who may use the API: the holder of the token, or a browser that has logged in. Loopback is not trusted.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;

use super::extract::{Running, parse};
use super::login_codes::{CODE_LIFE, is_younger};
use super::problem::Problem;
use crate::config::{Config, Current};
use crate::model::digest;

const LOGIN_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn same(given: &str, secret: &str) -> bool {
    !secret.is_empty() && bool::from(given.as_bytes().ct_eq(secret.as_bytes()))
}

fn token(config: &Config) -> &str {
    config.server.api_token.as_ref().map_or("", ExposeSecret::expose_secret)
}

/// Signed with the token, so a login survives a restart, and a new token ends every login.
fn login_at(config: &Config, second: i64) -> String {
    format!("threadline={second}.{}", digest(&[token(config), "login", &second.to_string()]))
}

fn is_logged_in(headers: &HeaderMap, config: &Config) -> bool {
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.to_str().unwrap_or_default().split(';'));
    cookies.map(str::trim).any(|cookie| {
        let made = cookie.split(['=', '.']).nth(1).and_then(|second| Timestamp::from_second(second.parse().ok()?).ok());
        made.is_some_and(|made| is_younger(made, LOGIN_LIFE) && same(cookie, &login_at(config, made.as_second())))
    })
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, given) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| given.trim())
}

fn has_token(headers: &HeaderMap, config: &Config) -> bool {
    bearer(headers).is_some_and(|given| same(given, token(config)))
}

fn public_origin(config: &Config) -> Option<String> {
    Some(reqwest::Url::parse(config.server.public_url.as_ref()?).ok()?.origin().ascii_serialization())
}

fn authority(origin: &str) -> &str {
    origin.split_once("://").map_or("", |(_, authority)| authority)
}

/// Keeps out other sites, by their origin, and by their name if they have pointed it at this machine.
pub async fn same_site(State(config): State<Current>, request: Request, next: Next) -> Result<Response, Problem> {
    let (config, headers) = (Arc::clone(&config.borrow()), request.headers());
    let (host, public) = (text(headers, header::HOST).unwrap_or_default().to_lowercase(), public_origin(&config));
    let name = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(&*host, |(name, _)| name);
    let known = name == "localhost"
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public.as_deref().is_some_and(|public| authority(public) == host);
    let ours = text(headers, header::ORIGIN)
        .is_none_or(|origin| authority(origin) == host || Some(origin) == public.as_deref());
    if ours && (known || has_token(headers, &config)) {
        return Ok(next.run(request).await);
    }
    let advice = "the gateway does not go by this name or origin; to reach it so, set public_url under [server]";
    Err(Problem(StatusCode::FORBIDDEN, "forbidden", advice.into()))
}

pub async fn authorize(State(config): State<Current>, request: Request, next: Next) -> Response {
    let (config, headers) = (Arc::clone(&config.borrow()), request.headers());
    // A browser names its origin on every request that can change something.
    let from_page = request.method().is_safe() || headers.contains_key(header::ORIGIN);
    if has_token(headers, &config) || from_page && is_logged_in(headers, &config) {
        return next.run(request).await;
    }
    let problem = Problem::unauthorized("send the header Authorization: Bearer <api_token>");
    ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response()
}

fn cookie(headers: &HeaderMap, config: &Config, life: SignedDuration) -> [(HeaderName, String); 1] {
    let by_https = text(headers, HeaderName::from_static("x-forwarded-proto")) == Some("https")
        || text(headers, header::HOST).is_some_and(|host| public_origin(config) == Some(format!("https://{host}")));
    let login = if life.is_zero() { "threadline=".into() } else { login_at(config, Timestamp::now().as_second()) };
    let (seconds, secure) = (life.as_secs(), if by_https { "; Secure" } else { "" });
    [(header::SET_COOKIE, format!("{login}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Strict{secure}"))]
}

#[derive(Deserialize)]
pub struct Offer {
    #[serde(default)]
    code: String,
}

pub async fn by_link(State(running): State<Running>, headers: HeaderMap, Query(offer): Query<Offer>) -> Response {
    match running.codes.redeem(&offer.code) {
        true => (cookie(&headers, &running.manager.config(), LOGIN_LIFE), Redirect::to("/")).into_response(),
        false => Redirect::to("/#expired").into_response(),
    }
}

/// It takes the token, a code, or the whole link.
pub async fn by_form(State(running): State<Running>, headers: HeaderMap, body: Bytes) -> Result<Response, Problem> {
    let (config, Offer { code }) = (running.manager.config(), parse(&body)?);
    match same(code.trim(), token(&config))
        || running.codes.redeem(code.trim().rsplit("code=").next().unwrap_or_default())
    {
        true => Ok((cookie(&headers, &config, LOGIN_LIFE), Json(json!({}))).into_response()),
        false => Err(Problem::unauthorized("that is neither the API token nor an unused login link")),
    }
}

pub async fn log_out(State(running): State<Running>, headers: HeaderMap) -> impl IntoResponse {
    (cookie(&headers, &running.manager.config(), SignedDuration::ZERO), Json(json!({})))
}

pub async fn new_link(State(running): State<Running>) -> Result<Json<Value>, Problem> {
    Ok(Json(json!({
        "path": running.codes.issue().map_err(Problem::internal)?,
        "seconds": CODE_LIFE.as_secs(),
        "public_url": running.manager.config().server.public_url,
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_expires() {
        let mut config = Config::load(None).unwrap();
        config.default_api_token(&"token".into());
        for (made, valid) in [(Timestamp::now(), true), (Timestamp::now() - LOGIN_LIFE, false)] {
            let cookie = format!("a=b; {}", login_at(&config, made.as_second())).parse().unwrap();
            assert_eq!(is_logged_in(&HeaderMap::from_iter([(header::COOKIE, cookie)]), &config), valid);
        }
    }
}
