//! The routes that change nothing.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};
use threadline_channels::Health;

use super::{Named, Problem, Running, views};
use crate::conversation::Totals;
use crate::id::ConversationId;
use crate::store::Store;
use crate::sync::lock;

const DEFAULT_PAGE: usize = 200;
const LARGEST_PAGE: usize = 1000;
/// A page of long texts ends early, once it holds this many bytes of them.
const PAGE_BYTES: usize = 4 << 20;

type Reply = Result<Json<Value>, Problem>;

#[derive(Deserialize)]
pub struct Page<Cursor> {
    after: Option<Cursor>,
    limit: Option<usize>,
}

/// A page of `items` under `name`. `next`, if there is more, is the `after` of the next page.
fn page(name: &str, cursor: &str, limit: Option<usize>, items: impl Iterator<Item = Value>) -> Reply {
    let (mut items, mut page, mut bytes) = (items.peekable(), Vec::new(), 0);
    let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    while let Some(item) = items.next_if(|_| page.len() < limit && bytes < PAGE_BYTES) {
        bytes += item["text"].as_str().map_or(0, str::len);
        page.push(item);
    }
    let next = items.peek().and(page.last()).map(|last| last[cursor].clone());
    Ok(Json(json!({name: page, "next": next})))
}

fn unknown(id: &ConversationId) -> Problem {
    Problem::not_found(format!("there is no conversation {id}"))
}

pub async fn conversations(State(store): State<Store>, query: Result<Query<Page<String>>, QueryRejection>) -> Reply {
    let Query(Page { after, limit }) = query?;
    let after = after.map(|id| id.parse()).transpose().map_err(|error: String| Problem::invalid(error))?;
    page(
        "conversations",
        "id",
        limit,
        store.conversations(after.as_ref()).map(|(id, state)| views::conversation(&store, &id, &state)),
    )
}

pub async fn conversation(State(store): State<Store>, Named(id): Named) -> Reply {
    let state = store.state(&id).ok_or_else(|| unknown(&id))?;
    let mut view = views::conversation(&store, &id, &state);
    view["last_entry"] = state.issued.entry.into();
    Ok(Json(view))
}

pub async fn transcript(
    State(store): State<Store>,
    Named(id): Named,
    query: Result<Query<Page<u64>>, QueryRejection>,
) -> Reply {
    let Query(Page { after, limit }) = query?;
    store.state(&id).ok_or_else(|| unknown(&id))?;
    let entries = store.transcript(&id, after.unwrap_or(0).saturating_add(1), u64::MAX);
    page("entries", "seq", limit, entries.map(|entry| views::entry(&entry)))
}

#[derive(Deserialize)]
pub struct Period {
    days: Option<u16>,
}

pub async fn usage(State(store): State<Store>, query: Result<Query<Period>, QueryRejection>) -> Reply {
    let days = query?.days.unwrap_or(30);
    let since =
        Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MIN);
    // The ledger can be long, and the chats share these threads.
    let sum = move || {
        let (mut rows, mut total) = (BTreeMap::<_, Totals>::new(), Totals::default());
        for (id, row) in store.ledger(since) {
            *rows.entry((id, row.provider, row.model)).or_default() += row.totals;
            total += row.totals;
        }
        let rows = rows.into_iter().map(|((id, provider, model), totals)| {
            let mut row = views::totals(&totals);
            (row["conversation"], row["provider"], row["model"]) = (id.as_str().into(), provider.into(), model.into());
            row
        });
        Json(json!({"days": days, "rows": rows.collect::<Value>(), "total": views::totals(&total)}))
    };
    tokio::task::spawn_blocking(sum).await.map_err(Problem::invalid)
}

pub async fn channels(State(running): State<Running>) -> Json<Value> {
    let healths = lock(&running.healths);
    let channels = healths.iter().map(|(name, health)| match health {
        Some(Health::Connected(account)) => json!({"name": name, "state": "connected", "account": account}),
        Some(Health::Down(why)) => json!({"name": name, "state": "down", "error": why}),
        _ => json!({"name": name, "state": "connecting"}),
    });
    Json(json!({"channels": channels.collect::<Value>()}))
}

/// Liveness: always 200 while the gateway runs. It needs no token, so it names nothing.
pub async fn health(State(running): State<Running>) -> Json<Value> {
    let down = lock(&running.healths).values().any(|health| matches!(health, Some(Health::Down(_))));
    let status = match (running.manager.is_draining(), down) {
        (true, _) => "stopping",
        (false, true) => "degraded",
        (false, false) => "ok",
    };
    Json(json!({"status": status}))
}
