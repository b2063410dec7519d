//! What becomes of a turn that the gateway did not see to its end.

use super::*;
use crate::model::{
    Button, Command, Draft, Ending, Failure, Framing, Input, LastTurn, Mode, OnRestart, Order, Queued, Rank, Receipt,
    Stage, TurnId, TurnKind, Verdict,
};
use crate::text::for_model;

impl Handler<'_> {
    pub(super) fn recover(&mut self) {
        let Some(turn) = &self.state.turn else { return };
        if turn.is_stopping() {
            return self.close(Ending::Stopped, false);
        }
        // It cannot have done anything, so it simply runs again.
        if turn.stage == Stage::Dispatching || turn.abilities.own_loop {
            return self.dispatch();
        }

        let (id, sender, asked) = (turn.id, turn.sender.clone(), self.texts(&turn.inputs));
        let automatic = self.policy.rules.on_restart == OnRestart::Continue;
        let button = (!automatic).then(|| vec![Button::new(self.words.continue_label(), format!("/continue #{id}"))]);
        self.announce(Ending::CutOff, self.words.cut_off(asked.first(), automatic), button.into_iter().collect());
        self.close(Ending::CutOff, false);
        if let Some(turn) = self.state.broken_off.pop_if(|_| automatic) {
            let (task, text) = self.repetition(&turn, true);
            let framing = Framing { attachments: self.attachments(&turn.inputs), ..Framing::default() };
            let draft = Draft { task, framing, ..self.draft(&text, &sender) };
            let draft = self.keep(draft);
            self.state.queue.insert(0, Queued { draft, held: false, turn: None });
        }
    }

    /// What runs `turn` again, or picks it up. That quotes the request, in case the agent never saved it.
    fn repetition(&self, turn: &LastTurn, pick_up: bool) -> (TurnKind, String) {
        let drafts: Vec<_> = turn.inputs.iter().filter_map(|id| self.inbox.get(id)).collect();
        let request = drafts.iter().copied().map(for_model::draft).collect::<Vec<_>>().join("\n\n");
        match drafts.first().map(|draft| draft.task) {
            Some(task) if task != TurnKind::Regular || !pick_up => (task, request),
            _ => (TurnKind::Regular, for_model::continuation(&request)),
        }
    }

    /// `/retry` and `/continue`. A button names its turn, and so can wait behind the one that is running.
    pub(super) fn run_again(
        &mut self,
        command: Command,
        pressed_for: Option<TurnId>,
        input: &Input,
    ) -> Option<Receipt> {
        let pick_up = command == Command::Continue;
        if self.state.turn.is_some() && pressed_for.is_none() && !pick_up {
            self.say(self.words.stop_first());
            return None;
        }
        self.spend_buttons(&input.source);
        let turn = match pressed_for {
            Some(id) => self.state.broken_off.iter().find(|turn| turn.id == id),
            None if pick_up => self.state.broken_off.last(),
            None => self.state.last.as_ref(),
        };
        let allowed = |task| task != TurnKind::Native || self.world.rank(&input.sender) == Rank::Admin;
        let found =
            turn.map(|turn| (turn.clone(), self.repetition(turn, pick_up))).filter(|(_, (task, _))| allowed(*task));
        let Some((turn, (task, text))) = found else {
            self.say(if pressed_for.is_some() {
                self.words.stale_button()
            } else {
                self.words.nothing_to_retry(pick_up)
            });
            return None;
        };
        let (sender, source, attachments) =
            (input.sender.clone(), input.source.clone(), self.attachments(&turn.inputs));
        let receipt =
            self.submit(task, &text, Some(Mode::Queue), &Input { sender, source, attachments, ..Input::default() });
        if !matches!(receipt.verdict, Verdict::NotSubmitted(_)) {
            self.state.broken_off.retain(|other| other.id != turn.id);
        }
        Some(receipt)
    }

    pub(super) fn fault(&mut self) {
        if self.state.turn.is_some() {
            self.order(Order::Release { exit: true });
            self.fail(Failure::Internal);
        } else {
            self.say(self.words.failure("", &Failure::Internal));
        }
    }
}
