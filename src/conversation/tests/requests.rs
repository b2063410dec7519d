//! Approvals and questions.

use super::script::check;
use super::world::SECRET;
use crate::model::*;

#[test]
fn other_text_never_approves_and_shows_the_request_again() {
    check(
        "
        user      A
          order   prompt A
        agent     asks rm -rf build
          bot     🔐 **Run this command?** · 📁 app ```sh rm -rf build ``` [Allow] [Always allow] [Deny]
        user      yes
          bot     👀
          bot     ↪️ …
          bot     🔐 …rm -rf build… [Allow] [Always allow] [Deny]
          order   steer yes
        user      /approve but only the cache
          bot     Still open.…
        member    /approve
          bot     Only an admin can answer the agent's requests. This one is still open.
        press     Allow (first)
          card    🔐 …rm -rf build… ✅ Allowed by user.
          card    🔐 …rm -rf build… ✅ Allowed by user.
          order   reply t1 Allow { always: false }
        ",
    );
}

#[test]
fn an_answer_is_tied_to_its_own_request() {
    check(
        r#"
        user      A
          order   prompt A
        agent     asks one
          bot     🔐 …one…
        wait      3600
          card    …one… ⌛ This request has lapsed.
          bot     ⌛ Nobody replied…
          order   reply t1 Deny…
        agent     asks two
          bot     🔐 …two…
        press     Allow (first)
          bot     That request was already answered or has lapsed, so nothing was done.
        agent     asks three
          bot     🔐 …three…
        user      /approve
          bot     Several requests are open.… #2 …two #3 …three
        user      /deny #3 too risky
          card    …three… ❌ Denied by user.
          order   reply t3 Deny("The person denied this: too risky")
        user      /approve
          card    …two… ✅ Allowed by user.
          order   reply t2 Allow…
        "#,
    );
}

#[test]
fn always_allow_lasts_for_the_session_and_ends_with_a_tightening() {
    check(
        "
        config    permissions edits
        user      A
          order   prompt A
        agent     edits +x
          order   reply t1 Allow…
        agent     asks make
          bot     🔐 …
        press     Always allow
          card    …Allowed for this session…
          order   reply t2 Allow { always: true }
        agent     answers a
          bot     a
        crash
        user      B
          order   prompt B
        config    permissions ask
        agent     asks make
          order   reply t3 Allow…
        agent     answers b
          bot     b
        user      C
          order   prompt C
        agent     asks make
          bot     🔐 …
        ",
    );
}

#[test]
fn read_only_denies_unasked() {
    check(
        r#"
        config    permissions read-only
        user      A
          order   prompt A
        agent     asks touch x
          order   reply t1 Deny("This chat is read-only…
        "#,
    );
}

#[test]
fn a_command_cannot_break_out_of_its_card() {
    check(
        "
        user      A
          order   prompt A
        agent     asks echo ``` **harmless**
          bot     🔐 **Run this command?** · 📁 app ````sh echo ``` **harmless** ```` …
        ",
    );
}

#[test]
fn questions_take_a_button_several_choices_or_free_text() {
    check(
        r#"
        user      A
          order   prompt A
        agent     wonders Which? + Pick all + Why?
          bot     ❓ (1/3) Which? 1. Red 2. Blue Pick one, or type your answer. [Red] [Blue]
        press     Blue
          card    …Which?… ✅ Answered: Blue
          bot     ❓ (2/3) Pick all… [Red] [Blue] [Done]
        press     Blue (first)
          bot     That request was already answered…
        user      2, red
          card    …✅ Answered: Blue, Red
          bot     ❓ (3/3) Why?…
        user      it is calmer
          card    …✅ Answered: it is calmer
          order   reply t1 Answers([["Blue"], ["Blue", "Red"], ["it is calmer"]])
        "#,
    );
}

#[test]
fn a_secret_is_hidden_before_it_is_escaped() {
    let mut bench = check("user A\n order prompt A");
    let with_secret = format!("curl -H {SECRET}");
    let tool = ToolUse {
        effects: Vec::new(),
        action: Action::Command,
        target: with_secret.clone(),
        detail: with_secret.clone(),
        rules: vec![with_secret],
    };
    let report = Report::Asks { side_job: None, ticket: "t".into(), subject: Subject::Tool(tool) };
    let step = bench.handle(Event::Report { session: SessionId(1), run: Run::Turn(TurnId(1)), report });
    let card = step
        .writes
        .iter()
        .find_map(|write| if let Write::Entry(entry) = write { Some(bench.words.body(&entry.body)) } else { None });
    let card = card.unwrap();
    assert_eq!((card.matches("secret").count(), card.contains("ghp")), (3, false));
}

#[test]
fn a_typed_number_is_a_label_before_it_is_a_place() {
    for (typed, chosen) in [("2", "2"), ("/answer #1 2", "4")] {
        let mut bench = check("user A\n order prompt A");
        let options = ["2", "4"].map(|label| (label.into(), String::new())).into();
        let subject = Subject::Questions(vec![Question { text: "Workers?".into(), options, multiple: false }]);
        bench.handle(Event::Report {
            session: SessionId(1),
            run: Run::Turn(TurnId(1)),
            report: Report::Asks { side_job: None, ticket: "t".into(), subject },
        });
        let orders = bench.handle(Event::Input(super::world::typed("user", typed))).orders;
        assert_eq!(orders[0].1, Order::Reply { ticket: "t".into(), reply: Reply::Answers(vec![vec![chosen.into()]]) });
    }
}
