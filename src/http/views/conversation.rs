//! A conversation and its sessions, as the API shows them.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Serialize;
use tokio_stream::StreamExt;
use utoipa::ToSchema;

use super::totals::{Totals, totals};
use crate::model::{self, Awaited, Cause, ConversationId, Ending, Fate, SideKind, Stage, State, TurnKind};
use crate::store::Store;
use crate::text::Words;

#[derive(Serialize, ToSchema)]
pub struct Conversation {
    pub id: String,
    name: Option<String>,
    title: Option<String>,
    updated_at: Timestamp,
    session: Option<Session>,
    turn: Option<Turn>,
    /// The running turn's messages that the agent has not taken yet.
    unread: Vec<Unread>,
    queue: Vec<Queued>,
    mailbox: Vec<WaitingMail>,
    requests: Vec<OpenRequest>,
    side_work: Vec<SideWork>,
    /// Its session is open in a terminal.
    attached: bool,
    tasks: Vec<Task>,
    schedules: Vec<Schedule>,
    usage: Totals,
    undelivered: usize,
    /// The `seq` of its newest entry. A list leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_entry: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct Session {
    id: u64,
    /// The agent's own id for it.
    runtime_id: Option<String>,
    provider: String,
    model: Option<String>,
    workspace: String,
    /// `first`, `new`, `settings`, `drift`, `lost`, `terminal`, `linked` or `moved_away`.
    cause: &'static str,
    changes: Option<String>,
    because: String,
    started_at: Timestamp,
    title: String,
    turns: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Turn {
    id: u64,
    task: TurnKind,
    /// `dispatching`, `running` or `finishing`.
    stage: &'static str,
    started_at: Timestamp,
    unread_steers: Vec<u64>,
    requests: Vec<OpenRequest>,
}

#[derive(Serialize, ToSchema)]
pub struct Unread {
    input: u64,
    text: String,
    fate: Option<Fate>,
}

#[derive(Serialize, ToSchema)]
pub struct Queued {
    input: u64,
    task: TurnKind,
    text: String,
    held: bool,
    at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct WaitingMail {
    input: u64,
    text: String,
    from: String,
    trigger_turn: bool,
    at: Timestamp,
}

/// An approval or a question that waits for a person.
#[derive(Serialize, ToSchema)]
pub struct OpenRequest {
    id: u64,
    text: String,
    picked: Vec<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct SideWork {
    kind: SideKind,
    name: String,
}

#[derive(Serialize, ToSchema)]
pub struct Task {
    number: u64,
    title: String,
    provider: String,
    ending: Option<Ending>,
    asking: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Schedule {
    number: u64,
    next: Timestamp,
    text: Option<String>,
}

/// That of its latest session that has one.
async fn title(store: &Store, id: &ConversationId, state: &State) -> Option<String> {
    let sessions = tokio_stream::iter(state.session.clone()).chain(store.past_sessions(id).take(10));
    sessions.map(|session| session.title).filter(|title| !title.is_empty()).next().await
}

pub async fn name(store: &Store, id: &ConversationId, state: &State) -> Option<String> {
    match state.name.is_empty() {
        true => title(store, id, state).await.or_else(|| Some(state.tasks.first()?.title.clone())),
        false => Some(state.name.clone()),
    }
}

pub async fn conversation(store: &Store, id: &ConversationId, state: &State, words: Words) -> Conversation {
    let (name, title) = (name(store, id, state).await, title(store, id, state).await);
    let (drafts, undelivered) = (store.drafts(id, state).await, store.undelivered(id).await);
    let drafts: HashMap<_, _> = drafts.iter().map(|draft| (draft.id, draft)).collect();
    let draft = |draft| drafts.get(&draft).copied();
    let queue = state.queue.iter().filter_map(|queued| {
        let draft = draft(queued.draft)?;
        Some(Queued {
            input: draft.id.0,
            task: draft.kind,
            text: draft.label(),
            held: queued.held,
            at: draft.captured_at,
        })
    });
    let mailbox = state.mailbox.iter().filter_map(|mail| {
        let draft = draft(mail.draft)?;
        let (text, from) = (draft.text.clone(), draft.mail.as_ref()?.from.clone());
        Some(WaitingMail { input: draft.id.0, text, from, trigger_turn: mail.trigger_turn, at: draft.captured_at })
    });
    let in_turn = state
        .turn
        .iter()
        .flat_map(|turn| turn.inputs.iter().filter(|_| turn.recorded_in.is_none()).chain(&turn.steers));
    let unread = in_turn.filter_map(|id| draft(*id)).map(|draft| Unread {
        input: draft.id.0,
        text: draft.label(),
        fate: draft.fate,
    });
    let side_work =
        state.side_work.iter().map(|running| SideWork { kind: running.job.kind, name: running.job.name.clone() });
    let tasks = state.tasks.iter().cloned().map(|model::Task { number, title, provider, ending, asking, .. }| Task {
        number: number.0,
        title,
        provider,
        ending,
        asking,
    });
    let schedules = state.schedules.iter().map(|schedule| Schedule {
        number: schedule.number.0,
        next: schedule.when.next,
        text: draft(schedule.draft).map(|draft| draft.text.clone()),
    });
    Conversation {
        id: id.to_string(),
        name,
        title,
        updated_at: state.updated_at,
        session: state.session.as_ref().map(|bound| session(bound, Words::default())),
        turn: state.turn.as_ref().map(|running| turn(running, &state.requests, words)),
        unread: unread.collect(),
        queue: queue.collect(),
        mailbox: mailbox.collect(),
        requests: requests(&state.requests, words),
        side_work: side_work.collect(),
        attached: state.attached,
        tasks: tasks.collect(),
        schedules: schedules.collect(),
        usage: totals(&state.totals),
        undelivered,
        last_entry: None,
    }
}

pub fn session(session: &model::Session, words: Words) -> Session {
    let (cause, changes) = match &session.cause {
        Cause::First => ("first", None),
        Cause::New => ("new", None),
        Cause::Settings(changes) => ("settings", Some(changes)),
        Cause::Drift(changes) => ("drift", Some(changes)),
        Cause::Lost => ("lost", None),
        Cause::Terminal => ("terminal", None),
        Cause::Linked => ("linked", None),
        Cause::MovedAway => ("moved_away", None),
    };
    Session {
        id: session.id.0,
        runtime_id: session.runtime_id.clone(),
        provider: session.provider.clone(),
        model: Some(session.identity.model.clone()).filter(|model| !model.is_empty()),
        workspace: session.identity.workspace.to_string_lossy().into(),
        cause,
        changes: changes.map(|changes| words.changes(changes)),
        because: words.cause(&session.cause),
        started_at: session.started_at,
        title: session.title.clone(),
        turns: session.turns,
    }
}

fn requests(open: &[model::Request], words: Words) -> Vec<OpenRequest> {
    let request = |request: &model::Request| {
        let picked = if let Awaited::Answers { picked, .. } = &request.waits_for { picked.clone() } else { Vec::new() };
        OpenRequest { id: request.id.0, text: words.card(&request.card), picked }
    };
    open.iter().map(request).collect()
}

fn turn(turn: &model::Turn, open: &[model::Request], words: Words) -> Turn {
    let stage = match turn.stage {
        Stage::Dispatching => "dispatching",
        Stage::Running => "running",
        Stage::Finishing { .. } => "finishing",
    };
    Turn {
        id: turn.id.0,
        task: turn.kind,
        stage,
        started_at: turn.started_at,
        unread_steers: turn.steers.iter().map(|steer| steer.0).collect(),
        requests: requests(open, words),
    }
}
