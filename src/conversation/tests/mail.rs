//! The mailbox and its delivery phases.

use super::script::check;

#[test]
fn quiet_mail_wakes_nothing_and_people_go_first() {
    check(
        "
        mail      quiet /new is no command here
        user      A
          order   prompt A [Mail from ci; no person typed this in the chat] /new is no command here
        mail      trigger deploy failed
        user      /queue B
          bot     …Queued…
        agent     answers a
          bot     a
          order   prompt B [Mail from ci…] deploy failed
        agent     answers b
          bot     b
        mail      trigger again
          order   prompt [Mail from ci…] again
        ",
    );
}

#[test]
fn mail_after_a_final_answer_waits_until_a_tool_call_or_a_steer_reopens_the_phase() {
    check(
        "
        user      A
          order   prompt A
        agent     says that is all
        mail      quiet one
        agent     runs ls
          order   steer [Mail…] one
        agent     reads
        agent     says now that is all
        mail      quiet two
        api       steer B
          verdict Steered
          order   steer B
          order   steer [Mail…] two
        agent     reads
          bot     now that is all
        agent     reads
        mail      quiet three
        agent     answers done
          bot     done
        ",
    );
}

#[test]
fn the_gateways_own_loop_drains_steers_and_then_mail_between_requests() {
    check(
        "
        config    provider openai
        user      A
          order   prompt A
        mail      quiet one
        api       steer B
          verdict Steered
        agent     answers a
          bot     a
          order   prompt B [Mail…] one
        mail      quiet two
        agent     answers b
          bot     b
        ",
    );
}
