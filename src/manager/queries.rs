//! Asks a stored conversation about itself, with no event and no wait for its actor.

use jiff::Timestamp;

use super::browsing::{Comparison, compare};
use super::state::Manager;
use crate::conversation::{Conversation, Given};
use crate::model::{Controls, ConversationId, DiffRequest, Lookup, Notice};

impl Manager {
    async fn query<T>(&self, id: &ConversationId, ask: impl Fn(&Conversation, Given) -> Result<T, Vec<Lookup>>) -> T {
        let (config, conversation, mut found) = (self.config(), self.conversation(id).await.0, Vec::new());
        let roster = self.roster(&config, id.channel()).await;
        loop {
            let lookups = match ask(
                &conversation,
                Given { now: Timestamp::now(), policy: &config.policy(id, &roster), found: &found },
            ) {
                Ok(answer) => return answer,
                Err(lookups) => lookups,
            };
            for lookup in lookups {
                found.push((lookup.clone(), self.look_up(&config, id, lookup).await));
            }
        }
    }

    pub async fn controls(&self, id: &ConversationId) -> Controls {
        self.query(id, Conversation::controls).await
    }

    pub async fn projects(&self, id: &ConversationId) -> Vec<String> {
        self.query(id, Conversation::projects).await
    }

    /// What `/diff what` would show. An error is all that there is to say.
    pub async fn changes(&self, id: &ConversationId, what: &str) -> Result<Comparison, Notice> {
        let request = DiffRequest { what: what.into(), page: None };
        let job = self.query(id, |conversation, given| conversation.diff_job(given, request.clone())).await?;
        compare(&self.config(), id, &job).await
    }
}
