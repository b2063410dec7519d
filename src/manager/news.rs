//! Tells those who watch all conversations at once which one has changed, and where someone is wanted.

use std::time::Instant;

use tokio::sync::broadcast;

use crate::model::{Actor, ConversationId, RequestId, State, TurnId, WEB};

/// A listener that falls further behind is told that it has.
const BACKLOG: usize = 256;

/// Something that the operator would want to hear of while away from the page.
#[derive(Clone)]
pub struct Wanted {
    pub conversation: ConversationId,
    pub what: Occasion,
    pub at: Instant,
}

#[derive(Clone, Copy)]
pub enum Occasion {
    Request(RequestId),
    /// No other turn has followed it.
    TurnEnded(TurnId),
}

pub struct News {
    pub changed: broadcast::Sender<ConversationId>,
    pub wanted: broadcast::Sender<Wanted>,
}

impl Default for News {
    fn default() -> Self {
        Self { changed: broadcast::Sender::new(BACKLOG), wanted: broadcast::Sender::new(BACKLOG) }
    }
}

/// What `News::tell` needs to know of the state before a step.
pub(super) struct Before {
    last_request: RequestId,
    awaited_turn: Option<TurnId>,
}

impl Before {
    pub(super) fn of(id: &ConversationId, state: &State) -> Self {
        let awaited = state.turn.as_ref().filter(|turn| id.channel() == WEB || *turn.actor.principal() == Actor::Page);
        Self {
            last_request: state.issued.request,
            awaited_turn: awaited.filter(|_| !state.reports_to_agent).map(|turn| turn.id),
        }
    }
}

impl News {
    /// After a commit.
    pub(super) fn tell(&self, id: &ConversationId, before: Before, state: &State) {
        // Someone who is asked in their own chat, and may reply there, needs nobody else.
        let requests = state.requests.iter().chain(&state.desk_requests).filter(|request| {
            request.id > before.last_request && (request.passed_on.is_some() || request.actor.person_id().is_none())
        });
        let ended = before.awaited_turn.filter(|_| state.turn.is_none());
        for what in requests.map(|request| Occasion::Request(request.id)).chain(ended.map(Occasion::TurnEnded)) {
            let _ = self.wanted.send(Wanted { conversation: id.clone(), what, at: Instant::now() });
        }
        let _ = self.changed.send(id.clone());
    }
}
