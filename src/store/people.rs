//! Records about people: who asks to get in, who was let in, what they have spent and what they have done.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::Direction;
use super::handle::{Scan, Store};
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
    pub async fn applicants(&self) -> Vec<Guest> {
        self.decoded(self.all(Kind::Applicant), |_, guest| guest).collect().await
    }

    pub async fn paired(&self) -> Vec<Guest> {
        self.decoded(self.all(Kind::Paired), |_, guest| guest).collect().await
    }

    /// A person's direct chat, where their id does not name it.
    pub async fn home(&self, channel: &str, person: &str) -> Option<ConversationId> {
        self.get(&keys::named(Kind::Home, channel, person)).await.map(|id: String| ConversationId::stored(&id))
    }

    /// Each conversation whose settings or grants rest on someone's rights, with those rights.
    pub fn rights_in_use(&self) -> Scan<(ConversationId, Vec<(Actor, Right)>)> {
        self.decoded(self.all(Kind::RightsInUse), |key, rights| (keys::conversation(key), rights))
    }

    pub async fn outline(&self) -> Option<BTreeMap<String, String>> {
        self.get(&[Kind::Outline as u8]).await
    }

    /// Oldest first.
    pub fn audit(&self, since: Timestamp) -> Scan<Audited> {
        let records = self.scan(keys::timed(Kind::Audit, since)..keys::end_of(Kind::Audit), Direction::Forwards);
        self.decoded(records, |_, audited| audited)
    }

    pub async fn spent(&self, Payer(payer): &Payer, day: Timestamp) -> Totals {
        let records = self.decoded(self.owned_by(Kind::Spent, payer), |_, spent: Spent| spent);
        records
            .filter(|spent| spent.day >= day)
            .fold(Totals::default(), |sum, spent| [sum, spent.totals].into_iter().sum())
            .await
    }

    pub(super) async fn spend(&self, batch: &mut Batch, id: &ConversationId, actor: &Actor, more: &Spent) {
        let person = actor.person_id().map(|person| Payer::person(id, person));
        for Payer(payer) in person.into_iter().chain([Payer::conversation(id)]) {
            let key = keys::named(Kind::Spent, &payer, id.as_str());
            let earlier = self.get::<Spent>(&key).await.filter(|spent| spent.day >= more.day);
            let totals = earlier.iter().chain([more]).map(|spent| spent.totals).sum();
            batch.set(key, Some(Spent { day: more.day, totals }));
        }
    }
}
