//! What waits, runs or fails, in every chat.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use threadline_channels::Health;
use tokio_stream::StreamExt;

use super::directory::actor_of;
use crate::manager::state::Manager;
use crate::model::{
    Acquaintance, ConversationId, MessageFate, Overview, Running, SideKind, State, governs, project_name,
};
use crate::sync::lock;
use jiff::SignedDuration;
use std::sync::Arc;

impl Manager {
    /// Those with unfinished work that an admin on `channel` may see.
    pub async fn busy_chats(&self, channel: &str) -> Vec<(ConversationId, State)> {
        let mut busy = Vec::new();
        for id in self.store.unfinished().await.into_iter().filter(|id| governs(channel, id.channel())) {
            busy.extend(self.store.state(&id).await.map(|state| (id, state)));
        }
        busy
    }

    pub async fn overview(&self, channel: &str) -> Overview {
        let running = |(chat, state): (ConversationId, State)| {
            let of_turn = state.turn.as_ref().map(|turn| &turn.actor);
            let actor = of_turn
                .or(state.command.as_ref().map(|command| &command.by))
                .or(state.side_work.first().map(|side| &side.job.owner));
            Some(Running {
                chat,
                actor: actor?.clone(),
                project: state
                    .session
                    .as_ref()
                    .map(|session| project_name(&session.identity.workspace))
                    .unwrap_or_default(),
                seconds: Timestamp::now()
                    .duration_since(state.turn.as_ref().map_or(state.updated_at, |turn| turn.started_at))
                    .as_secs(),
                requests: state.requests.len(),
                commands_only: state.turn.is_none()
                    && state.command.is_none()
                    && state.side_work.iter().all(|side| side.job.kind == SideKind::Command),
            })
        };
        let (mut undelivered, mut set_aside) =
            (BTreeMap::new(), self.store.set_aside().filter(|(id, ..)| governs(channel, id.channel())));
        while let Some((id, ..)) = set_aside.next().await {
            *undelivered.entry(id).or_default() += 1;
        }
        let (config, busy) = (self.config(), self.busy_chats(channel).await);
        let queued = busy.iter().map(|(chat, state)| (chat.clone(), state.queue.len() + state.mailbox.len()));
        let queued = queued.filter(|(_, count)| *count > 0).collect();
        let channels = self
            .conditions()
            .iter()
            .filter_map(|(name, condition)| match &condition.health {
                Some(Health::Down(why)) if config.channels.contains_key(name) => Some((name.clone(), why.clone())),
                _ => None,
            })
            .collect();
        let (words, troubles) = (config.chats_on(channel).words, lock(&self.troubles));
        let troubles = troubles.iter().filter(|(name, _)| config.providers.backend(name).is_some());
        Overview {
            version: env!("CARGO_PKG_VERSION").into(),
            drained: self.drained.load(Ordering::SeqCst),
            running: busy.into_iter().filter_map(running).collect(),
            queued,
            over_budget: Vec::new(),
            channels,
            providers: troubles.map(|(name, failure)| (name.clone(), words.failure(name, failure))).collect(),
            undelivered: undelivered.into_iter().collect(),
        }
    }

    /// This reads every person's record, which `drain` does not need on each look.
    pub(super) async fn overview_with_people(self: &Arc<Self>, channel: &str) -> Overview {
        let since = Timestamp::now() - SignedDuration::from_hours(24);
        let was_refused = |known: &Acquaintance| {
            let last =
                known.traces.iter().rfind(|trace| !matches!(trace.fate, MessageFate::Command | MessageFate::NoMention));
            last.is_some_and(|trace| trace.fate == MessageFate::OverBudget && trace.at > since)
        };
        let people = self.directory(channel).await;
        let over_budget =
            people.iter().map(|(_, known)| known).filter(|known| was_refused(known)).map(actor_of).collect();
        Overview { over_budget, ..self.overview(channel).await }
    }
}
