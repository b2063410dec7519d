//! The queue: first in, first out, except for what is held.

use std::mem::take;

use super::drafts::Drafts;
use crate::model::{
    Button, Buttons, Command, DraftId, Label, QueueAction, QueueItem, QueueNotice, Queued, State, Turn, TurnId,
};

/// How many items of the listing get buttons.
const ITEMS_WITH_BUTTONS: usize = 5;
/// How many refused drafts stay ready for their "Queue it" button.
const REFUSALS_KEPT: usize = 10;

#[derive(Clone)]
pub struct Queue {
    items: Vec<Queued>,
    refused: Vec<DraftId>,
}

fn button(label: Label, action: QueueAction) -> Button {
    Button::new(label, Command::Queue(action))
}

impl Queue {
    pub fn restore(state: &mut State) -> Self {
        Self { items: take(&mut state.queue), refused: take(&mut state.refused) }
    }

    pub fn save(self, state: &mut State) {
        (state.queue, state.refused) = (self.items, self.refused);
    }

    pub fn count(&self) -> usize {
        self.items.len()
    }

    pub fn unheld(&self) -> impl Iterator<Item = DraftId> {
        self.items.iter().filter(|queued| !queued.held).map(|queued| queued.draft)
    }

    /// Whether a draft has been promised the turn after the one that is being stopped.
    pub fn has_promise(&self) -> bool {
        self.items.iter().any(|queued| queued.turn.is_some())
    }

    /// Whether the draft is queued, or refused and still ready to be queued.
    pub fn has(&self, draft: DraftId) -> bool {
        self.was_refused(draft) || self.find(QueueItem::Draft(draft)).is_some()
    }

    pub fn find(&self, item: QueueItem) -> Option<DraftId> {
        let mut drafts = self.items.iter().map(|queued| queued.draft);
        match item {
            QueueItem::Place(place) => drafts.nth(place.checked_sub(1)?),
            QueueItem::Draft(id) => drafts.find(|draft| *draft == id),
        }
    }

    /// Returns its place in line, from 1.
    pub fn push(&mut self, draft: DraftId) -> usize {
        self.items.push(Queued { draft, held: false, turn: None });
        self.unheld().count()
    }

    pub fn push_first(&mut self, draft: DraftId, promised: Option<TurnId>) {
        self.items.insert(0, Queued { draft, held: false, turn: promised });
    }

    /// Puts drafts at the head, behind one that has been promised the next turn.
    pub fn put_back(&mut self, drafts: &[DraftId], held: bool) {
        let head = self.items.iter().take_while(|queued| queued.turn.is_some()).count();
        self.items.splice(head..head, drafts.iter().map(|&draft| Queued { draft, held, turn: None }));
    }

    pub fn take_next(&mut self) -> Option<(DraftId, Option<TurnId>)> {
        let queued = self.items.remove(self.items.iter().position(|queued| !queued.held)?);
        Some((queued.draft, queued.turn))
    }

    pub fn take_where(&mut self, which: impl Fn(&Queued) -> bool) -> Vec<DraftId> {
        self.items.extract_if(.., |queued| which(queued)).map(|queued| queued.draft).collect()
    }

    /// The queue as it would be without `draft`.
    pub fn without(&self, draft: DraftId) -> Self {
        let mut rest = self.clone();
        rest.take_where(|queued| queued.draft == draft);
        rest.forget_refused(|refused| refused == draft);
        rest
    }

    /// Returns how many drafts are held now.
    pub fn hold_where(&mut self, which: impl Fn(DraftId) -> bool) -> usize {
        for queued in self.items.iter_mut().filter(|queued| which(queued.draft)) {
            (queued.held, queued.turn) = (true, None);
        }
        self.count() - self.unheld().count()
    }

    pub fn held_buttons(&self) -> Buttons {
        let row = || vec![button(Label::RunQueue, QueueAction::Run), button(Label::DropQueue, QueueAction::DropHeld)];
        self.items.iter().any(|queued| queued.held).then(row).into_iter().collect()
    }

    /// Returns the button that queues it after all.
    pub fn keep_refused(&mut self, draft: DraftId) -> Button {
        self.refused.push(draft);
        self.refused.drain(..self.refused.len().saturating_sub(REFUSALS_KEPT));
        button(Label::QueueIt, QueueAction::Add(draft))
    }

    pub fn was_refused(&self, draft: DraftId) -> bool {
        self.refused.contains(&draft)
    }

    pub fn forget_refused(&mut self, which: impl Fn(DraftId) -> bool) {
        self.refused.retain(|draft| !which(*draft));
    }

    pub fn release_where(&mut self, which: impl Fn(DraftId) -> bool) {
        self.items.iter_mut().for_each(|queued| queued.held &= !which(queued.draft));
    }

    /// `/queue run`
    pub fn release(&mut self) -> QueueNotice {
        let held = self.items.iter_mut().map(|queued| take(&mut queued.held));
        QueueNotice::QueueReleased { count: held.filter(|held| *held).count() }
    }

    /// `/queue drop`
    pub fn drop_where(&mut self, drafts: &Drafts, which: impl Fn(&Queued) -> bool) -> QueueNotice {
        match &self.take_where(which)[..] {
            [] => QueueNotice::NotQueued,
            dropped => QueueNotice::Dropped { texts: drafts.labels(dropped) },
        }
    }

    /// `/queue`
    pub fn listing(&self, drafts: &Drafts, turn: Option<&Turn>, mail: usize) -> (QueueNotice, Buttons) {
        let steerable = turn.is_some_and(|turn| turn.abilities.steer && turn.kind.can_be_steered());
        let row = |(place, queued): (usize, &Queued)| {
            let item = QueueItem::Draft(queued.draft);
            let steer = button(Label::SteerItem { place }, QueueAction::Steer(item));
            let drop = button(Label::DropItem { place }, QueueAction::Drop(vec![item]));
            steerable.then_some(steer).into_iter().chain([drop]).collect()
        };
        let buttons = (1..=ITEMS_WITH_BUTTONS).zip(&self.items).map(row).chain(self.held_buttons()).collect();
        let items = self.items.iter().map(|queued| (drafts.labels(&[queued.draft]).concat(), queued.held)).collect();
        let unread = turn.map(|turn| drafts.labels(&turn.steers)).unwrap_or_default();
        (QueueNotice::QueueListing { items, unread, mail }, buttons)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_drafts_are_passed_over_and_returned_steers_go_behind_a_promise() {
        let mut queue = Queue::restore(&mut State::default());
        let [held, queued, promised, steer] = [1, 2, 3, 4].map(DraftId);
        queue.push(held);
        assert_eq!((queue.hold_where(|_| true), queue.push(queued)), (1, 1));
        queue.push_first(promised, Some(TurnId(7)));
        queue.put_back(&[steer], false);
        let order: Vec<_> = std::iter::from_fn(|| queue.take_next()).collect();
        assert_eq!(order, [(promised, Some(TurnId(7))), (steer, None), (queued, None)]);
        assert_eq!((queue.release(), queue.take_next()), (QueueNotice::QueueReleased { count: 1 }, Some((held, None))));
    }
}
