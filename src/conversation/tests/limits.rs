//! The conversation's own limits, from both sides. The binary's tests have those that take sockets and files.

use super::script::check;
use super::world::typed;
use crate::model::{Assignment, Ending, Event, Input, Payload, Role, Sender, TaskId, TaskNews};

#[test]
fn an_answer_is_cut_past_2_mb() {
    for (bytes, cut) in [(2 << 20, false), ((2 << 20) + 1, true)] {
        let bench = check(&format!("user a\n order prompt a\n agent answers {}\n bot x…", "x".repeat(bytes)));
        let (answer, notice) = bench.disk.transcript.last().unwrap().text.split_at(2 << 20);
        assert!(answer.ends_with('x') && notice.contains("cut") == cut, "{notice}");
    }
}

#[test]
fn a_quote_is_cut_past_4000_characters() {
    for (length, ending) in [(4000, ""), (4001, "…")] {
        let mut bench = check("");
        let step = bench.handle(Event::Input(Input { quote: Some("字".repeat(length)), ..typed("user", "a") }));
        bench.commit(&step);
        let quote = bench.disk.drafts.values().next().unwrap().framing.quote.clone();
        assert_eq!(quote, Some("字".repeat(4000) + ending));
    }
}

#[test]
fn the_21st_schedule_is_refused() {
    check(
        &("user /schedule in 1h a\n bot …Schedule…\n".repeat(20) + "user /schedule in 1h a\n bot …has 20 schedules…"),
    );
}

#[test]
fn a_recap_keeps_the_newest_8000_characters() {
    let turn = |n| format!("user q{n}\n order prompt q{n}\n agent answers {}\n bot x…\n", "x".repeat(1800));
    for (turns, oldest) in [(4, "q0"), (9, "q5")] {
        let drift = "config on_drift carry\n config provider gemini\n user b\n bot …\n order prompt …";
        let bench = check(&((0..turns).map(turn).collect::<String>() + drift));
        let recap = &bench.disk.transcript.iter().find(|entry| entry.role == Role::Context).unwrap().text;
        let first = (0..turns).map(|n| format!("q{n}")).find(|question| recap.contains(question));
        assert!(first.as_deref() == Some(oldest) && recap.matches('x').count() <= 8000, "{first:?}");
    }
}

#[test]
fn a_tasks_result_is_cut_past_20000_characters() {
    for (length, cut) in [(20_000, false), (20_001, true)] {
        let mut bench = check("user /bg a\n bot …Task 1 started…");
        let assignment = Assignment { sender: Sender::Api, by_agent: false };
        let news = TaskNews::Ended { ending: Ending::Completed, result: "字".repeat(length), assignment };
        let step = bench.handle(Event::Forwarded(Payload::Task(TaskId(1), news)));
        bench.commit(&step);
        let mail = &bench.disk.drafts.values().next().unwrap().text;
        assert_eq!((mail.matches('字').count(), mail.contains("字…")), (20_000, cut));
    }
}

#[test]
fn a_link_moves_the_newest_1000_entries() {
    let turn = |n| format!("user q{n}\n order prompt q{n}\n agent answers a\n bot a\n");
    for (turns, oldest) in [(500, "q0"), (501, "q1")] {
        let mut bench = check(&((0..turns).map(turn).collect::<String>() + "user /link\n bot …/link CODE"));
        bench.handle(Event::Forwarded(Payload::Claim { code: "CODE".into(), by: "web:b".into(), sender: Sender::Api }));
        let Payload::Session(moving) = &bench.state().forwards[0].payload else { panic!("no session was sent") };
        assert_eq!((moving.entries.len(), moving.entries[0].text.as_str()), (1000, oldest));
    }
}
