//! Daily budgets. They count turns that have ended, and are checked before one starts.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::context::{Context, after};
use crate::model::{Actor, Budget, Notice, OverBudget, RightsNotice, Rules, Spent, Totals, Usage, Write};

fn start_of_day(time: Timestamp, zone: &TimeZone) -> Timestamp {
    time.to_zoned_datetime(zone.clone()).start_of_day().map_or(time, |start| start.timestamp())
}

/// The budget that keeps `actor` from starting a turn here today. `running` is what the running turn has used so far.
pub fn exceeded(actor: &Actor, running: Usage, cx: &Context) -> Option<OverBudget> {
    let Rules { person_budget, conversation_budget, timezone, .. } = cx.policy.rules;
    let personal = actor.person_id().map(|person| (Some(person), person_budget));
    let mut budgets =
        personal.into_iter().chain([(None, conversation_budget)]).filter(|(_, budget)| **budget != Budget::default());
    budgets.find_map(|(person, budget)| {
        let today = start_of_day(cx.now, timezone);
        // The turn before may have ended in this very step.
        let unsaved = cx.out.writes().iter().filter_map(|write| match write {
            Write::Spent(by, spent) if person.is_none() || person == by.person_id() => Some(spent.totals),
            _ => None,
        });
        let spent = unsaved.chain([cx.lookups.spent(person, today), Totals { usage: running, ..Totals::default() }]);
        let limit = budget.reached_by(spent.sum())?;
        let resets = cx.moment(start_of_day(after(today, SignedDuration::from_hours(36)), timezone));
        Some(OverBudget { personal: person.is_some(), limit, resets })
    })
}

pub fn check(actor: &Actor, running: Usage, cx: &Context) -> Result<(), Notice> {
    exceeded(actor, running, cx)
        .map_or(Ok(()), |budget| Err(RightsNotice::OverBudget { budget, kept: Vec::new() }.into()))
}

pub fn spend(actor: &Actor, totals: Totals, cx: &mut Context) {
    let day = start_of_day(cx.now, &cx.policy.rules.timezone);
    cx.out.write(Write::Spent(actor.clone(), Spent { day, totals }));
}
