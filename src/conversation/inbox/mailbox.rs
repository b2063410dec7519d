//! The mailbox: input that no person typed in this chat, oldest first.

use std::mem::take;

use crate::model::{Draft, DraftId, State, WaitingMail};

pub struct Mailbox {
    waiting: Vec<WaitingMail>,
}

impl Mailbox {
    pub fn restore(state: &mut State) -> Self {
        Self { waiting: take(&mut state.mailbox) }
    }

    pub fn save(self, state: &mut State) {
        state.mailbox = self.waiting;
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn push(&mut self, draft: DraftId, trigger_turn: bool) {
        self.waiting.push(WaitingMail { draft, trigger_turn });
    }

    /// Returns mail that a runtime never read to the front.
    pub fn put_back<'a>(&mut self, drafts: impl Iterator<Item = &'a Draft>) {
        let waiting =
            |draft: &Draft| Some(WaitingMail { draft: draft.id, trigger_turn: draft.mail.as_ref()?.trigger_turn });
        self.waiting.splice(..0, drafts.filter_map(waiting));
    }

    /// The mail that will start a turn.
    pub fn triggering(&self) -> impl Iterator<Item = DraftId> {
        self.waiting.iter().filter(|mail| mail.trigger_turn).map(|mail| mail.draft)
    }

    pub fn make_quiet(&mut self, drafts: &[DraftId]) {
        self.waiting.iter_mut().for_each(|mail| mail.trigger_turn &= !drafts.contains(&mail.draft));
    }

    pub fn take_triggering(&mut self) -> Option<DraftId> {
        let place = self.waiting.iter().position(|mail| mail.trigger_turn)?;
        Some(self.waiting.remove(place).draft)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = DraftId> {
        self.waiting.iter().map(|mail| mail.draft)
    }

    pub fn take_where(&mut self, which: impl Fn(DraftId) -> bool) -> Vec<DraftId> {
        self.waiting.extract_if(.., |mail| which(mail.draft)).map(|mail| mail.draft).collect()
    }
}
