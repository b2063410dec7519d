//! What a channel has received, checked for access and turned into events.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use threadline_channels::{Address, Closed, Content, Health, Inbound, Person, Quote, Sink};
use tokio::sync::Notify;

use super::forwarded;
use super::pairing::Application;
use super::state::{DedupKey, Manager};
use crate::config::ChannelConfig;
use crate::model::{
    Actor, AdminNotice, ConversationId, DraftId, Event, FileNotice, Input, MessageFate, Outgoing, OutgoingId,
    PendingDownloads, Post, Rank, Receipt, Refusal, Source, StoreNotice, Trace, Verdict, Write, asks_to_stop,
    with_slash,
};
use crate::store::{Batch, Seen};
use crate::sync::lock;

/// So that strangers can fill neither the disk nor the send budget. One who is not told now is told next time.
const STRANGERS_TOLD_PER_MINUTE: u32 = 20;
/// A conversation numbers its outbox from 1, so this place is free even if the stranger is let in later.
const STRANGER_NOTICE: OutgoingId = OutgoingId(0);

#[derive(Clone)]
pub(super) struct Intake {
    manager: Arc<Manager>,
    pub channel: String,
    pub setup_changed: Arc<Notify>,
    /// When the minute began, and how many have been told in it.
    told: Arc<Mutex<(Instant, u32)>>,
}

#[async_trait]
impl Sink for Intake {
    async fn accept(&self, mut batch: Vec<Inbound>) -> Result<(), Closed> {
        if batch.is_empty() {
            return Ok(());
        }
        let prefix = self.manager.config().chats_on(&self.channel).words.prefix;
        for inbound in &mut batch {
            if let Content::Text(text) = &mut inbound.content
                && let Some(command) = with_slash(text, prefix)
            {
                *text = command;
            }
        }
        let (store, open) =
            (&self.manager.store, self.manager.delivery.open_channels.borrow().get(&self.channel).cloned());
        let only_chance = open.is_some_and(|open| !open.channel.redelivers()).then(|| batch.clone());
        // The agent may be what is filling the disk.
        let begun = store.trouble().is_none()
            || batch.iter().all(
                |inbound| matches!(&inbound.content, Content::Text(text) | Content::Press(text) if asks_to_stop(text)),
            );
        if begun {
            // It is a task of its own, since what follows each commit has to happen even if nobody waits any more.
            let intake = self.clone();
            if let Ok(taken) = store.unless_stalled(tokio::spawn(async move { intake.take(batch).await })).await {
                return taken.unwrap_or(Err(Closed));
            }
        }
        for inbound in only_chance.ok_or(Closed)? {
            self.ask_to_send_again(inbound, begun).await;
        }
        Ok(())
    }

    fn groups(&self) -> Vec<String> {
        self.manager.config().channels.get(&self.channel).map(|channel| channel.groups.clone()).unwrap_or_default()
    }

    async fn allows(&self, person: &str) -> bool {
        self.manager.roster(&self.manager.config(), &self.channel).await.0.contains_key(person)
    }

    fn setup_changed(&self) {
        self.setup_changed.notify_one();
    }

    fn health(&self, health: Health) {
        let mut healths = lock(&self.manager.healths);
        let condition = healths.entry(self.channel.clone()).or_default();
        // A platform's own words can repeat a credential.
        let health = match health {
            Health::Down(why) => Health::Down(
                condition.last_error.insert((Timestamp::now(), self.manager.config().secrets.filter(why))).1.clone(),
            ),
            other => other,
        };
        match (&health, condition.down_since) {
            (Health::Down(_), None) => {
                let since = *condition.down_since.insert(Timestamp::now());
                tokio::spawn(Arc::clone(&self.manager).report_outage(self.channel.clone(), since));
            }
            (Health::Down(_), Some(_)) => {}
            _ => condition.down_since = None,
        }
        if condition.health.replace(health.clone()).as_ref() != Some(&health) {
            match health {
                Health::Connected(account) => {
                    tracing::info!("channel {}: connected as {account}", self.channel);
                    if !condition.problems.is_empty() {
                        self.setup_changed();
                    }
                }
                Health::Down(why) => tracing::warn!("channel {}: {why}; retrying", self.channel),
                _ => {}
            }
        }
    }
}

impl Intake {
    pub fn new(manager: Arc<Manager>, channel: String) -> Self {
        Self { manager, channel, setup_changed: Arc::default(), told: Arc::new(Mutex::new((Instant::now(), 0))) }
    }

    async fn take(&self, batch: Vec<Inbound>) -> Result<(), Closed> {
        let (store, config) = (&self.manager.store, self.manager.config());
        let channel = config.channels.get(&self.channel).ok_or(Closed)?;
        let (mut commits, mut joined) = (Vec::new(), Batch::default());
        for (inbound, other_keys) in self.join_forwards(batch).await {
            let Address { chat, topic, route } = inbound.address.clone();
            // A chat that has moved keeps its conversations, under the id that it had.
            let former = if inbound.in_group { store.former(&self.channel, &chat).await } else { None };
            let known_as = former.unwrap_or(chat.clone());
            let listed = !inbound.in_group || [&chat, &known_as].iter().any(|chat| channel.groups.contains(chat));
            let id = ConversationId::new(&self.channel, &Address { chat: known_as, topic, route: None });
            if let Content::Moved(new) = &inbound.content {
                if listed || store.knows(&id).await {
                    self.follow_move(&chat, new).await;
                }
                continue;
            }
            self.manager.pin(&self.channel, channel, &inbound.sender).await;
            let sender = Actor::Person { id: inbound.sender.id.clone(), name: inbound.sender.name.clone() };
            let (person, rank) =
                (inbound.sender.clone(), self.manager.roster(&config, &self.channel).await.rank(&sender));
            let calls_bot =
                inbound.mentions_bot || matches!(&inbound.content, Content::Text(text) if text.starts_with('/'));
            let to_bot = !inbound.in_group || calls_bot || inbound.quote.as_ref().is_some_and(|quote| quote.from_bot);
            match rank {
                // What strangers say to each other is none of the gateway's business.
                Rank::Stranger if to_bot => self.trace(person.clone(), &id, MessageFate::NotAllowed, None),
                Rank::Member | Rank::Approver | Rank::Admin if !listed => {
                    self.trace(person.clone(), &id, MessageFate::GroupNotListed, None)
                }
                _ => {}
            }
            match (rank, listed) {
                (Rank::Stranger, _) if !inbound.in_group => self.meet_stranger(&id, route, &inbound.sender).await,
                (Rank::Stranger, _) => {}
                // A chat that was answered until now, as a direct one before a third person joined, is told why that ends.
                (_, false) if calls_bot || store.knows(&id).await => {
                    let notice = AdminNotice::UnlistedGroup { id: chat.clone(), channel: self.channel.clone() };
                    self.turn_away_once(&id, route, ("groups", &chat), notice).await;
                }
                (_, false) => {}
                (rank, true) => {
                    if rank == Rank::Admin && !inbound.in_group && !channel.platform.chats_by_id {
                        self.manager.note_home(&id, &inbound.sender.id).await;
                    }
                    let dedup = Some(DedupKey { key: inbound.key.clone(), digest: None, route });
                    let event = self.event(&id, sender, inbound).await;
                    other_keys
                        .iter()
                        .for_each(|key| joined.seen(&id, key, Seen { at: Timestamp::now(), answered: None }));
                    let if_ignored = match &event {
                        Some(Event::Input(input)) if input.overheard => Some(MessageFate::NoMention),
                        Some(Event::Input(Input { series: None, .. })) => Some(MessageFate::Unusable),
                        Some(Event::Unusable { .. }) => {
                            self.trace(person.clone(), &id, MessageFate::Unusable, None);
                            None
                        }
                        _ => None,
                    };
                    commits.extend(event.map(|event| (self.manager.submit(&id, event, dedup), person, id, if_ignored)));
                }
            }
        }
        for (commit, person, id, if_ignored) in commits {
            let Some(Receipt { verdict, input, .. }) = commit.await.map_err(|_| Closed)? else { continue };
            let fate = match verdict {
                Verdict::Ignored => if_ignored,
                Verdict::NotSubmitted(Refusal::OverBudget) => Some(MessageFate::OverBudget),
                Verdict::NotSubmitted(_) | Verdict::Invalid => Some(MessageFate::Refused),
                Verdict::Command => Some(MessageFate::Command),
                Verdict::Started | Verdict::Steered | Verdict::Queued(_) => {
                    input.map(|_| MessageFate::Queued).or(if_ignored)
                }
            };
            fate.into_iter().for_each(|fate| self.trace(person.clone(), &id, fate, input));
        }
        store.commit(joined).await;
        Ok(())
    }

    fn trace(&self, person: Person, chat: &ConversationId, fate: MessageFate, draft: Option<DraftId>) {
        self.manager.traces.add(person, Trace { at: Timestamp::now(), chat: chat.clone(), fate, draft, times: 1 });
    }

    async fn join_forwards(&self, batch: Vec<Inbound>) -> Vec<(Inbound, Vec<String>)> {
        if !batch.iter().any(|inbound| matches!(inbound.content, Content::Forwarded(_))) {
            return batch.into_iter().map(|inbound| (inbound, Vec::new())).collect();
        }
        // What has been taken already must not come again as a part of something new.
        let (mut fresh, mut keys) = (Vec::new(), HashSet::new());
        for inbound in batch {
            let mut address = inbound.address.clone();
            address.chat = self.manager.store.former(&self.channel, &address.chat).await.unwrap_or(address.chat);
            let seen = self.manager.store.seen(&ConversationId::new(&self.channel, &address), &inbound.key).await;
            fresh.extend((seen.is_none() && keys.insert(inbound.key.clone())).then_some(inbound));
        }
        forwarded::join(fresh)
    }

    /// Strangers and unlisted groups get no answer, since the one that they would get has to be stored.
    async fn ask_to_send_again(&self, inbound: Inbound, in_doubt: bool) {
        let Inbound { address, sender, in_group, key, message_id, .. } = inbound;
        let (manager, config) = (&self.manager, self.manager.config());
        let id = ConversationId::new(&self.channel, &address);
        let listed = !in_group
            || config.channels.get(&self.channel).is_some_and(|channel| channel.groups.contains(&address.chat));
        let allowed = listed && manager.roster(&config, &self.channel).await.0.contains_key(&sender.id);
        if allowed && !matches!(manager.store.unless_stalled(manager.store.seen(&id, &key)).await, Ok(Some(_))) {
            tracing::warn!(conversation = %id, "a message could not be stored, and its sender is asked to send it again");
            manager.delivery.send_unstored(
                &id,
                address.route,
                Some(message_id),
                StoreNotice::SendAgain { in_doubt }.into(),
            );
        }
    }

    async fn event(&self, id: &ConversationId, sender: Actor, inbound: Inbound) -> Option<Event> {
        let Inbound {
            in_group,
            message_id: message,
            content,
            mentions_bot,
            mut quote,
            files,
            series,
            topic_root,
            address,
            unread,
            ..
        } = inbound;
        let (store, mut quoted_in) = (&self.manager.store, id.clone());
        // What a thread is about is context for its first message.
        if let Some(root) = topic_root.filter(|_| quote.is_none())
            && !store.knows(id).await
        {
            quote.insert(Quote::default()).id = root;
            quoted_in = ConversationId::new(&self.channel, &Address { topic: None, ..address });
        }
        let own_copy = match &quote {
            Some(quote) => store.copy(&quoted_in, &quote.id).await,
            None => None,
        };
        let to_bot = mentions_bot || own_copy.is_some() || quote.as_ref().is_some_and(|quote| quote.from_bot);
        let overheard = in_group && !to_bot;
        let forwarded = matches!(content, Content::Forwarded(_));
        Some(match content {
            Content::Text(text) | Content::Forwarded(text) => {
                let quoted = own_copy.or_else(|| quote.as_ref()?.text.clone());
                let lookup = quote.as_ref().filter(|_| quoted.is_none()).map(|quote| quote.id.clone());
                let downloads = PendingDownloads {
                    files,
                    quote: lookup,
                    unread: unread || quote.as_ref().is_some_and(|quote| quote.unread),
                    quoted_files: quote.map(|quote| quote.files).unwrap_or_default(),
                };
                let (source, quote) = (Source::Message(message), quoted);
                Event::Input(Input {
                    source,
                    forwarded,
                    in_group,
                    overheard,
                    quote,
                    downloads,
                    series,
                    ..Input::new(sender, text)
                })
            }
            Content::Press(text) => {
                Event::Input(Input { source: Source::Button(message), in_group, ..Input::new(sender, text) })
            }
            Content::Edited(text) => Event::Edited { message, text },
            _ if overheard => return None,
            Content::Encrypted => Event::Unusable { message, why: FileNotice::Encrypted },
            Content::KeyMissing => Event::Unusable { message, why: FileNotice::KeyMissing },
            content => {
                let withheld = content == Content::Withheld;
                if withheld {
                    tracing::error!(
                        "channel {}: a message was withheld, since the monthly quota is spent",
                        self.channel
                    );
                }
                Event::Unusable { message, why: FileNotice::Unusable { withheld } }
            }
        })
    }

    async fn follow_move(&self, old: &str, new: &str) {
        tracing::info!(
            "channel {}: the group {old} is now {new}; its conversation goes on under the old id",
            self.channel
        );
        let mut batch = Batch::default();
        batch.moved(&self.channel, old, new);
        self.manager.store.commit(batch).await;
    }

    /// A stranger gets one code an hour, or while too many wait, their id alone.
    async fn meet_stranger(&self, id: &ConversationId, route: Option<String>, person: &Person) {
        let _pairing = self.manager.pairing.lock().await;
        match self.manager.application(id, person).await {
            Application::Waiting => {}
            Application::Closed => {
                let notice = AdminNotice::Stranger { id: person.id.clone(), channel: self.channel.clone() };
                self.turn_away_once(id, route, ("allow", &person.id), notice).await
            }
            Application::New(guest) if self.may_tell_another() => {
                let mut batch = Batch::default();
                batch.applicant(&guest, true);
                self.turn_away(
                    id,
                    route,
                    batch,
                    AdminNotice::PairingOffer { id: person.id.clone(), code: guest.code.clone() },
                )
                .await;
                self.manager.present_applicant(&guest).await;
            }
            Application::New(_) => {}
        }
    }

    /// Says which id is missing from which list.
    async fn turn_away_once(
        &self,
        id: &ConversationId,
        route: Option<String>,
        (list, missing): (&str, &str),
        notice: AdminNotice,
    ) {
        let key = format!("stranger/{missing}");
        if self.manager.store.seen(id, &key).await.is_none() && self.may_tell_another() {
            tracing::info!("channel {}: turned away the id {missing}, which is not in `{list}`", self.channel);
            let mut batch = Batch::default();
            batch.seen(id, &key, Seen { at: Timestamp::now(), answered: None });
            self.turn_away(id, route, batch, notice).await;
        }
    }

    /// Nothing that was written is stored.
    async fn turn_away(&self, id: &ConversationId, route: Option<String>, mut batch: Batch, notice: AdminNotice) {
        route.iter().for_each(|route| batch.route(id, route));
        batch.write(id, Write::Outgoing(STRANGER_NOTICE, Outgoing::Post(Post::notice(notice))));
        self.manager.store.commit(batch).await;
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

impl Manager {
    async fn note_home(&self, chat: &ConversationId, person: &str) {
        if self.store.home(chat.channel(), person).await.is_none() {
            let mut batch = Batch::default();
            batch.home(chat, person);
            self.store.commit(batch).await;
        }
    }

    /// Ties a listed username to the first id that uses it, so that whoever takes the name later gets nothing with it.
    async fn pin(&self, name: &str, channel: &ChannelConfig, person: &Person) {
        let Some(username) = person.username.as_deref().map(str::to_lowercase) else { return };
        let listed = channel.admins.iter().chain([&channel.allow]).any(|people| people.names.contains(&username));
        if listed && self.store.pinned(name, &username).await.is_none() {
            let mut batch = Batch::default();
            batch.pin(name, &username, &person.id);
            self.store.commit(batch).await;
            self.rosters.forget().await;
        }
    }
}
