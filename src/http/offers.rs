//! What a button on the page acts on. The button is spent once its conversation no longer offers that.

use crate::model::{
    Addressed, Approval, Command, CommitAction, Continuation, ConversationId, DraftId, EntryId, Exactly, PlanAction,
    QueueAction, QueueItem, RequestId, ScheduleAction, ScheduleId, SessionId, State, TaskId, TasksAction, TurnId,
};
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offer {
    Reply(RequestId),
    StopTurn(TurnId),
    /// A command, side work or a pause, for as long as this is the latest turn.
    StopWork(TurnId),
    RunAgain(TurnId),
    Queued(DraftId),
    Refused(DraftId),
    HeldQueue,
    Plan(TurnId),
    Undo(TurnId),
    Redo(TurnId),
    Commit(EntryId),
    StopTask(TaskId),
    CancelSchedule(ScheduleId),
    Carry(SessionId),
    /// For as long as these are the latest session and message.
    NewSession(SessionId, DraftId),
}

impl Offer {
    /// The page only compares these.
    pub fn token(self, id: &ConversationId) -> String {
        format!("{self:?}@{id}")
    }

    pub fn of(command: &Command) -> Option<Self> {
        Some(match command {
            Command::Approve(Approval { id, .. })
            | Command::Deny(Addressed { id, .. })
            | Command::Answer(Addressed { id, .. }) => Self::Reply((*id)?),
            Command::Stop(turn) => Self::StopTurn((*turn)?),
            Command::Retry(turn) | Command::Continue(Continuation { turn, .. }) => Self::RunAgain((*turn)?),
            Command::Queue(QueueAction::Run | QueueAction::DropHeld) => Self::HeldQueue,
            Command::Queue(QueueAction::Add(draft)) => Self::Refused(*draft),
            Command::Queue(QueueAction::Steer(QueueItem::Draft(draft))) => Self::Queued(*draft),
            Command::Queue(QueueAction::Drop(items)) if let [QueueItem::Draft(draft)] = items[..] => {
                Self::Queued(draft)
            }
            Command::Plan(PlanAction::Accept(turn) | PlanAction::Revise(turn)) => Self::Plan((*turn)?),
            Command::Undo(Exactly(turn)) => Self::Undo((*turn)?),
            Command::Redo(Exactly(turn)) => Self::Redo((*turn)?),
            Command::Commit(CommitAction::Confirm(number) | CommitAction::Cancel(number)) => Self::Commit((*number)?),
            Command::Tasks(TasksAction::Stop(task)) => Self::StopTask(*task),
            Command::Schedule(ScheduleAction::Cancel(number)) => Self::CancelSchedule((*number)?),
            Command::Carry(session) => Self::Carry((*session)?),
            _ => return None,
        })
    }

    /// Whether it can be open again later, for something else than a button was made for.
    pub fn comes_back(self) -> bool {
        matches!(self, Self::HeldQueue | Self::StopTask(_))
    }

    pub fn to_stop(state: &State) -> Option<Self> {
        let other_work = state.command.is_some()
            || !state.side_work.is_empty()
            || state.limit.as_ref().is_some_and(|limit| limit.paused_until.is_some());
        match &state.turn {
            Some(turn) => (!turn.is_stopping()).then_some(Self::StopTurn(turn.id)),
            None => other_work.then_some(Self::StopWork(state.issued.turn)),
        }
    }

    pub fn new_session(state: &State) -> Self {
        Self::NewSession(state.issued.session, state.issued.draft)
    }

    pub fn open_in(state: &State) -> Vec<Self> {
        let requests = state.requests.iter().chain(&state.desk_requests).map(|request| request.id);
        let bound = state.session.as_ref();
        let checkpoints = state.checkpoints.iter().filter(|one| bound.is_some_and(|bound| bound.id == one.session));
        (requests.chain(state.finished_at_desk.iter().map(|finished| finished.id)).map(Self::Reply))
            .chain(Self::to_stop(state))
            .chain(state.broken_off.iter().map(|turn| Self::RunAgain(turn.id)))
            .chain(state.limit.iter().flat_map(|limit| &limit.turns).copied().map(Self::RunAgain))
            .chain(state.queue.iter().map(|queued| Self::Queued(queued.draft)))
            .chain(state.refused.iter().copied().map(Self::Refused))
            .chain(state.queue.iter().any(|queued| queued.held).then_some(Self::HeldQueue))
            .chain(state.plan.iter().map(|plan| Self::Plan(plan.turn)))
            .chain(checkpoints.map(|one| one.undone_from.map_or(Self::Undo(one.turn), Self::Redo)))
            .chain(state.commit.iter().map(|offer| Self::Commit(offer.number)))
            .chain(state.tasks.iter().filter(|task| task.ending.is_none()).map(|task| Self::StopTask(task.number)))
            .chain(state.schedules.iter().map(|schedule| Self::CancelSchedule(schedule.number)))
            .chain(bound.filter(|session| session.predecessor.is_some()).map(|session| Self::Carry(session.id)))
            .chain([Self::new_session(state)])
            .collect()
    }
}

pub async fn is_open(store: &Store, token: &str) -> bool {
    let Some(id) = token.split_once('@').map(|(_, id)| ConversationId::stored(id)) else { return false };
    store.state(&id).await.is_some_and(|state| Offer::open_in(&state).iter().any(|offer| offer.token(&id) == token))
}
