//! Budgets, by day or by month. They count turns that have ended, and are checked before one starts.

use super::context::Context;
use crate::model::{
    Actor, Budget, BudgetLeft, Button, Command, Holder, Label, Moment, Notice, Outgoing, OverBudget, Payload,
    PeopleAction, Period, Post, Recipient, RightsNotice, Spent, TeamNotice, Totals, Usage, Write,
};

/// One budget in its present period.
struct Standing {
    holder: Holder,
    /// With its top-ups.
    budget: Budget,
    top_ups: u32,
    spent: Totals,
    resets: Moment,
}

impl Standing {
    fn is_personal(&self) -> bool {
        matches!(self.holder, Holder::Person(_))
    }

    fn over(&self, more: Totals) -> Option<OverBudget> {
        let limit = self.budget.reached_by([self.spent, more].into_iter().sum())?;
        Some(OverBudget {
            personal: self.is_personal(),
            limit,
            resets: self.resets.clone(),
            period: self.budget.period,
        })
    }

    fn left(&self, more: Totals) -> BudgetLeft {
        let limits = self.budget.left([self.spent, more].into_iter().sum());
        BudgetLeft { personal: self.is_personal(), period: self.budget.period, limits, resets: self.resets.clone() }
    }
}

/// The budgets that `actor` is under here.
fn standings(actor: &Actor, cx: &Context) -> Vec<Standing> {
    let personal = actor.person_id().map(|person| Holder::Person(person.into()));
    let holders = personal.into_iter().chain([Holder::Chat(cx.policy.id.root().chat().into())]);
    let standing = |holder: Holder| {
        let budget =
            Some(cx.policy.rules.budgets.of(&holder, cx.policy.roster)).filter(|budget| budget.has_limits())?;
        let (start, end) = budget.period.around(cx.now, &cx.policy.rules.timezone);
        let (stored, top_ups) = cx.lookups.spent(&holder, budget.period, start);
        // The turn before may have ended in this very step.
        let unsaved = cx.out.writes().iter().filter_map(|write| match write {
            Write::Spent(by, spent) if holder.pays_for(by) => Some(spent.totals),
            _ => None,
        });
        let spent = unsaved.chain([stored]).sum();
        Some(Standing { holder, budget: budget.topped_up(top_ups), top_ups, spent, resets: cx.moment(end) })
    };
    holders.filter_map(standing).collect()
}

/// The budget that keeps `actor` from starting a turn here now. `running` is what the running turn has used so far.
pub fn exceeded(actor: &Actor, running: Usage, cx: &Context) -> Option<OverBudget> {
    standings(actor, cx).iter().find_map(|standing| standing.over(Totals { usage: running, ..Totals::default() }))
}

pub fn check(actor: &Actor, running: Usage, cx: &Context) -> Result<(), Notice> {
    exceeded(actor, running, cx)
        .map_or(Ok(()), |budget| Err(RightsNotice::OverBudget { budget, kept: Vec::new() }.into()))
}

pub fn left(actor: &Actor, cx: &Context) -> Vec<BudgetLeft> {
    standings(actor, cx).iter().map(|standing| standing.left(Totals::default())).collect()
}

/// The turn that crosses a line is the one that says so, and so that is said once.
pub fn spend(actor: &Actor, totals: Totals, cx: &mut Context) {
    for standing in standings(actor, cx) {
        let (who, after) = (actor.principal().clone(), [standing.spent, totals].into_iter().sum());
        match standing.over(totals) {
            _ if standing.over(Totals::default()).is_some() => {}
            Some(budget) => {
                let chat = cx.policy.id.root();
                let top_up = Button::new(
                    Label::TopUp,
                    Command::People(PeopleAction::TopUp(standing.holder, Some(standing.top_ups))),
                );
                let buttons = top_up.alone_if_it_fits();
                let post = Post { buttons, ..Post::notice(TeamNotice::RanOut { who, chat, budget }) };
                cx.out.forward(Recipient::Admins, Payload::Show { outgoing: Outgoing::Post(post).into() });
            }
            None if standing.budget.is_nearly_reached_by(after)
                && !standing.budget.is_nearly_reached_by(standing.spent) =>
            {
                // What a person may spend is not for a group to see.
                let left = Some(standing.left(totals)).filter(|left| !(left.personal && cx.policy.is_group));
                cx.out.say_quietly(None, TeamNotice::RunningLow { who, left }, Vec::new());
            }
            None => {}
        }
    }
    let [day, month] = [Period::Day, Period::Month].map(|period| period.around(cx.now, &cx.policy.rules.timezone).0);
    cx.out.write(Write::Spent(actor.clone(), Spent { day, totals, month: Some((month, totals)) }));
}
