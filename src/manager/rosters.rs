//! Who has which rank on each channel: the config's lists, with the pinned usernames and the paired people.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Weak};

use threadline_channels::Address;
use tokio::sync::RwLock;

use crate::config::{Approvers, ChannelConfig, Config, People};
use crate::model::{ConversationId, Rank, Roster};
use crate::store::Store;

/// A roster, with the config that it was made from.
type Cached = (Weak<Config>, Arc<Roster>);

/// Each channel's roster. The lock is held while one is made, so `forget` cannot be overtaken by an older roster.
#[derive(Default)]
pub struct Rosters(RwLock<HashMap<String, Cached>>);

impl Rosters {
    pub async fn get(&self, store: &Store, config: &Arc<Config>, channel: &str) -> Arc<Roster> {
        let is_current = |(made_from, _): &&Cached| made_from.as_ptr() == Arc::as_ptr(config);
        if let Some((_, roster)) = self.0.read().await.get(channel).filter(is_current) {
            return Arc::clone(roster);
        }
        let mut rosters = self.0.write().await;
        let roster = Arc::new(Box::pin(roster_of(store, config, channel)).await);
        rosters.insert(channel.into(), (Arc::downgrade(config), Arc::clone(&roster)));
        roster
    }

    /// Call it after committing a change to who is paired or pinned.
    pub async fn forget(&self) {
        self.0.write().await.clear();
    }
}

pub async fn roster_of(store: &Store, config: &Config, channel: &str) -> Roster {
    let Some(ChannelConfig { allow, admins, approvers, .. }) = config.channels.get(channel) else {
        return Roster::default();
    };
    let (allowed, admins) =
        (ids_of(allow, store, channel).await, ids_of(admins.as_ref().unwrap_or(allow), store, channel).await);
    let rank = |id: &String| match approvers {
        _ if admins.contains(id) => Rank::Admin,
        Approvers::Allowed => Rank::Approver,
        Approvers::Admins => Rank::Member,
    };
    let paired = store.paired().await.into_iter().filter(|guest| guest.channel == channel);
    Roster(
        paired.map(|guest| (guest.id, Rank::Member)).chain(allowed.iter().map(|id| (id.clone(), rank(id)))).collect(),
    )
}

async fn ids_of(People { ids, names }: &People, store: &Store, channel: &str) -> HashSet<String> {
    let mut all: HashSet<_> = ids.iter().cloned().collect();
    for name in names {
        all.extend(store.pinned(channel, name).await);
    }
    all
}

/// The roster of each channel in `config`. Any other channel's is empty.
pub async fn rosters_of(store: &Store, config: &Config) -> HashMap<String, Roster> {
    let mut rosters = HashMap::new();
    for channel in config.channels.keys() {
        rosters.insert(channel.clone(), roster_of(store, config, channel).await);
    }
    rosters
}

pub fn admin_ids(roster: &Roster) -> BTreeSet<&String> {
    roster.0.iter().filter(|(_, rank)| **rank == Rank::Admin).map(|(id, _)| id).collect()
}

/// Each admin in `roster` whose direct chat is known, and that chat.
pub async fn admin_chats(
    store: &Store,
    config: &Config,
    channel: &str,
    roster: &Roster,
) -> Vec<(String, ConversationId)> {
    let (by_id, mut chats) = (config.channels.get(channel).is_some_and(|found| found.platform.chats_by_id), Vec::new());
    for id in admin_ids(roster) {
        let home = match by_id {
            true => Some(ConversationId::new(channel, &Address { chat: id.into(), ..Address::default() })),
            false => store.home(channel, id).await,
        };
        chats.extend(home.map(|home| (id.clone(), home)));
    }
    chats
}
