//! What becomes of a turn that the gateway did not see to its end.

use super::*;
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
        if automatic {
            let (task, text) = self.continuation();
            let draft = Draft { task, ..self.draft(&text, &sender) };
            let draft = self.keep(draft);
            self.state.queue.insert(0, Queued { draft, held: false, turn: None });
        }
    }

    /// What picks the last turn up again. It quotes the request, in case the agent never saved it.
    pub(super) fn continuation(&self) -> (Task, String) {
        match self.last_request() {
            Some((Task::Regular, request)) => (Task::Regular, for_model::continuation(&request)),
            Some(other_task) => other_task,
            None => (Task::Regular, for_model::continuation("")),
        }
    }

    pub(super) fn last_request(&self) -> Option<(Task, String)> {
        let drafts: Vec<_> = self.state.last.as_ref()?.inputs.iter().filter_map(|id| self.inbox.get(id)).collect();
        Some((drafts.first()?.task, drafts.iter().copied().map(for_model::draft).collect::<Vec<_>>().join("\n\n")))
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
