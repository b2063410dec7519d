//! What becomes of a turn that did not complete: after a restart or a panic, and on `/retry` and `/continue`.

use super::slot::Turns;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::inbox::{Drafts, Inbox, new_draft};
use crate::conversation::session::Sessions;
use crate::model::{
    CommandNotice, Draft, Ending, Failure, Framing, LastTurn, Notice, OnRestart, Order, Stage, TurnId, TurnKind,
    TurnNotice,
};
use crate::text::for_model;

impl Turns {
    pub fn recover(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        self.lose_side_work(cx);
        self.recover_checkpoints(sessions, cx);
        let Some(turn) = &self.slot else { return };
        if turn.is_stopping() {
            return self.close(Ending::Stopped, false, inbox, sessions, cx);
        }
        // It cannot have done anything, so it simply runs again.
        if turn.stage == Stage::Dispatching || turn.abilities.own_loop {
            self.record_attempt(&inbox.drafts, sessions, cx);
            return self.dispatch(inbox, sessions, cx);
        }

        let continuing = cx.policy.rules.on_restart == OnRestart::Continue;
        let (permit, request) =
            (cx.permit(&turn.actor, turn.kind.right()), inbox.drafts.labels(&turn.inputs).into_iter().next());
        let permit = permit.ok().filter(|_| continuing);
        let buttons = if permit.is_some() { Vec::new() } else { self.continue_button() };
        self.live.announce(Ending::CutOff, TurnNotice::CutOff { request, continuing: permit.is_some() }, buttons, cx);
        self.close(Ending::CutOff, false, inbox, sessions, cx);
        if let Some(draft) =
            permit.and_then(|permit| repetition(&permit, &self.broken_off.pop()?, true, &inbox.drafts, cx))
        {
            inbox.queue.push_first(inbox.drafts.add(draft), None);
        }
    }

    /// For `/retry`, or with `pick_up` for `/continue`: the turn that is meant, and the draft that runs it again. A
    /// button names its turn, and so can wait behind the one that is running.
    pub fn draft_again(
        &self,
        permit: &Permit,
        pressed_for: Option<TurnId>,
        pick_up: bool,
        drafts: &Drafts,
        cx: &Context,
    ) -> Result<(TurnId, Draft), Notice> {
        let turn = match pressed_for {
            Some(id) => self.broken_off.iter().find(|turn| turn.id == id),
            None if pick_up => self.broken_off.last(),
            None if self.is_busy() => return Err(TurnNotice::StopFirst.into()),
            None => self.last.as_ref(),
        };
        let found = turn.and_then(|turn| Some((turn.id, repetition(permit, turn, pick_up, drafts, cx)?)));
        found.ok_or(if pressed_for.is_some() {
            CommandNotice::StaleButton.into()
        } else {
            TurnNotice::NothingToRetry { pick_up }.into()
        })
    }

    /// The turn is running again, so its button is spent.
    pub fn forget_broken_off(&mut self, id: TurnId) {
        self.broken_off.retain(|turn| turn.id != id);
    }

    /// Handling the event before this one panicked.
    pub fn fault(&mut self, inbox: &mut Inbox, sessions: &mut Sessions, cx: &mut Context) {
        if self.is_busy() {
            cx.out.order(Order::Release { exit: true });
            self.fail(Failure::Internal, inbox, sessions, cx);
        } else {
            cx.out.say(TurnNotice::Fault);
        }
    }
}

/// The draft that runs `turn` again, or picks it up. It quotes the request, in case the agent never saved that. What
/// came from someone who has since lost their access is left out.
fn repetition(permit: &Permit, turn: &LastTurn, pick_up: bool, drafts: &Drafts, cx: &Context) -> Option<Draft> {
    let inputs: Vec<_> = turn.inputs.iter().copied().filter(|id| !drafts.has_lapsed(*id, cx)).collect();
    let first = drafts.each(&inputs).next();
    let kind = first.map_or(TurnKind::Regular, |draft| draft.kind);
    if inputs.is_empty() && !turn.inputs.is_empty() || !cx.holds(permit.actor(), kind.right()) {
        return None;
    }
    let unplanned =
        |draft: &Draft| Draft { framing: Framing { plan: false, ..draft.framing.clone() }, ..draft.clone() };
    let request: Vec<_> = drafts.each(&inputs).map(|draft| for_model::request(&unplanned(draft))).collect();
    let plan = drafts.each(&inputs).any(|draft| draft.framing.plan);
    Some(Draft {
        kind,
        continues: kind == TurnKind::Regular && (pick_up || first.is_none_or(|draft| draft.continues)),
        framing: Framing { attachments: drafts.attachments(&inputs), plan, ..Framing::default() },
        ..new_draft(permit, &request.join("\n\n"), cx.now)
    })
}
