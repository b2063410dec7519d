//! Who has which rank on each channel: the config's lists, with the pinned usernames and the paired people.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};

use threadline_channels::Address;

use crate::config::{Approvers, ChannelConfig, Config, People};
use crate::model::{ConversationId, Rank, Roster};
use crate::store::Store;
use crate::sync::lock;

/// A roster, with the config that it was made from.
type Cached = (Weak<Config>, Arc<Roster>);

/// Each channel's roster.
#[derive(Default)]
pub struct Rosters(Mutex<HashMap<String, Cached>>);

impl Rosters {
    pub fn get(&self, store: &Store, config: &Arc<Config>, channel: &str) -> Arc<Roster> {
        let mut rosters = lock(&self.0);
        if let Some((_, roster)) =
            rosters.get(channel).filter(|(made_from, _)| made_from.as_ptr() == Arc::as_ptr(config))
        {
            return Arc::clone(roster);
        }
        let roster = Arc::new(roster_of(store, config, channel));
        rosters.insert(channel.into(), (Arc::downgrade(config), Arc::clone(&roster)));
        roster
    }

    /// Call it after committing a change to who is paired or pinned.
    pub fn forget(&self) {
        lock(&self.0).clear();
    }
}

pub fn roster_of(store: &Store, config: &Config, channel: &str) -> Roster {
    let Some(ChannelConfig { allow, admins, approvers, .. }) = config.channels.get(channel) else {
        return Roster::default();
    };
    let ids = |People { ids, names }: &People| -> HashSet<String> {
        names.iter().filter_map(|name| store.pinned(channel, name)).chain(ids.iter().cloned()).collect()
    };
    let admins = admins.as_ref().map(ids);
    let rank = |id: &String| match approvers {
        _ if admins.as_ref().is_none_or(|admins| admins.contains(id)) => Rank::Admin,
        Approvers::Allowed => Rank::Approver,
        Approvers::Admins => Rank::Member,
    };
    let paired = store.paired().filter(|guest| guest.channel == channel).map(|guest| (guest.id, Rank::Member));
    Roster(paired.chain(ids(allow).into_iter().map(|id| (rank(&id), id)).map(|(rank, id)| (id, rank))).collect())
}

pub fn admin_ids(roster: &Roster) -> BTreeSet<&String> {
    roster.0.iter().filter(|(_, rank)| **rank == Rank::Admin).map(|(id, _)| id).collect()
}

/// Each admin in `roster` whose direct chat is known, and that chat.
pub fn admin_chats(store: &Store, config: &Config, channel: &str, roster: &Roster) -> Vec<(String, ConversationId)> {
    let home = |id: &str| match config.channels.get(channel)?.platform.chats_by_id {
        true => Some(ConversationId::new(channel, &Address { chat: id.into(), ..Address::default() })),
        false => store.home(channel, id),
    };
    admin_ids(roster).into_iter().filter_map(|id| Some((id.clone(), home(id)?))).collect()
}
