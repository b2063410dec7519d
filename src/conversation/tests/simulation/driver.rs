//! Plays the people, the config, the runtimes and the manager.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;
use serde_json::json;

use super::bugs::{Bug, Saboteur};
use super::fates::Fates;
use super::observed::{Check, Observed};
use super::rights::Rights;
use crate::conversation::access;
use crate::conversation::tests::world::{Bench, SECRET, person, typed};
use crate::model::*;

const EVENTS: usize = 300;
/// Each has a direct chat of that name, and all are in the chat `group`. The rank of `user` never changes.
const PEOPLE: [&str; 4] = ["user", "admin", "approver", "member"];
/// Drawn beside the table's examples, since it takes a few of these in a row to put a right at stake.
const FAVOURITES: [&str; 17] = [
    "/undo",
    "/continue then",
    "/permissions all",
    "/permissions all",
    "/permissions read-only",
    "/cd ../payroll",
    "/cd ../payroll",
    "/bg TEXT",
    "/for #1 TEXT",
    "/for CHAT /approve",
    "/approve",
    "/link",
    "/link",
    "/link CODE",
    "/schedule in 20s TEXT",
    "/schedule in 10s TEXT",
    "/stop",
];

/// A runtime's view of its turn.
struct OpenTurn {
    session: SessionId,
    run: Run,
    actor: Actor,
    prompted: bool,
    /// All that the agent has been given in this turn.
    heard: String,
    unread: Vec<(DraftId, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Crash {
    BeforeCommit,
    AfterCommit,
}

pub struct Simulation {
    bench: Bench,
    dice: Rng,
    saboteur: Saboteur,
    fates: Fates,
    rights: Rights,
    /// The chats in which people write in this run.
    chats: Vec<&'static str>,
    open: BTreeMap<ConversationId, OpenTurn>,
    past: Vec<(ConversationId, OpenTurn)>,
    /// The forwards on their way, with their senders, and those that have been stored by a receiver.
    forwards: VecDeque<(ConversationId, Forward)>,
    received: BTreeSet<(ConversationId, ForwardId, ConversationId)>,
    /// What the other jobs will bring back.
    results: VecDeque<(ConversationId, JobResult)>,
    links_tried: usize,
    counter: u64,
}

fn chat(name: &str) -> ConversationId {
    ConversationId::stored(&format!("test:{name}"))
}

fn result_of(job: &Job) -> Option<JobResult> {
    let snapshot = |tree: &str| Snapshot { tree: tree.into(), head: String::new(), second: 0, left_out: Vec::new() };
    Some(match job {
        Job::InOrder(_, FolderJob::Snapshot(turn)) => JobResult::Snapshot(*turn, Ok(snapshot("before"))),
        Job::InOrder(_, FolderJob::Compare(turn, _)) => {
            JobResult::Compared(*turn, Ok((snapshot("after"), Tally { files: 1, ..Tally::default() })))
        }
        Job::InOrder(_, FolderJob::Restore { turn, .. }) => JobResult::Restored(*turn, Ok(Restoration::default())),
        Job::Run(..) => JobResult::CommandEnded { end: CommandEnd::Exited(0), output: SECRET.into(), whole: None },
        _ => return None,
    })
}

impl Simulation {
    pub fn run(seed: u64, bug: Option<Bug>) -> Check {
        let (mut bench, mut dice) = (Bench::new(), Rng::with_seed(seed));
        // Choosing this provider is one more way to loosen a chat.
        bench.providers[3].permissions = Permissions::All;
        bench.repositories.extend(dice.bool().then(|| "/code/app".into()));
        bench.rules.on_limit = OnLimit::NAMES[dice.usize(..3)].1;
        let (chats, saboteur) = ([vec!["group"], dice.choose_multiple(PEOPLE, 2)].concat(), Saboteur::new(bug));
        let (fates, rights, open, past, forwards, received, results, links_tried, counter) = Default::default();
        let mut this = Self {
            bench,
            dice,
            saboteur,
            fates,
            rights,
            chats,
            open,
            past,
            forwards,
            received,
            results,
            links_tried,
            counter,
        };
        (0..EVENTS).try_for_each(|_| this.play_one())?;
        this.let_everything_run()?;
        this.fates.conclude()
    }

    fn play_one(&mut self) -> Check {
        let event = match self.dice.u32(..40) {
            0..17 => self.someone_writes(),
            17 => return self.change_a_rank(),
            // Mail waits only until the next turn, so a removal by pure chance would seldom meet any.
            26..30 if let Some(who) = self.author_of_waiting_mail() => return self.set_rank(who, Rank::Stranger),
            18 => {
                self.bench.providers[self.dice.usize(..3)].identity.model =
                    ["a", "a", "b"][self.dice.usize(..3)].into();
                self.bench.rules.on_busy = OnBusy::NAMES[self.dice.usize(..3)].1;
                self.bench.rules.queue_limit = self.dice.usize(2..6);
                None
            }
            19 => return self.wait(15),
            20 if self.dice.u32(..4) == 0 => return self.wait(4000),
            20 | 21 => self.earlier_runtime_speaks(),
            22..26 => return self.deliver_forwards(),
            _ => self
                .dice
                .choice(self.open.keys().cloned().collect::<Vec<_>>())
                .and_then(|id| self.runtime_speaks(id, false)),
        };
        let crash =
            (self.dice.u32(..40) == 0).then(|| if self.dice.bool() { Crash::BeforeCommit } else { Crash::AfterCommit });
        event.map_or(Ok(()), |(id, event)| self.step(&id, event, crash).map(drop))
    }

    fn new_mark(&mut self, author: &Actor) -> String {
        self.counter += 1;
        let mark = format!("m#{}", self.counter);
        self.rights.sent(&mark, author);
        if self.dice.u32(..10) == 0 { format!("{mark} {SECRET}") } else { mark }
    }

    fn someone_writes(&mut self) -> Option<(ConversationId, Event)> {
        let place = self.dice.choice(self.chats.clone())?;
        let who = if place == "group" { self.dice.choice(PEOPLE)? } else { place };
        let fresh_link = self.links_tried < self.bench.links.len();
        let line = match self.dice.u32(..17) {
            // A code lives for minutes, so it is tried soon after it is made.
            _ if fresh_link && place != "group" => {
                self.links_tried += 1;
                "/link CODE".into()
            }
            0 => {
                let (text, mode) = (
                    self.new_mark(&Actor::Operator),
                    self.dice.choice([Mode::StartOrSteer, Mode::StartIfIdle, Mode::Steer, Mode::Queue]),
                );
                return Some((chat(place), Event::Input(Input { mode, ..Input::new(Actor::Operator, text) })));
            }
            1 => {
                let origin =
                    MailOrigin { folder: None, from: "ci".into(), schedule: None, trigger_turn: self.dice.bool() };
                return Some((
                    chat(place),
                    Event::Mail(Mail { text: self.new_mark(&Actor::Operator), actor: Actor::Operator, origin }),
                ));
            }
            2..6 => "TEXT".into(),
            6..11 => self.dice.choice(FAVOURITES)?.into(),
            _ => {
                let command = self.dice.choice(CommandName::ALL)?;
                format!("/{} {}", self.dice.choice(command.spellings())?, self.dice.choice(command.examples())?)
            }
        };
        let code = self.bench.links.last().map_or("NONE".into(), |(code, _)| code.clone());
        let line = line.replace("CODE", &code).replace("CHAT", self.dice.choice(self.chats.clone())?);
        let input = typed(who, &line.replace("TEXT", &self.new_mark(&person(who))));
        // The intake turns strangers away.
        self.bench
            .roster
            .0
            .contains_key(who)
            .then(|| (chat(place), Event::Input(Input { in_group: place == "group", ..input })))
    }

    fn author_of_waiting_mail(&self) -> Option<&'static str> {
        let waiting = self.bench.disks.values().flat_map(|disk| {
            disk.state.mailbox.iter().filter_map(|mail| disk.drafts.get(&mail.draft)?.actor.person_id())
        });
        waiting.filter_map(|author| PEOPLE[1..].iter().copied().find(|who| *who == author)).next()
    }

    fn change_a_rank(&mut self) -> Check {
        let (who, highest) =
            [("admin", Rank::Admin), ("approver", Rank::Approver), ("member", Rank::Member)][self.dice.usize(..3)];
        let rank = [highest, highest, Rank::Member, Rank::Stranger][self.dice.usize(..4)];
        self.set_rank(who, rank)
    }

    /// As the manager does, this wakes the conversations that are busy or whose stored rights no longer hold.
    fn set_rank(&mut self, who: &str, rank: Rank) -> Check {
        match rank {
            Rank::Stranger => self.bench.roster.0.remove(who),
            rank => self.bench.roster.0.insert(who.into(), rank),
        };
        self.rights.ranks_changed(&self.bench);
        self.send_where(Event::RightsChanged, |bench, id| {
            let lapsed = |(actor, right): &(Actor, Right)| !access::holds(actor, *right, &bench.roster);
            bench.disks[id].state.turn.is_some() || bench.disks[id].rights_in_use.iter().any(lapsed)
        })
    }

    fn wait(&mut self, seconds: i64) -> Check {
        self.bench.pass(seconds);
        self.send_where(Event::Tick, |bench, id| {
            bench.conversations[id].next_deadline().is_some_and(|deadline| deadline <= bench.now)
        })
    }

    fn send_where(&mut self, event: Event, wanted: impl Fn(&Bench, &ConversationId) -> bool) -> Check {
        let ids: Vec<_> = self.bench.disks.keys().filter(|id| wanted(&self.bench, id)).cloned().collect();
        ids.iter().try_for_each(|id| self.step(id, event.clone(), None).map(drop))
    }

    fn runtime_speaks(&mut self, id: ConversationId, finishing: bool) -> Option<(ConversationId, Event)> {
        let (actor, prompted, has_unread) =
            self.open.get(&id).map(|turn| (turn.actor.clone(), turn.prompted, !turn.unread.is_empty()))?;
        let (mark, ticket) = (self.new_mark(&actor), format!("t{}", self.counter));
        let call = |name: &str, arguments| {
            Report::Calls(Call { server_fields: None, ticket: ticket.clone(), name: name.into(), arguments })
        };
        let tool = ToolUse {
            effects: Vec::new(),
            action: Action::Command,
            target: SECRET.into(),
            detail: "make".into(),
            rules: vec!["Bash(make)".into()],
        };
        let turn = self.open.get_mut(&id)?;
        self.rights.may_come_from(&mark, &turn.heard);
        let report = match (prompted, if finishing { 0 } else { self.dice.u32(..16) }) {
            (false, 1) => Report::Lost,
            (false, _) => Report::Ready,
            (true, 4) => Report::Ended(Outcome::Failed(Failure::LimitReached("spent".into()))),
            (true, 0..4) => Report::Ended(Outcome::Completed),
            (true, 5) => Report::Ended(Outcome::Failed(Failure::Model(format!("401 {SECRET}")))),
            (true, 6) => Report::Ended(Outcome::Failed(Failure::Died("killed".into()))),
            (true, 7) => Report::ToolStarted { id: String::new(), what: format!("make {SECRET}") },
            (true, 8..11) => Report::Asks { side_job: None, ticket, subject: Subject::Tool(tool) },
            (true, 11) => call("schedule_message", json!({"when": "in 20s", "text": mark})),
            (true, 12) => call("start_task", json!({"prompt": mark})),
            (true, 13..15) if has_unread => Report::Consumed(turn.unread[0].0),
            (true, _) => Report::Said(format!("answer {SECRET}"), Phase::Unknown),
        };
        Some((id, Event::Report { session: turn.session, run: turn.run, report }))
    }

    /// A runtime reports late on a turn that is over, or begins one by itself that came of it.
    fn earlier_runtime_speaks(&mut self) -> Option<(ConversationId, Event)> {
        let (id, turn) = self.dice.choice(self.past.iter().rev().take(5))?;
        self.counter += 1;
        let own_loop = self.bench.disks[id].state.session.as_ref()?.identity.kind == "openai";
        let (run, report) = match own_loop || self.dice.bool() {
            true => (turn.run, Report::Ended(Outcome::Completed)),
            false => (Run::Unprompted(self.counter), Report::Began(turn.actor.clone())),
        };
        Some((id.clone(), Event::Report { session: turn.session, run, report }))
    }

    fn deliver_forwards(&mut self) -> Check {
        while let Some((id, result)) = self.results.pop_front() {
            self.step(&id, Event::JobDone(result), None)?;
        }
        while let Some((from, Forward { number, to, payload })) = self.forwards.pop_front() {
            let receivers = match to {
                Recipient::Admins => self.bench.admins().iter().map(|admin| chat(admin)).collect(),
                Recipient::Conversation(id) => vec![id],
            };
            let mut reply = Vec::new();
            for to in receivers {
                if self.received.insert((from.clone(), number, to.clone())) {
                    let receipt = self.step(&to, Event::Forwarded(payload.clone()), None)?;
                    reply.extend(
                        receipt.filter(|_| to.root() != from.root()).into_iter().flat_map(|receipt| receipt.reply),
                    );
                }
            }
            let crash = (self.dice.u32(..200) == 0).then_some(Crash::BeforeCommit);
            self.step(&from, Event::JobDone(JobResult::Forwarded { id: number, reply }), crash)?;
        }
        Ok(())
    }

    fn step(&mut self, id: &ConversationId, event: Event, crash: Option<Crash>) -> Result<Option<Receipt>, String> {
        let before = self.bench.disks.get(id).and_then(|disk| disk.state.session.clone());
        let step = self.saboteur.handle(&mut self.bench, id, &event);
        if crash != Some(Crash::BeforeCommit) {
            self.bench.commit(id, &step);
            let seen = Observed { bench: &self.bench, id, event: &event, session_before: before.as_ref(), step: &step };
            self.fates
                .observe(&seen)
                .and_then(|()| self.rights.observe(&seen))
                .map_err(|why| format!("{why}, in {id} on {event:?}"))?;
        }
        if crash.is_some() {
            self.bench.crash();
            (self.open, self.forwards, self.results) = Default::default();
            return self.send_where(Event::Recover, |bench, id| bench.disks[id].state.is_unfinished()).map(|()| None);
        }
        self.follow_report(id, &event)?;
        step.orders.into_iter().try_for_each(|(kind, order)| self.follow_order(id, &kind, order))?;
        self.results.extend(step.jobs.iter().filter_map(|job| Some((id.clone(), result_of(job)?))));
        let forward = |job| if let Job::Forward(forward) = job { Some((id.clone(), forward)) } else { None };
        self.forwards.extend(step.jobs.into_iter().filter_map(forward));
        Ok(step.receipt)
    }

    fn follow_report(&mut self, id: &ConversationId, event: &Event) -> Check {
        let Event::Report { session, run, report } = event else { return Ok(()) };
        match (report, self.bench.disks[id].state.turn.as_ref().filter(|turn| turn.run == *run), self.open.get_mut(id))
        {
            (Report::Began(actor), Some(turn), _) if turn.actor != actor.agent() => {
                Err("a turn of the runtime's own acts for someone else".into())
            }
            (Report::Began(actor), Some(_), _) => {
                let turn = OpenTurn {
                    session: *session,
                    run: *run,
                    actor: actor.clone(),
                    prompted: true,
                    heard: String::new(),
                    unread: Vec::new(),
                };
                self.open.insert(id.clone(), turn);
                Ok(())
            }
            (Report::Consumed(_), _, Some(turn)) => {
                let (_, text) = turn.unread.remove(0);
                turn.heard += &format!(" {text}");
                self.rights.check_read(&text, &self.bench)?;
                self.fates.execute(&text)
            }
            _ => Ok(()),
        }
    }

    fn follow_order(&mut self, id: &ConversationId, kind: &str, order: Order) -> Check {
        match (order, self.open.get_mut(id)) {
            (Order::Open(opening), Some(turn)) if turn.run != opening.run => return Err("two turns at once".into()),
            (Order::Open(opening), _) => {
                let Opening { session, run, actor, .. } = *opening;
                self.open.insert(
                    id.clone(),
                    OpenTurn { session, run, actor, prompted: false, heard: String::new(), unread: Vec::new() },
                );
            }
            (Order::Prompt(Prompt { text, .. }), Some(turn)) => {
                turn.prompted = true;
                turn.heard += &format!(" {text}");
                // The gateway's own loop changes nothing outside, so it may run again.
                if kind != "openai" {
                    self.fates.execute(&text)?;
                }
            }
            (Order::Steer { input, text, .. }, Some(turn)) => turn.unread.push((input, text)),
            (Order::Prompt(_) | Order::Steer { .. }, None) => return Err("a prompt with no turn open".into()),
            (Order::Finish, _) => self.past.extend(self.open.remove_entry(id)),
            _ => {}
        }
        Ok(())
    }

    /// Lets all that waits run, with one last turn in each conversation for its quiet mail.
    fn let_everything_run(&mut self) -> Check {
        for closing in ["/queue run", "/queue run", "last"] {
            self.wait(60)?;
            self.deliver_forwards()?;
            self.send_where(Event::Input(typed("user", closing)), |_, _| true)?;
            while let Some((id, event)) = self.open.keys().next().cloned().and_then(|id| self.runtime_speaks(id, true))
            {
                self.step(&id, event, None)?;
                // A turn that the conversation has closed without a word to its runtime would keep this going.
                if self.bench.disks[&id].state.turn.is_none() {
                    self.open.remove(&id);
                }
                self.deliver_forwards()?;
            }
        }
        Ok(())
    }
}
