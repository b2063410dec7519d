//! A message on its way in: is it a command, an answer or a draft, and must it wait for more of itself?

use super::commands::as_command;
use super::state::Parts;
use crate::conversation::context::Context;
use crate::conversation::inbox::Arrived;
use crate::conversation::submit;
use crate::conversation::turn::Answer;
use crate::model::{
    CommandName, Input, Receipt, Refusal, Right, Shape, Source, TurnKind, Verdict, is_stop_word, is_too_long, shape_of,
    trim,
};

impl Parts {
    pub(super) fn receive(&mut self, input: Input, cx: &mut Context) -> Receipt {
        self.receive_piece(input, true, cx)
    }

    /// Unless `may_join`, the input has waited and is whole, so it is no piece of a series that is still open.
    fn receive_piece(&mut self, mut input: Input, may_join: bool, cx: &mut Context) -> Receipt {
        if is_too_long(&input.text) && !input.overheard {
            return submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx);
        }
        let permit = match cx.permit(&input.actor, Right::Chat) {
            Ok(permit) => permit,
            Err(notice) => return submit::turn_down(Verdict::Invalid, notice, &input.source, Vec::new(), cx),
        };
        let text = &trim(&input.text).to_owned();
        if may_join && self.arrivals.continue_series(text, &input, &mut self.inbox.drafts, cx) {
            return Verdict::Ignored.into();
        }
        let shape = if input.forwarded { Shape::Prompt(text) } else { shape_of(text) };
        let known = shape.command().and_then(|(word, arguments)| Some((CommandName::spelled(word)?, arguments)));
        // In a group, a command addresses the bot unless it begins with someone else's name.
        input.overheard &= text.starts_with('@') || known.is_none();
        let agents_own = |name: CommandName| {
            name.yields_to_agent()
                && !matches!(input.source, Source::Button(_))
                && shape.command().is_some_and(|(word, _)| self.sessions.offered(word).is_some())
                && cx.holds(&input.actor, Right::AgentCommands)
        };
        let known = known.filter(|(name, _)| !agents_own(*name));
        let busy = self.turns.is_busy() || self.arrivals.count() > 0 || !self.turns.side_work().is_empty();
        match (known, shape) {
            // Any piece of a series may be the one that addresses the bot.
            _ if input.overheard && input.series.is_some() => self.submit(&permit, TurnKind::Regular, text, &input, cx),
            _ if input.overheard => Verdict::Ignored.into(),
            (Some((name, arguments)), _) => self.receive_command(&permit, name, arguments, &input, cx),
            (None, Shape::Prompt(""))
                if input.attachments.is_empty() && input.downloads.is_empty() && input.quote.is_none() =>
            {
                Verdict::Ignored.into()
            }
            (None, Shape::Prompt(_)) if busy && !input.forwarded && is_stop_word(text) => {
                self.receive_command(&permit, CommandName::Stop, "", &input, cx)
            }
            (None, Shape::Prompt(prompt)) => self
                .take_as_answer(prompt, &input, cx)
                .unwrap_or_else(|| self.submit(&permit, TurnKind::Regular, prompt, &input, cx)),
            (None, Shape::Command { word, arguments }) => {
                self.receive_unknown_command(&permit, word, arguments, &input, cx)
            }
        }
    }

    /// Takes in what is whole and at the head of the line.
    pub(super) fn admit_arrivals(&mut self, cx: &mut Context) {
        self.arrivals.close_series(cx);
        while !cx.policy.draining
            && let Some(arrived) = self.arrivals.take_whole(&self.inbox.drafts)
        {
            match arrived {
                Arrived::Command(input) => drop(self.receive_piece(input, false, cx)),
                Arrived::Message(_, input) if is_too_long(&input.text) => {
                    drop(submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx))
                }
                Arrived::Message(id, input) => {
                    let regular = self.inbox.drafts.get(id).is_some_and(|draft| draft.kind == TurnKind::Regular);
                    if !regular || self.take_as_answer(&input.text, &input, cx).is_none() {
                        self.admit(&input, |_| id, cx);
                    }
                }
            }
            self.submission().advance(cx);
        }
    }

    /// Plain text from an approver answers an open question. It never answers an approval.
    fn take_as_answer(&mut self, text: &str, input: &Input, cx: &mut Context) -> Option<Receipt> {
        let plain = !input.forwarded
            && input.mode.is_none()
            && input.attachments.is_empty()
            && input.downloads.is_empty()
            && input.series.is_none();
        let question = self.turns.open_question().filter(|_| plain && !text.is_empty())?;
        let permit = cx.permit(&input.actor, Right::Approve).ok()?;
        let answer = Answer { text, as_button: false, pressed: false };
        Some(as_command(input, cx, |cx| {
            self.turns.answer(&permit, Some(question), answer, &self.inbox, cx).map(|()| None)
        }))
    }
}
