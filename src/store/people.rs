//! Records about people: who asks to get in, who was let in, what they have spent and what they have done.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::batch::Batch;
use super::failure::decode;
use super::handle::Store;
use super::keys::{self, Kind};
use crate::model::{Actor, Audited, ConversationId, Guest, Right, Spent, Totals};

/// Whose budget a turn counts against.
pub struct Payer(String);

impl Payer {
    pub fn conversation(id: &ConversationId) -> Self {
        Self(id.root().to_string())
    }

    pub fn person(id: &ConversationId, person: &str) -> Self {
        Self(format!("{}/{person}", id.channel()))
    }
}

impl Batch {
    pub fn applicant(&mut self, guest: &Guest, waiting: bool) {
        self.set(keys::named(Kind::Applicant, &guest.code, ""), waiting.then_some(guest));
    }

    pub fn paired(&mut self, guest: &Guest, paired: bool) {
        self.set(keys::named(Kind::Paired, &guest.channel, &guest.id), paired.then_some(guest));
    }

    pub fn home(&mut self, id: &ConversationId, person: &str) {
        self.set(keys::named(Kind::Home, id.channel(), person), Some(id.as_str()));
    }

    pub fn outline(&mut self, outline: &BTreeMap<String, String>) {
        self.set(vec![Kind::Outline as u8], Some(outline));
    }
}

impl Store {
    pub fn applicants(&self) -> impl Iterator<Item = Guest> + use<> {
        self.all(Kind::Applicant).map(|(_, value)| decode(&value))
    }

    pub fn paired(&self) -> impl Iterator<Item = Guest> + use<> {
        self.all(Kind::Paired).map(|(_, value)| decode(&value))
    }

    /// A person's direct chat, where their id does not name it.
    pub fn home(&self, channel: &str, person: &str) -> Option<ConversationId> {
        self.get(&keys::named(Kind::Home, channel, person)).map(|id: String| ConversationId::stored(&id))
    }

    /// Each conversation whose settings or grants rest on someone's rights, with those rights.
    pub fn rights_in_use(&self) -> impl Iterator<Item = (ConversationId, Vec<(Actor, Right)>)> + use<> {
        self.all(Kind::RightsInUse).map(|(key, value)| (keys::conversation(&key), decode(&value)))
    }

    pub fn outline(&self) -> Option<BTreeMap<String, String>> {
        self.get(&[Kind::Outline as u8])
    }

    /// Oldest first.
    pub fn audit(&self, since: Timestamp) -> impl DoubleEndedIterator<Item = Audited> + use<> {
        self.range(keys::timed(Kind::Audit, since)..keys::end_of(Kind::Audit)).map(|(_, value)| decode(&value))
    }

    pub fn spent(&self, Payer(payer): &Payer, day: Timestamp) -> Totals {
        let records = self.owned_by(Kind::Spent, payer).map(|(_, value)| decode::<Spent>(&value));
        records.filter(|spent| spent.day >= day).map(|spent| spent.totals).sum()
    }

    pub(super) fn spend(&self, batch: &mut Batch, id: &ConversationId, actor: &Actor, more: &Spent) {
        for Payer(payer) in
            actor.person_id().map(|person| Payer::person(id, person)).into_iter().chain([Payer::conversation(id)])
        {
            let key = keys::named(Kind::Spent, &payer, id.as_str());
            let earlier = self.get::<Spent>(&key).filter(|spent| spent.day >= more.day);
            let totals = earlier.iter().chain([more]).map(|spent| spent.totals).sum();
            batch.set(key, Some(Spent { day: more.day, totals }));
        }
    }
}
