//! The routes that change nothing.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_stream::StreamExt;

use super::extract::{Named, Running};
use super::problem::{Problem, Reply, off_the_workers};
use super::views;
use crate::model::{ConversationId, EntryId, Role, Totals};
use crate::store::{Direction, Store, blocking};
use crate::text::Words;

const DEFAULT_PAGE: usize = 200;
const LARGEST_PAGE: usize = 1000;
/// A page of long texts ends early, once it holds this many bytes of them.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
pub struct Listing {
    after: Option<String>,
    limit: Option<usize>,
    channel: Option<String>,
    q: Option<String>,
    #[serde(default)]
    recent: bool,
}

#[derive(Deserialize)]
pub struct Stretch {
    after: Option<u64>,
    before: Option<u64>,
    limit: Option<usize>,
    #[serde(default)]
    html: bool,
}

/// A page of `items` under `name`. `next`, if there is more, is the `after` of the next page.
fn page(name: &str, cursor: &str, limit: Option<usize>, items: impl Iterator<Item = Value>) -> Json<Value> {
    let (mut items, mut page, mut bytes) = (items.peekable(), Vec::new(), 0);
    let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    while let Some(item) = items.next_if(|_| page.len() < limit && bytes < PAGE_BYTES) {
        bytes += item["text"].as_str().map_or(0, str::len);
        page.push(item);
    }
    let next = items.peek().and(page.last()).map(|last| last[cursor].clone());
    Json(json!({name: page, "next": next}))
}

pub async fn known(store: &Store, id: &ConversationId) -> Result<crate::model::State, Problem> {
    store
        .state(id)
        .await
        .filter(|state| !state.erased)
        .ok_or_else(|| Problem::not_found(format!("there is no conversation {id}")))
}

pub async fn conversations(State(running): State<Running>, query: Result<Query<Listing>, QueryRejection>) -> Reply {
    let Query(Listing { after, limit, channel, q, recent }) = query?;
    let after: Option<ConversationId> =
        after.map(|id| id.parse()).transpose().map_err(|error: String| Problem::invalid(error))?;
    let prefix = channel.map(|channel| format!("{}:", channel.to_lowercase())).unwrap_or_default();
    let words = q.unwrap_or_default().trim().to_lowercase();
    off_the_workers(move || {
        let (store, runtime) = (&running.manager.store, tokio::runtime::Handle::current());
        let start = after.max(Some(ConversationId::stored(&prefix)));
        let all = blocking(store.conversations(start.as_ref())).take_while(|(id, _)| id.as_str().starts_with(&prefix));
        let all = all.filter(|(id, _)| prefix.is_empty() || id.task().is_none());
        let has_words = |(id, _): &(ConversationId, crate::model::State)| {
            let wording = running.words(id);
            let entries = blocking(store.transcript(id, .., Direction::Backwards));
            let mut texts = entries.map(|entry| wording.body(&entry.body).to_lowercase());
            id.as_str().to_lowercase().contains(&words) || texts.any(|text| text.contains(&words))
        };
        let view = |(id, state)| runtime.block_on(views::conversation(store, &id, &state, running.words(&id)));
        if !recent {
            return Ok(page("conversations", "id", limit, all.filter(has_words).map(view)));
        }
        let mut ids: Vec<_> = all.map(|(id, state)| (state.updated_at, id)).collect();
        ids.sort_unstable();
        let newest =
            ids.into_iter().rev().filter_map(|(_, id)| runtime.block_on(store.state(&id)).map(|state| (id, state)));
        let mut page = page("conversations", "id", limit, newest.filter(has_words).map(view));
        page["next"].take();
        Ok(page)
    })
    .await
}

pub async fn conversation(State(running): State<Running>, Named(id): Named) -> Reply {
    let store = &running.manager.store;
    let state = known(store, &id).await?;
    let mut view = views::conversation(store, &id, &state, running.words(&id)).await;
    view["last_entry"] = state.issued.entry.0.into();
    Ok(Json(view))
}

/// Newest first.
pub async fn sessions(State(store): State<Store>, Named(id): Named) -> Reply {
    let bound = known(&store, &id).await?.session;
    let past = store.past_sessions(&id).filter(|past| bound.as_ref().is_none_or(|bound| bound.id != past.id));
    let sessions = tokio_stream::iter(bound.clone())
        .chain(past)
        .take(LARGEST_PAGE)
        .map(|session| views::session(&session, Words::default()));
    Ok(Json(json!({"sessions": sessions.collect::<Vec<_>>().await})))
}

pub async fn transcript(
    State(running): State<Running>,
    Named(id): Named,
    query: Result<Query<Stretch>, QueryRejection>,
) -> Reply {
    let Query(Stretch { after, before, limit, html }) = query?;
    let (store, words) = (running.manager.store.clone(), running.words(&id));
    known(&store, &id).await?;
    off_the_workers(move || {
        let (first, last) =
            (after.unwrap_or(0).saturating_add(1), before.map_or(u64::MAX, |before| before.saturating_sub(1)));
        let direction = if before.is_some() { Direction::Backwards } else { Direction::Forwards };
        let entries =
            (first <= last).then(|| blocking(store.transcript(&id, EntryId(first)..=EntryId(last), direction)));
        let mut page =
            page("entries", "seq", limit, entries.into_iter().flatten().map(|entry| views::entry(&entry, html, words)));
        page["entries"].as_array_mut().filter(|_| before.is_some()).into_iter().for_each(|entries| entries.reverse());
        Ok(page)
    })
    .await
}

#[derive(Deserialize)]
pub struct Period {
    days: Option<u16>,
}

impl Period {
    pub fn since(&self) -> (u16, Timestamp) {
        let days = self.days.unwrap_or(30);
        (days, Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MIN))
    }
}

pub async fn usage(
    State(Running { manager, .. }): State<Running>,
    query: Result<Query<Period>, QueryRejection>,
) -> Reply {
    let (days, since) = query?.since();
    let sum = move || {
        let (mut rows, mut total) = (BTreeMap::<_, Totals>::new(), Totals::default());
        let (mut by_day, zone) = (BTreeMap::<_, Totals>::new(), manager.config().chats.rules.timezone.clone());
        for (id, row) in blocking(manager.store.ledger(since)) {
            *by_day.entry(zone.to_datetime(row.ended_at).date().to_string()).or_default() += row.totals;
            *rows.entry((id, row.provider, row.model)).or_default() += row.totals;
            total += row.totals;
        }
        let rows = rows.into_iter().map(|((id, provider, model), totals)| {
            let mut row = views::totals(&totals);
            (row["conversation"], row["provider"], row["model"]) = (id.as_str().into(), provider.into(), model.into());
            row
        });
        let by_day: serde_json::Map<_, _> =
            by_day.into_iter().map(|(day, totals)| (day, views::totals(&totals))).collect();
        Ok(Json(
            json!({"days": days, "rows": rows.collect::<Value>(), "by_day": by_day, "total": views::totals(&total)}),
        ))
    };
    off_the_workers(sum).await
}

/// `text` is null while the tool runs, and if its runtime never said.
pub async fn tool_output(
    State(store): State<Store>,
    Named(id): Named,
    Path((_, seq)): Path<(String, EntryId)>,
) -> Reply {
    let call =
        store.transcript(&id, seq..=seq, Direction::Forwards).next().await.filter(|entry| entry.role == Role::Tool);
    let call = call.ok_or_else(|| Problem::not_found("there is no tool call of that number"))?;
    let kept = store.tool_output(&id, seq).await;
    let cut = kept.as_ref().is_some_and(|output| output.cut);
    let text = kept.map(|output| output.text).or(call.exchange.map(|exchange| exchange.result));
    Ok(Json(json!({"text": text, "cut": cut})))
}
