//! The queue: holding it, listing it, and taking things out of it.

use super::command::reference;
use super::*;
use crate::model::{Button, Buttons, DraftId, Fate, Mode, Queued, Receipt, Source, TurnKind, WaitingMail, first_word};

/// How many items of the listing get buttons.
const ITEMS_WITH_BUTTONS: usize = 5;

/// What `/queue` was asked to do with what already waits.
pub(super) enum QueueEdit {
    List,
    Run,
    DropAll,
    DropHeld,
    Drop(Vec<Item>),
    Steer(Item),
    Add(DraftId),
}

pub(super) enum Item {
    Place(usize),
    Draft(DraftId),
}

impl QueueEdit {
    /// `None` if `arguments` are a message to queue, such as "drop the table".
    pub fn parse(arguments: &str) -> Option<Self> {
        let (verb, rest) = first_word(arguments);
        let item = match reference(rest) {
            (Some(id), "") => Some(Item::Draft(id)),
            _ => rest.parse().ok().map(Item::Place),
        };
        match (verb.to_lowercase().as_str(), rest.to_lowercase().as_str(), item) {
            ("", _, _) => Some(Self::List),
            ("run", "", _) => Some(Self::Run),
            ("drop" | "clear", "" | "all", _) => Some(Self::DropAll),
            ("drop", "held", _) => Some(Self::DropHeld),
            ("drop", _, Some(item)) => Some(Self::Drop(vec![item])),
            ("drop", places, None) => {
                let places = places.split([' ', ',', '，']).filter(|place| !place.is_empty());
                places.map(|place| place.parse().ok().map(Item::Place)).collect::<Option<_>>().map(Self::Drop)
            }
            ("steer", _, Some(item)) => Some(Self::Steer(item)),
            ("add", _, Some(Item::Draft(id))) => Some(Self::Add(id)),
            _ => None,
        }
    }
}

impl Handler<'_> {
    pub(super) fn edit_queue(&mut self, edit: QueueEdit, source: &Source) -> Option<Receipt> {
        match edit {
            QueueEdit::List => self.list_queue(),
            QueueEdit::Run => {
                let held = self.state.queue.iter_mut().map(|queued| std::mem::take(&mut queued.held));
                let released = held.filter(|held| *held).count();
                self.spend_buttons(source);
                self.say(self.words.queue_released(released));
            }
            QueueEdit::DropAll => self.drop_queued(|_| true),
            QueueEdit::DropHeld => {
                self.spend_buttons(source);
                self.drop_queued(|queued| queued.held);
            }
            QueueEdit::Drop(items) => {
                let drafts: Vec<_> = items.into_iter().filter_map(|item| self.find_queued(item)).collect();
                self.drop_queued(|queued| drafts.contains(&queued.draft));
            }
            QueueEdit::Steer(item) => match self.find_queued(item).and_then(|id| self.inbox.get(&id)) {
                Some(draft) if draft.task != TurnKind::Regular => self.say(self.words.only_messages_steer()),
                Some(draft) => {
                    let mode = if self.state.turn.is_some() { Mode::Steer } else { Mode::Queue };
                    return self.resubmit(draft.id, mode, source);
                }
                None => self.say(self.words.not_queued()),
            },
            QueueEdit::Add(draft) if self.state.refused.contains(&draft) => {
                let receipt = self.resubmit(draft, Mode::Queue, source)?;
                self.spend_buttons(source);
                return Some(receipt);
            }
            QueueEdit::Add(_) => self.say(self.words.stale_button()),
        }
        None
    }

    fn find_queued(&self, item: Item) -> Option<DraftId> {
        let mut drafts = self.state.queue.iter().map(|queued| queued.draft);
        match item {
            Item::Place(place) => drafts.nth(place.checked_sub(1)?),
            Item::Draft(id) => drafts.find(|draft| *draft == id),
        }
    }

    fn drop_queued(&mut self, which: impl Fn(&Queued) -> bool) {
        let dropped: Vec<_> =
            self.state.queue.extract_if(.., |queued| which(queued)).map(|queued| queued.draft).collect();
        self.say(if dropped.is_empty() { self.words.not_queued() } else { self.words.dropped(&self.texts(&dropped)) });
    }

    fn list_queue(&mut self) {
        let queue = &self.state.queue;
        let items: Vec<_> = queue
            .iter()
            .filter_map(|queued| Some((self.words.draft(self.inbox.get(&queued.draft)?), queued.held)))
            .collect();
        let steerable = self.state.turn.as_ref().is_some_and(|turn| turn.abilities.steer && turn.task.can_be_steered());
        let mut buttons: Buttons = (1..=ITEMS_WITH_BUTTONS)
            .zip(queue)
            .map(|(place, Queued { draft, .. })| {
                let steer = Button::new(self.words.steer_item(place), format!("/queue steer #{draft}"));
                let drop = Button::new(self.words.drop_item(place), format!("/queue drop #{draft}"));
                steerable.then_some(steer).into_iter().chain([drop]).collect()
            })
            .collect();
        buttons.extend(self.held_buttons());
        let unread = self.state.turn.iter().flat_map(|turn| self.texts(&turn.steers)).collect::<Vec<_>>();
        self.offer(self.words.queue_listing(&items, &unread, self.state.mailbox.len()), buttons);
    }

    /// Holds all that waits, and returns how much that is.
    pub(super) fn hold_queue(&mut self) -> usize {
        for queued in &mut self.state.queue {
            (queued.held, queued.turn) = (true, None);
        }
        self.state.queue.len()
    }

    pub(super) fn held_buttons(&self) -> Buttons {
        let (run, drop) = self.words.run_or_drop();
        let row = vec![Button::new(run, "/queue run"), Button::new(drop, "/queue drop held")];
        self.state.queue.iter().any(|queued| queued.held).then_some(row).into_iter().collect()
    }

    /// Takes back steers that the runtime never read: messages go to the head of the queue, mail to the mailbox.
    pub(super) fn return_steers(&mut self, steers: Vec<DraftId>, held: bool) {
        let (mail, messages): (Vec<_>, Vec<_>) = steers.into_iter().partition(|id| self.is_mail(*id));
        let letters = mail.into_iter().filter_map(|draft| {
            Some(WaitingMail { draft, trigger_turn: self.inbox.get(&draft)?.mail.as_ref()?.trigger_turn })
        });
        self.state.mailbox.splice(..0, letters);

        messages.iter().for_each(|draft| self.note_fate(*draft, Fate::Queued));
        let head = self.state.queue.iter().take_while(|queued| queued.turn.is_some()).count();
        self.state.queue.splice(head..head, messages.iter().map(|&draft| Queued { draft, held, turn: None }));
        if held && !messages.is_empty() {
            self.offer(self.words.unread_steers_held(&self.texts(&messages)), self.held_buttons());
        }
    }
}
