//! What a restart does to unfinished work.

use super::script::check;

#[test]
fn a_turn_that_never_reached_the_agent_runs_again_with_the_queue_behind_it() {
    check(
        "
        config    agent slow
        user      A
        user      /queue B
          bot     …Queued…
        config    agent quick
        crash
          order   open session 1…
          order   prompt A
        agent     answers a
          bot     a
          order   prompt B
        ",
    );
}

#[test]
fn the_gateways_own_loop_runs_again_unasked() {
    check(
        "
        config    provider openai
        user      A
          order   prompt A
        api       steer B
          verdict Steered
        crash
          order   open session 1…
          order   prompt A
        agent     answers a
          bot     a
          order   prompt B
        ",
    );
}

#[test]
fn any_other_turn_is_reported_and_never_repeated_blindly() {
    check(
        "
        user      A
          order   prompt A
        agent     answers a
          bot     a
        user      deploy it
          order   prompt deploy it
        agent     asks make deploy
          bot     🔐 …
        crash
          bot     ⚠️ The gateway restarted, and a turn was cut off (“deploy it”). The session is kept: /continue picks it up. [Continue]
          card    …make deploy… ⌛ This request has lapsed.
        crash
        press     Allow
          bot     That request was already answered or has lapsed…
        press     Continue
          order   open session 1 on claude a resuming id1
          order   prompt Your last turn may have been cut off.… > deploy it
        ",
    );
}

#[test]
fn on_restart_continue_presses_the_button_ahead_of_the_queue() {
    check(
        "
        config    on_restart continue
        user      A
          order   prompt A
        user      /queue B
          bot     …Queued…
        crash
          bot     …cut off (“A”). Continuing in the same session.
          order   prompt Your last turn may have been cut off.… > A
        agent     answers a
          bot     a
          order   prompt B
        ",
    );
}

#[test]
fn a_steer_in_flight_is_named_and_not_run_twice() {
    check(
        "
        user      A
          order   prompt A
        api       steer B
          verdict Steered
          order   steer B
        crash
          bot     …cut off…
          bot     ⚠️ I cannot tell whether the agent read this.… • B
        ",
    );
}

#[test]
fn a_stopped_turn_stays_stopped() {
    check(
        "
        config    provider openai
        user      A
          order   prompt A
        user      /stop
          bot     ⏹ Stopped.…
          order   interrupt
        crash
        ",
    );
}

#[test]
fn continue_picks_up_the_turn_that_was_cut_off_whatever_has_run_since() {
    check(
        "user /continue
           bot No turn of this session was cut off.
         user A
           order prompt A
         user /queue B
           bot …Queued…
         crash
           bot …cut off (“A”)… [Continue]
           order prompt B
         press Continue
           bot …Queued…
         agent answers b
           bot b
           order prompt Your last turn may have been cut off.… > A
         agent answers a
           bot a
         user /continue
           bot No turn of this session was cut off.",
    );
}

#[test]
fn a_turn_of_the_runtimes_own_keeps_its_sessions_permissions() {
    check(
        "user A
           order prompt A
         agent answers a
           bot a
         config other_permissions all
         config provider gemini
         agent begins
         agent asks rm -r src
           bot 🔐…",
    );
}

#[test]
fn a_panic_ends_the_turn_and_keeps_the_session() {
    check(
        "
        user      remember 7
          order   prompt remember 7
        agent     answers ok
          bot     ok
        user      A
          order   prompt A
        panic
          bot     …a fault of its own; the session is kept…
        user      B
          order   open session 1 on claude a resuming id1
          order   prompt B
        ",
    );
}
