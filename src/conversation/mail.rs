//! The mailbox: input that no person typed in this chat.

use super::*;
use crate::model::{
    Activity, Draft, DraftId, Mail, MailOrigin, MailPhase, Receipt, Refusal, Source, Stage, Verdict, WaitingMail,
    is_too_long, trim,
};

impl Handler<'_> {
    pub(super) fn receive_mail(&mut self, mail: Mail) -> Receipt {
        let text = trim(&mail.text);
        if text.is_empty() {
            return Verdict::Ignored.into();
        }
        if is_too_long(text) {
            return self.refuse(&Source::Api, Refusal::TooLong, None);
        }
        let starts = mail.trigger_turn && self.is_free();
        if let Some(why) = starts.then(|| self.over_budget(&mail.sender)).flatten() {
            return Receipt { reply: Some(why), ..Verdict::NotSubmitted(Refusal::OverBudget).into() };
        }
        let unread = self.state.turn.iter().flat_map(|turn| &turn.steers).filter(|id| self.is_mail(**id)).count();
        if !starts && self.state.mailbox.len() + unread >= self.policy.rules.queue_limit {
            return self.refuse(&Source::Api, Refusal::QueueFull, None);
        }

        let draft = Draft {
            mail: Some(MailOrigin { from: mail.from, trigger_turn: mail.trigger_turn }),
            ..self.draft(text, &mail.sender)
        };
        let draft = self.keep(draft);
        let (verdict, turn) = if starts {
            (Verdict::Started, Some(self.start(draft, None)))
        } else {
            self.state.mailbox.push(WaitingMail { draft, trigger_turn: mail.trigger_turn });
            // While a tool runs, the model is sure to be asked again, so mail cannot prolong the turn.
            if matches!(self.live.activity, Activity::Tool(_)) {
                self.offer_mail();
            }
            match self.state.mailbox.len() {
                0 => (Verdict::Steered, self.state.turn.as_ref().map(|turn| turn.id)),
                place => (Verdict::Queued(place), None),
            }
        };
        Receipt { verdict, turn, input: Some(draft), reply: None }
    }

    /// Steers the waiting mail into an outside agent's turn, if the phase allows.
    pub(super) fn offer_mail(&mut self) {
        let Some(turn) = &mut self.state.turn else { return };
        let open = turn.stage == Stage::Running
            && turn.task.can_be_steered()
            && self.live.mail_phase == MailPhase::CurrentTurn;
        if !open || !turn.abilities.steer || turn.abilities.own_loop {
            return;
        }
        let (run, letters) = (turn.run, std::mem::take(&mut self.state.mailbox));
        turn.steers.extend(letters.iter().map(|letter| letter.draft));
        for letter in letters {
            self.offer_steer(run, letter.draft);
        }
    }

    pub(super) fn is_mail(&self, draft: DraftId) -> bool {
        self.inbox.get(&draft).is_some_and(|draft| draft.mail.is_some())
    }
}
