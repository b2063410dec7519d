//! Who may use the API: the holder of the token, or a browser that has logged in. Loopback is not trusted.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use subtle::ConstantTimeEq;

use super::extract::Running;
use super::logins::{Logins, api_token};
use super::problem::Problem;
use crate::config::{Config, Current};
use crate::model::Actor;

/// Who has made a request.
#[derive(Clone)]
pub enum Caller {
    Token,
    /// By the login's id.
    Login(String),
}

impl Caller {
    pub fn actor(&self) -> Actor {
        match self {
            Self::Token => Actor::Operator,
            Self::Login(_) => Actor::Page,
        }
    }

    pub fn login(&self) -> Option<&str> {
        if let Self::Login(id) = self { Some(id) } else { None }
    }
}

pub(super) fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub(super) fn same(given: &str, secret: &str) -> bool {
    !secret.is_empty() && bool::from(given.as_bytes().ct_eq(secret.as_bytes()))
}

/// The id of the login whose cookie a request has.
pub(super) fn login_of(headers: &HeaderMap, logins: &Logins) -> Option<String> {
    let cookies = headers.get_all(header::COOKIE).iter().flat_map(|line| line.to_str().unwrap_or_default().split(';'));
    cookies.filter_map(|cookie| cookie.trim().strip_prefix("threadline=")).find_map(|cookie| logins.recognise(cookie))
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, given) = text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| given.trim())
}

fn has_token(headers: &HeaderMap, config: &Config) -> bool {
    bearer(headers).is_some_and(|given| same(given, api_token(config)))
}

pub(super) fn public_origin(config: &Config) -> Option<String> {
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

pub async fn authorize(State(running): State<Running>, mut request: Request, next: Next) -> Response {
    let headers = request.headers();
    if has_token(headers, &running.manager.config()) {
        request.extensions_mut().insert(Caller::Token);
        return next.run(request).await;
    }
    // A browser names its origin on every request that can change something.
    let from_page = request.method().is_safe() || headers.contains_key(header::ORIGIN);
    let Some(login) = login_of(headers, &running.logins).filter(|_| from_page) else {
        let problem = Problem::unauthorized("send the header Authorization: Bearer <api_token>");
        return ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response();
    };
    request.extensions_mut().insert(Caller::Login(login.clone()));
    let response = next.run(request).await;
    if text(response.headers(), header::CONTENT_TYPE) != Some("text/event-stream") {
        return response;
    }
    // A stream must not outlast its login.
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(running.logins.ended(login))))
}
