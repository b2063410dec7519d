//! Lets a conversation go on after damage has taken its state.

use tokio_stream::StreamExt;

use super::engine::Direction;
use super::handle::Store;
use super::keys::{self, Kind};
use crate::model::{ConversationId, EntryId, Id, Issued, State};

/// For the numbers that no person sees. A forward with a number that was used before would be taken for a repeat.
const FAR_AHEAD: u64 = 1 << 32;

impl Store {
    /// The state to go on from, and whether that stands in for one that was lost.
    pub async fn state_or_stand_in(&self, id: &ConversationId) -> (State, bool) {
        let stored = self.state(id).await;
        let counted = stored.as_ref().map_or(EntryId(0), |state| state.issued.entry);
        let beyond = self.numbered(Kind::Entry, id, counted.next().., Direction::Backwards).next().await;
        if beyond.is_none() && (stored.is_some() || !self.knows(id).await) {
            return (stored.unwrap_or_default(), false);
        }
        // The actor's own commit can land between the two reads.
        if let Some(newer) = self.state(id).await.filter(|state| state.issued.entry > counted) {
            return (newer, false);
        }
        // An older state may have come back. Its session still holds, but its queue may have run since.
        let State { issued: old, session, overrides, .. } = stored.unwrap_or_default();
        let entry: EntryId = beyond.map_or(counted, |(key, _)| keys::number(&key));
        // Each session, turn, request, task and schedule has at least one entry.
        let issued = Issued {
            entry,
            session: ahead(old.session, entry.0),
            turn: ahead(old.turn, entry.0),
            request: ahead(old.request, entry.0),
            task: ahead(old.task, entry.0),
            schedule: ahead(old.schedule, entry.0),
            draft: ahead(old.draft, FAR_AHEAD + 1000 * entry.0),
            outgoing: ahead(old.outgoing, FAR_AHEAD + 1000 * entry.0),
            forward: ahead(old.forward, FAR_AHEAD + 1000 * entry.0),
        };
        (State { issued, session, overrides, ..State::default() }, true)
    }
}

fn ahead<I: Id>(id: I, floor: u64) -> I {
    I::new(id.number().max(floor))
}
