//! Records about people: who asks to get in, who was let in, what they have spent and what they have done.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::Direction;
use super::handle::{Scan, Store};
use super::keys::{self, Kind};
use super::records::TopUps;
use crate::model::{Acquaintance, Actor, Audited, ConversationId, Guest, Holder, Period, Right, Spent, Totals};

/// Whose budget a turn counts against.
pub struct Payer(String);

impl Payer {
    pub fn of(channel: &str, holder: &Holder) -> Self {
        Self(match holder {
            Holder::Chat(chat) => format!("{channel}:{chat}"),
            Holder::Person(person) => format!("{channel}/{person}"),
        })
    }
}

impl Batch {
    pub fn applicant(&mut self, guest: &Guest, waiting: bool) {
        self.set(keys::named(Kind::Applicant, &guest.code, ""), waiting.then_some(guest));
    }

    pub fn paired(&mut self, guest: &Guest, paired: bool) {
        self.set(keys::named(Kind::Paired, &guest.channel, &guest.id), paired.then_some(guest));
    }

    pub fn acquaintance(&mut self, channel: &str, id: &str, known: Option<&Acquaintance>) {
        self.set(keys::named(Kind::Acquaintance, channel, id), known);
    }

    pub fn top_ups(&mut self, Payer(payer): &Payer, times: u32) {
        self.set(keys::named(Kind::TopUp, payer, ""), Some(TopUps { at: Timestamp::now(), times }));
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

    pub async fn spent(&self, Payer(payer): &Payer, period: Period, start: Timestamp) -> Totals {
        let records = self.decoded(self.owned_by(Kind::Spent, payer), |_, spent: Spent| spent);
        records.fold(Totals::default(), |sum, spent| [sum, spent.since(period, start)].into_iter().sum()).await
    }

    /// In the period that began at `start`.
    pub async fn top_ups(&self, Payer(payer): &Payer, start: Timestamp) -> u32 {
        self.get(&keys::named(Kind::TopUp, payer, ""))
            .await
            .filter(|last: &TopUps| last.at >= start)
            .map_or(0, |last| last.times)
    }

    pub(super) async fn spend(&self, batch: &mut Batch, id: &ConversationId, actor: &Actor, more: &Spent) {
        let holders = actor
            .person_id()
            .map(|person| Holder::Person(person.into()))
            .into_iter()
            .chain([Holder::Chat(id.root().chat().into())]);
        for Payer(payer) in holders.map(|holder| Payer::of(id.channel(), &holder)) {
            let key = keys::named(Kind::Spent, &payer, id.as_str());
            // One step can end a turn and book a sub-agent's usage.
            let staged = batch
                .changes
                .iter()
                .rfind(|(own, _)| *own == key)
                .and_then(|(_, value)| serde_json::from_slice(value.as_ref()?).ok());
            let earlier: Option<Spent> = if staged.is_some() { staged } else { self.get(&key).await };
            let sum = |period, start| earlier.iter().chain([more]).map(|spent| spent.since(period, start)).sum();
            let month = more.month.map(|(start, _)| (start, sum(Period::Month, start)));
            batch.set(key, Some(Spent { day: more.day, totals: sum(Period::Day, more.day), month }));
        }
    }

    pub async fn acquaintance(&self, channel: &str, id: &str) -> Option<Acquaintance> {
        self.get(&keys::named(Kind::Acquaintance, channel, id)).await
    }

    pub async fn acquaintances(&self, channel: &str) -> Vec<Acquaintance> {
        self.decoded(self.owned_by(Kind::Acquaintance, channel), |_, known| known).collect().await
    }
}
