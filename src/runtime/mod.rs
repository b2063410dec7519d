//! The runtimes, behind one trait.
//!
//! Outside agents share one pool and one process driver, and differ only in their [`codec::Codec`].

mod acp;
mod claude;
mod codec;
mod codex;
mod echo;
mod openai;
mod pool;
mod process;
pub mod reaper;
mod rpc;

use std::sync::Arc;

use crate::config::{Config, Current, Kind};
use crate::conversation::{Choice, Order, Report, Run, SessionId};
use crate::id::ConversationId;
use crate::store::Store;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub conversation: ConversationId,
    pub session: SessionId,
}

/// Takes a report to its conversation. It never blocks.
pub type Reporter = Arc<dyn Fn(&SessionKey, Run, Report) + Send + Sync>;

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
    pub fn new(store: Store, config: Current, reporter: Reporter) -> Self {
        Self {
            agents: pool::Pool::new(config, Arc::clone(&reporter)),
            openai: openai::OpenAi::new(store, Arc::clone(&reporter)),
            echo: echo::Echo::new(reporter),
        }
    }

    pub fn order(&self, kind: &str, conversation: &ConversationId, order: Order, config: &Config) {
        let runtime: &dyn Runtime = match Kind::named(kind) {
            Some(Kind::Claude | Kind::Codex | Kind::Gemini | Kind::Acp) => &self.agents,
            Some(Kind::OpenAi) => &self.openai,
            Some(Kind::Echo) => &self.echo,
            None => return,
        };
        runtime.order(conversation, order, config);
    }

    /// Returns once no agent is left.
    pub async fn shut_down(&self) {
        self.agents.shut_down().await;
    }
}
