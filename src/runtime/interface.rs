//! What every runtime offers, and how its reports get back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::config::Config;
use crate::model::{ConversationId, Order, Report, Run, SessionId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub conversation: ConversationId,
    pub session: SessionId,
}

/// No channel has an empty name, so no chat's id begins with this.
const CATALOGUE_ASKER: &str = ":";

/// Stands in for a conversation where an agent is opened only to list its models. Its chat is `key`.
pub fn catalogue_asker(key: &str) -> ConversationId {
    ConversationId::stored(&format!("{CATALOGUE_ASKER}{key}"))
}

impl SessionKey {
    pub fn only_asks_for_catalogue(&self) -> bool {
        self.conversation.as_str().starts_with(CATALOGUE_ASKER)
    }
}

/// Takes a report to its conversation. It never blocks.
pub type Reporter = Arc<dyn Fn(&SessionKey, Run, Report) + Send + Sync>;

/// The weight of the reports that no conversation has handled yet. While it is high, agents are not read.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

impl Backlog {
    /// About 1,000 reports, or 4 MB of text.
    const HIGH: usize = 1000;

    pub(super) fn weight(report: &Report) -> usize {
        match report {
            Report::Said(text, _) | Report::Delta(text) | Report::ToolEnded { output: text, .. } => {
                1 + text.len() / 4096
            }
            _ => 1,
        }
    }

    pub fn add(&self, report: &Report) {
        self.0.fetch_add(Self::weight(report), Ordering::Relaxed);
    }

    pub fn remove(&self, report: &Report) {
        self.0.fetch_sub(Self::weight(report), Ordering::Relaxed);
    }

    pub(super) async fn low(&self) {
        while self.0.load(Ordering::Relaxed) > Self::HIGH {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    }
}

pub(super) trait Runtime: Send + Sync {
    /// Returns at once; whatever comes of `order` is reported. `config` is the one under which it was given.
    fn order(&self, conversation: &ConversationId, order: Order, config: &Arc<Config>);
}
