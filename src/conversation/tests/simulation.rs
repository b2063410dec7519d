//! Random inputs, runtime reports, config edits and crashes, with an observer that sees only what a step puts out.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::world::{Bench, chat, typed};
use crate::model::*;
use crate::text::Words;

const SEEDS: u64 = 300;
const EVENTS: usize = 150;
const COMMANDS: [&str; 16] = [
    "/stop",
    "/stop",
    "/new",
    "/exit",
    "/status",
    "/queue run",
    "/queue drop 1",
    "/queue steer 1",
    "/approve",
    "/deny",
    "/model m2",
    "/provider gemini",
    "/provider openai",
    "/provider claude",
    "/resume 1",
    "/settings reset",
];

/// A fault planted between the conversation and the observer, to show that the observer notices its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    SlotNeverReleased,
    SteerDroppedInSilence,
    SteerRunTwice,
    SessionLostOnError,
    CommandInHistory,
}

/// The runtime's view: the turn, whether it is prompted, and its unread steers.
type OpenTurn = (SessionId, Run, bool, Vec<(DraftId, String)>);

struct Simulation {
    bench: Bench,
    dice: Rng,
    bug: Option<Bug>,
    open: Option<OpenTurn>,
    past: Vec<(SessionId, Run)>,
    /// For each accepted input's mark, the fates that it has met.
    fates: BTreeMap<String, Vec<&'static str>>,
    /// Marks that an outside agent has been given, and so may have acted on.
    executed: BTreeSet<String>,
    /// The mark that opened each turn.
    openers: BTreeMap<TurnId, String>,
    /// The turn and session in which each mark was last read.
    read_in: BTreeMap<String, (Option<TurnId>, Option<SessionId>)>,
    marks: u32,
}

type Verdicts = Result<(), String>;

fn marks(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().filter(|word| word.starts_with("m#")).map(String::from)
}

impl Simulation {
    fn random_event(&mut self) -> Option<Event> {
        self.marks += 1;
        let (dice, mark) = (&mut self.dice, format!("m#{}", self.marks));
        Some(match dice.u32(..20) {
            0..4 => Event::Input(typed("user", &mark)),
            4..6 => {
                let mode = dice.choice([Mode::StartOrSteer, Mode::StartIfIdle, Mode::Steer, Mode::Queue]);
                Event::Input(Input { mode, ..Input::new(Actor::Operator, mark) })
            }
            6 => Event::Mail(Mail {
                actor: Actor::Operator,
                text: mark,
                origin: MailOrigin { from: "ci".into(), schedule: None, trigger_turn: dice.bool() },
            }),
            7..10 => Event::Input(typed("user", dice.choice(COMMANDS)?)),
            10 => {
                self.bench.providers[dice.usize(..3)].identity.model = dice.choice(["a", "a", "b"])?.into();
                self.bench.rules.on_busy = dice.choice(OnBusy::NAMES)?.1;
                self.bench.rules.queue_limit = dice.usize(2..6);
                return None;
            }
            11 => {
                self.bench.now = self.bench.next_deadline()?;
                Event::Tick
            }
            12 => {
                let (session, run) = dice.choice(self.past.iter().copied())?;
                Event::Report { session, run, report: Report::Ended(Outcome::Completed) }
            }
            _ => self.runtime_event(false)?,
        })
    }

    fn runtime_event(&mut self, finishing: bool) -> Option<Event> {
        let (session, run, prompted, steers) = self.open.as_mut()?;
        let tool = ToolUse { action: Action::Command, target: String::new(), detail: "make".into(), rules: Vec::new() };
        let report = match (*prompted, if finishing { 0 } else { self.dice.u32(..10) }) {
            (false, 1) => Report::Lost,
            (false, _) => Report::Ready,
            (true, 0..3) => Report::Ended(Outcome::Completed),
            (true, 3) => Report::Ended(Outcome::Failed(Failure::Model("500".into()))),
            (true, 4) => Report::Ended(Outcome::Failed(Failure::Died("killed".into()))),
            (true, 5) => Report::Doing(Activity::Tool("make".into())),
            (true, 6) => Report::Asks { ticket: "t".into(), subject: Subject::Tool(tool) },
            (true, 7..9) if !steers.is_empty() => {
                let (input, text) = steers.remove(0);
                self.executed.extend(marks(&text));
                Report::Consumed(input)
            }
            (true, _) => Report::Said("answer".into(), Phase::Unknown),
        };
        Some(Event::Report { session: *session, run: *run, report })
    }

    /// Handles `event`. With `crash`, the gateway dies just before or just after the commit.
    fn step(&mut self, event: Event, crash: Option<bool>) -> Verdicts {
        let before = self.bench.state().session.clone();
        let (text, lost, failed) = match &event {
            Event::Input(Input { text, .. }) | Event::Mail(Mail { text, .. }) => (text.clone(), false, false),
            Event::Report { report, .. } => {
                (String::new(), *report == Report::Lost, matches!(report, Report::Ended(Outcome::Failed(_))))
            }
            _ => (String::new(), false, false),
        };
        let mut step = self.bench.handle_in(&chat(), event, None);
        self.plant(&mut step, &text, failed);
        if crash != Some(false) {
            self.bench.commit(&chat(), &step);
            self.observe_writes(&step, &text, before, lost)?;
        }
        if crash.is_none() {
            return step.orders.into_iter().try_for_each(|(kind, order)| self.observe_order(&kind, order));
        }
        self.bench.crash();
        self.open = None;
        if self.bench.state().is_unfinished() { self.step(Event::Recover, None) } else { Ok(()) }
    }

    fn plant(&mut self, step: &mut Step, text: &str, failed: bool) {
        match self.bug {
            Some(Bug::SlotNeverReleased) if failed => step.orders.retain(|(_, order)| *order != Order::Finish),
            Some(Bug::SteerDroppedInSilence) => {
                step.writes.retain(|write| !matches!(write, Write::Entry(entry) if Words::default().body(&entry.body).contains("cannot tell")))
            }
            Some(Bug::SteerRunTwice) => {
                let read = step.writes.iter().filter(
                    |write| matches!(write, Write::Entry(entry) if entry.role == Role::User && step.orders.is_empty()),
                );
                step.writes.extend(read.cloned().collect::<Vec<_>>());
            }
            Some(Bug::SessionLostOnError | Bug::CommandInHistory) => {
                for write in &mut step.writes {
                    match write {
                        Write::State(state) if failed && self.bug == Some(Bug::SessionLostOnError) => {
                            state.session.iter_mut().for_each(|session| session.id.0 += 100)
                        }
                        Write::Entry(entry) if Words::default().body(&entry.body) == text && self.bug == Some(Bug::CommandInHistory) => {
                            entry.role = Role::User
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn observe_writes(&mut self, step: &Step, text: &str, before: Option<Session>, lost: bool) -> Verdicts {
        if let Some(Receipt { verdict: Verdict::Started | Verdict::Steered | Verdict::Queued(_), .. }) = step.receipt {
            self.fates.extend(marks(text).map(|mark| (mark, Vec::new())));
        }
        let announced = step.writes.iter().any(
            |write| matches!(write, Write::Entry(entry) if Words::default().body(&entry.body).starts_with(['🆕', '↩'])),
        );
        for write in &step.writes {
            match write {
                Write::Entry(entry) => {
                    let fate = match entry.role {
                        Role::User | Role::Mail if Words::default().body(&entry.body).starts_with('/') => {
                            return Err("a command entered the history".into());
                        }
                        Role::User | Role::Mail => "read",
                        Role::Notice if Words::default().body(&entry.body).contains("Dropped:") => "dropped",
                        Role::Notice if Words::default().body(&entry.body).contains("cannot tell") => "in doubt",
                        _ => continue,
                    };
                    for mark in marks(&Words::default().body(&entry.body)) {
                        // A rerun of the gateway's own loop records its input again if the session has changed under
                        // it.
                        let earlier = self.read_in.insert(mark.clone(), (entry.turn, entry.session));
                        if !earlier.is_some_and(|(turn, session)| {
                            fate == "read" && turn == entry.turn && session != entry.session
                        }) {
                            self.fates.entry(mark).or_default().push(fate);
                        }
                    }
                }
                Write::State(state) => {
                    let Some((old, new)) =
                        before.as_ref().zip(state.session.as_ref()).filter(|(old, new)| old.id != new.id)
                    else {
                        continue;
                    };
                    let stated = match &new.cause {
                        _ if text.starts_with("/resume") => true,
                        Cause::First | Cause::Terminal | Cause::Linked | Cause::MovedAway => false,
                        Cause::New => text == "/new",
                        Cause::Lost => lost,
                        Cause::Drift(changes) | Cause::Settings(changes) => {
                            !changes.is_empty() && old.identity != new.identity
                        }
                    };
                    if !(stated && announced) {
                        return Err(format!("a session changed for no stated cause: {:?}", new.cause));
                    }
                }
                _ => {}
            }
        }
        // An input whose turn ended before it was read has been answered by that turn's notice.
        let ended =
            step.writes.iter().any(|write| matches!(write, Write::Ledger(row) if row.ending != Ending::Completed));
        let gone =
            step.writes.iter().filter_map(|write| if let Write::Ledger(row) = write { Some(row.turn) } else { None });
        for turn in gone.filter(|_| ended).collect::<Vec<_>>() {
            let opener = self
                .openers
                .remove(&turn)
                .into_iter()
                .filter_map(|mark| self.fates.get(&mark).is_some_and(Vec::is_empty).then_some(mark));
            opener
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|mark| self.fates.entry(mark).or_default().push("its turn was ended"));
        }
        if let Some((turn, draft)) = self
            .bench
            .state()
            .turn
            .as_ref()
            .and_then(|turn| Some((turn.id, self.bench.disk().drafts.get(turn.inputs.first()?)?)))
        {
            self.openers.insert(turn, draft.text.clone());
        }
        Ok(())
    }

    fn observe_order(&mut self, kind: &str, order: Order) -> Verdicts {
        match (order, &mut self.open) {
            (Order::Open(opening), Some((_, run, ..))) if *run != opening.run => return Err("two turns at once".into()),
            (Order::Open(opening), open) => *open = Some((opening.session, opening.run, false, Vec::new())),
            (Order::Prompt(Prompt { text, .. }), Some((_, _, prompted, _))) => {
                *prompted = true;
                let own_words = text.rsplit("[End of recap]").next().unwrap();
                if let Some(mark) =
                    marks(own_words).find(|mark| kind != "openai" && !self.executed.insert(mark.clone()))
                {
                    return Err(format!("{mark} has more than one fate: it ran twice"));
                }
            }
            (Order::Steer { input, text, .. }, Some((.., steers))) => steers.push((input, text)),
            (Order::Prompt(_) | Order::Steer { .. }, None) => return Err("a prompt with no turn open".into()),
            (Order::Finish, open) => self.past.extend(open.take().map(|(session, run, ..)| (session, run))),
            _ => {}
        }
        Ok(())
    }

    fn run(seed: u64, bug: Option<Bug>) -> Verdicts {
        let (fates, executed, openers, read_in) = Default::default();
        let mut this = Self {
            bench: Bench::new(),
            dice: Rng::with_seed(seed),
            bug,
            open: None,
            past: Vec::new(),
            fates,
            executed,
            openers,
            read_in,
            marks: 0,
        };
        for _ in 0..EVENTS {
            let crash = (this.dice.u32(..25) == 0).then(|| this.dice.bool());
            this.random_event().map_or(Ok(()), |event| this.step(event, crash))?;
        }
        // Lets all that waits run, with one last turn for the quiet mail.
        for closing in ["/queue run", "/queue run", "last"] {
            this.step(Event::Input(typed("user", closing)), None)?;
            while let Some(event) = this.runtime_event(true).filter(|_| this.bench.state().turn.is_some()) {
                this.step(event, None)?;
            }
        }
        match this.fates.iter().find(|(_, fates)| fates.len() != 1) {
            Some((mark, fates)) => Err(format!("{mark} has not exactly one fate: {fates:?}")),
            None => Ok(()),
        }
    }
}

#[test]
fn the_invariants_hold() {
    for seed in 0..SEEDS {
        assert_eq!(Simulation::run(seed, None), Ok(()), "seed {seed}");
    }
}

#[test]
fn a_planted_bug_of_each_kind_is_caught() {
    for (bug, complaint) in [
        (Bug::SlotNeverReleased, "two turns at once"),
        (Bug::SteerDroppedInSilence, "not exactly one fate: []"),
        (Bug::SteerRunTwice, "not exactly one fate: [\"read\", \"read\"]"),
        (Bug::SessionLostOnError, "no stated cause"),
        (Bug::CommandInHistory, "a command entered the history"),
    ] {
        let caught = (0..SEEDS).find_map(|seed| Simulation::run(seed, Some(bug)).err());
        assert!(caught.as_ref().is_some_and(|caught| caught.contains(complaint)), "{bug:?}: {caught:?}");
    }
}
