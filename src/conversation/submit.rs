//! The submit boundary: every draft, from any channel or the API, gets its verdict here, before any runtime work.
//!
//! A refusal changes nothing.

use jiff::Timestamp;

use super::access::Permit;
use super::budget;
use super::context::Context;
use super::inbox::admission::{Decision, Situation};
use super::inbox::{Drafts, Inbox, Queue, admission, new_draft};
use super::session::Sessions;
use super::turn::Turns;
use crate::model::{
    Button, Buttons, ControlNotice, Draft, DraftId, Fate, Framing, Input, Mail, Mode, Notice, OnBusy, QueueNotice,
    Receipt, Refusal, Right, RightsNotice, SettingsNotice, Source, TeamNotice, TurnId, TurnKind, TurnNotice, Usage,
    Verdict, is_too_long, quoted, snippet, trim,
};
use crate::text::speaker;

/// The draft for `text`, with what else came in `input`.
pub fn draft_of(permit: &Permit, kind: TurnKind, text: &str, input: &Input, now: Timestamp) -> Draft {
    let framing = Framing {
        speaker: input.in_group.then(|| speaker(permit.actor())),
        forwarded: input.forwarded,
        quote: input.quote.as_deref().and_then(quoted),
        attachments: input.attachments.clone(),
        plan: false,
    };
    Draft {
        kind,
        settings: input.settings.clone(),
        output_schema: input.output_schema.clone(),
        message: if let Source::Message(id) = &input.source { Some(id.clone()) } else { None },
        framing: if kind == TurnKind::Regular {
            framing
        } else {
            Framing { attachments: framing.attachments, ..Framing::default() }
        },
        ..new_draft(permit, text, now)
    }
}

/// Checks what `input` asks for beside its text.
pub fn check(permit: &Permit, input: &Input, sessions: &Sessions, cx: &Context) -> Result<(), Notice> {
    let abilities = sessions.abilities_with(permit, &input.settings, cx)?;
    if input.output_schema.is_some() && !abilities.output_schema {
        return Err(SettingsNotice::NoOutputSchema.into());
    }
    Ok(())
}

/// Gives a verdict that only the sender needs to hear.
pub fn turn_down(verdict: Verdict, notice: Notice, source: &Source, buttons: Buttons, cx: &mut Context) -> Receipt {
    cx.out.tell(source, notice.clone(), buttons);
    Receipt::saying(verdict, notice)
}

pub fn refuse(refusal: Refusal, source: &Source, buttons: Buttons, cx: &mut Context) -> Receipt {
    turn_down(Verdict::NotSubmitted(refusal), QueueNotice::Refused { refusal }.into(), source, buttons, cx)
}

/// The parts that take a draft in.
pub struct Submission<'a> {
    pub inbox: &'a mut Inbox,
    pub sessions: &'a mut Sessions,
    pub turns: &'a mut Turns,
}

impl Submission<'_> {
    fn decide(
        &self,
        mode: Mode,
        expected_turn: Option<TurnId>,
        queue: &Queue,
        cx: &Context,
    ) -> Result<Decision, Refusal> {
        let (turn, paused) = (self.turns.running(), self.is_paused(cx));
        admission::decide(
            mode,
            expected_turn,
            Situation { turn, paused, queue, queue_limit: cx.policy.rules.queue_limit },
        )
    }

    /// Gives the verdict on `draft`, which came as `input`. `add` puts it among the drafts, if it is to be kept.
    pub fn admit(mut self, input: &Input, add: impl FnOnce(&mut Drafts) -> DraftId, cx: &mut Context) -> Receipt {
        let source = &input.source;
        if let Err(notice) = budget::check(&input.actor, self.turns.usage(), cx) {
            return turn_down(Verdict::NotSubmitted(Refusal::OverBudget), notice, source, Vec::new(), cx);
        }
        let mode = input.mode.unwrap_or(match input.settings.on_busy.unwrap_or(self.sessions.on_busy(cx)) {
            OnBusy::Steer | OnBusy::Interrupt if cx.policy.drained => Mode::Queue,
            // The message is for the new folder, and the running turn is still in the old one.
            OnBusy::Steer if self.sessions.is_leaving_folder(cx) => Mode::Queue,
            OnBusy::Steer => Mode::StartOrSteer,
            OnBusy::Queue => Mode::Queue,
            OnBusy::Interrupt => Mode::Interrupt,
        });
        let receipt = match self.decide(mode, input.expected_turn, &self.inbox.queue, cx) {
            Ok(decision) => {
                let draft = add(&mut self.inbox.drafts);
                self.accept(decision, draft, mode, source, cx)
            }
            Err(refusal) => {
                let queueable =
                    *source != Source::Api && !matches!(refusal, Refusal::QueueFull | Refusal::NoActiveTurn);
                let button = queueable.then(|| self.inbox.queue.keep_refused(add(&mut self.inbox.drafts)));
                refuse(refusal, source, button.map(Button::alone).unwrap_or_default(), cx)
            }
        };
        if *source != Source::Api {
            self.turns.show_requests_again(cx);
        }
        receipt
    }

    /// Admits a draft that was queued or refused before. A refusal leaves it where it was.
    pub fn readmit(mut self, draft: DraftId, mode: Mode, source: &Source, cx: &mut Context) -> Result<Receipt, Notice> {
        let rest = self.inbox.queue.without(draft);
        let decision = self.decide(mode, None, &rest, cx).map_err(|refusal| QueueNotice::Refused { refusal })?;
        self.inbox.queue = rest;
        Ok(self.accept(decision, draft, mode, source, cx))
    }

    fn accept(&mut self, decision: Decision, draft: DraftId, mode: Mode, source: &Source, cx: &mut Context) -> Receipt {
        let Self { inbox, sessions, turns } = self;
        let fate = match decision {
            Decision::Start | Decision::StartAfterStop => Fate::Started,
            Decision::Steer => Fate::Steered,
            Decision::Queue => Fate::Queued,
        };
        inbox.drafts.note_fate(draft, fate);
        let receipt = match decision {
            Decision::Start => {
                Receipt { turn: turns.start(draft, None, inbox, sessions, cx), ..Verdict::Started.into() }
            }
            Decision::StartAfterStop => {
                let turn = Some(turns.promise_id());
                inbox.queue.push_first(draft, turn);
                if turns.running().is_some_and(|turn| !turn.is_stopping()) {
                    turns.stop(TurnNotice::Interrupted, false, inbox, sessions, cx);
                }
                Receipt { turn, ..Verdict::Started.into() }
            }
            Decision::Steer => {
                let turn = turns.steer(draft, source, inbox, sessions, cx);
                Receipt { turn, ..Receipt::saying(Verdict::Steered, QueueNotice::Steered) }
            }
            Decision::Queue => {
                let place = inbox.queue.push(draft);
                let cannot_steer =
                    mode == Mode::StartOrSteer && turns.running().is_some_and(|turn| !turn.abilities.steer);
                let notice: Notice = match turns.paused_until() {
                    Some(until) => ControlNotice::QueuedForLimit { place, until: cx.moment(until) }.into(),
                    None if cx.policy.drained => TeamNotice::QueuedForRestart { place }.into(),
                    None if sessions.is_attached() => QueueNotice::QueuedForTerminal { place }.into(),
                    None => QueueNotice::Queued { place, cannot_steer }.into(),
                };
                cx.out.tell(source, notice.clone(), Vec::new());
                Receipt::saying(Verdict::Queued(place), notice)
            }
        };
        Receipt { input: Some(draft), ..receipt }
    }

    fn is_paused(&self, cx: &Context) -> bool {
        cx.policy.drained || self.sessions.is_attached() || self.turns.paused_until().is_some()
    }

    pub fn can_start(&self, cx: &Context) -> bool {
        !self.turns.is_busy() && !self.is_paused(cx) && !cx.policy.draining && !cx.policy.channel_gone
    }

    /// Starts what waits, for as long as the slot is free.
    pub fn advance(self, cx: &mut Context) {
        if self.can_start(cx) && self.inbox.mailbox.triggering().next().is_some() {
            self.inbox.hold_back_mail(&self.sessions.effective(cx).identity.workspace, cx);
        }
        while self.can_start(cx)
            && let Some((draft, promised)) = self.inbox.take_next(cx)
        {
            self.turns.start(draft, promised, self.inbox, self.sessions, cx);
        }
    }

    /// Mail starts a turn if it may, and else waits in the mailbox.
    pub fn mail(self, Mail { text, actor, origin }: Mail, cx: &mut Context) -> Receipt {
        let (text, starts) = (trim(&text), origin.trigger_turn && self.can_start(cx));
        let Self { inbox, sessions, turns } = self;
        let refused = |refusal| Receipt::saying(Verdict::NotSubmitted(refusal), QueueNotice::Refused { refusal });
        let unread =
            turns.running().iter().flat_map(|turn| &turn.steers).filter(|id| inbox.drafts.is_mail(**id)).count();
        let permit = match cx.permit(&actor, Right::Chat) {
            _ if text.is_empty() => return Verdict::Ignored.into(),
            _ if is_too_long(text) => return refused(Refusal::TooLong),
            _ if !starts && inbox.mailbox.count() + unread >= cx.policy.rules.queue_limit => {
                return refused(Refusal::QueueFull);
            }
            Err(_) => {
                let texts = vec![snippet(&origin.from, 80)];
                return Receipt::saying(Verdict::Invalid, RightsNotice::DraftsDropped { texts });
            }
            Ok(permit) => permit,
        };
        if let Some(Err(notice)) = starts.then(|| budget::check(&actor, Usage::default(), cx)) {
            return Receipt::saying(Verdict::NotSubmitted(Refusal::OverBudget), notice);
        }

        let trigger_turn = origin.trigger_turn;
        let draft = inbox.drafts.add(Draft { mail: Some(origin), ..new_draft(&permit, text, cx.now) });
        let (verdict, turn) = if starts {
            (Verdict::Started, turns.start(draft, None, inbox, sessions, cx))
        } else {
            inbox.mailbox.push(draft, trigger_turn);
            turns.offer_mail_during_tool(inbox, sessions, cx);
            match inbox.mailbox.all().position(|waiting| waiting == draft) {
                None => (Verdict::Steered, turns.running().map(|turn| turn.id)),
                Some(before) => (Verdict::Queued(before + 1), None),
            }
        };
        Receipt { turn, input: Some(draft), ..verdict.into() }
    }
}
