//! `/people`: the list, removing someone, and topping up a budget.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::directory::{actor_of, unmet};
use crate::config::editing::Editable;
use crate::manager::state::Manager;
use crate::model::{
    Acquaintance, Actor, Audited, Button, Buttons, Colleague, Command, CommandNotice, ConversationId, Decision, Event,
    Holder, Label, Notice, PeopleAction, Rank, TeamNotice, Totals, WEB, governs, snippet,
};
use crate::store::{Batch, Payer};
use crate::text::speaker;

const MOST_LISTED: usize = 50;
/// In one top-up.
const MOST_HALVES: u32 = 1_000_000;
const TIME_TO_RELOAD: Duration = Duration::from_secs(10);

/// The web has every channel's people, so there an id needs its channel.
fn remove_button(
    own: &str,
    channel: &str,
    Colleague { id, name, .. }: &Colleague,
    confirmed: bool,
) -> Option<Vec<Button>> {
    let whom = if own == WEB { format!("{channel}:{id}") } else { id.clone() };
    let label =
        Label::Remove { who: if name.is_empty() { id.clone() } else { format!("{} ({id})", snippet(name, 20)) } };
    Some(Button::new(label, Command::People(PeopleAction::Remove { whom, confirmed })))
        .filter(Button::fits)
        .map(|button| vec![button])
}

impl Manager {
    pub async fn people(
        self: &Arc<Self>,
        id: &ConversationId,
        action: PeopleAction,
        by: &Actor,
    ) -> Result<(Notice, Buttons), Notice> {
        match action {
            PeopleAction::List => Ok(self.list_people(id.channel(), by).await),
            PeopleAction::TopUp(holder, seen) => Ok((self.top_up(id, holder, seen, by).await?, Vec::new())),
            PeopleAction::Remove { whom, confirmed } => {
                // Two admins who remove each other at once must not both succeed.
                let _alone = self.removing.lock().await;
                if self.roster(&self.config(), id.channel()).await.rank(by) < Rank::Admin {
                    return Err(TeamNotice::NoAccess { who: by.clone() }.into());
                }
                let (channel, known) = self.find_to_remove(id.channel(), &whom).await?;
                let (who, colleague) = (actor_of(&known), self.colleague(&channel, &known).await);
                match colleague.rank {
                    _ if by.person_id() == Some(&known.id) => Err(TeamNotice::NotYourself.into()),
                    Rank::Stranger => Err(TeamNotice::NoAccess { who }.into()),
                    _ if !confirmed => Ok((
                        TeamNotice::ReallyRemove { who }.into(),
                        Vec::from_iter(remove_button(id.channel(), &channel, &colleague, true)),
                    )),
                    _ => Err(match self.remove(&channel, known, by).await {
                        Ok(()) => TeamNotice::Removed { who },
                        Err(why) => TeamNotice::RemoveByHand { who, why },
                    }
                    .into()),
                }
            }
        }
    }

    /// The usernames in `allow` that nobody has written under yet, with their channels.
    pub(super) async fn unpinned(&self, own: &str) -> Vec<(String, Acquaintance)> {
        let (config, mut unpinned) = (self.config(), Vec::new());
        for (channel, settings) in config.channels.iter().filter(|(channel, _)| governs(own, channel)) {
            for name in &settings.allow.names {
                unpinned.extend(
                    self.store
                        .pinned(channel, name)
                        .await
                        .is_none()
                        .then(|| (channel.clone(), unmet(&format!("@{name}")))),
                );
            }
        }
        unpinned
    }

    async fn find_to_remove(self: &Arc<Self>, own: &str, whom: &str) -> Result<(String, Acquaintance), TeamNotice> {
        let is_named = |(channel, known): &(String, Acquaintance)| {
            [known.id.clone(), format!("{channel}:{}", known.id)].contains(&whom.to_lowercase())
        };
        match self.unpinned(own).await.into_iter().find(is_named) {
            Some(listed) => Ok(listed),
            None => self.find_colleague(own, whom).await,
        }
    }

    pub(super) async fn colleague(&self, channel: &str, known: &Acquaintance) -> Colleague {
        let config = self.config();
        let by_name = known
            .id
            .strip_prefix('@')
            .zip(config.channels.get(channel))
            .filter(|(name, settings)| settings.allow.names.contains(*name));
        let rank = match by_name {
            Some((name, settings)) if settings.admins.as_ref().is_none_or(|admins| admins.names.contains(name)) => {
                Rank::Admin
            }
            Some(_) => Rank::Member,
            None => self.roster(&config, channel).await.rank(&actor_of(known)),
        };
        Colleague {
            id: known.id.clone(),
            name: known.name.clone(),
            rank,
            last_use: known.used_at.map(|at| Timestamp::now().duration_since(at)),
        }
    }

    /// Everyone who has access, with their channel. Admins come first.
    pub async fn colleagues(self: &Arc<Self>, own: &str) -> Vec<(Colleague, String)> {
        let mut all = Vec::new();
        for (channel, known) in [self.directory(own).await, self.unpinned(own).await].concat() {
            all.extend(
                Some((self.colleague(&channel, &known).await, channel)).filter(|(one, _)| one.rank > Rank::Stranger),
            );
        }
        all.sort_by_cached_key(|(one, _)| (std::cmp::Reverse(one.rank), one.name.to_lowercase(), one.id.clone()));
        all
    }

    async fn list_people(self: &Arc<Self>, own: &str, by: &Actor) -> (Notice, Buttons) {
        let mut all = self.colleagues(own).await;
        let more = all.split_off(all.len().min(MOST_LISTED)).len();
        let others = all.iter().filter(|(one, _)| by.person_id() != Some(&one.id));
        let buttons = others.filter_map(|(one, channel)| remove_button(own, channel, one, false)).collect();
        (TeamNotice::People { people: all.into_iter().map(|(one, _)| one).collect(), more }.into(), buttons)
    }

    async fn remove(self: &Arc<Self>, channel: &str, known: Acquaintance, by: &Actor) -> Result<(), String> {
        let (config, mut names) = (self.config(), Vec::from_iter(known.id.strip_prefix('@').map(String::from)));
        let allow = &config.channels.get(channel).ok_or("its channel has left the config")?.allow;
        for name in &allow.names {
            names.extend((self.store.pinned(channel, name).await.as_ref() == Some(&known.id)).then(|| name.clone()));
        }
        // It fails only for someone who was not paired.
        let _ = self.decide_pairing(channel, Decision::Revoke, &known.id, by).await;
        if allow.ids.contains(&known.id) || !names.is_empty() {
            Editable::remove_person(&config, channel, &known.id, &names)
                .map_err(|error| config.secrets.filter(format!("{error:#}")))?;
            let is_gone = |config: &Arc<crate::config::Config>| {
                config.channels.get(channel).is_none_or(|now| !now.allow.lists(&known.id, &names))
            };
            let reloaded = tokio::time::timeout(TIME_TO_RELOAD, self.config.clone().wait_for(is_gone)).await.is_ok();
            reloaded.then_some(()).ok_or("the file is changed, and has not been read yet")?;
        }
        let (_alone, mut batch) = (self.traces.saving.lock().await, Batch::default());
        // Someone who has never written is known to have been removed too.
        if known.traces.is_empty()
            && !known.id.starts_with('@')
            && self.store.acquaintance(channel, &known.id).await.is_none()
        {
            batch.acquaintance(channel, &known.id, Some(&Acquaintance { had_access: true, ..known.clone() }));
        }
        batch.audit(&Audited {
            at: Timestamp::now(),
            by: speaker(by),
            action: "removed".into(),
            detail: speaker(&actor_of(&known)),
            conversation: None,
        });
        self.store.commit(batch).await;
        Ok(())
    }

    async fn top_up(
        self: &Arc<Self>,
        id: &ConversationId,
        holder: Holder,
        seen: Option<u32>,
        by: &Actor,
    ) -> Result<Notice, Notice> {
        let (channel, holder, whose, chat) = match holder {
            Holder::Person(typed) => {
                let (channel, known) = self.find_colleague(id.channel(), &typed).await?;
                let last_chat =
                    known.traces.iter().rfind(|trace| Some(trace.at) == known.used_at).map(|trace| trace.chat.clone());
                (channel, Holder::Person(known.id.clone()), speaker(&actor_of(&known)), last_chat)
            }
            Holder::Chat(typed) => {
                let (own, whole) =
                    (ConversationId::stored(&format!("{}:{typed}", id.channel())), ConversationId::stored(&typed));
                let chat = if self.store.knows(&own).await { own } else { whole };
                if !governs(id.channel(), chat.channel()) || !self.store.knows(&chat).await {
                    return Err(CommandNotice::NoSuchChat.into());
                }
                (chat.channel().into(), Holder::Chat(chat.chat().into()), chat.to_string(), Some(chat))
            }
        };
        let (config, payer, _alone) = (self.config(), Payer::of(&channel, &holder), self.pairing.lock().await);
        let rules = &config.chats_on(&channel).rules;
        let budget = Some(rules.budgets.of(&holder, &*self.roster(&config, &channel).await))
            .filter(|budget| budget.has_limits());
        let budget = budget.ok_or(TeamNotice::NoBudget { whose: whose.clone() })?;
        let start = budget.period.around(Timestamp::now(), &rules.timezone).0;
        let (times, spent) =
            (self.store.top_ups(&payer, start).await, self.store.spent(&payer, budget.period, start).await);
        if seen.is_some_and(|seen| seen != times) {
            return Err(CommandNotice::StaleButton.into());
        }
        // The last turn may have gone far past the limit, and a top-up has to leave something.
        let is_enough = |times: &u32| budget.topped_up(*times).reached_by(spent).is_none();
        let (times, mut batch) =
            ((times + 1..times + MOST_HALVES).find(is_enough).unwrap_or(times + MOST_HALVES), Batch::default());
        batch.top_ups(&payer, times);
        batch.audit(&Audited {
            at: Timestamp::now(),
            by: speaker(by),
            action: "topped up a budget".into(),
            detail: whose.clone(),
            conversation: None,
        });
        self.store.commit(batch).await;
        let limits = budget.topped_up(times).left(Totals::default()).into_iter().map(|(limit, _)| limit).collect();
        let notice = Notice::from(TeamNotice::ToppedUp { whose: whose.clone(), limits, period: budget.period });
        if let Some(chat) = chat.filter(|chat| chat != id) {
            let told = if config.is_group(&chat) { TeamNotice::MayGoOn { whose }.into() } else { notice.clone() };
            self.post(&chat, Event::Notify(told, Vec::new()));
        }
        Ok(notice)
    }
}
