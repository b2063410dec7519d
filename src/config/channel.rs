//! `[channels.*]`.

use std::collections::HashSet;
use std::sync::Arc;

use threadline_channels::telegram::{self, Telegram};
use threadline_channels::{Channel, Proxy};

use super::table::{Read, Table};
use super::{Chats, Providers, Secrets};
use crate::conversation::Choice;
use crate::id::WEB;
use crate::text::Words;

pub(super) const COMMON_KEYS: &[&str] = &[
    "kind",
    "allow",
    "admins",
    "approvers",
    "groups",
    "provider",
    "on_busy",
    "on_drift",
    "proxy",
    "language",
    "transport",
    "api_url",
    "sends_per_second",
    "chat_sends_per_second",
];
pub(super) const TELEGRAM_KEYS: &[&str] = &["token", "poll_seconds"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Telegram,
}

impl Choice for Kind {
    const NAMES: &'static [(&'static str, Self)] = &[("telegram", Self::Telegram)];
}

#[derive(Clone, Copy, PartialEq)]
enum Transport {
    Poll,
}

impl Choice for Transport {
    const NAMES: &'static [(&'static str, Self)] = &[("poll", Self::Poll)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approvers {
    Admins,
    Allowed,
}

impl Choice for Approvers {
    const NAMES: &'static [(&'static str, Self)] = &[("admins", Self::Admins), ("allowed", Self::Allowed)];
}

#[derive(Clone)]
pub struct ChannelConfig {
    pub connection: Connection,
    pub allow: People,
    /// `None` is everyone in `allow`.
    pub admins: Option<People>,
    pub approvers: Approvers,
    pub groups: Vec<String>,
    pub chats: Chats,
}

/// The settings whose change reopens the channel.
#[derive(Clone, PartialEq)]
pub enum Connection {
    Telegram(telegram::Settings),
}

impl Connection {
    pub fn open(&self) -> reqwest::Result<Arc<dyn Channel>> {
        match self {
            Self::Telegram(settings) => Ok(Arc::new(Telegram::new(settings.clone())?)),
        }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Telegram(_) => "Telegram by long polling",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct People {
    pub ids: HashSet<String>,
    /// In lower case, without the `@`.
    pub names: HashSet<String>,
}

impl People {
    pub fn count(&self) -> usize {
        self.ids.len() + self.names.len()
    }
}

pub(super) fn read(
    name: &str,
    table: &Table<'_>,
    defaults: &Chats,
    providers: &mut Providers,
    secrets: &mut Secrets,
) -> Read<ChannelConfig> {
    if name == WEB {
        return Err(table.mistake("kind", "needs another table name: `web` is the gateway's own channel"));
    }
    let kind = table.kind(name);
    // A misspelt `kind` explains a missing one, but an unknown kind explains its unknown keys.
    if kind.is_ok() || table.has("token") {
        table.only(&[COMMON_KEYS, TELEGRAM_KEYS].concat())?;
    }
    let mut chats = defaults.clone();
    chats.words.language = table.choice("language")?.unwrap_or(chats.words.language);
    chats.rules.on_busy = table.choice("on_busy")?.unwrap_or(chats.rules.on_busy);
    chats.rules.on_drift = table.choice("on_drift")?.unwrap_or(chats.rules.on_drift);
    if table.text("provider")?.is_some() {
        chats.provider = providers.choose(table)?.0;
    }
    let connection = match kind? {
        Kind::Telegram => Connection::Telegram(telegram(table, chats.words, secrets)?),
    };
    Ok(ChannelConfig {
        connection,
        allow: people(table, "allow")?.unwrap_or_default(),
        admins: people(table, "admins")?,
        approvers: table.choice("approvers")?.unwrap_or(Approvers::Admins),
        groups: table.list("groups")?.unwrap_or_default(),
        chats,
    })
}

fn telegram(table: &Table<'_>, words: Words, secrets: &mut Secrets) -> Read<telegram::Settings> {
    let token = table.required("token", "the bot's token from @BotFather")?;
    if !token.chars().all(|c| c.is_ascii_alphanumeric() || ":_-".contains(c)) {
        return Err(table.mistake("token", "should look like 123456:ABC-def, as @BotFather gives it"));
    }
    secrets.add(&token);
    table.choice::<Transport>("transport")?;

    let mut settings = telegram::Settings::new(token.into());
    settings.api_url = table.url("api_url", &["http", "https"])?.map_or(settings.api_url, String::from);
    settings.proxy = proxy(table, secrets)?;
    settings.pace.overall = table.number("sends_per_second", 0.1..=1e6)?.unwrap_or(settings.pace.overall);
    settings.pace.per_chat = table.number("chat_sends_per_second", 0.1..=1e6)?.unwrap_or(settings.pace.per_chat);
    settings.poll_seconds = table.number("poll_seconds", 1..=50)?.unwrap_or(settings.poll_seconds);
    settings.menu = words.menu();
    Ok(settings)
}

fn proxy(table: &Table<'_>, secrets: &mut Secrets) -> Read<Proxy> {
    if table.text("proxy")?.is_some_and(|text| text.eq_ignore_ascii_case("direct")) {
        return Ok(Proxy::Direct);
    }
    let url = table.url("proxy", &["http", "https", "socks5", "socks5h"])?;
    url.iter().for_each(|url| secrets.add_url(url));
    Ok(url.map_or(Proxy::FromEnvironment, Proxy::Through))
}

fn people(table: &Table<'_>, key: &str) -> Read<Option<People>> {
    let Some(items) = table.list(key)? else { return Ok(None) };
    let mut people = People::default();
    // One variable often holds the whole list.
    for item in items.iter().flat_map(|item| item.split(',')).map(str::trim).filter(|item| !item.is_empty()) {
        match (item.parse::<u64>(), item.strip_prefix('@')) {
            (Ok(id), _) => people.ids.insert(id.to_string()),
            (_, Some(name)) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                people.names.insert(name.to_lowercase())
            }
            _ => return Err(table.mistake(key, "takes people's ids, as 1001, and usernames with their @, as \"@ada\"")),
        };
    }
    Ok(Some(people))
}
