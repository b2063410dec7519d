//! Plays a script against a conversation.
//!
//! A line is something that happens (`user`, `admin`, `approver`, `member`, `press`, `api`, `mail`, `agent`, `late`, `config`, `wait`,
//! `crash`, `panic`), and under it all that must follow, in order: `verdict`, `bot` and `card` for the chat, `order`
//! for the runtime. `…` stands for any text. `order open`, `finish` and `release` are checked only where a script names
//! them.

use serde::Deserialize;

use super::world::{Bench, typed};
use crate::model::*;

const OUTCOMES: [&str; 4] = ["verdict", "bot", "card", "order"];
const ROUTINE: [&str; 3] = ["order open", "order finish", "order release"];

struct Player {
    bench: Bench,
    /// The latest turn that was opened, and the one before it.
    runs: Vec<(SessionId, Run)>,
    buttons: Vec<Button>,
    steers: Vec<DraftId>,
    tickets: u32,
    /// Whether the agent answers `Open` at once.
    quick: bool,
    happened: Vec<String>,
}

#[track_caller]
pub fn check(script: &str) -> Bench {
    let mut player = Player {
        bench: Bench::new(),
        runs: vec![],
        buttons: vec![],
        steers: vec![],
        tickets: 0,
        quick: true,
        happened: vec![],
    };
    let lines: Vec<_> = script.lines().map(str::trim).filter(|line| !line.is_empty()).map(first_word).collect();
    for scene in lines.chunk_by(|_, next| OUTCOMES.contains(&next.0)) {
        player.play(scene[0].0, scene[0].1);
        let expected: Vec<_> = scene[1..].iter().map(|(kind, text)| format!("{kind} {text}")).collect();
        let mut happened = std::mem::take(&mut player.happened);
        happened.retain(|line| {
            !ROUTINE.iter().any(|kind| line.starts_with(kind) && !expected.iter().any(|line| line.starts_with(kind)))
        });
        let agree = expected.len() == happened.len()
            && expected.iter().zip(&happened).all(|(pattern, line)| matches(pattern, line));
        assert!(agree, "after {:?}\nexpected {expected:#?}\nhappened {happened:#?}", scene[0]);
    }
    player.bench
}

fn matches(pattern: &str, line: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('…') else { return pattern == line };
    line.strip_prefix(head)
        .is_some_and(|rest| (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|rest| matches(tail, rest)))
}

impl Player {
    fn play(&mut self, who: &str, what: &str) {
        let (verb, rest) = first_word(what);
        match who {
            "user" | "admin" | "approver" | "member" => self.handle(Event::Input(typed(who, what))),
            "forward" => self.handle(Event::Input(Input { forwarded: true, ..typed("user", what) })),
            "press" => {
                let (label, older) = what.strip_suffix(" (first)").map_or((what, false), |label| (label, true));
                let mut buttons = self.buttons.iter().filter(|button| self.bench.words.label(&button.label) == label);
                let button = if older { buttons.next() } else { buttons.next_back() }.unwrap();
                self.handle(Event::Input(Input {
                    source: Source::Button("2".into()),
                    ..typed("user", &button.sends.to_string())
                }));
            }
            "api" => {
                let (mode, turn) =
                    verb.split_once('@').map_or((verb, None), |(mode, turn)| (mode, turn.parse().ok().map(TurnId)));
                let (text, model) =
                    rest.split_once(" model=").map_or((rest, None), |(text, model)| (text, Some(model.into())));
                let mode = Some(Mode::deserialize(serde_json::Value::from(mode)).unwrap());
                let settings = Settings { model, ..Settings::default() };
                self.handle(Event::Input(Input {
                    mode,
                    expected_turn: turn,
                    settings,
                    ..Input::new(Actor::Operator, text)
                }));
            }
            "mail" => self.handle(Event::Mail(Mail {
                actor: Actor::Operator,
                text: rest.into(),
                origin: MailOrigin { folder: None, from: "ci".into(), schedule: None, trigger_turn: verb == "trigger" },
            })),
            "agent" | "late" => self.agent(verb, rest, usize::from(who == "late")),
            "config" => self.configure(verb, rest),
            "wait" => {
                self.bench.pass(verb.parse().unwrap());
                if self.bench.next_deadline().is_some_and(|deadline| deadline <= self.bench.now) {
                    self.handle(Event::Tick);
                }
            }
            "panic" => {
                self.bench.crash();
                self.handle(Event::Fault);
            }
            "crash" => {
                self.bench.pass(verb.parse().unwrap_or(0));
                self.bench.crash();
                if self.bench.state().is_unfinished() {
                    self.handle(Event::Recover);
                }
            }
            _ => panic!("unknown line {who}"),
        }
    }

    fn agent(&mut self, verb: &str, text: &str, age: usize) {
        if verb == "begins" {
            self.runs.push((self.bench.state().session.as_ref().unwrap().id, Run::Unprompted(7)));
        }
        let (session, run) = self.runs[self.runs.len() - 1 - age];
        let run = if verb == "subagent-of" { Run::Unprompted(1) } else { run };
        let mut ask = |subject| {
            self.tickets += 1;
            vec![Report::Asks { side_job: None, ticket: format!("t{}", self.tickets), subject }]
        };
        let tool = |action| {
            Subject::Tool(ToolUse {
                effects: Vec::new(),
                action,
                target: String::new(),
                detail: text.into(),
                rules: Vec::new(),
            })
        };
        let question = |text: &str| Question {
            text: text.into(),
            options: vec![("Red".into(), String::new()), ("Blue".into(), String::new())],
            multiple: text.contains("all"),
        };
        let reports = match verb {
            "answers" => vec![
                Report::Bound(format!("id{session}")),
                Report::Said(text.into(), Phase::Unknown),
                Report::Ended(Outcome::Completed),
            ],
            "says" => vec![Report::Said(text.into(), Phase::Unknown)],
            "runs" => vec![Report::ToolStarted { id: String::new(), what: text.into() }],
            "retries" => vec![Report::Doing(Activity::Retrying(text.into()))],
            "reads" => vec![Report::Consumed(self.steers.remove(0))],
            "offers" => vec![Report::Offers(vec![text.into()])],
            "asks" => ask(tool(Action::Command)),
            "spawns" => {
                let job = |person: &str| SideJob {
                    id: person.into(),
                    kind: SideKind::SubAgent,
                    name: format!("helper of {person}"),
                    owner: super::world::person(person),
                };
                vec![Report::SideWork(text.split_whitespace().map(job).collect())]
            }
            "subagent-of" => {
                vec![Report::Asks { ticket: "sub".into(), subject: tool(Action::Command), side_job: Some(text.into()) }]
            }
            "loses-side-work" => vec![Report::SideWorkLost],
            "schedules" => {
                let arguments = serde_json::json!({"when": "in 1m", "text": text});
                vec![Report::Calls(Call {
                    server_fields: None,
                    ticket: "call".into(),
                    name: "schedule_message".into(),
                    arguments,
                })]
            }
            "edits" => ask(tool(Action::Edit { ordinary: true })),
            "wonders" => ask(Subject::Questions(text.split(" + ").map(question).collect())),
            "begins" => vec![Report::Began(super::world::person(if text.is_empty() { "user" } else { text }))],
            "ready" => vec![Report::Ready],
            "lost" => vec![Report::Lost],
            "ends" => vec![Report::Ended(Outcome::Completed)],
            "stops" => vec![Report::Ended(Outcome::Stopped)],
            "fails" => vec![Report::Ended(Outcome::Failed(Failure::Model(text.into())))],
            "dies" => vec![Report::Ended(Outcome::Failed(Failure::Died(text.into())))],
            _ => panic!("unknown report {verb}"),
        };
        reports.into_iter().for_each(|report| self.handle(Event::Report { session, run, report }));
    }

    fn configure(&mut self, key: &str, value: &str) {
        let Bench { providers, rules, roster, words, .. } = &mut self.bench;
        match key {
            "provider" => providers.sort_by_key(|provider| provider.name != value),
            "model" => providers[0].identity.model = value.into(),
            "base_url" => providers[0].identity.base_url = value.into(),
            "instructions" => providers[0].identity.instructions = value.into(),
            "name" => providers[0].name = value.into(),
            "other_model" => providers[1].identity.model = value.into(),
            "other_permissions" => providers[1].permissions = Choice::named(value).unwrap(),
            "permissions" => providers[0].permissions = Choice::named(value).unwrap(),
            "on_busy" => rules.on_busy = Choice::named(value).unwrap(),
            "on_drift" => rules.on_drift = Choice::named(value).unwrap(),
            "on_restart" => rules.on_restart = Choice::named(value).unwrap(),
            "queue_limit" => rules.queue_limit = value.parse().unwrap(),
            "language" => words.language = Choice::named(value).unwrap(),
            "revoke" => drop(roster.0.remove(value)),
            "demote" => drop(roster.0.insert(value.into(), Rank::Member)),
            "agent" => self.quick = value == "quick",
            _ => panic!("unknown key {key}"),
        }
        if matches!(key, "revoke" | "demote") {
            self.handle(Event::RightsChanged);
        }
    }

    fn handle(&mut self, event: Event) {
        let from_api = matches!(&event, Event::Input(Input { source: Source::Api, .. }));
        let step = self.bench.handle(event);
        let mut lines: Vec<String> =
            step.receipt.iter().filter(|_| from_api).map(|receipt| format!("verdict {:?}", receipt.verdict)).collect();
        let words = self.bench.words;
        for write in step.writes {
            match write {
                Write::Outgoing(_, Outgoing::Post(Post { body, buttons, .. })) => {
                    let labels: String =
                        buttons.iter().flatten().map(|button| format!(" [{}]", words.label(&button.label))).collect();
                    lines.push(format!("bot {}{labels}", words.body(&body)));
                    self.buttons.extend(buttons.concat());
                }
                Write::Outgoing(_, Outgoing::Revise { body, .. }) => lines.push(format!("card {}", words.body(&body))),
                Write::Outgoing(_, Outgoing::React { .. }) => lines.push("bot 👀".into()),
                _ => {}
            }
        }
        let mut opened = None;
        for (kind, order) in step.orders {
            lines.push(match order {
                Order::Open(opening) => {
                    self.runs.push((opening.session, opening.run));
                    self.steers.clear();
                    opened = self.runs.last().copied().filter(|_| self.quick);
                    format!(
                        "order open session {} on {kind} {} resuming {}",
                        opening.session,
                        opening.identity.model,
                        opening.resume.as_deref().unwrap_or("nothing")
                    )
                }
                Order::Prompt(Prompt { kind: TurnKind::Regular, text, .. }) => format!("order prompt {text}"),
                Order::Prompt(Prompt { kind, text, .. }) => format!("order {kind:?} {text}"),
                Order::Steer { input, text, .. } => {
                    self.steers.push(input);
                    format!("order steer {text}")
                }
                Order::Reply { ticket, reply } => format!("order reply {ticket} {reply:?}"),
                other => format!("order {other:?}").to_lowercase(),
            });
        }
        self.happened.extend(lines.iter().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")));
        if let Some((session, run)) = opened {
            self.handle(Event::Report { session, run, report: Report::Ready });
        }
    }
}
