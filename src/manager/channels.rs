//! Keeps the open channels in step with the config.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use threadline_channels::{Health, Hook, HookError, Settings, Sink, describe_error};
use tokio_util::task::AbortOnDropHandle;

use super::intake::Intake;
use super::state::Manager;
use crate::config::Config;
use crate::delivery::OpenChannel;
use crate::sync::lock;

/// A platform's kind, and what the channel was opened with.
type Connection = (&'static str, Settings);

pub struct Channels {
    manager: Arc<Manager>,
    listeners: HashMap<String, (Connection, AbortOnDropHandle<()>)>,
}

impl Channels {
    pub fn new(manager: Arc<Manager>) -> Self {
        Self { manager, listeners: HashMap::new() }
    }

    /// Receives until it is dropped. Sending goes on after that.
    pub async fn run(mut self) {
        let mut current = self.manager.config.clone();
        loop {
            let config = Arc::clone(&current.borrow_and_update());
            self.follow(&config).await;
            if current.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    async fn follow(&mut self, config: &Config) {
        let unchanged = |name: &str, (kind, settings): &Connection| {
            config
                .channels
                .get(name)
                .is_some_and(|channel| channel.platform.kind == *kind && channel.settings == *settings)
        };
        // The old poller must be gone before a new one starts, or each would cut the other off.
        for (_, (_, listener)) in
            self.listeners.extract_if(|name, (connection, _)| !unchanged(name, connection)).collect::<Vec<_>>()
        {
            listener.abort();
            let _ = listener.await;
        }
        let open_channels = &self.manager.delivery.open_channels;
        open_channels.send_modify(|open_channels| open_channels.retain(|name, _| config.channels.contains_key(name)));
        lock(&self.manager.intakes).retain(|name, _| config.channels.contains_key(name));
        lock(&self.manager.healths).retain(|name, _| config.channels.contains_key(name));

        for (name, channel) in &config.channels {
            if self.listeners.contains_key(name) {
                continue;
            }
            {
                let mut healths = lock(&self.manager.healths);
                let condition = healths.entry(name.clone()).or_default();
                (condition.health, condition.problems) = (None, Vec::new());
            }
            let intake = Arc::new(Intake::new(Arc::clone(&self.manager), name.clone()));
            lock(&self.manager.intakes).insert(name.clone(), intake.clone());
            match (channel.platform.open)(channel.settings.clone()) {
                Ok(opened) => {
                    opened.use_storage(self.manager.store.of_channel(name));
                    open_channels.send_modify(|open_channels| {
                        let pacer = open_channels
                            .get(name)
                            .map(|open_channel| Arc::clone(&open_channel.pacer))
                            .unwrap_or_default();
                        open_channels.insert(name.clone(), OpenChannel { channel: Arc::clone(&opened), pacer });
                    });
                    let listener =
                        AbortOnDropHandle::new(tokio::spawn(listen(opened, intake, Arc::clone(&self.manager))));
                    self.listeners.insert(name.clone(), ((channel.platform.kind, channel.settings.clone()), listener));
                }
                Err(error) => intake.health(Health::Down(describe_error(error))),
            }
        }
    }
}

impl Manager {
    /// `None` if no channel of that name has a webhook.
    pub async fn hook(&self, name: &str, hook: Hook<'_>) -> Option<Result<serde_json::Value, HookError>> {
        self.config().channels.get(name).filter(|channel| channel.settings.webhook)?;
        // The channel may be about to open.
        let open_channel = tokio::time::timeout(Duration::from_secs(2), self.delivery.open_channel(name)).await.ok();
        let intake = lock(&self.intakes).get(name).cloned();
        Some(match open_channel.zip(intake) {
            Some((open_channel, intake)) => open_channel.channel.hook(hook, &*intake).await,
            None => Err(HookError::Unavailable),
        })
    }
}

/// A listener returns when the gateway could not take a batch. That batch is unconfirmed, so it will come again.
async fn listen(channel: Arc<dyn threadline_channels::Channel>, intake: Arc<Intake>, manager: Arc<Manager>) {
    let receive = async {
        loop {
            channel.listen(&*intake).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
            manager.intake_resumed().await;
        }
    };
    tokio::join!(receive, manager.watch_setup(&*channel, &intake));
}
