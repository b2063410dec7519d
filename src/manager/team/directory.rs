//! The people who have written to the bot: storing what became of their messages, and finding one by what an admin types.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::manager::pending_traces::{STRANGERS_KEPT, append};
use crate::manager::state::Manager;
use crate::model::{Acquaintance, Actor, MessageFate, Rank, TeamNotice, governs, shown_name, snippet};
use crate::store::Batch;
use crate::text::speaker;

/// A kill loses the traces of at most this long. The messages themselves are stored before they are acknowledged.
const SAVE_AFTER: Duration = Duration::from_secs(2);
const PEOPLE_PER_COMMIT: usize = 200;

/// Someone whom the config lists, and of whom nothing else is known.
pub(super) fn unmet(id: &str) -> Acquaintance {
    Acquaintance {
        id: id.into(),
        name: String::new(),
        username: None,
        at: Timestamp::now(),
        used_at: None,
        had_access: false,
        traces: Vec::new(),
    }
}

pub(super) fn actor_of(known: &Acquaintance) -> Actor {
    Actor::Person { id: known.id.clone(), name: known.name.clone() }
}

impl Manager {
    pub async fn keep_traces(self: Arc<Self>) {
        loop {
            self.traces.added.notified().await;
            tokio::time::sleep(SAVE_AFTER).await;
            self.save_traces().await;
        }
    }

    pub async fn save_traces(self: &Arc<Self>) {
        let (_alone, config) = (self.traces.saving.lock().await, self.config());
        let (mut batch, mut with_strangers) = (Batch::default(), BTreeSet::new());
        for (count, ((channel, id), (person, traces))) in (1_usize..).zip(self.traces.take()) {
            let mut known = self.store.acquaintance(&channel, &id).await.unwrap_or_else(|| unmet(&id));
            let tidy = |text: String| shown_name(&config.secrets.redact(text));
            (known.name, known.username) = (tidy(person.name), person.username.map(tidy));
            // One line for all of these, so that nobody can flood the log.
            if let Some(last) = traces.iter().rfind(|trace| {
                !matches!(trace.fate, MessageFate::Queued | MessageFate::Command | MessageFate::NoMention)
            }) {
                tracing::info!(person = speaker(&actor_of(&known)), chat = last.chat.as_str(), fate = ?last.fate, "a message was turned away");
            }
            for trace in traces {
                let has_access = trace.fate != MessageFate::NotAllowed;
                if std::mem::replace(&mut known.had_access, has_access) && !has_access {
                    let notice = TeamNotice::RemovedPersonWrote { who: actor_of(&known), chat: trace.chat.clone() };
                    self.alert(notice, |chat| chat.channel() == channel).await;
                }
                let is_use = has_access && !matches!(trace.fate, MessageFate::NoMention | MessageFate::GroupNotListed);
                (known.at, known.used_at) = (trace.at, is_use.then_some(trace.at).or(known.used_at));
                append(&mut known.traces, trace);
            }
            batch.acquaintance(&channel, &id, Some(&known));
            with_strangers.extend((!known.had_access).then_some(channel));
            if count.is_multiple_of(PEOPLE_PER_COMMIT) {
                self.store.commit(std::mem::take(&mut batch)).await;
            }
        }
        self.store.commit(batch).await;
        for channel in with_strangers {
            let (mut strangers, mut batch) = (self.store.acquaintances(&channel).await, Batch::default());
            strangers.retain(|known| !known.had_access);
            strangers.sort_by_key(|known| std::cmp::Reverse(known.at));
            strangers.iter().skip(STRANGERS_KEPT).for_each(|known| batch.acquaintance(&channel, &known.id, None));
            self.store.commit(batch).await;
        }
    }

    /// Everyone who has access or has written, with their channels, as far as an admin on `own` may see them.
    pub(super) async fn directory(self: &Arc<Self>, own: &str) -> Vec<(String, Acquaintance)> {
        // A full disk must not keep an admin from looking.
        let manager = Arc::clone(self);
        let _ = self.store.unless_stalled(tokio::spawn(async move { manager.save_traces().await })).await;
        let (config, mut all) = (self.config(), Vec::new());
        for channel in config.channels.keys().filter(|channel| governs(own, channel)) {
            let (met, roster) = (self.store.acquaintances(channel).await, self.roster(&config, channel).await);
            let ids: BTreeSet<_> = met.iter().map(|known| known.id.clone()).collect();
            let listed = roster.0.keys().filter(|id| !ids.contains(*id)).map(|id| unmet(id));
            all.extend(met.into_iter().chain(listed).map(|known| (channel.clone(), known)));
        }
        all
    }

    pub(super) async fn find_person(
        self: &Arc<Self>,
        own: &str,
        typed: &str,
    ) -> Result<(String, Acquaintance), TeamNotice> {
        pick([self.directory(own).await, self.unpinned(own).await].concat(), typed)
    }

    /// A stranger is found by id alone, since anyone can take a colleague's name.
    pub(super) async fn find_colleague(
        self: &Arc<Self>,
        own: &str,
        typed: &str,
    ) -> Result<(String, Acquaintance), TeamNotice> {
        let (config, mut candidates) = (self.config(), Vec::new());
        for (channel, known) in self.directory(own).await {
            let has_access = self.roster(&config, &channel).await.rank(&actor_of(&known)) > Rank::Stranger;
            if has_access || [known.id.clone(), format!("{channel}:{}", known.id)].iter().any(|id| id == typed) {
                candidates.push((channel, known));
            }
        }
        pick(candidates, typed)
    }
}

/// An id goes before a username, that before a whole name, and that before a part of one. People choose their names.
fn pick(all: Vec<(String, Acquaintance)>, typed: &str) -> Result<(String, Acquaintance), TeamNotice> {
    let wanted = snippet(typed, 100).to_lowercase();
    let closeness = |(channel, known): &(String, Acquaintance)| {
        let (id, name) = (known.id.to_lowercase(), known.name.to_lowercase());
        let by_username =
            known.username.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(wanted.trim_start_matches('@')));
        [wanted == id || wanted == format!("{channel}:{id}"), by_username, wanted == name, name.contains(&wanted)]
            .iter()
            .position(|fits| *fits)
    };
    let best = all.iter().filter_map(closeness).min();
    let found: Vec<_> = all.into_iter().filter(|one| best.is_some() && closeness(one) == best).collect();
    <[_; 1]>::try_from(found).map(|[one]| one).map_err(|several| TeamNotice::WhoIsThat {
        typed: snippet(typed, 100),
        candidates: several.iter().take(30).map(|(_, known)| actor_of(known)).collect(),
    })
}
