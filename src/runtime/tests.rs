//! Recorded turns of the pinned agents, damaged at random, through their codecs into a conversation.
//!
//! In a recording, `"$name"` stands for the id of our latest request of that name.

use std::collections::{HashMap, VecDeque};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::codec::{Codec, Out};
use super::{SessionKey, acp, claude, codex};
use crate::config::Kind;
use crate::conversation::tests::world::{Bench, provider, typed};
use crate::model::{ConversationId, Entry, Event, Outgoing, Post, Role, SessionId, Write};

const RECORDINGS: [(Kind, &str); 5] = [
    (Kind::Claude, include_str!("../../tests/agents/recordings/claude-approval.jsonl")),
    (Kind::Claude, include_str!("../../tests/agents/recordings/claude-question.jsonl")),
    (Kind::Codex, include_str!("../../tests/agents/recordings/codex-approval.jsonl")),
    (Kind::Codex, include_str!("../../tests/agents/recordings/codex-question.jsonl")),
    (Kind::Gemini, include_str!("../../tests/agents/recordings/gemini-approval.jsonl")),
];

struct Replay {
    bench: Bench,
    codec: Box<dyn Codec>,
    ids: HashMap<String, Value>,
    written: Vec<Value>,
    cards: usize,
}

impl Replay {
    fn of(kind: Kind, lines: Vec<Value>) -> Self {
        let codec: Box<dyn Codec> = match kind {
            Kind::Claude => Box::<claude::Claude>::default(),
            Kind::Codex => Box::<codex::Codex>::default(),
            _ => Box::new(acp::Acp::new(crate::config::AcpAgent::Gemini, true)),
        };
        let bench = Bench { providers: vec![provider(kind)], ..Bench::new() };
        let mut replay = Self { bench, codec, ids: HashMap::new(), written: Vec::new(), cards: 0 };
        replay.bench.providers[0].identity.model.clear();
        replay.settle(Out::default(), Some(Event::Input(typed("user", "go"))));
        for mut line in lines {
            for value in line.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
                *value = replay.ids.get(value.text()).unwrap_or(value).clone();
            }
            let mut out = Out::default();
            replay.codec.line(line, &mut out);
            replay.settle(out, None);
        }
        replay
    }

    /// Passes reports and orders to and fro until none is left. The person presses the first button of each card.
    fn settle(&mut self, mut out: Out, first: Option<Event>) {
        let (key, mut events) = (
            SessionKey { conversation: ConversationId::stored("test:chat"), session: SessionId(1) },
            VecDeque::from_iter(first),
        );
        loop {
            events.extend(out.reports.drain(..).map(|(key, run, report)| Event::Report {
                session: key.session,
                run,
                report,
            }));
            let Some(event) = events.pop_front() else { break };
            let step = self.bench.handle(event);
            step.orders.into_iter().for_each(|(_, order)| self.codec.order(&key, order, &mut out));
            for write in step.writes {
                if let Write::Outgoing(_, Outgoing::Post(Post { card: Some(_), buttons, .. })) = write {
                    self.cards += 1;
                    let typed_answer =
                        buttons.concat().first().map_or("/answer yes".into(), |button| button.sends.to_string());
                    events.push_back(Event::Input(typed("user", &typed_answer)));
                }
            }
        }
        for line in out.lines {
            let (name, id) =
                if line["type"] == "user" { ("user", &line["uuid"]) } else { (line["method"].text(), &line["id"]) };
            self.ids.insert(format!("${name}"), id.clone());
            self.written.push(line);
        }
    }

    /// Answers and notices, but not cards.
    fn told(&self) -> Vec<&Entry> {
        self.bench
            .disk()
            .transcript
            .iter()
            .filter(|entry| {
                entry.role == Role::Assistant || entry.role == Role::Notice && !crate::text::is_markdown(&entry.body)
            })
            .collect()
    }
}

fn lines(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, item)| pointers(item, format!("{at}/{n}"), found))
        }
        Value::Object(fields) => fields.iter().for_each(|(name, field)| pointers(field, format!("{at}/{name}"), found)),
        _ => {}
    }
    found.push(at);
}

fn junk() -> impl Strategy<Value = Value> {
    let odd = json!([null, true, -1, 0, u64::MAX, 1e300, "", "字".repeat(5000), [], [null], [[]], {}, {"type": 1}]);
    prop_oneof![3 => select(odd.items().to_vec()), 1 => r"\PC{0,20}".prop_map(Value::from)]
}

#[test]
fn an_undamaged_turn_asks_is_answered_and_ends() {
    for (kind, recording) in RECORDINGS {
        let replay = Replay::of(kind, lines(recording));
        let answered =
            replay.written.iter().any(|line| line["type"] == "control_response" || line["result"].is_object());
        assert!(replay.cards > 0 && answered && replay.bench.state().turn.is_none(), "{kind:?}: {:?}", replay.written);
        assert!(replay.told().last().unwrap().body.text().starts_with("result: "), "{kind:?}");
    }
}

fn assert_ends_with_a_word(mut replay: Replay) {
    // A turn whose end was lost runs into its deadline.
    for _ in 0..5 {
        if let Some(deadline) = replay.bench.next_deadline() {
            replay.bench.now = deadline;
            replay.settle(Out::default(), Some(Event::Tick));
        }
    }
    assert!(replay.bench.state().turn.is_none() && !replay.told().is_empty(), "{:#?}", replay.bench.disk().transcript);
}

proptest! {
    #[test]
    fn no_damage_panics_or_ends_a_turn_in_silence(
        which in 0..RECORDINGS.len(),
        damage in prop::collection::vec((0..12, any::<Index>(), any::<Index>(), junk()), 1..12),
    ) {
        let (kind, mut lines) = (RECORDINGS[which].0, lines(RECORDINGS[which].1));
        for (how, line, other, junk) in damage {
            let (line, to) = (line.index(lines.len()), other.index(lines.len()));
            match how {
                0 => drop(lines.remove(line)),
                1 => lines.insert(to, lines[line].clone()),
                2 => lines.swap(line, to),
                _ => {
                    let mut all = Vec::new();
                    pointers(&lines[line], String::new(), &mut all);
                    lines[line].pointer_mut(other.get::<String>(&all)).into_iter().for_each(|value| *value = junk.clone());
                }
            }
        }
        assert_ends_with_a_word(Replay::of(kind, lines));
    }
}

/// The first byte picks a recording. Each line is one from the agent, or as `7` or `7-9`, stands for those of the recording.
#[test]
fn fuzz_agent_lines() {
    crate::fuzzing::fuzz("agent_lines", |input| {
        let Some((which, input)) = input.split_first() else { return };
        let (kind, recording) = RECORDINGS[usize::from(*which) % RECORDINGS.len()];
        let recorded = |line: &str| {
            let (first, last) = line.split_once('-').unwrap_or((line, line));
            let (first, last) = (first.parse::<u8>().ok()?, last.parse::<u8>().ok()?);
            Some(recording.lines().take(usize::from(last) + 1).skip(first.into()).collect::<Vec<_>>())
        };
        let input = String::from_utf8_lossy(input);
        let lines = input.lines().flat_map(|line| recorded(line).unwrap_or(vec![line])).take(200);
        assert_ends_with_a_word(Replay::of(kind, lines.filter_map(|line| serde_json::from_str(line).ok()).collect()));
    });
}
