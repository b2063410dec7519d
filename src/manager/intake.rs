//! What a channel has received, checked for access and turned into events.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use threadline_channels::{Closed, Content, Health, Inbound, Sink};

use super::{Healths, Manager, Once, access};
use crate::config::Config;
use crate::conversation::{Event, Input, Outgoing, Post, Rank, Sender, Source, Write};
use crate::id::ConversationId;
use crate::store::{Batch, Seen};
use crate::sync::lock;

/// So that strangers can fill neither the disk nor the send budget. One who is not told now is told next time.
const STRANGERS_TOLD_PER_MINUTE: u32 = 20;
/// A conversation numbers its outbox from 1, so this place is free even if the stranger is let in later.
const STRANGER_NOTICE: u64 = 0;

pub(super) struct Intake {
    manager: Arc<Manager>,
    channel: String,
    healths: Healths,
    /// When the minute began, and how many have been told in it.
    told: Mutex<(Instant, u32)>,
}

#[async_trait]
impl Sink for Intake {
    async fn accept(&self, batch: Vec<Inbound>) -> Result<(), Closed> {
        let (store, config) = (&self.manager.store, self.manager.config());
        let channel = config.channels.get(&self.channel).ok_or(Closed)?;
        let mut commits = Vec::new();
        for Inbound { key, address, sender, message_id, content, .. } in batch {
            let id = ConversationId::new(&self.channel, &address);
            access::pin(store, &self.channel, channel, &sender).await;
            let person = Sender::Person { id: sender.id.clone(), name: sender.name };
            if access::rank(store, &config, &self.channel, &person) == Rank::Stranger {
                self.turn_away(&id, &sender.id, &config).await;
                continue;
            }
            let input = |text, source, forwarded| {
                Event::Input(Input { text, sender: person, source, forwarded, ..Input::default() })
            };
            let event = match content {
                Content::Text(text) => input(text, Source::Message(message_id), false),
                Content::Forwarded(text) => input(text, Source::Message(message_id), true),
                Content::Press(command) => input(command, Source::Button(message_id), false),
                _ => Event::Unreadable(message_id),
            };
            commits.push(self.manager.submit(&id, event, Some(Once { key, digest: None })));
        }
        for commit in commits {
            commit.await.map_err(|_| Closed)?;
        }
        Ok(())
    }

    fn health(&self, health: Health) {
        if lock(&self.healths).insert(self.channel.clone(), Some(health.clone())).flatten().as_ref() != Some(&health) {
            match health {
                Health::Connected(account) => tracing::info!("channel {}: connected as {account}", self.channel),
                Health::Down(why) => tracing::warn!("channel {}: {why}; retrying", self.channel),
                _ => {}
            }
        }
    }
}

impl Intake {
    pub fn new(manager: Arc<Manager>, channel: String, healths: Healths) -> Self {
        Self { manager, channel, healths, told: Mutex::new((Instant::now(), 0)) }
    }

    /// Tells a stranger their id, once. Nothing that they wrote is stored.
    async fn turn_away(&self, id: &ConversationId, person: &str, config: &Config) {
        let (store, key) = (&self.manager.store, format!("stranger/{person}"));
        if store.seen(id, &key).is_some() || !self.may_tell_another() {
            return;
        }
        tracing::info!("channel {}: turned away the id {person}, which is not in `allow`", self.channel);
        let text = config.chats_on(&self.channel).words.stranger(person, &self.channel);
        let mut batch = Batch::default();
        batch.seen(id, &key, &Seen { at: Timestamp::now(), answered: None });
        batch.write(id, &Write::Outgoing(STRANGER_NOTICE, Outgoing::Post(Post { text, ..Post::default() })));
        store.commit(batch).await;
        self.manager.delivery.wake(id, STRANGER_NOTICE);
    }

    fn may_tell_another(&self) -> bool {
        let mut told = lock(&self.told);
        if told.0.elapsed() > Duration::from_secs(60) {
            *told = (Instant::now(), 0);
        }
        told.1 += 1;
        told.1 <= STRANGERS_TOLD_PER_MINUTE
    }
}
