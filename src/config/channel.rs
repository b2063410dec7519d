//! `[channels.*]`. Each platform says which keys of its own it has.

use std::collections::HashSet;

use threadline_channels::{Form, Key, Need, PLATFORMS, Platform, Proxy, Settings};

use super::chats::Chats;
use super::providers::Providers;
use super::table::{Read, Table};
use crate::model::{Choice, Secrets, WEB};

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
    pub platform: &'static Platform,
    pub settings: Settings,
    pub allow: People,
    /// `None` is everyone in `allow`.
    pub admins: Option<People>,
    pub approvers: Approvers,
    pub groups: Vec<String>,
    pub chats: Chats,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct People {
    pub ids: HashSet<String>,
    /// In lower case, without the `@`.
    pub names: HashSet<String>,
}

impl People {
    pub fn lists(&self, id: &str, names: &[String]) -> bool {
        self.ids.contains(id) || names.iter().any(|name| self.names.contains(name))
    }

    pub fn count(&self) -> usize {
        self.ids.len() + self.names.len()
    }
}

pub(super) fn read(
    name: &str,
    table: &Table<'_>,
    (defaults, public_url): (&Chats, Option<&str>),
    providers: &mut Providers,
    secrets: &mut Secrets,
) -> Read<ChannelConfig> {
    if name == WEB {
        return Err(table.mistake("kind", "needs another table name: `web` is the gateway's own channel"));
    }
    let keys_of = |platforms: &[Platform]| -> Vec<_> {
        platforms
            .iter()
            .flat_map(|platform| platform.keys)
            .map(|key| key.name)
            .chain(COMMON_KEYS.iter().copied())
            .collect()
    };
    // A misspelt `kind` explains a missing one, but an unknown kind explains its unknown keys.
    let platform = platform(name, table).or_else(|mistake| match table.has("kind") {
        true => Err(mistake),
        false => table.only(&keys_of(PLATFORMS)).and(Err(mistake)),
    })?;
    table.only(&keys_of(std::slice::from_ref(platform)))?;
    let mut chats = defaults.clone();
    chats.words.prefix = platform.command_prefix;
    chats.words.language = table.choice("language")?.unwrap_or(chats.words.language);
    chats.rules.on_busy = table.choice("on_busy")?.unwrap_or(chats.rules.on_busy);
    chats.rules.on_drift = table.choice("on_drift")?.unwrap_or(chats.rules.on_drift);
    if table.text("provider")?.is_some() {
        chats.provider = providers.choose(table)?.0;
    }
    let mut settings = settings(platform, table, secrets)?;
    settings.menu = chats.words.menu();
    settings.hook_url = public_url.filter(|_| settings.webhook).map(|url| format!("{url}/hooks/{name}"));
    if settings.webhook && platform.registers_webhook && public_url.is_none() {
        return Err(table.mistake("transport", "needs `public_url` under [server], which the platform is told"));
    }
    Ok(ChannelConfig {
        platform,
        settings,
        allow: people(platform, table, "allow")?.unwrap_or_default(),
        admins: people(platform, table, "admins")?,
        approvers: table.choice("approvers")?.unwrap_or(Approvers::Admins),
        groups: ids(table, "groups")?.unwrap_or_default(),
        chats,
    })
}

fn platform(name: &str, table: &Table<'_>) -> Read<&'static Platform> {
    let kinds: Vec<_> = PLATFORMS.iter().map(|platform| platform.kind).collect();
    Ok(&PLATFORMS[table.kind_among(name, &kinds)?])
}

fn settings(platform: &Platform, table: &Table<'_>, secrets: &mut Secrets) -> Read<Settings> {
    let mut settings = Settings::new(platform);
    let transports = [platform.outgoing_transport, "webhook"];
    settings.webhook = table.one_of("transport", &transports[..1 + usize::from(platform.has_webhook)])? == Some(1);
    for Key { name, about, need, form, .. } in platform.keys {
        if *need == Need::Always || *need == Need::ForWebhook && settings.webhook {
            table.required(name, about)?;
        }
        let value = match *form {
            Form::Text | Form::Secret(_) => table.text(name)?,
            Form::Flag => table.flag(name)?.map(|flag| flag.to_string()),
            Form::Number(least, most) => table.number(name, least..=most)?.map(|number| number.to_string()),
        };
        let Some(value) = value else { continue };
        if let Form::Secret(marks) = form {
            if marks.is_some_and(|marks| !value.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))) {
                return Err(table.mistake(name, format!("should be {about}")));
            }
            secrets.add(&value);
        }
        settings.values.insert(name, value);
    }
    settings.api_url = table.url("api_url", platform.api_schemes)?.map(String::from);
    settings.proxy = proxy(table, secrets)?;
    settings.pace.overall = table.number("sends_per_second", 0.1..=1e6)?.unwrap_or(settings.pace.overall);
    settings.pace.per_chat = table.number("chat_sends_per_second", 0.1..=1e6)?.unwrap_or(settings.pace.per_chat);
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

/// One variable often holds the whole list.
fn ids(table: &Table<'_>, key: &str) -> Read<Option<Vec<String>>> {
    let pieces = |items: Vec<String>| {
        items.join(",").split([',', '，']).map(str::trim).filter(|id| !id.is_empty()).map(String::from).collect()
    };
    Ok(table.list(key)?.map(pieces))
}

fn people(platform: &Platform, table: &Table<'_>, key: &str) -> Read<Option<People>> {
    let Some(items) = ids(table, key)? else { return Ok(None) };
    let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut people = People::default();
    for item in items {
        match ((platform.person)(&item), item.strip_prefix('@').filter(is_name)) {
            (Some(id), _) => people.ids.insert(id),
            (None, Some(name)) if platform.has_usernames => people.names.insert(name.to_lowercase()),
            _ => return Err(table.mistake(key, format!("takes {}", platform.people_hint))),
        };
    }
    Ok(Some(people))
}
