//! The runtimes, behind one trait.
//!
//! Outside agents share one pool and one process driver, and differ only in their [`codec::Codec`].

mod acp;
pub mod check;
mod claude;
mod codec;
mod codex;
mod echo;
pub mod openai;
mod pool;
mod process;
pub mod reaper;
mod rpc;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::config::{Config, Current, Kind};
use crate::conversation::{Choice, Order, Prompt, Report, Run, SessionId};
use crate::id::ConversationId;
use crate::store::Store;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub conversation: ConversationId,
    pub session: SessionId,
}

#[derive(serde::Serialize)]
pub struct ProcessView {
    pub kind: &'static str,
    pub folder: String,
    pub busy: bool,
    pub idle_seconds: u64,
    pub conversations: Vec<String>,
}

/// Takes a report to its conversation. It never blocks.
pub type Reporter = Arc<dyn Fn(&SessionKey, Run, Report) + Send + Sync>;

/// The weight of the reports that no conversation has handled yet. While it is high, agents are not read.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

impl Backlog {
    /// About 1,000 reports, or 4 MB of text.
    const HIGH: usize = 1000;

    fn weight(report: &Report) -> usize {
        match report {
            Report::Said(text, _) | Report::Delta(text) => 1 + text.len() / 4096,
            _ => 1,
        }
    }

    pub fn add(&self, report: &Report) {
        self.0.fetch_add(Self::weight(report), Ordering::Relaxed);
    }

    pub fn remove(&self, report: &Report) {
        self.0.fetch_sub(Self::weight(report), Ordering::Relaxed);
    }

    async fn low(&self) {
        while self.0.load(Ordering::Relaxed) > Self::HIGH {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    }
}

trait Runtime: Send + Sync {
    /// Returns at once; whatever comes of `order` is reported. `config` is the one under which it was given.
    fn order(&self, conversation: &ConversationId, order: Order, config: &Config);
}

pub struct Runtimes {
    agents: pool::Pool,
    openai: openai::OpenAi,
    echo: echo::Echo,
}

impl Runtimes {
    pub fn new(store: Store, config: Current, reporter: Reporter, backlog: Backlog) -> Self {
        Self {
            agents: pool::Pool::new(config, Arc::clone(&reporter), backlog),
            openai: openai::OpenAi::new(store, Arc::clone(&reporter)),
            echo: echo::Echo::new(reporter),
        }
    }

    pub fn order(&self, kind: &str, conversation: &ConversationId, mut order: Order, config: &Config) {
        if let Order::Prompt(Prompt { attachments, .. }) | Order::Steer { attachments, .. } = &mut order {
            attachments.iter_mut().for_each(|file| *file = file.under(&crate::files::root(&config.data_dir)));
        }
        let runtime: &dyn Runtime = match Kind::named(kind) {
            Some(Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Acp) => &self.agents,
            Some(Kind::OpenAi) => &self.openai,
            Some(Kind::Echo) => &self.echo,
            None => return,
        };
        runtime.order(conversation, order, config);
    }

    pub fn processes(&self) -> Vec<ProcessView> {
        self.agents.processes()
    }

    /// Returns once no agent is left.
    pub async fn shut_down(&self) {
        self.agents.shut_down().await;
    }
}
