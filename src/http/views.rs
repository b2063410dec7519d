//! The API's bodies. They are spelled out here, so that the stored format can change under them.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio_stream::StreamExt;

use crate::model::{
    Actor, Attachment, Awaited, Cause, ConversationId, Entry, Receipt, Request, Session, Stage, State, Totals, Turn,
    Verdict,
};
use crate::store::Store;
use crate::text::{Words, is_markdown};

pub fn receipt(receipt: &Receipt, words: Words) -> Value {
    let (position, reason) = match receipt.verdict {
        Verdict::Queued(position) => (Some(position), None),
        Verdict::NotSubmitted(refusal) => (None, Some(refusal)),
        _ => (None, None),
    };
    let verdict = receipt.verdict.name();
    without_nulls(json!({
        "verdict": verdict,
        "turn": receipt.turn,
        "input": receipt.input,
        "position": position,
        "reason": reason,
        "reply": words.reply(&receipt.reply),
        "files_unused": receipt.leaves_files().then_some(true),
    }))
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

pub async fn conversation(store: &Store, id: &ConversationId, state: &State, words: Words) -> Value {
    let (name, title) = (name(store, id, state).await, title(store, id, state).await);
    let (drafts, undelivered) = (store.drafts(id, state).await, store.undelivered(id).await);
    let drafts: HashMap<_, _> = drafts.iter().map(|draft| (draft.id, draft)).collect();
    let draft = |draft| drafts.get(&draft).copied();
    let queue = state.queue.iter().filter_map(|queued| {
        let draft = draft(queued.draft)?;
        Some(json!({
            "input": draft.id,
            "task": draft.kind,
            "text": draft.label(),
            "held": queued.held,
            "at": draft.captured_at,
        }))
    });
    let mailbox = state.mailbox.iter().filter_map(|mail| {
        let draft = draft(mail.draft)?;
        Some(json!({
            "input": draft.id,
            "text": draft.text,
            "from": draft.mail.as_ref()?.from,
            "trigger_turn": mail.trigger_turn,
            "at": draft.captured_at,
        }))
    });
    let in_turn = state
        .turn
        .iter()
        .flat_map(|turn| turn.inputs.iter().filter(|_| turn.recorded_in.is_none()).chain(&turn.steers));
    let unread = in_turn
        .filter_map(|id| draft(*id))
        .map(|draft| json!({"input": draft.id, "text": draft.label(), "fate": draft.fate}));
    json!({
        "id": id.as_str(),
        "name": name,
    "title": title,
        "unread": unread.collect::<Value>(),
        "updated_at": state.updated_at,
        "session": state.session.as_ref().map(|bound| session(bound, Words::default())),
        "turn": state.turn.as_ref().map(|running| turn(running, &state.requests, words)),
        "queue": queue.collect::<Value>(),
        "mailbox": mailbox.collect::<Value>(),
        "requests": requests(&state.requests, words),
        "side_work": state.side_work.iter().map(|running| json!({"kind": running.job.kind, "name": running.job.name})).collect::<Value>(),
        "attached": state.attached,
        "tasks": state.tasks.iter().map(|task| json!({
            "number": task.number,
            "title": task.title,
            "provider": task.provider,
            "ending": task.ending,
            "asking": task.asking,
        })).collect::<Value>(),
        "schedules": state.schedules.iter().map(|schedule| json!({
            "number": schedule.number,
            "next": schedule.when.next,
            "text": draft(schedule.draft).map(|draft| &draft.text),
        })).collect::<Value>(),
        "usage": totals(&state.totals),
        "undelivered": undelivered,
    })
}

pub fn session(session: &Session, words: Words) -> Value {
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
    json!({
        "id": session.id,
        "runtime_id": session.runtime_id,
        "provider": session.provider,
        "model": Some(&session.identity.model).filter(|model| !model.is_empty()),
        "workspace": session.identity.workspace.to_string_lossy(),
        "cause": cause,
        "changes": changes.map(|changes| words.changes(changes)),
        "because": words.cause(&session.cause),
        "started_at": session.started_at,
        "title": session.title,
        "turns": session.turns,
    })
}

fn requests(open: &[Request], words: Words) -> Value {
    let request = |request: &Request| {
        let picked = if let Awaited::Answers { picked, .. } = &request.waits_for { picked.as_slice() } else { &[] };
        json!({"id": request.id, "text": words.card(&request.card), "picked": picked})
    };
    open.iter().map(request).collect()
}

fn turn(turn: &Turn, open: &[Request], words: Words) -> Value {
    let stage = match turn.stage {
        Stage::Dispatching => "dispatching",
        Stage::Running => "running",
        Stage::Finishing { .. } => "finishing",
    };
    json!({
        "id": turn.id,
        "task": turn.kind,
        "stage": stage,
        "started_at": turn.started_at,
        "unread_steers": turn.steers,
        "requests": requests(open, words),
    })
}

pub fn entry(entry: &Entry, html: bool, words: Words) -> Value {
    let sender = entry.actor.as_ref().map(|actor| match actor.principal() {
        Actor::Person { id, name } => json!({"id": id, "name": name}),
        Actor::Page => json!({"id": "web", "name": "web page"}),
        _ => json!({"id": "api", "name": "API"}),
    });
    let text = words.body(&entry.body);
    let files = &entry.framing.attachments;
    let buttons = entry
        .buttons
        .iter()
        .flatten()
        .map(|button| json!({"label": words.label(&button.label), "command": button.sends.to_string()}));
    without_nulls(json!({
        "seq": entry.seq,
        "at": entry.at,
        "role": entry.role,
        "text": text,
        "session": entry.session,
        "turn": entry.turn,
        "input": entry.input,
        "sender": sender,
        "ending": entry.ending,
        "fate": entry.fate,
        "aside": entry.body.is_aside().then_some(true),
        "html": (html && is_markdown(&entry.body)).then(|| threadline_channels::to_html(&text)),
        "quote": entry.framing.quote,
        "attachments": (!files.is_empty()).then(|| files.iter().map(attachment).collect::<Value>()),
        "buttons": (!entry.buttons.is_empty()).then(|| buttons.collect::<Value>()),
    }))
}

pub fn attachment(file: &Attachment) -> Value {
    let id = file.file.file_name().map(|name| name.to_string_lossy());
    json!({"id": id, "name": file.name, "bytes": file.bytes, "image": file.image.is_some()})
}

pub fn totals(Totals { turns, millis, usage }: &Totals) -> Value {
    json!({
        "turns": turns,
        "duration_ms": millis,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cost_usd": usage.cost_usd,
    })
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
