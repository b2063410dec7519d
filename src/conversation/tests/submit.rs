//! The submit boundary, verdicts and mail.

use super::script::check;

#[test]
fn a_blank_message_is_ignored() {
    check(
        "
        user
        api       start_or_steer
          verdict Ignored
        ",
    );
}

#[test]
fn commands_run_at_once_however_they_are_typed() {
    check(
        "
        user      build it
          order   prompt build it
        agent     runs payload test
        wait      40
        user      /STATUS@our_bot
          bot     🧵 Session 1 on claude (a), 1 turn. Started 40 s ago, because it was this chat's first message. 📁 /code/app, permissions: ask ⏳ 40 s · Running payload test Nothing waits.
        user      @our_bot ／whoami
          bot     user, your id is user. You are an admin…
        user      /start
          bot     …/new – start a fresh session…
        ",
    );
}

#[test]
fn what_only_looks_like_a_command_is_a_prompt() {
    check(
        "
        user      /usr/bin/env is missing
          order   prompt /usr/bin/env is missing
        user      stop using tabs
          bot     👀
          bot     ↪️ Steered into the running turn. From now on, 👀 on your message means that.
          order   steer stop using tabs
        user      //new
          bot     👀
          order   steer /new
        user      /tmp is full
          bot     👀
          order   steer /tmp is full
        forward   /new
          bot     👀
          order   steer [Forwarded…] /new
        ",
    );
}

#[test]
fn an_unknown_command_goes_to_the_runtime_only_if_offered_and_from_an_admin() {
    check(
        "
        user      /stauts
          bot     Unknown command /stauts. Did you mean /status?…
        user      hi
          order   prompt hi
        agent     offers init
        agent     answers hello
          bot     hello
        member    /init
          bot     Unknown command /init.…
        user      /init
          order   Native /init
        ",
    );
}

#[test]
fn a_runtime_that_cannot_steer_queues_and_says_so() {
    check(
        "
        config    provider gemini
        user      A
          order   prompt A
        user      B
          bot     ⏳ Queued, number 1 in line: this agent takes no messages mid-turn.
        api       steer C
          verdict NotSubmitted(RuntimeCannotSteer)
        api       start_or_steer D
          verdict Queued(2)
        agent     answers a
          bot     a
          order   prompt B
        ",
    );
}

#[test]
fn the_queue_is_first_in_first_out_and_bounded() {
    check(
        "
        config    on_busy queue
        config    queue_limit 3
        user      A
          order   prompt A
        user      B
          bot     …number 1…
        user      /queue drop the table
          bot     …number 2…
        user      D
          bot     …number 3…
        user      E
          bot     🚫 Not sent: the queue is full; send it again later, or make room with /queue.
        agent     answers a
          bot     a
          order   prompt B
        agent     fails 500
          bot     ⚠️ The model failed (500); the session is kept, so /retry or write on. [Retry]
          order   prompt drop the table
        agent     ends
          bot     The turn ended with no answer in words.
          order   prompt D
        ",
    );
}

#[test]
fn queued_items_can_be_dropped_or_steered() {
    check(
        "
        user      A
          order   prompt A
        user      /queue B
          bot     …Queued…
        user      /queue C
          bot     …Queued…
        user      /queue
          bot     Queued: 1. B 2. C [Steer 1 now] [Drop 1] [Steer 2 now] [Drop 2]
        press     Drop 1
          bot     Dropped: • B
        press     Drop 1
          bot     That is not in the queue.…
        press     Steer 2 now
          bot     ↪️ Steered into the running turn.
          order   steer C
        ",
    );
}

#[test]
fn interrupt_stops_the_turn_and_then_starts() {
    check(
        "
        config    on_busy interrupt
        user      A
          order   prompt A
        user      B
          bot     ⏹ Stopped the running turn for your message.
          order   interrupt
        agent     stops
          order   prompt B
        late      answers too late for A
        ",
    );
}

#[test]
fn a_review_refuses_steering_and_offers_the_queue() {
    check(
        "
        user      /review
          order   Review
        user      also check the docs
          bot     🚫 Not sent: a review or compaction takes no messages; queue it, or /stop. [Queue it]
        api       start_or_steer X
          verdict NotSubmitted(ActiveTurnNotSteerable)
        api       steer X
          verdict NotSubmitted(ActiveTurnNotSteerable)
        api       start_if_idle X
          verdict NotSubmitted(NotIdle)
        press     Queue it
          bot     ⏳ Queued, number 1 in line.
        press     Queue it
          bot     That button is out of date…
        api       queue last
          verdict Queued(2)
        agent     answers fine
          bot     fine
          order   prompt also check the docs
        ",
    );
}

#[test]
fn stop_holds_the_queue_across_prompts_and_restarts() {
    check(
        "
        user      A
          order   prompt A
        user      /queue B
          bot     …Queued…
        user      Stop!
          bot     ⏹ Stopped. The session is kept. 1 queued message held: /queue run, or /queue drop. [Run the queue] [Drop the queue]
          order   interrupt
        agent     stops
        crash
        user      C
          order   open session 1…
          order   prompt C
        agent     answers c
          bot     c
        press     Run the queue
          bot     ▶️ Running 1 held message.
          order   prompt B
        ",
    );
}

#[test]
fn a_runtime_that_ignores_stop_is_killed_and_the_next_message_runs() {
    check(
        "
        user      A
          order   prompt A
        user      /stop
          bot     ⏹ Stopped.…
          order   interrupt
        api       start_or_steer hi
          verdict Started
        wait      4
        wait      1
          order   kill
          order   prompt hi
        ",
    );
}

#[test]
fn stop_during_start_up_frees_the_slot_at_once() {
    check(
        "
        config    agent slow
        user      A
        user      /stop
          bot     ⏹ Stopped.…
        agent     ready
        api       start_if_idle B
          verdict Started
        ",
    );
}

#[test]
fn a_silent_or_endlessly_retrying_runtime_meets_a_deadline() {
    check(
        "
        user      A
          order   prompt A
        wait      800
        agent     runs make
        wait      800
        agent     retries 500
        wait      100
          bot     ⚠️ The agent made no progress for 15 min (Retrying the model: 500)… [Retry]
          order   interrupt
        ",
    );
}

#[test]
fn new_names_and_drops_what_waits() {
    check(
        "
        user      A
          order   prompt A
        user      /queue B
          bot     …Queued…
        user      /new C
          bot     🆕 New session 2, as you asked. It starts with no memory. The running turn was stopped. Session 1 is kept: /resume 1 Dropped: • B
          order   open session 2 on claude a resuming nothing
          order   prompt C
        late      answers from the old session
        ",
    );
}

#[test]
fn exit_releases_the_process_and_keeps_the_session() {
    check(
        "
        user      A
          order   prompt A
        agent     answers a
          bot     a
        user      /exit
          bot     The agent is released. Your next message resumes this session.
         bot 💻 To go on at the desk: ```sh cd /code/app && claude --resume id1 ```
          order   release { exit: true }
        user      B
          order   open session 1 on claude a resuming id1
          order   prompt B
        ",
    );
}

#[test]
fn verdicts_by_mode() {
    check(
        "
        api       steer X
          verdict NotSubmitted(NoActiveTurn)
        api       queue A
          verdict Started
          order   prompt A
        api       start_if_idle X
          verdict NotSubmitted(NotIdle)
        api       steer@9 X
          verdict NotSubmitted(TurnMismatch)
        api       steer@1 B
          verdict Steered
          order   steer B
        api       start_or_steer C
          verdict Steered
          order   steer C
        api       queue D
          verdict Queued(1)
        ",
    );
}

#[test]
fn settings_are_checked_first_and_land_only_on_acceptance() {
    check(
        "
        api       start_or_steer X model=two words
          verdict Invalid
        api       steer X model=refused
          verdict NotSubmitted(NoActiveTurn)
        api       start_if_idle A
          verdict Started
          order   open session 1 on claude a…
          order   prompt A
        api       steer B model=b
          verdict Steered
          bot     ⚙️ The model is now “b”, in the same session (1).
          order   steer B
        agent     reads
        agent     answers done
          bot     done
        user      C
          order   open session 1 on claude b resuming id1
          order   prompt C
        ",
    );
}

#[test]
fn a_steer_that_missed_the_turn_runs_next_once() {
    check(
        "
        user      fix the build
          order   prompt fix the build
        api       steer use YAML
          verdict Steered
          order   steer use YAML
        agent     answers fixed
          bot     fixed
          order   open session 1…
          order   prompt use YAML
        agent     answers done
          bot     done
        ",
    );
}

#[test]
fn an_unread_steer_is_held_by_stop_and_named_if_the_process_dies() {
    check(
        "
        user      A
          order   prompt A
        api       steer B
          verdict Steered
          order   steer B
        user      /stop
          bot     ⏹ Stopped. The session is kept.
          order   interrupt
        agent     stops
          bot     The agent had not read this yet, so it is held in the queue: • B [Run the queue] [Drop the queue]
        user      C
          order   prompt C
        api       steer D
          verdict Steered
          order   steer D
        agent     dies exit status: 137
          bot     ⚠️ claude ended in mid-turn (exit status: 137)…
          bot     ⚠️ I cannot tell whether the agent read this. Send it again if it still matters: • D
        ",
    );
}

#[test]
fn a_turn_of_the_runtimes_own_takes_the_slot_and_is_never_the_next_answer() {
    check(
        "
        user      A
          order   prompt A
        agent     answers started it
          bot     started it
        agent     begins
        api       start_if_idle X
          verdict NotSubmitted(NotIdle)
        agent     answers the build has finished
          bot     the build has finished
        agent     begins
        agent     ends
        user      B
          order   prompt B
        late      answers and so have the tests
          bot     and so have the tests
        agent     answers b
          bot     b
        ",
    );
}

#[test]
fn access_is_checked_again_at_dequeue() {
    check(
        "
        user      A
          order   prompt A
        member    /queue B
          bot     …Queued…
        config    revoke member
          bot     ⚠️ Dropped, since its sender is no longer allowed to run it: • B
        agent     answers a
          bot     a
        ",
    );
}

#[test]
fn retry_runs_the_last_message_and_a_stale_button_nothing() {
    check(
        "
        user      /retry
          bot     This session has no message to run again.
        user      A
          order   prompt A
        agent     fails 500
          bot     …[Retry]
        press     Retry
          order   prompt A
        agent     answers a
          bot     a
        press     Retry
          bot     That button is out of date…
        ",
    );
}

#[test]
fn notices_follow_the_language() {
    check(
        "
        config    language zh
        user      /stop
          bot     当前没有任务在运行。
        ",
    );
}

#[test]
fn a_queued_message_that_cannot_start_is_named() {
    check(
        "
        user      A
          order   prompt A
        user      /queue B
          bot     ⏳ Queued…
        config    agent slow
        agent     answers ok
          bot     ok
        agent     fails no such model
          bot     …no such model…This has not run: • B [Retry]
        ",
    );
}
