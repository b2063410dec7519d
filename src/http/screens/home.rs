//! What needs a reply in any chat or task, and what is running.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use threadline_channels::Health;
use tokio_stream::StreamExt;

use super::entries;
use crate::http::extract::{Reader, Running};
use crate::http::problem::{Reply, off_the_workers};
use crate::http::views;
use crate::model::{self, Actor, Card, ConversationId, EntryId, WEB, project_name, shown_name};
use crate::store::{Direction, Store};

/// Of each list. The rest are counted.
const MOST_LISTED: usize = 100;

/// Where something happens, and for whom.
async fn place(store: &Store, id: &ConversationId, state: &model::State, actor: Option<&Actor>) -> Value {
    let chat = if id.task().is_some() { store.state(&id.root()).await } else { None };
    let name = views::name(store, &id.root(), chat.as_ref().unwrap_or(state)).await;
    let person = actor.and_then(|actor| match actor.principal() {
        Actor::Person { name, id } => Some(shown_name(if name.is_empty() { id } else { name })),
        _ => None,
    });
    json!({
        "conversation": id,
        "chat": id.root(),
        "name": name,
        "task": id.task(),
        "person": person,
        "project": state.session.as_ref().filter(|session| !session.abilities.own_loop).map(|session| project_name(&session.identity.workspace)),
    })
}

async fn work(running: &Running, reader: Reader, id: &ConversationId, state: &model::State) -> Option<Value> {
    let (store, turn) = (&running.manager.store, state.turn.as_ref());
    let other = state.command.as_ref().map(|command| (&command.by, &command.line));
    let other = other.or(state.side_work.first().map(|side| (&side.job.owner, &side.job.name)));
    let actor = turn.map(|turn| &turn.actor).or(other.map(|(by, _)| by))?;
    let asked = match turn.and_then(|turn| turn.inputs.first()) {
        Some(draft) => store.draft(id, *draft).await.map(|draft| draft.label()),
        None => other.map(|(_, what)| what.clone()),
    };
    Some(json!({
        "place": place(store, id, state, Some(actor)).await,
        "what": asked.map(|asked| model::snippet(&asked, 100)),
        "since": turn.map_or(state.updated_at, |turn| turn.started_at),
        "asks": !state.requests.is_empty(),
        "stop": entries::stop_button(id, state, reader.words(running, id)),
    }))
}

pub async fn show(State(running): State<Running>, reader: Reader) -> Reply {
    let (manager, mut requests, mut at_work) = (&running.manager, Vec::new(), Vec::new());
    let busy = manager.busy_chats(WEB).await;
    let mut open: Vec<_> = Vec::new();
    for (id, state) in &busy {
        open.extend(
            state.requests.iter().chain(&state.desk_requests).map(|request| (id, state, request)).collect::<Vec<_>>(),
        );
        at_work.extend(work(&running, reader, id, state).await);
    }
    open.sort_by_key(|(.., request)| request.lapses_at);
    let counts = json!({"requests": open.len(), "running": at_work.len()});
    for (id, state, request) in open.into_iter().take(MOST_LISTED) {
        let seq = request.messages.first().map_or_else(EntryId::default, |card| EntryId(card.0));
        let card = manager.store.transcript(id, seq..=seq, Direction::Forwards).next().await;
        let mut view = entries::request(id, id, request);
        view["place"] = place(&manager.store, id, state, Some(&request.actor)).await;
        // Nobody should allow what they can read only in the chat.
        view["is_whole"] = (!matches!(request.card, Card::SeeAbove { .. } | Card::Plan)).into();
        requests.push((view, id.clone(), card));
    }
    at_work.truncate(MOST_LISTED);
    let down =
        manager.conditions().into_iter().filter(|(_, condition)| matches!(condition.health, Some(Health::Down(_))));
    let down: Vec<_> = down.map(|(name, _)| name).collect();
    let applicants = manager.applicants().await.count();
    let trouble = manager
        .store
        .trouble()
        .map(|trouble| reader.words_of_gateway(&running).notice(&model::StoreNotice::Paused { trouble }.into()));
    off_the_workers(move || {
        let with_card = |(mut view, id, card): (Value, ConversationId, Option<model::Entry>)| {
            view["entry"] = card.map(|card| entries::entry(&id, &card, reader.words(&running, &id))).into();
            view
        };
        let requests: Value = requests.into_iter().map(with_card).collect();
        Ok(Json(json!({"requests": requests, "running": at_work, "counts": counts, "channels_down": down, "applicants": applicants, "store_trouble": trouble})))
    })
    .await
}
