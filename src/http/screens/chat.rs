//! One chat: its state, and its entries up to that very state, so that no label can disagree with the transcript.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::entries;
use crate::http::extract::{Named, Reader, Running};
use crate::http::offers::Offer;
use crate::http::problem::{Reply, off_the_workers};
use crate::http::{controls, views};
use crate::model::{
    self, Button, Command, ConversationId, EntryId, Exactly, Id, Label, QueueAction, QueueItem, TurnFiles,
};
use crate::store::{Direction, Store, blocking};
use crate::text::Words;

const PAGE: usize = 50;
/// A page of long texts ends early, once it holds this many bytes of them.
const PAGE_BYTES: usize = 1 << 20;

/// The newest entries between the two are given.
#[derive(Deserialize)]
pub struct Stretch {
    #[serde(default)]
    after: EntryId,
    before: Option<u64>,
}

pub async fn show(
    State(running): State<Running>,
    Named(id): Named,
    reader: Reader,
    query: Result<Query<Stretch>, QueryRejection>,
) -> Reply {
    let Query(Stretch { after, before }) = query?;
    let (store, words) = (running.manager.store.clone(), reader.words(&running, &id));
    let stored = store.state(&id).await.filter(|state| !state.erased);
    let (exists, state) = (stored.is_some(), stored.unwrap_or_default());
    let mut view = json!(views::conversation(&store, &id, &state, words).await);
    (view["exists"], view["last_entry"], view["chat"]) =
        (exists.into(), state.issued.entry.0.into(), id.root().as_str().into());
    view["controls"] = json!(controls::view(running.manager.controls(&id).await));
    add_buttons(&mut view, &id, &state, words);
    add_what_is_open(&mut view, &store, &id, &state).await;
    let last = before.map_or(state.issued.entry, |before| EntryId(before.saturating_sub(1)).min(state.issued.entry));
    off_the_workers(move || {
        let newest_first =
            (after < last).then(|| blocking(store.transcript(&id, after.next()..=last, Direction::Backwards)));
        let (mut newest_first, mut page, mut bytes) = (newest_first.into_iter().flatten().peekable(), Vec::new(), 0);
        while let Some(entry) = newest_first.next_if(|_| page.len() < PAGE && bytes < PAGE_BYTES) {
            bytes += entry.body.text().len();
            page.push(entry);
        }
        let past: BTreeSet<_> = page.iter().filter_map(|entry| entry.session).collect();
        let past = past
            .into_iter()
            .filter_map(|session| tokio::runtime::Handle::current().block_on(store.past_session(&id, session)));
        let session = |session: model::Session| json!(views::session(&session, words));
        view["sessions"] = past.chain(state.session).map(session).collect();
        view["has_earlier"] = newest_first.peek().is_some().into();
        view["entries"] = page.iter().rev().map(|entry| entries::entry(&id, entry, words)).collect();
        Ok(Json(view))
    })
    .await
}

/// Those that belong to no entry.
fn add_buttons(view: &mut Value, id: &ConversationId, state: &model::State, words: Words) {
    let button = |label, command| entries::button(id, &Button::new(label, command), words);
    view["stop"] = entries::stop_button(id, state, words).into();
    view["new_session"] = Offer::new_session(state).token(id).into();
    view["can_steer"] =
        state.turn.as_ref().is_some_and(|turn| turn.abilities.steer && turn.kind.can_be_steered()).into();
    for item in view["queue"].as_array_mut().into_iter().flatten() {
        let draft = QueueItem::Draft(Id::new(item["input"].as_u64().unwrap_or_default()));
        item["steer"] = button(Label::Continue, Command::Queue(QueueAction::Steer(draft)));
        item["drop"] = button(Label::Cancel, Command::Queue(QueueAction::Drop(vec![draft])));
    }
    let can_be_undone = |one: &&model::Checkpoint| {
        state.session.as_ref().is_some_and(|bound| bound.id == one.session)
            && one.undone_from.is_none()
            && matches!(one.files, TurnFiles::Changed { .. })
    };
    let undo = |one: &model::Checkpoint| json!({"turn": one.turn, "asked": one.label, "button": button(Label::Undo, Command::Undo(Exactly(Some(one.turn))))});
    view["undo"] = state.checkpoints.iter().rfind(can_be_undone).map(undo).into();
}

/// In the chat and in its tasks. A task stores a request before its chat shows it, so reading them in this order misses none.
async fn add_what_is_open(view: &mut Value, store: &Store, id: &ConversationId, state: &model::State) {
    let mut family = vec![(id.clone(), state.clone())];
    for task in state.tasks.iter().map(|task| id.of_task(task.number)) {
        family.extend(store.state(&task).await.map(|state| (task, state)));
    }
    let offers =
        family.iter().flat_map(|(owner, state)| Offer::open_in(state).into_iter().map(|offer| offer.token(owner)));
    let requests = family.iter().flat_map(|(owner, state)| {
        state.requests.iter().chain(&state.desk_requests).map(|request| entries::request(id, owner, request))
    });
    (view["offers"], view["requests"]) = (offers.collect(), requests.collect());
}
