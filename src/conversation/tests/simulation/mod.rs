//! People of each rank, in several chats and their tasks, with runtime reports, config edits and crashes at random.
//!
//! Two observers see only what goes into a step and what comes out. One follows each input to its fate, and the other
//! checks that nothing runs for someone who lacks the right at that moment.

mod bugs;
mod driver;
mod fates;
mod observed;
mod rights;

use self::bugs::Bug;
use self::driver::Simulation;

/// `SIMULATION_SEEDS` sets this for a longer run.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SIMULATION_SEEDS").map_or(200, |count| count.parse().unwrap())
}

#[test]
fn the_invariants_hold() {
    for seed in seeds() {
        assert_eq!(Simulation::run(seed, None), Ok(()), "seed {seed}");
    }
}

#[test]
fn a_planted_bug_of_each_kind_is_caught() {
    for (bug, complaint) in [
        (Bug::SlotNeverReleased, "two turns at once"),
        (Bug::SteerDroppedInSilence, "not exactly one fate: []"),
        (Bug::SteerRunTwice, "not exactly one fate: [\"read\", \"read\"]"),
        (Bug::SessionLostOnError, "no stated cause"),
        (Bug::CommandInHistory, "a command entered the history"),
        (Bug::TaskKeepsItsFirstLevel, "a task has more than its chat"),
        (Bug::DemotionIgnored, "no admin stands behind"),
        (Bug::RemovalIgnored, "who has no access"),
        (Bug::ApprovalNotShown, "was never shown"),
        (Bug::OwnTurnIsTheOperators, "acts for someone else"),
        (Bug::LinkUnchecked, "a link gave away"),
    ] {
        // Some bugs need a rare order of events. The search ends at the first seed that has it.
        let mut caught = (0..2000).filter_map(|seed| Simulation::run(seed, Some(bug)).err());
        assert!(caught.any(|caught| caught.contains(complaint)), "{bug:?}");
    }
}
