//! The three layers, drift, and a chat's settings.

use super::script::check;

#[test]
fn errors_stops_idleness_and_restarts_keep_the_session() {
    check(
        "
        user      remember 7
          order   open session 1 on claude a resuming nothing
          order   prompt remember 7
        agent     answers ok
          bot     ok
        user      B
          order   prompt B
        agent     fails 500
          bot     …failed…
        user      C
          order   prompt C
        agent     dies killed
          bot     …ended in mid-turn…
        wait      999999
        crash
        user      which number?
          order   open session 1 on claude a resuming id1
          order   prompt which number?
        ",
    );
}

#[test]
fn new_survives_a_restart() {
    check(
        "
        user      remember 7
          order   prompt remember 7
        agent     answers ok
          bot     ok
        user      /clear
          bot     🆕 New session 2…
        crash
        user      which number?
          order   open session 2 on claude a resuming nothing
          order   prompt which number?
        ",
    );
}

#[test]
fn drift_starts_one_session_with_one_notice_and_spares_the_running_turn() {
    check(
        "
        user      remember 7
          order   prompt remember 7
        config    model b
        api       steer still mine
          verdict Steered
          order   steer still mine
        agent     reads
        agent     answers ok
          bot     ok
        user      /status
          bot     …⚠️ The next turn starts a new session (model: a → b).
        user      B
          bot     🆕 New session 2, because the config changed (model: a → b). It does not remember the earlier one. Session 1 is kept: /resume 1 [Bring the context along]
          order   open session 2 on claude b resuming nothing
          order   prompt B
        agent     answers b
          bot     b
        press     Bring the context along
          bot     📎 …
        user      C
          order   prompt [Recap…] > Person: remember 7 > Person: still mine > Assistant: ok [End of recap] C
        agent     answers c
          bot     c
        user      D
          order   prompt D
        ",
    );
}

#[test]
fn another_runtime_never_gets_the_old_id_and_carry_sends_a_recap_unasked() {
    check(
        "
        config    on_drift carry
        user      remember 7
          order   prompt remember 7
        agent     answers ok
          bot     ok
        config    provider gemini
        user      B
          bot     …(provider: claude → gemini). A recap of the earlier one goes along.…/resume 1
          order   open session 2 on gemini a resuming nothing
          order   prompt [Recap…remember 7…] B
        ",
    );
}

#[test]
fn what_is_no_drift() {
    check(
        "
        user      A
          order   prompt A
        agent     answers a
          bot     a
        config    name renamed
        config    permissions all
        config    other_model z
        config    instructions edited
        config    instructions
        user      /model b
          bot     ⚙️ The model is now “b”, in the same session (1).
        config    model overridden-here
        user      B
          order   open session 1 on claude b resuming id1
          order   prompt B
        ",
    );
}

#[test]
fn a_session_that_the_runtime_has_lost_is_replaced_once() {
    check(
        "
        user      remember 7
          order   prompt remember 7
        agent     answers ok
          bot     ok
        config    agent slow
        user      A
        config    agent quick
        agent     lost
          bot     🆕 New session 2, because the agent no longer has session 1. It gets a recap of what we said.
          order   open session 2 on claude a resuming nothing
          order   prompt [Recap…remember 7…] A
        agent     answers a
          bot     a
        user      B
          order   open session 2 on claude a resuming id2
          order   prompt B
        agent     answers b
          bot     b
        user      /resume 1
          bot     Session 1 cannot be resumed: the agent no longer has it.
        ",
    );
}

#[test]
fn resume_takes_the_sessions_identity_or_refuses() {
    check(
        "
        user      first topic
          order   prompt first topic
        agent     answers a
          bot     a
        config    model b
        user      second topic
          bot     🆕 …
          order   prompt second topic
        user      /resume 1
          bot     A turn is running.…
        agent     answers b
          bot     b
        user      /sessions
          bot     2. claude (b), 1 turn, from 0 s ago ← now · 📁 app “second topic” 1. claude (a), 1 turn… [Resume 1: first topic]
        press     Resume 1: first topic
          bot     ↩️ Back in session 1, on claude (a): “first topic” · 📁 app
        user      C
          order   open session 1 on claude a resuming id1
          order   prompt C
        agent     answers c
          bot     c
        user      /resume 9
          bot     This chat has no session 9.…
        config    base_url http://elsewhere
        user      /resume 2
          bot     Session 2 cannot be resumed: the config no longer has its provider, endpoint or folder.…
        ",
    );
}

#[test]
fn another_provider_or_folder_is_a_new_session_and_the_same_one_is_not() {
    check(
        r#"
        user      A
          order   prompt A
        agent     answers a
          bot     a
        user      /provider Claude
          bot     ⚙️ Saved.…
        user      /cd /etc
          bot     /etc is outside /code.…
        user      /cd "/code/other"
          bot     🆕 New session 2, because this chat moved from /code/app to /code/other.…
        user      B
          order   prompt B
        user      /provider gemini
          bot     ⚙️ Saved. The next turn starts a new session with these.…
        agent     answers b
          bot     b
        user      C
          bot     🆕 New session 3, because this chat's settings changed (provider: claude → gemini).…
          order   prompt C
        "#,
    );
}

#[test]
fn only_an_admin_loosens_permissions_by_any_route() {
    check(
        "
        config    other_permissions all
        member    /permissions all
          bot     Only an admin can loosen permissions.
        member    /provider gemini
          bot     …Provider: gemini…Permissions: ask…
        member    /permissions Read Only
          bot     …Permissions: read-only…
        member    /settings reset
          bot     …Provider: claude…Permissions: read-only…
        user      /permissions all
          bot     …Permissions: all…
        config    permissions read-only
        user      /settings
          bot     …Permissions: read-only…
        ",
    );
}

#[test]
fn on_busy_can_be_set_for_one_chat() {
    check(
        "
        user      /settings on_busy queue
          bot     …A message mid-turn: queue
        user      A
          order   prompt A
        user      B
          bot     …Queued…
        ",
    );
}
