//! The platforms on all of their transports, each against a stand-in that refuses what the platform refuses.

mod chaos;
mod conformance;
mod dingtalk;
mod discord;
mod event_sender;
mod feishu;
mod matrix;
mod message_kinds;
mod outages;
mod outgoing;
mod particulars;
mod sdks;
mod slack;
mod telegram;
mod threads_and_commands;
mod wecom;

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use self::event_sender::EventSender;
use crate::support::{ADMIN, Gateway, Setup, eventually};

/// A message to the bot.
#[derive(Clone, Default)]
pub struct Said {
    pub user: i64,
    pub text: String,
    pub in_group: bool,
    pub mention: bool,
    pub topic: Option<u32>,
    /// `image`, `file`, `voice` or `sticker`, with the bytes.
    pub media: Option<(&'static str, Vec<u8>)>,
    pub quote: Option<Bubble>,
    /// These replace those of the platform's own message.
    pub fields: serde_json::Map<String, Value>,
}

pub fn said(text: &str) -> Said {
    Said { user: ADMIN, text: text.into(), ..Said::default() }
}

/// A client that keeps slashes for itself has its user type this.
fn with_exclamation_mark(text: &str) -> String {
    text.strip_prefix('/').map_or(text.into(), |command| format!("!{command}"))
}

/// Markdown with backslash escapes, as it shows.
fn shown_markdown(markdown: &str) -> String {
    let (mut shown, bare) = (String::new(), markdown.replace("**", "").replace('\u{200b}', ""));
    let mut chars = bare.chars();
    while let Some(c) = chars.next() {
        shown.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    shown
}

/// Grows with each call.
fn unique_micros() -> u64 {
    static LAST: Mutex<u64> = Mutex::new(0);
    let mut last = LAST.lock().unwrap();
    *last = (*last + 1).max(jiff::Timestamp::now().as_microsecond() as u64);
    *last
}

/// A message from the bot, as people see it.
#[derive(Clone, Debug, Default)]
pub struct Bubble {
    pub id: String,
    pub in_group: bool,
    pub topic: Option<u32>,
    /// A file's is its name, where the platform shows one.
    pub text: String,
    /// Labels, and what a press sends.
    pub buttons: Vec<(String, Value)>,
    pub file: Option<Vec<u8>>,
    pub image: bool,
}

impl Bubble {
    pub fn is_live(&self) -> bool {
        self.text.starts_with('⏳') && self.text.contains(" s · ")
    }
}

pub trait StandIn: Send + Sync {
    /// The keys of the channel's table, but for its transport and pace.
    fn table(&self) -> String;
    fn sender(&self) -> &EventSender;
    /// Returns the message's id.
    fn say(&self, said: &Said) -> String;
    fn press(&self, user: i64, bubble: &Bubble, value: &Value);
    fn bubbles(&self) -> Vec<Bubble>;
}

/// A gateway with the channel `main` on `platform`.
pub struct Room<P: ?Sized = dyn StandIn> {
    pub platform: Arc<P>,
    gateway: Gateway,
    read: Mutex<HashSet<String>>,
}

impl<P: StandIn + ?Sized> Room<P> {
    pub async fn open(platform: Arc<P>, keys: &str, setup: Setup) -> Self {
        let transport = if platform.sender().is_webhook() { "transport = 'webhook'" } else { "" };
        let tables = format!(
            "{}\n[transcription]\nbase_url = '${{MODEL_URL}}'\n[channels.main]\n{transport}\n{}\n{keys}\nchat_sends_per_second = 1000",
            setup.tables,
            platform.table()
        );
        let mut gateway = Gateway::prepare(setup.with(&tables)).await;
        let config =
            gateway.read("config.toml").replace("[server]", "[server]\npublic_url = 'https://bot.example.com'");
        gateway.write("config.toml", &config);
        platform.sender().reach(gateway.path("data/gateway.json"), "main");
        gateway.run().await;
        Self { platform, gateway, read: Mutex::default() }
    }

    pub async fn find(&self, what: &str, wanted: impl Fn(&Bubble) -> bool) -> Bubble {
        let found = eventually(async || self.platform.bubbles().into_iter().find(&wanted)).await;
        found.unwrap_or_else(|| panic!("never shown: {what:?} in {:#?}\n{}", self.texts(), self.gateway.read("log")))
    }

    /// Waits for a message with `text` that this method has not returned before.
    pub async fn sees(&self, text: &str) -> Bubble {
        let unread = |bubble: &Bubble| !self.read.lock().unwrap().contains(&bubble.id);
        let bubble = self.find(text, |bubble| unread(bubble) && !bubble.is_live() && bubble.text.contains(text)).await;
        self.read.lock().unwrap().insert(bubble.id.clone());
        bubble
    }

    pub async fn tell(&self, said: Said, answer: &str) -> Bubble {
        self.platform.say(&said);
        self.sees(answer).await
    }

    pub async fn ask(&self, text: &str, answer: &str) -> Bubble {
        self.tell(said(text), answer).await
    }

    pub fn press(&self, user: i64, bubble: &Bubble, label: &str) {
        let button = bubble.buttons.iter().find(|(name, _)| name == label);
        self.platform.press(user, bubble, &button.unwrap_or_else(|| panic!("no {label} on {bubble:?}")).1);
    }

    pub fn texts(&self) -> Vec<String> {
        self.platform.bubbles().into_iter().filter(|bubble| !bubble.is_live()).map(|bubble| bubble.text).collect()
    }

    pub fn count(&self, text: &str) -> usize {
        self.texts().iter().filter(|shown| shown.contains(text)).count()
    }
}

impl<P: ?Sized> Deref for Room<P> {
    type Target = Gateway;

    fn deref(&self) -> &Gateway {
        &self.gateway
    }
}

impl<P: ?Sized> DerefMut for Room<P> {
    fn deref_mut(&mut self) -> &mut Gateway {
        &mut self.gateway
    }
}
