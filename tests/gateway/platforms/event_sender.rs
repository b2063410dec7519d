//! Delivers a stand-in's events in order, by webhook or socket, again and again until each is acknowledged.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use threadline_channels::Loose;

use crate::support::until;

/// A request's headers and body.
pub type SignedRequest = (Vec<(&'static str, String)>, String);
type Signer = Box<dyn Fn(&Value) -> Option<SignedRequest> + Send + Sync>;

#[derive(Default)]
pub struct Events {
    pub waiting: VecDeque<Value>,
    pub all: Vec<Value>,
    pub connections: usize,
    pub pings: usize,
    /// The connections up to this one hear and say nothing.
    pub dead: usize,
    pub conditions: Conditions,
}

/// What is wrong with the bot, on the platforms whose stand-ins look at this.
#[derive(Default)]
pub struct Conditions {
    pub revoked: bool,
    /// A scope, or an intent.
    pub lacks_right: bool,
    pub removed_from_group: bool,
    /// What is said goes into the history alone.
    pub events_expire: bool,
    /// How many sends or reads of history to refuse, each with a pause of a second.
    pub rate_limits: usize,
    pub paused_until: Option<Instant>,
    /// The requests that came during such a pause.
    pub too_early: usize,
}

impl Conditions {
    pub fn is_rate_limited(&mut self) -> bool {
        let paused = self.paused_until.is_some_and(|end| end > Instant::now());
        self.too_early += usize::from(paused);
        if !paused && self.rate_limits > 0 {
            (self.rate_limits, self.paused_until) =
                (self.rate_limits - 1, Some(Instant::now() + Duration::from_secs(1)));
            return true;
        }
        paused
    }
}

#[derive(Clone, Default)]
pub struct EventSender {
    events: Arc<Mutex<Events>>,
    sign: Arc<OnceLock<Signer>>,
    /// The file that says where the gateway listens, which changes with each start, and the channel's name.
    endpoint: Arc<OnceLock<(PathBuf, String)>>,
}

impl EventSender {
    pub fn events(&self) -> MutexGuard<'_, Events> {
        self.events.lock().unwrap()
    }

    /// `sign` gives `None` while no webhook is registered.
    pub fn use_webhook(&self, sign: impl Fn(&Value) -> Option<SignedRequest> + Send + Sync + 'static) {
        assert!(self.sign.set(Box::new(sign)).is_ok());
        let sender = self.clone();
        tokio::spawn(async move {
            loop {
                let signed = sender.sign(&sender.next().await);
                match sender.post(signed).await {
                    Some((200, _)) => sender.acknowledged(),
                    _ => tokio::time::sleep(Duration::from_millis(20)).await,
                }
            }
        });
    }

    pub fn is_webhook(&self) -> bool {
        self.sign.get().is_some()
    }

    pub fn sign(&self, event: &Value) -> Option<SignedRequest> {
        self.sign.get()?(event)
    }

    pub fn reach(&self, endpoint: PathBuf, channel: &str) {
        self.endpoint.set((endpoint, channel.into())).unwrap();
    }

    pub fn route(&self) -> String {
        format!("/hooks/{}", self.endpoint.get().unwrap().1)
    }

    /// The platforms wait three seconds.
    pub async fn post(&self, signed: Option<SignedRequest>) -> Option<(u16, Value)> {
        let (headers, body) = signed?;
        let endpoint: Value = serde_json::from_slice(&std::fs::read(&self.endpoint.get()?.0).ok()?).ok()?;
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        let request = client.post(endpoint["url"].text().to_owned() + &self.route()).timeout(Duration::from_secs(3));
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        let response = request.header("content-type", "application/json").body(body).send().await.ok()?;
        Some((response.status().as_u16(), response.json().await.ok()?))
    }

    pub fn push(&self, event: Value) {
        let mut events = self.events();
        events.all.push(event.clone());
        events.waiting.push_back(event);
    }

    pub async fn next(&self) -> Value {
        loop {
            if let Some(event) = self.events().waiting.front() {
                return event.clone();
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    pub fn acknowledged(&self) {
        self.events().waiting.pop_front();
    }

    /// For where two connections may both have carried it.
    pub fn acknowledge(&self, event: &Value) {
        self.events().waiting.pop_front_if(|first| first == event);
    }

    pub async fn settled(&self) {
        until("every event is acknowledged", || self.events().waiting.is_empty()).await;
    }

    pub fn redeliver(&self) {
        let events = &mut *self.events();
        events.waiting.extend(events.all.iter().flat_map(|event| [event.clone(), event.clone()]));
    }

    /// Numbers a new connection.
    pub fn connected(&self) -> usize {
        let mut events = self.events();
        events.connections += 1;
        events.connections
    }

    /// Never returns on a connection that has died without a word.
    pub async fn alive(&self, connection: usize) {
        if connection <= self.events().dead {
            std::future::pending().await
        }
    }
}
