//! The tables `[server]`, `[conversations]`, `[pool]` and `[transcription]`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use jiff::SignedDuration;
use secrecy::SecretString;

use super::secrets::{self};
use super::table::{Read, Table};
use super::{operations, provider};
use crate::model::{Rules, Secrets};

pub(super) const TRANSCRIPTION_KEYS: &[&str] = &["base_url", "api_key", "model", "language"];
pub(super) const SERVER_KEYS: &[&str] = &["listen", "api_token", "public_url", "shutdown_seconds"];
pub(super) const CONVERSATION_KEYS: &[&str] =
    &["on_busy", "on_drift", "on_restart", "on_limit", "queue_limit", "silence_seconds", "approval_seconds"];
pub(super) const POOL_KEYS: &[&str] = &["max_processes", "idle_seconds"];
const WEEK: u32 = 7 * 24 * 3600;

#[derive(Clone)]
pub struct Server {
    pub listen: SocketAddr,
    pub api_token: Option<SecretString>,
    pub public_url: Option<String>,
    pub shutdown_grace: Duration,
}

#[derive(Clone, Copy)]
pub struct Pool {
    pub max_processes: usize,
    pub idle: Duration,
}

#[derive(Clone)]
pub struct Transcription {
    pub base_url: reqwest::Url,
    pub api_key: Option<SecretString>,
    pub model: String,
    pub language: Option<String>,
}

pub(super) fn server(table: &Table<'_>) -> Read<Server> {
    table.only(SERVER_KEYS)?;
    let listen = table.text("listen")?.unwrap_or("127.0.0.1:8787".into());
    let listen = listen.to_socket_addrs().ok().and_then(|found| found.min());
    let api_token = if table.lacks_variable("api_token") { None } else { table.text("api_token")? };
    if api_token.as_ref().is_some_and(|token| !token.chars().all(|c| c.is_ascii_graphic())) {
        return Err(table.mistake("api_token", "should be ASCII with no spaces, since it goes into a header"));
    }
    Ok(Server {
        listen: listen.ok_or_else(|| table.mistake("listen", "should be an address and a port, as 127.0.0.1:8787"))?,
        api_token: api_token.map(Into::into),
        public_url: table.url("public_url", &["https", "http"])?.as_ref().map(secrets::public_form),
        shutdown_grace: Duration::from_secs(table.number("shutdown_seconds", 0..=3600)?.unwrap_or(10)),
    })
}

pub(super) fn rules(top: &Table<'_>) -> Read<Rules> {
    let (table, budgets) = (top.table("conversations")?, operations::budgets(&top.table("budgets")?)?);
    table.only(CONVERSATION_KEYS)?;
    let seconds = |key| Ok(table.number(key, 1..=WEEK)?.map(|seconds| SignedDuration::from_secs(seconds.into())));
    let default = Rules::default();
    Ok(Rules {
        on_busy: table.choice("on_busy")?.unwrap_or(default.on_busy),
        on_drift: table.choice("on_drift")?.unwrap_or(default.on_drift),
        on_restart: table.choice("on_restart")?.unwrap_or(default.on_restart),
        on_limit: table.choice("on_limit")?.unwrap_or(default.on_limit),
        queue_limit: table.number("queue_limit", 1..=1000)?.unwrap_or(default.queue_limit),
        silence_timeout: seconds("silence_seconds")?.unwrap_or(default.silence_timeout),
        approval_timeout: seconds("approval_seconds")?.unwrap_or(default.approval_timeout),
        timezone: operations::timezone(top)?,
        budgets,
    })
}

pub(super) fn pool(table: &Table<'_>) -> Read<Pool> {
    table.only(POOL_KEYS)?;
    Ok(Pool {
        max_processes: table.number("max_processes", 1..=1000)?.unwrap_or(8),
        idle: Duration::from_secs(table.number("idle_seconds", 1..=WEEK)?.unwrap_or(900).into()),
    })
}

pub(super) fn transcription(table: &Table<'_>, secrets: &mut Secrets) -> Read<Transcription> {
    table.only(TRANSCRIPTION_KEYS)?;
    let (base_url, api_key) = (table.url("base_url", &["http", "https"])?, table.text("api_key")?);
    let base_url = base_url.or_else(provider::openai_url).ok_or_else(|| table.mistake("base_url", "is missing"))?;
    secrets.add(api_key.as_deref().unwrap_or_default());
    secrets.add_url(&base_url);
    let (model, language) = (table.text("model")?.unwrap_or("whisper-1".into()), table.text("language")?);
    Ok(Transcription { base_url, api_key: api_key.map(Into::into), model, language })
}
