//! Who may do what. Everything is denied by default.

use std::collections::BTreeSet;

use threadline_channels::{Address, Person};

use crate::config::{Approvers, ChannelConfig, Config, People};
use crate::model::{ConversationId, Rank, Sender};
use crate::store::{Batch, Store};

pub fn rank(store: &Store, config: &Config, channel: &str, sender: &Sender) -> Rank {
    let Sender::Person { id, .. } = sender else { return Rank::Admin };
    let among = |people: &People| {
        people.ids.contains(id) || people.names.iter().any(|name| store.pinned(channel, name).as_ref() == Some(id))
    };
    let Some(ChannelConfig { allow, admins, approvers, .. }) = config.channels.get(channel) else {
        return Rank::Stranger;
    };
    match among(allow) {
        true if admins.as_ref().is_none_or(among) => Rank::Admin,
        true if *approvers == Approvers::Allowed => Rank::Approver,
        true => Rank::Member,
        false if store.is_paired(channel, id) => Rank::Member,
        false => Rank::Stranger,
    }
}

fn person(id: &str) -> Sender {
    Sender::Person { id: id.into(), name: String::new() }
}

pub fn admin_ids(store: &Store, config: &Config, name: &str) -> BTreeSet<String> {
    let Some(channel) = config.channels.get(name) else { return BTreeSet::new() };
    let People { ids, names } = channel.admins.as_ref().unwrap_or(&channel.allow);
    let ids = names.iter().filter_map(|username| store.pinned(name, username)).chain(ids.iter().cloned());
    ids.filter(|id| rank(store, config, name, &person(id)) == Rank::Admin).collect()
}

/// Each admin of the channel whose direct chat is known, and that chat.
pub fn admins(store: &Store, config: &Config, name: &str) -> Vec<(Sender, ConversationId)> {
    let home = |id: &str| match config.channels.get(name)?.platform.chats_by_id {
        true => Some(ConversationId::new(name, &Address { chat: id.into(), ..Address::default() })),
        false => store.home(name, id),
    };
    admin_ids(store, config, name).iter().filter_map(|id| Some((person(id), home(id)?))).collect()
}

pub async fn note_home(store: &Store, chat: &ConversationId, person: &str) {
    if store.home(chat.channel(), person).is_none() {
        let mut batch = Batch::default();
        batch.home(chat, person);
        store.commit(batch).await;
    }
}

/// Ties a listed username to the first id that uses it, so that whoever takes the name later gets nothing with it.
pub async fn pin(store: &Store, name: &str, channel: &ChannelConfig, person: &Person) {
    let Some(username) = person.username.as_deref().map(str::to_lowercase) else { return };
    let listed = channel.admins.iter().chain([&channel.allow]).any(|people| people.names.contains(&username));
    if listed && store.pinned(name, &username).is_none() {
        let mut batch = Batch::default();
        batch.pin(name, &username, &person.id);
        store.commit(batch).await;
    }
}
