//! The agents' processes: capped, shared where the agent allows, and evicted when idle.
//!
//! A process is only a cache of its sessions. A session is never opened in one process until every other that has
//! held it has exited.

mod catalogues;
mod registry;

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Notify, OnceCell, mpsc};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use self::catalogues::Catalogues;
use self::registry::{Placement, Process, ProcessId, Registry};
use super::codec::{Out, unprompted_run};
use super::interface::{Backlog, Reporter, Runtime, SessionKey};
use super::launch::{Plan, made_at};
use super::process;
use super::terminal_sessions::TerminalSessions;
use super::unknown::{Counts, UnknownMessages};
use crate::config::{Backend, Config, Current};
use crate::model::{
    Activity, Catalogue, Choice, ConversationId, Failure, Opening, Order, Outcome, Provider, Report, Run, Warning,
    repository_of,
};
use crate::sync::lock;
use crate::workspace::sandbox;
use crate::{paths, reaper};

/// A shared process in which an abandoned turn lasts longer is closed, once no other turn runs in it.
const TIME_TO_STOP: Duration = Duration::from_secs(5);
const TIME_TO_VACATE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    config: Current,
    reporter: Reporter,
    backlog: Backlog,
    tasks: TaskTracker,
    earlier_agents_gone: OnceCell<()>,
    registry: Mutex<Registry>,
    an_exit: Notify,
    unknown: UnknownMessages,
    catalogues: Catalogues,
    /// Held while an agent is opened only for its catalogue.
    asking: tokio::sync::Mutex<()>,
}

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
        let reporter = Arc::new(move |key: &SessionKey, run, report| match catalogues::is_asker(&key.conversation) {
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
        self.order(&catalogues::asker(&key), Order::Open(catalogues::opening(provider)), config);
        let found = self.0.catalogues.wait(&key).await;
        for order in [Order::Finish, Order::Release { exit: true }] {
            self.order(&catalogues::asker(&key), order, config);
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

    fn open(&self, registry: &mut Registry, key: SessionKey, opening: Box<Opening>, plan: Plan) {
        let conversation = &key.conversation.clone();
        let mut others = registry
            .placements
            .values()
            .filter(|placement| !catalogues::is_asker(&placement.key.conversation))
            .filter(|placement| placement.in_turn && placement.key.conversation.root() != conversation.root());
        if !plan.launch.machine.is_pod()
            && others.any(|placement| placement.opening.identity.workspace == opening.identity.workspace)
        {
            (self.0.reporter)(&key, opening.run, Report::Warning(Warning::SharedFolder));
        }
        let earlier = registry.placements.remove(conversation).filter(|placement| placement.key == key);
        let (unprompted, mut early_offers) =
            earlier.map(|placement| (placement.unprompted, placement.early_offers)).unwrap_or_default();
        if let Some(names) = early_offers.take_if(|_| opening.run != Run::NONE) {
            (self.0.reporter)(&key, opening.run, Report::Offers(names));
        }
        let placement = Placement {
            key,
            process: None,
            unopened: Some(Arc::new(plan)),
            opening,
            in_turn: true,
            unprompted,
            told_to_wait: false,
            prompted: false,
            early_offers,
        };
        registry.placements.insert(conversation.clone(), placement);
        registry.waiting.retain(|waiting| waiting != conversation);
        registry.waiting.push_back(conversation.clone());
    }

    /// Finds processes for the placements that wait, and closes those whose time has come.
    fn settle(&self, registry: &mut Registry) {
        let mut freeing = registry.processes.values().filter(|process| process.orders.is_none()).count();
        for conversation in std::mem::take(&mut registry.waiting) {
            let placement = registry.placements.get(&conversation).filter(|placement| placement.process.is_none());
            let Some((key, plan)) =
                placement.and_then(|placement| Some((placement.key.clone(), placement.unopened.clone()?)))
            else {
                continue;
            };
            let found = self.find_process(registry, &key, plan, &mut freeing);
            let Some(placement) = registry.placements.get_mut(&conversation) else { continue };
            let long_wait = found == Err(true);
            if std::mem::replace(&mut placement.told_to_wait, long_wait) != long_wait {
                let activity = if long_wait { Activity::WaitingForProcess } else { Activity::Starting };
                (self.0.reporter)(&key, placement.opening.run, Report::Doing(activity));
            }
            placement.process = found.ok();
            match found {
                Ok(id) => {
                    let opening = placement.opening.clone();
                    registry.processes.entry(id).and_modify(|process| process.held.extend([key]));
                    registry.forward(&conversation, Order::Open(opening));
                }
                // A session that is opened ahead takes no place from the turns that wait.
                Err(true) if !placement.in_turn => {}
                Err(_) => registry.waiting.push_back(conversation),
            }
        }
        let retiring: Vec<_> =
            registry.processes.iter().filter(|(_, process)| process.retiring).map(|(id, _)| *id).collect();
        retiring.into_iter().for_each(|id| registry.retire(id));
    }

    /// `Err(true)` if the placement has to wait for someone's turn, and `Err(false)` if only for a process to exit.
    fn find_process(
        &self,
        registry: &mut Registry,
        key: &SessionKey,
        plan: Arc<Plan>,
        freeing: &mut usize,
    ) -> Result<ProcessId, bool> {
        let fits = |process: &Process| process.orders.is_some() && process.launch == plan.launch;
        if let Some((&id, holder)) = registry.processes.iter().find(|(_, process)| process.held.contains(key)) {
            if holder.abandoned.contains_key(key) {
                return Err(holder.retiring);
            }
            if fits(holder) {
                return Ok(id);
            }
            registry.retire(id);
            return Err(registry.is_busy(id));
        }
        if let Some((&id, _)) =
            registry.processes.iter().find(|(_, process)| plan.launch.shared && fits(process) && !process.retiring)
        {
            return Ok(id);
        }
        let counted = || registry.processes.iter().filter(|(_, process)| !process.launch.machine.is_pod());
        if plan.launch.machine.is_pod() || counted().count() < self.0.config.borrow().pool.max_processes {
            return Ok(self.spawn(registry, plan));
        }
        if let Some(fewer) = freeing.checked_sub(1) {
            *freeing = fewer;
            return Err(false);
        }
        let idle = counted().filter(|(id, process)| process.orders.is_some() && !registry.is_busy(**id));
        let longest_idle =
            idle.min_by_key(|(_, process)| (!process.side_work.is_empty(), process.used_at)).map(|(id, _)| *id);
        longest_idle.inspect(|id| registry.close(*id));
        Err(longest_idle.is_none())
    }

    fn spawn(&self, registry: &mut Registry, plan: Arc<Plan>) -> ProcessId {
        registry.last_id += 1;
        let (id, pool, (sender, orders)) = (registry.last_id, self.clone(), mpsc::unbounded_channel());
        let process = Process {
            launch: plan.launch.clone(),
            orders: Some(sender),
            retiring: false,
            has_been_ready: false,
            side_work: HashSet::new(),
            abandoned: HashMap::new(),
            held: HashSet::new(),
            used_at: Instant::now(),
        };
        registry.processes.insert(id, process);
        self.0.tasks.spawn(async move {
            let lock_file = reaper::lock_file(&plan.config.data_dir);
            pool.0.earlier_agents_gone.get_or_init(|| wait_for_earlier_agents(&lock_file)).await;
            let driving = process::drive(&plan, &pool.0.backlog, orders, |mut heard| {
                heard
                    .catalogue
                    .take()
                    .into_iter()
                    .for_each(|found| pool.0.catalogues.set(&catalogues::key(&plan.backend), Some(Ok(found))));
                pool.hear(id, heard)
            });
            let ended = tokio::select! {
                ended = AssertUnwindSafe(driving).catch_unwind() => ended,
                never = pool.evict_when_idle(id) => match never {},
            };
            let ending = ended.unwrap_or(Ok("a fault in the gateway".into()));
            pool.exited(id, ending.unwrap_or_else(|error| error.to_string()));
            pool.0.an_exit.notify_waiters();
        });
        id
    }

    async fn evict_when_idle(&self, id: ProcessId) -> std::convert::Infallible {
        let mut config = self.0.config.clone();
        loop {
            let (idle, now) = (config.borrow_and_update().pool.idle, Instant::now());
            let due = {
                let mut registry = lock(&self.0.registry);
                let quiet =
                    registry.processes.get(&id).filter(|process| process.side_work.is_empty() && !registry.is_busy(id));
                let due = quiet.map(|process| process.used_at + idle);
                if due.is_some_and(|due| due <= now) {
                    registry.close(id);
                }
                due.filter(|due| *due > now)
            };
            tokio::select! {
                () = tokio::time::sleep_until(due.unwrap_or(now + idle)) => {}
                Ok(()) = config.changed() => {}
            }
        }
    }

    fn hear(&self, id: ProcessId, Out { reports, warnings, unknown, .. }: Out) {
        let registry = &mut *lock(&self.0.registry);
        let Some(process) = registry.processes.get_mut(&id) else { return };
        unknown.into_iter().for_each(|message| self.0.unknown.note(process.launch.kind, message));
        for warning in warnings {
            let placed = registry.placements.values().filter(|placement| placement.process == Some(id));
            let aside = |placement: &Placement| process.side_work.contains(&placement.key).then(unprompted_run);
            for (placement, run) in
                placed.filter_map(|placement| Some((placement, placement.runs().next().or_else(|| aside(placement))?)))
            {
                (self.0.reporter)(&placement.key, run, Report::Warning(warning.clone()));
            }
        }
        let mut freed = false;
        for (key, run, report) in reports {
            freed |= matches!(report, Report::Ended(_)) && process.abandoned.remove(&key).is_some();
            let Some(placement) = registry
                .placements
                .get_mut(&key.conversation)
                .filter(|placement| placement.key == key && placement.process == Some(id))
            else {
                continue;
            };
            process.used_at = Instant::now();
            if run == Run::NONE && !catalogues::is_asker(&key.conversation) {
                match report {
                    Report::Offers(names) if placement.opening.run == run => placement.early_offers = Some(names),
                    Report::Offers(_) => (self.0.reporter)(&key, placement.opening.run, report),
                    Report::Ready => process.has_been_ready = true,
                    // The next turn meets the same in a new process, and can then tell its chat.
                    Report::Lost | Report::Ended(_) => {
                        (process.retiring, process.has_been_ready, freed) = (true, true, true)
                    }
                    _ => {}
                }
                continue;
            }
            match &report {
                Report::Ready => (placement.unopened, process.has_been_ready) = (None, true),
                Report::Lost => (placement.unopened, placement.in_turn) = (None, false),
                Report::Began(_) => placement.unprompted = Some(run),
                Report::SideWork(jobs) if jobs.is_empty() => freed |= process.side_work.remove(&key),
                Report::SideWork(_) => drop(process.side_work.insert(key.clone())),
                Report::Ended(outcome) => {
                    freed |= placement.unprompted.take_if(|unprompted| *unprompted == run).is_some();
                    // A new process reads the login afresh.
                    process.retiring |=
                        matches!(outcome, Outcome::Failed(Failure::LoggedOut(_) | Failure::CannotStart(_)));
                }
                _ => {}
            }
            (self.0.reporter)(&key, run, report);
        }
        if freed {
            self.settle(registry);
        }
    }

    fn exited(&self, id: ProcessId, ending: String) {
        let registry = &mut *lock(&self.0.registry);
        let Some(process) = registry.processes.remove(&id) else { return };
        let orphans: Vec<_> = registry.placements.extract_if(|_, placement| placement.process == Some(id)).collect();
        for (conversation, placement) in orphans {
            let fail = |run, failure| (self.0.reporter)(&placement.key, run, Report::Ended(Outcome::Failed(failure)));
            if placement.runs().next().is_none() {
                continue;
            }
            if placement.unopened.is_some() && (process.has_been_ready || process.orders.is_none()) {
                registry.waiting.push_front(conversation.clone());
                registry.placements.insert(conversation, Placement { process: None, unprompted: None, ..placement });
            } else if placement.unopened.is_some() {
                fail(placement.opening.run, Failure::CannotStart(ending.clone()));
            } else {
                placement.runs().for_each(|run| fail(run, Failure::Died(ending.clone())));
            }
        }
        for key in &process.side_work {
            (self.0.reporter)(key, unprompted_run(), Report::SideWorkLost);
        }
        self.settle(registry);
    }
}

/// The reapers of a gateway that was killed hold this lock until their agents are gone.
async fn wait_for_earlier_agents(lock_file: &std::path::Path) {
    let Ok(file) = paths::lock_file(lock_file) else { return };
    let deadline = Instant::now() + Duration::from_secs(5);
    while file.try_lock().is_err() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(25)).await;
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
