//! What each agent last said that it offers. An agent that has not run yet is opened for it, and given no prompt.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch;

use crate::config::Backend;
use crate::model::{Actor, Catalogue, Choice, Opening, Outcome, Permissions, Provider, Report, Run, SessionId, digest};
use crate::runtime::interface::SessionKey;

const TIMEOUT: Duration = Duration::from_secs(60);

/// By [`key`]. An error is that of the latest try to get one.
#[derive(Clone, Default)]
pub struct Catalogues(watch::Sender<HashMap<String, Result<Catalogue, String>>>);

/// It changes with all that can change what the agent offers.
pub fn key(backend: &Backend) -> String {
    let env = backend.env.iter().flat_map(|(name, value)| [name, value]);
    let words = backend.launcher.iter().chain(&backend.command).chain(env).map(String::as_str);
    digest(&words.chain([backend.kind.name()]).collect::<Vec<_>>())
}

pub fn opening(provider: &Provider) -> Box<Opening> {
    let mut identity = provider.identity.clone();
    identity.model.clear();
    Box::new(Opening {
        run: Run::NONE,
        session: SessionId(fastrand::u64(..)),
        actor: Actor::Operator,
        provider: provider.name.clone(),
        identity,
        permissions: Permissions::Ask,
        resume: None,
        rules: Vec::new(),
        output_schema: None,
        delegates: Vec::new(),
        rewind: None,
        effort: None,
        tuned: false,
    })
}

impl Catalogues {
    pub fn known(&self, key: &str) -> Option<Catalogue> {
        self.0.borrow().get(key)?.clone().ok()
    }

    pub fn set(&self, key: &str, found: Option<Result<Catalogue, String>>) {
        self.0.send_modify(|all| match found {
            Some(found) => drop(all.insert(key.into(), found)),
            None => drop(all.remove(key)),
        });
    }

    /// A report for an opening that was made only to ask.
    pub fn hear(&self, SessionKey { conversation, .. }: &SessionKey, report: Report) {
        if let (Report::Ended(Outcome::Failed(failure)), None) = (report, self.known(conversation.chat())) {
            self.set(conversation.chat(), Some(Err(crate::text::Words::default().failure("the agent", &failure))));
        }
    }

    pub async fn wait(&self, key: &str) -> Result<Catalogue, String> {
        let mut changes = self.0.subscribe();
        let found = tokio::time::timeout(TIMEOUT, changes.wait_for(|all| all.contains_key(key))).await;
        found.ok().and_then(|all| all.ok()?.get(key).cloned()).unwrap_or(Err("no answer in time".into()))
    }
}
