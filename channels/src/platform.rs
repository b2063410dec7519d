//! What a platform needs from the config, as data, so that the gateway names none of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::channel::Channel;
use crate::net::Proxy;
use crate::outbound::Pace;

#[non_exhaustive]
pub struct Platform {
    pub kind: &'static str,
    /// The name of the transport that needs no public address. The other is `webhook`.
    pub outgoing_transport: &'static str,
    /// Whether the channel tells the platform its webhook's address itself, and so must know it.
    pub registers_webhook: bool,
    pub keys: &'static [Key],
    pub pace: Pace,
    /// A person's id in its one spelling, if `typed` is one.
    pub person: fn(typed: &str) -> Option<String>,
    /// What `allow` takes, for a message about a mistake.
    pub people_hint: &'static str,
    pub has_usernames: bool,
    /// Whether a person's or group's id is enough to write there, with no message from there first.
    pub chats_by_id: bool,
    pub open: fn(Settings) -> reqwest::Result<Arc<dyn Channel>>,
    /// Makes a new app, for whoever opens the link that it shows.
    pub create_app: Option<CreateApp>,
    pub has_webhook: bool,
    /// What `api_url` may begin with.
    pub api_schemes: &'static [&'static str],
    /// What people type before a command's name. Some clients keep whatever begins with a slash.
    pub command_prefix: char,
    /// What to do on the platform before there are credentials, for `init` to print.
    pub first_steps: &'static str,
}

pub(crate) const WEB_SCHEMES: &[&str] = &["http", "https"];

pub type CreateApp = fn(Settings, ShowLink) -> futures_util::future::BoxFuture<'static, Result<NewApp, String>>;
pub type ShowLink = Box<dyn Fn(&str) + Send + Sync>;

#[non_exhaustive]
pub struct NewApp {
    /// As [`Settings::values`].
    pub values: BTreeMap<&'static str, String>,
    /// The id of the person who made it.
    pub owner: Option<String>,
    /// If it is not at the platform's usual address.
    pub api_url: Option<String>,
}

#[non_exhaustive]
pub struct Key {
    pub name: &'static str,
    /// What it is and where to get it.
    pub about: &'static str,
    pub need: Need,
    pub form: Form,
    /// What follows the platform's kind in the name of the environment variable that `init` keeps a secret in.
    pub variable: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Always,
    ForWebhook,
    Optional,
}

#[derive(Clone, Copy)]
pub enum Form {
    Text,
    /// With the characters that it may hold besides ASCII letters and digits, if they are limited.
    Secret(Option<&'static str>),
    Flag,
    Number(u32, u32),
}

impl Key {
    pub(crate) const fn new(name: &'static str, need: Need, form: Form, about: &'static str) -> Self {
        Self { name, about, need, form, variable: name }
    }

    pub(crate) const fn in_variable(self, variable: &'static str) -> Self {
        Self { variable, ..self }
    }
}

/// A change of any of these reopens the channel. It has no `Debug`, since it holds secrets.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    pub webhook: bool,
    /// Where the platform reaches the webhook, if the gateway knows.
    pub hook_url: Option<String>,
    pub api_url: Option<String>,
    pub proxy: Proxy,
    pub pace: Pace,
    /// The command menu: names without the slash, and descriptions.
    pub menu: Vec<(String, String)>,
    /// By the names of [`Platform::keys`], and in their forms.
    pub values: BTreeMap<&'static str, String>,
}

impl Settings {
    pub fn new(platform: &Platform) -> Self {
        Self {
            webhook: false,
            hook_url: None,
            api_url: None,
            proxy: Proxy::default(),
            pace: platform.pace,
            menu: Vec::new(),
            values: BTreeMap::new(),
        }
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }

    pub(crate) fn or<T: std::str::FromStr>(&self, key: &str, default: T) -> T {
        self.values.get(key).and_then(|value| value.parse().ok()).unwrap_or(default)
    }

    pub(crate) fn base(&self, default: &str) -> String {
        self.api_url.as_deref().unwrap_or(default).trim_end_matches('/').to_owned()
    }
}
