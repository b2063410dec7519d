//! Daily budgets. They count turns that have ended, and are checked before one starts.

use jiff::tz::TimeZone;

use super::*;
use crate::model::{Budget, Rules, Sender, Spent, Totals, Write};

fn start_of_day(time: Timestamp, zone: &TimeZone) -> Timestamp {
    time.to_zoned_datetime(zone.clone()).start_of_day().map_or(time, |start| start.timestamp())
}

impl Handler<'_> {
    /// The notice, if `sender` may start no turn here today.
    pub(super) fn over_budget(&self, sender: &Sender) -> Option<String> {
        let Rules { person_budget, conversation_budget, timezone, .. } = self.policy.rules;
        let budgets = [(Some(sender), person_budget), (None, conversation_budget)];
        let mut applying =
            budgets.into_iter().filter(|(who, budget)| **budget != Budget::default() && *who != Some(&Sender::Api));
        applying.find_map(|(who, budget)| {
            let today = start_of_day(self.now, timezone);
            // The turn before may have ended in this very step.
            let unsaved = self.step.writes.iter().filter_map(|write| match write {
                Write::Spent(by, spent) if who.is_none_or(|who| who.id() == by.id()) => Some(spent.totals),
                _ => None,
            });
            let limit = budget.reached_by(
                unsaved
                    .chain([self.world.spent(who, today), Totals { usage: self.live.usage, ..Totals::default() }])
                    .sum(),
            )?;
            let reset = start_of_day(after(today, SignedDuration::from_hours(36)), timezone);
            Some(self.words.over_budget(who.is_some(), limit, &self.words.moment(reset, self.now, timezone)))
        })
    }

    /// What waits and may not start stays where it is: a message held, and mail for the next turn to take along.
    pub(super) fn hold_over_budget(&mut self) {
        let messages = self.state.queue.iter().filter(|queued| !queued.held).map(|queued| queued.draft);
        let mail = self.state.mailbox.iter().filter(|letter| letter.trigger_turn).map(|letter| letter.draft);
        let (drafts, notices): (Vec<_>, Vec<_>) =
            messages.chain(mail).filter_map(|id| Some((id, self.over_budget(&self.inbox.get(&id)?.sender)?))).unzip();
        let Some(notice) = notices.first() else { return };
        for queued in self.state.queue.iter_mut().filter(|queued| drafts.contains(&queued.draft)) {
            (queued.held, queued.turn) = (true, None);
        }
        self.state.mailbox.iter_mut().for_each(|letter| letter.trigger_turn &= !drafts.contains(&letter.draft));
        self.offer(format!("{notice}\n{}", self.words.kept_for_later(&self.texts(&drafts))), self.held_buttons());
    }

    pub(super) fn spend(&mut self, sender: &Sender, totals: Totals) {
        let day = start_of_day(self.now, &self.policy.rules.timezone);
        self.step.writes.push(Write::Spent(sender.clone(), Spent { day, totals }));
    }
}
