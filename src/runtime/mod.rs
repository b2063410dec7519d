//! The runtimes, behind one trait.
//!
//! Outside agents share one pool and one process driver, and differ only in their [`codec::Codec`].

mod acp;
mod agent_output;
pub mod check;
mod claude;
mod codec;
mod codex;
mod echo;
mod edits;
pub mod hooks;
mod interface;
mod launch;
pub mod mcp;
mod model_errors;
pub mod openai;
mod pool;
mod preparation;
mod process;
pub mod reading_commands;
mod restraints;
mod rpc;
#[cfg(test)]
mod schema_tests;
pub mod terminal_sessions;
#[cfg(test)]
mod tests;
mod unknown;
mod wire;

use std::sync::Arc;

pub use self::interface::{Backlog, SessionKey};
use self::interface::{Reporter, Runtime};
pub use self::pool::ProcessView;
use crate::config::{Backend, Config, Current, Kind};
use crate::model::{Call, Catalogue, Choice, ConversationId, Opening, Order, Prompt, Reply, Report};
use crate::store::Store;
use crate::sync::lock;

pub struct Runtimes {
    agents: pool::Pool,
    openai: openai::OpenAi,
    echo: echo::Echo,
    reporter: Reporter,
    callers: mcp::Callers,
}

impl Runtimes {
    pub fn new(store: Store, config: Current, reporter: Reporter, backlog: Backlog) -> Self {
        Self {
            agents: pool::Pool::new(config, Arc::clone(&reporter), backlog),
            openai: openai::OpenAi::new(store, Arc::clone(&reporter)),
            echo: echo::Echo::new(Arc::clone(&reporter)),
            reporter,
            callers: mcp::Callers::default(),
        }
    }

    pub fn order(&self, kind: &str, conversation: &ConversationId, mut order: Order, config: &Arc<Config>) {
        if let Order::Reply { ticket, reply: Reply::Result(result) } = &order
            && let Some(caller) = lock(&self.callers).remove(ticket)
        {
            return drop(caller.send(result.clone()));
        }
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

    pub fn open_ahead(&self, conversation: &ConversationId, opening: Box<Opening>, config: &Arc<Config>) {
        self.agents.open_ahead(conversation, opening, config);
    }

    /// A call that came over HTTP.
    pub async fn call(&self, key: &SessionKey, call: Call) -> Result<String, String> {
        let (caller, result) = tokio::sync::oneshot::channel();
        lock(&self.callers).retain(|_, caller| !caller.is_closed());
        lock(&self.callers).insert(call.ticket.clone(), caller);
        (self.reporter)(key, codec::unprompted_run(), Report::Calls(call));
        result.await.map_err(|error| error.to_string())?
    }

    /// Closes the processes that have held a session of `conversation`. `false` if another chat's turn keeps one open.
    pub async fn vacate(&self, conversation: &ConversationId) -> bool {
        self.agents.vacate(conversation).await
    }

    pub fn known_catalogue(&self, backend: &Backend) -> Option<Catalogue> {
        if backend.kind == Kind::Echo { Some(Catalogue::default()) } else { self.agents.known_catalogue(backend) }
    }

    pub async fn catalogue(&self, config: &Arc<Config>, name: &str) -> Result<Catalogue, String> {
        match config.providers.iter().find(|(provider, _)| provider.name == name) {
            Some((_, backend)) if backend.kind == Kind::OpenAi => Ok(openai::catalogue(backend).await),
            Some((provider, backend)) => self.agents.catalogue(config, provider, backend).await,
            None => Err("the config no longer has it".into()),
        }
    }

    pub fn unknown_messages(&self) -> unknown::Counts {
        self.agents.unknown_messages()
    }

    pub fn processes(&self) -> Vec<ProcessView> {
        self.agents.processes()
    }

    /// Returns once no agent is left.
    pub async fn shut_down(&self) {
        self.agents.shut_down().await;
    }
}
