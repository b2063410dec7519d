//! The agents' processes: capped, shared where the agent allows, and evicted when idle.
//!
//! A process is only a cache of its sessions. A session is never opened in one process until every other that has
//! held it has exited.

mod book;

use std::collections::HashSet;
use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{Notify, OnceCell, mpsc};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use self::book::{Book, Process, ProcessId, Seat};
use super::codec::{Out, Plan, unprompted_run};
use super::process::{self, Heard};
use super::{Backlog, ProcessView, Reporter, Runtime, SessionKey};
use crate::config::{Config, Current};
use crate::conversation::{Activity, Choice, Failure, Opening, Order, Outcome, Report, Warning};
use crate::id::ConversationId;
use crate::sync::lock;

const TIME_TO_VACATE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    config: Current,
    reporter: Reporter,
    backlog: Backlog,
    tasks: TaskTracker,
    earlier_agents_gone: OnceCell<()>,
    book: Mutex<Book>,
    an_exit: Notify,
}

impl Runtime for Pool {
    fn order(&self, conversation: &ConversationId, order: Order, config: &Arc<Config>) {
        let mut book = lock(&self.0.book);
        match order {
            Order::Open(opening) => self.open(&mut book, conversation, opening, config),
            Order::Finish => {
                book.seats.entry(conversation.clone()).and_modify(|seat| (seat.in_turn, seat.unopened) = (false, None));
                book.forward(conversation, order);
            }
            Order::Release { exit } => book.release(conversation, exit),
            Order::Kill => {
                book.seats.remove(conversation).and_then(|seat| seat.process).into_iter().for_each(|id| book.close(id))
            }
            Order::Prompt(_) | Order::Steer { .. } | Order::Reply { .. } | Order::Interrupt => {
                return book.forward(conversation, order);
            }
        }
        self.settle(&mut book);
    }
}

impl Pool {
    pub fn new(config: Current, reporter: Reporter, backlog: Backlog) -> Self {
        Self(Arc::new(Shared {
            config,
            reporter,
            backlog,
            tasks: TaskTracker::new(),
            earlier_agents_gone: OnceCell::new(),
            book: Mutex::default(),
            an_exit: Notify::new(),
        }))
    }

    pub fn processes(&self) -> Vec<ProcessView> {
        let book = lock(&self.0.book);
        let view = |(id, process): (&ProcessId, &Process)| ProcessView {
            kind: process.launch.kind.name(),
            folder: process.launch.folder.to_string_lossy().into(),
            busy: book.is_busy(*id),
            idle_seconds: process.used_at.elapsed().as_secs(),
            conversations: book
                .seats
                .iter()
                .filter(|(_, seat)| seat.process == Some(*id))
                .map(|(id, _)| id.to_string())
                .collect(),
        };
        book.processes.iter().map(view).collect()
    }

    pub async fn vacate(&self, conversation: &ConversationId) -> bool {
        let holders: Vec<_> = {
            let book = &mut *lock(&self.0.book);
            let holds = |process: &Process| process.held.iter().any(|key| key.conversation == *conversation);
            let holders: Vec<_> =
                book.processes.iter().filter(|(_, process)| holds(process)).map(|(id, _)| *id).collect();
            holders.iter().for_each(|id| book.retire(*id));
            holders
        };
        let gone = async {
            loop {
                let an_exit = self.0.an_exit.notified();
                if holders.iter().all(|id| !lock(&self.0.book).processes.contains_key(id)) {
                    return;
                }
                an_exit.await;
            }
        };
        tokio::time::timeout(TIME_TO_VACATE, gone).await.is_ok()
    }

    pub async fn shut_down(&self) {
        *lock(&self.0.book) = Book::default();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    fn open(&self, book: &mut Book, conversation: &ConversationId, opening: Box<Opening>, config: &Arc<Config>) {
        let key = SessionKey { conversation: conversation.clone(), session: opening.session };
        let plan = config
            .providers
            .backend(&opening.provider)
            .map(|backend| Plan::new(conversation, &opening, backend, config));
        let Some(plan) = plan.filter(|plan| plan.installed) else {
            let program = opening.identity.command.first().cloned().unwrap_or_default();
            return (self.0.reporter)(&key, opening.run, Report::Ended(Outcome::Failed(Failure::Missing(program))));
        };
        if plan.desk.as_ref().zip(opening.resume.as_ref()).is_some_and(|(desk, id)| desk.is_unguarded_in_terminal(id)) {
            return (self.0.reporter)(&key, opening.run, Report::Ended(Outcome::Failed(Failure::OpenElsewhere)));
        }
        let mut others =
            book.seats.values().filter(|seat| seat.in_turn && seat.key.conversation.root() != conversation.root());
        if others.any(|seat| seat.opening.identity.workspace == opening.identity.workspace) {
            (self.0.reporter)(&key, opening.run, Report::Warning(Warning::SharedFolder));
        }
        let unprompted = book.seats.get(conversation).filter(|seat| seat.key == key).and_then(|seat| seat.unprompted);
        let seat = Seat {
            key,
            process: None,
            unopened: Some(Arc::new(plan)),
            opening,
            in_turn: true,
            unprompted,
            told_to_wait: false,
        };
        book.seats.insert(conversation.clone(), seat);
        book.waiting.push_back(conversation.clone());
    }

    /// Finds processes for the seats that wait, and closes those whose time has come.
    fn settle(&self, book: &mut Book) {
        let mut freeing = book.processes.values().filter(|process| process.orders.is_none()).count();
        for conversation in std::mem::take(&mut book.waiting) {
            let seat = book.seats.get(&conversation).filter(|seat| seat.process.is_none());
            let Some((key, plan)) = seat.and_then(|seat| Some((seat.key.clone(), seat.unopened.clone()?))) else {
                continue;
            };
            let found = self.find_process(book, &key, plan, &mut freeing);
            let Some(seat) = book.seats.get_mut(&conversation) else { continue };
            let long_wait = found == Err(true);
            if std::mem::replace(&mut seat.told_to_wait, long_wait) != long_wait {
                let activity = if long_wait { Activity::WaitingForProcess } else { Activity::Starting };
                (self.0.reporter)(&key, seat.opening.run, Report::Doing(activity));
            }
            seat.process = found.ok();
            match found {
                Ok(id) => {
                    let opening = seat.opening.clone();
                    book.processes.entry(id).and_modify(|process| process.held.extend([key]));
                    book.forward(&conversation, Order::Open(opening));
                }
                Err(_) => book.waiting.push_back(conversation),
            }
        }
        let retiring: Vec<_> =
            book.processes.iter().filter(|(_, process)| process.retiring).map(|(id, _)| *id).collect();
        retiring.into_iter().for_each(|id| book.retire(id));
    }

    /// `Err(true)` if the seat has to wait for someone's turn, and `Err(false)` if only for a process to exit.
    fn find_process(
        &self,
        book: &mut Book,
        key: &SessionKey,
        plan: Arc<Plan>,
        freeing: &mut usize,
    ) -> Result<ProcessId, bool> {
        let fits = |process: &Process| process.orders.is_some() && process.launch == plan.launch;
        if let Some((&id, holder)) = book.processes.iter().find(|(_, process)| process.held.contains(key)) {
            if fits(holder) {
                return Ok(id);
            }
            book.retire(id);
            return Err(book.is_busy(id));
        }
        if let Some((&id, _)) =
            book.processes.iter().find(|(_, process)| plan.launch.shared && fits(process) && !process.retiring)
        {
            return Ok(id);
        }
        if book.processes.len() < self.0.config.borrow().pool.max_processes {
            return Ok(self.spawn(book, plan));
        }
        if let Some(fewer) = freeing.checked_sub(1) {
            *freeing = fewer;
            return Err(false);
        }
        let idle = book.processes.iter().filter(|(id, process)| process.orders.is_some() && !book.is_busy(**id));
        let longest_idle = idle.min_by_key(|(_, process)| (process.background, process.used_at)).map(|(id, _)| *id);
        longest_idle.inspect(|id| book.close(*id));
        Err(longest_idle.is_none())
    }

    fn spawn(&self, book: &mut Book, plan: Arc<Plan>) -> ProcessId {
        book.last_id += 1;
        let (id, pool, (sender, orders)) = (book.last_id, self.clone(), mpsc::unbounded_channel());
        let process = Process {
            launch: plan.launch.clone(),
            orders: Some(sender),
            retiring: false,
            has_been_ready: false,
            background: false,
            held: HashSet::new(),
            used_at: Instant::now(),
        };
        book.processes.insert(id, process);
        self.0.tasks.spawn(async move {
            let lock_file = pool.0.config.borrow().data_dir.join("agents.lock");
            pool.0.earlier_agents_gone.get_or_init(|| wait_for_earlier_agents(&lock_file)).await;
            let driving = process::drive(&plan, &lock_file, &pool.0.backlog, orders, |heard| pool.hear(id, heard));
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
                let mut book = lock(&self.0.book);
                let quiet = book.processes.get(&id).filter(|process| !process.background && !book.is_busy(id));
                let due = quiet.map(|process| process.used_at + idle);
                if due.is_some_and(|due| due <= now) {
                    book.close(id);
                }
                due.filter(|due| *due > now)
            };
            tokio::select! {
                () = tokio::time::sleep_until(due.unwrap_or(now + idle)) => {}
                Ok(()) = config.changed() => {}
            }
        }
    }

    fn hear(&self, id: ProcessId, heard: Heard) {
        let book = &mut *lock(&self.0.book);
        let Heard::Out(Out { reports, background, .. }) = heard else {
            let in_turn = book
                .seats
                .values()
                .filter(|seat| seat.process == Some(id))
                .filter_map(|seat| Some((seat, seat.runs().next()?)));
            return in_turn
                .for_each(|(seat, run)| (self.0.reporter)(&seat.key, run, Report::Warning(Warning::LineSkipped)));
        };
        let Some(process) = book.processes.get_mut(&id) else { return };
        process.background = background.unwrap_or(process.background);
        let mut freed = false;
        for (key, run, report) in reports {
            let Some(seat) =
                book.seats.get_mut(&key.conversation).filter(|seat| seat.key == key && seat.process == Some(id))
            else {
                continue;
            };
            process.used_at = Instant::now();
            match &report {
                Report::Ready => (seat.unopened, process.has_been_ready) = (None, true),
                Report::Lost => (seat.unopened, seat.in_turn) = (None, false),
                Report::Began => seat.unprompted = Some(run),
                Report::Ended(outcome) => {
                    freed |= seat.unprompted.take_if(|unprompted| *unprompted == run).is_some();
                    // A new process reads the login afresh.
                    process.retiring |=
                        matches!(outcome, Outcome::Failed(Failure::LoggedOut(_) | Failure::CannotStart(_)));
                }
                _ => {}
            }
            (self.0.reporter)(&key, run, report);
        }
        if freed {
            self.settle(book);
        }
    }

    fn exited(&self, id: ProcessId, ending: String) {
        let book = &mut *lock(&self.0.book);
        let Some(process) = book.processes.remove(&id) else { return };
        let orphans: Vec<_> = book.seats.extract_if(|_, seat| seat.process == Some(id)).collect();
        for (conversation, seat) in orphans {
            let fail = |run, failure| (self.0.reporter)(&seat.key, run, Report::Ended(Outcome::Failed(failure)));
            if seat.unopened.is_some() && (process.has_been_ready || process.orders.is_none()) {
                book.waiting.push_front(conversation.clone());
                book.seats.insert(conversation, Seat { process: None, unprompted: None, ..seat });
            } else if seat.unopened.is_some() {
                fail(seat.opening.run, Failure::CannotStart(ending.clone()));
            } else {
                seat.runs().for_each(|run| fail(run, Failure::Died(ending.clone())));
            }
        }
        // Sessions that the chat has left are no longer heard, so only the bound one is told.
        for key in process.held.iter().filter(|_| process.background) {
            (self.0.reporter)(key, unprompted_run(), Report::Warning(Warning::BackgroundLost));
        }
        self.settle(book);
    }
}

/// The reapers of a gateway that was killed hold this lock until their agents are gone.
async fn wait_for_earlier_agents(lock_file: &std::path::Path) {
    let Ok(file) = File::create(lock_file) else { return };
    let deadline = Instant::now() + Duration::from_secs(5);
    while file.try_lock().is_err() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
