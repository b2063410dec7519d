//! What became of someone's messages. That of an accepted one is read from its conversation as that stands now.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use tokio_stream::StreamExt;

use super::directory::actor_of;
use crate::manager::state::Manager;
use crate::model::{
    Body, ConversationId, DraftId, Ending, Entry, Failure, Id, MessageFate, Notice, Outgoing, OutgoingId, RightsNotice,
    Role, State, TeamNotice, Trace, TurnNotice,
};
use crate::store::Direction;

/// In entries.
const REACH: usize = 5000;
/// In items of the outbox.
const OUTBOX_REACH: usize = 200;
/// A trace is made after its message has been stored.
const SLACK: SignedDuration = SignedDuration::from_mins(1);

fn fate_while_waiting(state: &State, draft: DraftId) -> Option<MessageFate> {
    let turn = state.turn.as_ref().filter(|turn| turn.inputs.contains(&draft) || turn.steers.contains(&draft));
    match state.queue.iter().find(|queued| queued.draft == draft) {
        Some(queued) => Some(if queued.held { MessageFate::Held } else { MessageFate::Queued }),
        None if state.arriving.iter().any(|arrival| arrival.draft == draft) => Some(MessageFate::Queued),
        None => turn.map(|_| fate_of_running(state)),
    }
}

fn is_over_budget(entry: &Entry) -> bool {
    matches!(
        entry.body,
        Body::Notice(
            Notice::Rights(RightsNotice::OverBudget { .. })
                | Notice::Turn(TurnNotice::Failed { failure: Failure::OverBudget, .. })
        )
    )
}

fn fate_of_running(state: &State) -> MessageFate {
    if state.requests.is_empty() { MessageFate::Running } else { MessageFate::WaitingForApproval }
}

impl Manager {
    pub async fn why(self: &Arc<Self>, own: &str, typed: &str) -> TeamNotice {
        let (channel, known) = match self.find_person(own, typed).await {
            Ok(found) => found,
            Err(notice) => return notice,
        };
        let (who, rank, mut traces) = (actor_of(&known), self.colleague(&channel, &known).await.rank, Vec::new());
        for mut trace in known.traces.into_iter().rev() {
            if let Some(draft) = trace.draft {
                trace.fate = self.fate_of(&trace, draft).await;
            }
            traces.push((Timestamp::now().duration_since(trace.at), trace));
        }
        TeamNotice::Why { rank, who, traces }
    }

    async fn fate_of(&self, Trace { chat, at, .. }: &Trace, draft: DraftId) -> MessageFate {
        let state = self.store.state(chat).await.unwrap_or_default();
        if let Some(fate) = fate_while_waiting(&state, draft) {
            return fate;
        }
        let since = self
            .store
            .transcript(chat, .., Direction::Backwards)
            .take(REACH)
            .take_while(|entry| entry.at >= *at - SLACK);
        let marks =
            |entry: &Entry| entry.input == Some(draft) || entry.ending.is_some() || entry.role == Role::Assistant;
        let entries: Vec<_> = since
            .filter(marks)
            .map(|entry| Entry {
                body: if entry.role != Role::User { entry.body } else { Body::Plain(String::new()) },
                ..entry
            })
            .collect()
            .await;
        if let Some(refusal) = entries.iter().find(|entry| entry.input == Some(draft) && entry.role == Role::Notice) {
            return if is_over_budget(refusal) { MessageFate::OverBudget } else { MessageFate::Refused };
        }
        // A turn that fails in its start-up has no entry for its message.
        let unstarted =
            || state.last.iter().chain(&state.broken_off).find(|turn| turn.inputs.contains(&draft)).map(|turn| turn.id);
        let Some(turn) =
            entries.iter().find(|entry| entry.input == Some(draft)).and_then(|entry| entry.turn).or_else(unstarted)
        else {
            return MessageFate::NotRun;
        };
        let own = || entries.iter().filter(|entry| entry.turn == Some(turn));
        match (own().find_map(|entry| entry.ending), own().find(|entry| entry.role == Role::Assistant)) {
            _ if state.turn.as_ref().is_some_and(|running| running.id == turn) => fate_of_running(&state),
            _ if own().any(is_over_budget) => MessageFate::OverBudget,
            (Some(Ending::Stopped), _) => MessageFate::Stopped,
            (Some(Ending::CutOff), _) => MessageFate::CutOff,
            (Some(Ending::Failed), _) | (_, None) => MessageFate::Failed,
            (_, Some(answer)) => self.fate_of_answer(chat, answer).await,
        }
    }

    async fn fate_of_answer(&self, chat: &ConversationId, answer: &Entry) -> MessageFate {
        let is_it = |outgoing: &Outgoing| matches!(outgoing, Outgoing::Post(post) if post.body == answer.body);
        if self
            .store
            .set_aside()
            .any(|(id, _, item)| id == *chat && item.at >= answer.at && is_it(&item.outgoing))
            .await
        {
            return MessageFate::Undelivered;
        }
        let mut first = OutgoingId(0);
        for _ in 0..OUTBOX_REACH {
            match self.store.next_outgoing(chat, first, OutgoingId(u64::MAX)).await {
                Some((_, outgoing)) if is_it(&outgoing) => return MessageFate::Sending,
                Some((number, _)) => first = number.next(),
                None => break,
            }
        }
        MessageFate::Answered
    }
}
