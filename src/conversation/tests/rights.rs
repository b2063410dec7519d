//! Rights that end in the middle of things.

use super::script::check;
use super::world::{Bench, typed};
use crate::model::*;

#[test]
fn an_unread_steer_of_a_removed_member_stops_the_turn() {
    check(
        "user build
         order prompt build
         member and mine
         bot 👀
         bot ↪️ Steered…
         order steer …and mine
         config revoke member
         bot ⏹ Stopped, since the agent was about to read a message from member, who no longer has access.…
         bot …and mine…",
    );
}

#[test]
fn a_tool_acts_for_the_lowest_rank_that_has_spoken_in_the_turn() {
    check(
        "user /permissions all
         bot …
         user build
         order prompt build
         member look every minute
         bot 👀
         bot ↪️ Steered…
         order steer …
         agent reads
         agent schedules look
         bot ⏰ Scheduled as 1…
         order …
         agent answers done
         bot done
         config revoke member
         wait 60
         bot Schedule 1 is cancelled, since its author is no longer allowed.",
    );
}

#[test]
fn a_removed_members_subagent_is_denied_during_an_admins_turn() {
    check(
        "user /permissions all
         bot …
         user build
         order prompt build
         agent spawns member
         agent subagent-of member
         order reply sub Allow…
         config revoke member
         bot …helper of member…
         order stopsidework([\"member\"])
         agent subagent-of member
         order reply sub Deny…",
    );
}

#[test]
fn a_turn_does_not_go_on_in_a_folder_that_has_lapsed() {
    check(
        "admin /cd ../payroll
         bot …
         admin look
         order prompt look
         config demote admin
         bot 🔒 This chat is back in /code/app…
         bot ⏹ Stopped, since the agent would have gone on…",
    );
}

fn says(bench: &mut Bench, who: &str, text: &str) -> Step {
    bench.handle(Event::Input(typed(who, text)))
}

#[test]
fn a_level_that_the_config_holds_down_keeps_its_author() {
    let mut bench = Bench::new();
    says(&mut bench, "admin", "/permissions all");
    bench.providers[0].permissions = Permissions::ReadOnly;
    says(&mut bench, "member", "/model b");
    bench.providers[0].permissions = Permissions::Ask;
    bench.roster.0.insert("admin".into(), Rank::Member);
    bench.handle(Event::RightsChanged);
    assert_eq!(bench.next_provider(&super::world::chat()).permissions, Permissions::Ask);
}

#[test]
fn with_worktrees_a_member_cannot_link_the_main_checkout() {
    let mut bench = check(
        "admin /cd /code/app/src
         bot …
         admin look
         order prompt look
         agent answers seen
         bot seen",
    );
    bench.providers[0].worktrees = Some("/code/app.worktrees".into());
    says(&mut bench, "member", "/link");
    assert_eq!(bench.disk().transcript.last().unwrap().body, Body::Notice(RightsNotice::LinkNotPermitted.into()));
}

#[test]
fn what_waits_is_kept_while_its_channel_is_out_of_the_config() {
    let mut bench = Bench::new();
    for text in ["build", "/queue later", "/stop"] {
        says(&mut bench, "member", text);
    }
    bench.roster.0.clear();
    bench.handle(Event::RightsChanged);
    assert_eq!(bench.state().queue.len(), 1);
}
