//! What waits for a turn: the drafts, and the queue, mailbox and arrivals that refer to them.

pub mod admission;
mod arrivals;
mod drafts;
mod mailbox;
mod queue;

use std::path::Path;

pub use self::arrivals::{Arrivals, Arrived};
pub use self::drafts::{Drafts, new_draft};
pub use self::mailbox::Mailbox;
pub use self::queue::Queue;
use super::budget;
use super::context::Context;
use crate::model::{DraftId, Fate, QueueNotice, RightsNotice, ScheduleNotice, TurnId, Usage, project_name, snippet};

pub struct Inbox {
    pub drafts: Drafts,
    pub queue: Queue,
    pub mailbox: Mailbox,
}

impl Inbox {
    /// Takes out what runs next, with the turn that it was promised. People go before mail.
    pub fn take_next(&mut self, cx: &mut Context) -> Option<(DraftId, Option<TurnId>)> {
        self.drop_lapsed(cx);
        self.hold_over_budget(cx);
        self.queue.take_next().or_else(|| Some((self.mailbox.take_triggering()?, None)))
    }

    /// Takes out the mail that may reach a session in `folder`.
    pub fn take_mail(&mut self, folder: &Path) -> Vec<DraftId> {
        self.mailbox.take_where(|mail| self.drafts.other_folder(mail, folder).is_none())
    }

    /// No mail starts a turn in another folder than its own. A schedule's is dropped, and any other waits.
    pub fn hold_back_mail(&mut self, folder: &Path, cx: &mut Context) {
        let elsewhere = |id| Some((self.drafts.get(id)?, self.drafts.other_folder(id, folder)?));
        for (draft, folder) in self.mailbox.triggering().filter_map(elsewhere).collect::<Vec<_>>() {
            self.mailbox.make_quiet(&[draft.id]);
            if let Some(number) = draft.mail.as_ref().and_then(|origin| origin.schedule) {
                self.mailbox.take_where(|mail| mail == draft.id);
                cx.out.say(ScheduleNotice::Elsewhere {
                    number,
                    text: snippet(&draft.text, 200),
                    folder: folder.into(),
                });
            }
        }
    }

    /// The chat has left `folder`, for which these were written. "Push my branch" must not run elsewhere unasked.
    pub fn hold_for(&mut self, folder: &Path, drafts: &[DraftId], cx: &mut Context) {
        let held: Vec<_> = self.queue.unheld().filter(|draft| drafts.contains(draft)).collect();
        self.queue.hold_where(|draft| held.contains(&draft));
        if !held.is_empty() {
            let notice =
                QueueNotice::HeldForProject { project: project_name(folder), texts: self.drafts.labels(&held) };
            cx.out.offer(notice, self.queue.held_buttons());
        }
    }

    pub fn keep_newest_mail(&mut self, origin: &str, count: usize) {
        let is_from = |id: &DraftId| {
            self.drafts.get(*id).and_then(|draft| draft.mail.as_ref()).is_some_and(|mail| mail.from == origin)
        };
        let older: Vec<_> = self.mailbox.all().rev().filter(is_from).skip(count).collect();
        self.mailbox.take_where(|mail| older.contains(&mail));
    }

    /// Drops what waits for someone who no longer has the right that it needs.
    pub fn drop_lapsed(&mut self, cx: &mut Context) {
        let lapsed = |id| self.drafts.has_lapsed(id, cx);
        self.queue.forget_refused(lapsed);
        let dropped = [self.queue.take_where(|queued| lapsed(queued.draft)), self.mailbox.take_where(lapsed)].concat();
        self.drafts.report_lapsed(&dropped, cx);
    }

    /// What may not start stays where it is: a message is held, and mail waits for the next turn to take it along.
    fn hold_over_budget(&mut self, cx: &mut Context) {
        let over = |id| Some((id, budget::exceeded(&self.drafts.get(id)?.actor, Usage::default(), cx)?));
        let (drafts, budgets): (Vec<_>, Vec<_>) =
            self.queue.unheld().chain(self.mailbox.triggering()).filter_map(over).unzip();
        let Some(budget) = budgets.into_iter().next() else { return };
        self.queue.hold_where(|draft| drafts.contains(&draft));
        self.mailbox.make_quiet(&drafts);
        cx.out.offer(RightsNotice::OverBudget { budget, kept: self.drafts.labels(&drafts) }, self.queue.held_buttons());
    }

    /// Takes back steers that the runtime never read: messages go to the head of the queue, and mail to the mailbox.
    pub fn return_steers(&mut self, steers: Vec<DraftId>, held: bool, cx: &mut Context) {
        let (mail, messages): (Vec<_>, Vec<_>) = steers.into_iter().partition(|id| self.drafts.is_mail(*id));
        self.mailbox.put_back(mail.into_iter().filter_map(|id| self.drafts.get(id)));
        messages.iter().for_each(|id| self.drafts.note_fate(*id, Fate::Queued));
        self.queue.put_back(&messages, held);
        if held && !messages.is_empty() {
            let texts = self.drafts.labels(&messages);
            cx.out.offer(QueueNotice::UnreadSteersHeld { texts }, self.queue.held_buttons());
        }
    }
}
