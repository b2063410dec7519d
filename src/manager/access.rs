//! Who may do what. Everything is denied by default.

use threadline_channels::Person;

use crate::config::{Approvers, ChannelConfig, Config, People};
use crate::conversation::{Rank, Sender};
use crate::store::{Batch, Store};

pub fn rank(store: &Store, config: &Config, channel: &str, sender: &Sender) -> Rank {
    let Sender::Person { id, .. } = sender else { return Rank::Admin };
    let among = |people: &People| {
        people.ids.contains(id) || people.names.iter().any(|name| store.pinned(channel, name).as_ref() == Some(id))
    };
    match config.channels.get(channel).filter(|channel| among(&channel.allow)) {
        None => Rank::Stranger,
        Some(channel) if channel.admins.as_ref().is_none_or(among) => Rank::Admin,
        Some(channel) if channel.approvers == Approvers::Allowed => Rank::Approver,
        Some(_) => Rank::Member,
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
