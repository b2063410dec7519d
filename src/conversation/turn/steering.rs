//! Messages and mail that join a turn while it runs.

use std::mem::take;

use super::slot::Turns;
use crate::conversation::context::Context;
use crate::conversation::inbox::Inbox;
use crate::conversation::session::Sessions;
use crate::model::{Activity, DraftId, Order, Outgoing, QueueNotice, Run, Source, Stage, TurnId};
use crate::text::for_model;

impl Turns {
    pub fn steer(
        &mut self,
        draft: DraftId,
        source: &Source,
        inbox: &mut Inbox,
        sessions: &mut Sessions,
        cx: &mut Context,
    ) -> Option<TurnId> {
        self.acknowledge_steer(source, cx);
        sessions.land_settings(inbox.drafts.get(draft)?, cx);
        let turn = self.slot.as_mut()?;
        turn.steers.push(draft);
        self.live.mail_waits = false;
        let id = turn.id;
        if turn.has_sent_steers() {
            send_steer(turn.run, draft, inbox, cx);
            self.offer_mail(inbox, sessions, cx);
        }
        Some(id)
    }

    /// The first steer gets a line that explains the reaction, which is all that later ones get.
    fn acknowledge_steer(&mut self, source: &Source, cx: &mut Context) {
        let Source::Message(message) = source else { return cx.out.tell(source, QueueNotice::Steered, Vec::new()) };
        cx.out.send(Outgoing::React { message: message.clone() });
        if !std::mem::replace(&mut self.steering_explained, true) {
            cx.out.tell(source, QueueNotice::SteeringExplained, Vec::new());
        }
    }

    /// While a tool runs, the model is sure to be asked again, so mail that joins now cannot prolong the turn.
    pub fn offer_mail_during_tool(&mut self, inbox: &mut Inbox, sessions: &Sessions, cx: &mut Context) {
        if matches!(self.live.activity, Activity::Tool(_) | Activity::Waiting) {
            self.offer_mail(inbox, sessions, cx);
        }
    }

    /// Steers the waiting mail into an outside agent's turn, unless that has given its final answer.
    pub(super) fn offer_mail(&mut self, inbox: &mut Inbox, sessions: &Sessions, cx: &mut Context) {
        let (Some(turn), Some(session)) = (&mut self.slot, sessions.bound()) else { return };
        let open = turn.stage == Stage::Running && turn.kind.can_be_steered() && !self.live.mail_waits;
        if open && turn.abilities.steer && !turn.abilities.own_loop {
            for mail in inbox.take_mail(&session.identity.workspace) {
                turn.steers.push(mail);
                send_steer(turn.run, mail, inbox, cx);
            }
        }
    }

    /// Gives the turn's steers back to the inbox. Unless `all`, only those that the runtime has not been given.
    pub fn return_steers(&mut self, all: bool, inbox: &mut Inbox, cx: &mut Context) {
        if let Some(turn) = self.slot.as_mut().filter(|turn| all || !turn.has_sent_steers()) {
            inbox.return_steers(take(&mut turn.steers), false, cx);
        }
    }
}

pub(super) fn send_steer(run: Run, input: DraftId, inbox: &Inbox, cx: &mut Context) {
    if let Some(draft) = inbox.drafts.get(input) {
        cx.out.order(Order::Steer {
            run,
            input,
            text: for_model::draft(draft),
            attachments: draft.framing.attachments.clone(),
        });
    }
}
