//! Sub-agents and background commands that outlast their turn.

use super::script::check;

/// A turn that has ended and left a sub-agent behind, which is asking.
const ASKING: &str = "user build
     order prompt build
     agent spawns user
     agent answers started
     bot started
     agent subagent-of user
     bot 🔐 …helper of user…";

#[test]
fn a_request_outlasts_the_next_turn() {
    check(&format!(
        "{ASKING}
         api start_if_idle more
         verdict Started…
         order prompt more
         agent answers done
         bot done
         press Allow
         card …
         order reply sub Allow…"
    ));
}

#[test]
fn a_request_with_no_turn_times_out() {
    check(&format!(
        "{ASKING}
         wait 86400
         card …
         bot …
         order reply sub Deny…"
    ));
}

#[test]
fn a_request_lapses_with_its_sub_agent() {
    check(&format!(
        "{ASKING}
         agent spawns
         card …
         order reply sub Deny…"
    ));
}

#[test]
fn what_was_stopped_on_purpose_is_not_reported_as_lost() {
    check(&format!(
        "{ASKING}
         user /stop
         card …
         bot …helper of user…
         order stopsidework…
         order reply sub Deny…
         agent loses-side-work"
    ));
}

#[test]
fn a_restart_names_what_ended_with_it_once() {
    check(&format!(
        "{ASKING}
         crash
         card …
         bot …helper of user…
         order reply sub Deny…
         crash"
    ));
}

#[test]
fn a_sub_agent_keeps_the_level_that_it_began_with() {
    check(
        "user build
         order prompt build
         agent spawns user
         agent answers started
         bot started
         user /permissions all
         bot …
         agent subagent-of user
         bot 🔐 …",
    );
}
