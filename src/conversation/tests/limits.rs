//! The conversation's own limits, from both sides. The binary's tests have those that take sockets and files.

use super::script::check;
use super::world::{chat, typed};
use crate::model::*;

#[test]
fn an_answer_is_cut_past_2_mb() {
    for (bytes, notice) in [(2 << 20, ""), ((2 << 20) + 1, "bot …cut short…")] {
        let bench = check(&format!("user a\n order prompt a\n agent answers {}\n bot x…\n{notice}", "x".repeat(bytes)));
        assert_eq!(bench.disk().transcript[1].body.text().len(), 2 << 20);
    }
}

#[test]
fn a_quote_is_cut_past_4000_characters() {
    for (length, ending) in [(4000, ""), (4001, "…")] {
        let mut bench = check("");
        bench.handle(Event::Input(Input { quote: Some("字".repeat(length)), ..typed("user", "a") }));
        let quote = bench.disk().drafts.values().next().unwrap().framing.quote.clone();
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
        let recap = bench.disk().transcript.iter().find(|entry| entry.role == Role::Context).unwrap().body.text();
        let first = (0..turns).map(|n| format!("q{n}")).find(|question| recap.contains(question));
        assert!(first.as_deref() == Some(oldest) && recap.matches('x').count() <= 8000, "{first:?}");
    }
}

#[test]
fn a_tasks_result_is_cut_past_20000_characters() {
    for (length, cut) in [(20_000, false), (20_001, true)] {
        let (mut bench, task) = (check(""), chat().of_task(TaskId(1)));
        bench.handle_in(&task, Event::Input(typed("user", "a")));
        let reports =
            [Report::Ready, Report::Said("字".repeat(length), Phase::Final), Report::Ended(Outcome::Completed)];
        for report in reports {
            bench.handle_in(&task, Event::Report { session: SessionId(1), run: Run::Turn(TurnId(1)), report });
        }
        let last = &bench.conversations[&task].state().forwards.last().unwrap().payload;
        let Payload::News { news: TaskNews::Ended { result, .. }, .. } = last else { panic!("{last:?}") };
        assert_eq!((result.matches('字').count(), result.ends_with("字…")), (20_000, cut));
    }
}

#[test]
fn a_link_moves_the_newest_1000_entries() {
    let turn = |n| format!("user q{n}\n order prompt q{n}\n agent answers a\n bot a\n");
    for (turns, oldest) in [(500, "q0"), (501, "q1")] {
        let mut bench = check(&((0..turns).map(turn).collect::<String>() + "user /link\n bot …/link CODE0"));
        bench.handle(Event::Forwarded(Payload::Claim {
            code: "CODE0".into(),
            from: ConversationId::stored("web:b"),
            actor: Actor::Operator,
        }));
        let Payload::Session { moving } = &bench.state().forwards[0].payload else { panic!("no session was sent") };
        assert_eq!((moving.entries.len(), moving.entries[0].body.text()), (1000, oldest));
    }
}
