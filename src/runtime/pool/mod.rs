//! The agents' processes: capped, shared where the agent allows, and evicted when idle.
//!
//! A process is only a cache of its sessions. A session is never opened in one process until every other that has
//! held it has exited.

mod catalogues;
mod placing;
mod registry;
mod running;
mod state;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, OnceCell};
use tokio_util::task::TaskTracker;

use self::catalogues::Catalogues;
use self::registry::{Process, ProcessId, Registry};
pub use self::state::Pool;
use self::state::Shared;
use super::interface::{Backlog, Reporter, Runtime, SessionKey, catalogue_asker};
use super::launch::{Plan, made_at};
use super::terminal_sessions::TerminalSessions;
use super::unknown::{Counts, UnknownMessages};
use crate::config::{Backend, Config, Current};
use crate::model::{
    Catalogue, Choice, ConversationId, Failure, Opening, Order, Outcome, Provider, Report, Run, repository_of,
};
use crate::paths;
use crate::sync::lock;
use crate::workspace::sandbox;

/// A shared process in which an abandoned turn lasts longer is closed, once no other turn runs in it.
const TIME_TO_STOP: Duration = Duration::from_secs(5);
const TIME_TO_VACATE: Duration = Duration::from_secs(20);

impl Runtime for Pool {
    fn order(&self, conversation: &ConversationId, order: Order, config: &Arc<Config>) {
        match order {
            Order::Open(opening) => {
                let key = SessionKey { conversation: conversation.clone(), session: opening.session };
                // Planning reads the disk, so it is done before the lock is taken.
                match plan(conversation, &opening, config) {
                    Ok(plan) => {
                        if !plan.launch.machine.is_remote() {
                            (self.0.reporter)(
                                &key,
                                opening.run,
                                Report::FolderMade(made_at(&opening.identity.workspace)),
                            );
                        }
                        self.change(|registry| self.open(registry, key, opening, plan))
                    }
                    Err(failure) => (self.0.reporter)(&key, opening.run, Report::Ended(Outcome::Failed(failure))),
                }
            }
            Order::Finish => self.change(|registry| {
                if let Some(placement) = registry.placements.get_mut(conversation) {
                    (placement.in_turn, placement.unopened) = (false, None);
                }
                registry.forward(conversation, order);
            }),
            Order::Release { exit } => self.release(conversation, exit, TIME_TO_STOP),
            Order::Kill => self.release(conversation, true, Duration::ZERO),
            Order::Prompt(_)
            | Order::Steer { .. }
            | Order::Reply { .. }
            | Order::Interrupt
            | Order::StopSideWork(_) => lock(&self.0.registry).forward(conversation, order),
        }
    }
}

/// How to open the session, or why that cannot be done.
fn plan(conversation: &ConversationId, opening: &Opening, config: &Arc<Config>) -> Result<Plan, Failure> {
    let backend = config.providers.backend(&opening.provider).filter(|backend| backend.program().is_some());
    let backend =
        backend.ok_or_else(|| Failure::Missing(opening.identity.command.first().cloned().unwrap_or_default()))?;
    let folder = &opening.identity.workspace;
    // A worktree is made again from its branch, and a far folder is looked for there.
    if opening.resume.is_some() && backend.launcher.is_empty() && repository_of(folder).is_none() && !folder.is_dir() {
        return Err(Failure::FolderGone(folder.clone()));
    }
    if backend.sandbox && paths::find_program(sandbox::PROGRAM, &std::env::var_os("PATH").unwrap_or_default()).is_none()
    {
        return Err(Failure::Missing("bubblewrap".into()));
    }
    if let Some(why) = backend.sandbox.then(|| sandbox::misplaced_config(config, folder)).flatten() {
        return Err(Failure::CannotStart(why));
    }
    match TerminalSessions::of(backend).zip(opening.resume.as_ref()) {
        Some((sessions, id)) if sessions.is_unguarded_in_terminal(id) => Err(Failure::OpenElsewhere),
        _ => Ok(Plan::new(conversation, opening, backend, config)),
    }
}

impl Pool {
    pub fn new(config: Current, reporter: Reporter, backlog: Backlog) -> Self {
        let catalogues = Catalogues::default();
        let heard = catalogues.clone();
        let reporter = Arc::new(move |key: &SessionKey, run, report| match key.only_asks_for_catalogue() {
            true => heard.hear(key, report),
            false => reporter(key, run, report),
        });
        Self(Arc::new(Shared {
            catalogues,
            asking: Default::default(),
            config,
            reporter,
            backlog,
            tasks: TaskTracker::new(),
            earlier_agents_gone: OnceCell::new(),
            registry: Mutex::default(),
            an_exit: Notify::new(),
            unknown: UnknownMessages::default(),
        }))
    }

    /// Opens a session as for a turn that ends at once. A failure is left for the next turn to meet.
    pub fn open_ahead(&self, conversation: &ConversationId, opening: Box<Opening>, config: &Arc<Config>) {
        let key = SessionKey { conversation: conversation.clone(), session: opening.session };
        let Ok(plan) = plan(conversation, &opening, config) else { return };
        self.change(|registry| {
            if registry.placements.get(conversation).is_none_or(|placement| placement.opening.run == Run::NONE) {
                self.open(registry, key, opening, plan);
                registry.placements.entry(conversation.clone()).and_modify(|placement| placement.in_turn = false);
            }
        });
    }

    pub fn known_catalogue(&self, backend: &Backend) -> Option<Catalogue> {
        self.0.catalogues.known(&catalogues::key(backend))
    }

    pub async fn catalogue(
        &self,
        config: &Arc<Config>,
        provider: &Provider,
        backend: &Backend,
    ) -> Result<Catalogue, String> {
        let (key, _alone) = (catalogues::key(backend), self.0.asking.lock().await);
        if let Some(known) = self.0.catalogues.known(&key) {
            return Ok(known);
        }
        self.0.catalogues.set(&key, None);
        self.order(&catalogue_asker(&key), Order::Open(catalogues::opening(provider)), config);
        let found = self.0.catalogues.wait(&key).await;
        for order in [Order::Finish, Order::Release { exit: true }] {
            self.order(&catalogue_asker(&key), order, config);
        }
        found
    }

    pub fn processes(&self) -> Vec<ProcessView> {
        let registry = lock(&self.0.registry);
        let view = |(id, process): (&ProcessId, &Process)| ProcessView {
            kind: process.launch.kind.name(),
            folder: process.launch.folder.to_string_lossy().into(),
            busy: registry.is_busy(*id),
            idle_seconds: process.used_at.elapsed().as_secs(),
            conversations: registry
                .placements
                .iter()
                .filter(|(_, placement)| placement.process == Some(*id))
                .map(|(id, _)| id.to_string())
                .collect(),
        };
        registry.processes.iter().map(view).collect()
    }

    pub async fn vacate(&self, conversation: &ConversationId) -> bool {
        let holders: Vec<_> = {
            let registry = &mut *lock(&self.0.registry);
            let holds = |process: &Process| process.held.iter().any(|key| key.conversation == *conversation);
            let holders: Vec<_> =
                registry.processes.iter().filter(|(_, process)| holds(process)).map(|(id, _)| *id).collect();
            holders.iter().for_each(|id| registry.retire(*id));
            holders
        };
        let gone = async {
            loop {
                let an_exit = self.0.an_exit.notified();
                if holders.iter().all(|id| !lock(&self.0.registry).processes.contains_key(id)) {
                    return;
                }
                an_exit.await;
            }
        };
        tokio::time::timeout(TIME_TO_VACATE, gone).await.is_ok()
    }

    pub async fn shut_down(&self) {
        *lock(&self.0.registry) = Registry::default();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    pub fn unknown_messages(&self) -> Counts {
        self.0.unknown.counts.clone()
    }

    fn release(&self, conversation: &ConversationId, exit: bool, time_to_stop: Duration) {
        let (mut in_doubt, pool) = (None, self.clone());
        self.change(|registry| in_doubt = registry.release(conversation, exit));
        let Some(id) = in_doubt else { return };
        tokio::spawn(async move {
            tokio::time::sleep(time_to_stop).await;
            pool.change(|registry| {
                let mut abandoned =
                    registry.processes.get(&id).into_iter().flat_map(|process| process.abandoned.values());
                if abandoned.any(|since| since.elapsed() >= time_to_stop) {
                    registry.retire(id);
                }
            });
        });
    }

    fn change(&self, change: impl FnOnce(&mut Registry)) {
        let mut registry = lock(&self.0.registry);
        change(&mut registry);
        self.settle(&mut registry);
    }
}

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct ProcessView {
    pub kind: &'static str,
    pub folder: String,
    pub busy: bool,
    pub idle_seconds: u64,
    pub conversations: Vec<String>,
}
