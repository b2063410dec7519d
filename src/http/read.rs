//! The routes that change nothing.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio_stream::StreamExt;
use utoipa::{IntoParams, ToSchema};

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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The previous page's `next`.
    after: Option<String>,
    limit: Option<usize>,
    channel: Option<String>,
    /// Words to look for in ids and transcripts.
    q: Option<String>,
    /// The newest, in one page.
    #[serde(default)]
    recent: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Stretch {
    after: Option<u64>,
    /// Pages backwards.
    before: Option<u64>,
    limit: Option<usize>,
    #[serde(default)]
    html: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Conversations {
    conversations: Vec<views::Conversation>,
    /// If there is more, the `after` of the next page.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Sessions {
    sessions: Vec<views::Session>,
}

#[derive(Serialize, ToSchema)]
pub struct Transcript {
    entries: Vec<views::Entry>,
    /// If there is more, the `after` or `before` of the next page.
    next: Option<u64>,
}

/// A page of `items`, and whether there are more.
fn page<T>(limit: Option<usize>, items: impl Iterator<Item = T>, size: impl Fn(&T) -> usize) -> (Vec<T>, bool) {
    let (mut items, mut page, mut bytes) = (items.peekable(), Vec::new(), 0);
    let limit = limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    while let Some(item) = items.next_if(|_| page.len() < limit && bytes < PAGE_BYTES) {
        bytes += size(&item);
        page.push(item);
    }
    (page, items.peek().is_some())
}

pub async fn known(store: &Store, id: &ConversationId) -> Result<crate::model::State, Problem> {
    store
        .state(id)
        .await
        .filter(|state| !state.erased)
        .ok_or_else(|| Problem::not_found(format!("there is no conversation {id}")))
}

/// Lists the conversations by id.
#[utoipa::path(
    get, path = "/api/v1/conversations", operation_id = "list_conversations",
    params(Listing),
    responses((status = 200, body = Conversations))
)]
pub async fn conversations(
    State(running): State<Running>,
    query: Result<Query<Listing>, QueryRejection>,
) -> Reply<Conversations> {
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
            let (conversations, more) = page(limit, all.filter(has_words).map(view), |_| 0);
            let next = conversations.last().filter(|_| more).map(|last| last.id.clone());
            return Ok(Json(Conversations { conversations, next }));
        }
        let mut ids: Vec<_> = all.map(|(id, state)| (state.updated_at, id)).collect();
        ids.sort_unstable();
        let newest =
            ids.into_iter().rev().filter_map(|(_, id)| runtime.block_on(store.state(&id)).map(|state| (id, state)));
        Ok(Json(Conversations { conversations: page(limit, newest.filter(has_words).map(view), |_| 0).0, next: None }))
    })
    .await
}

/// A conversation's session, running turn and all that waits.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}", operation_id = "get_conversation",
    responses((status = 200, body = views::Conversation))
)]
pub async fn conversation(State(running): State<Running>, Named(id): Named) -> Reply<views::Conversation> {
    let store = &running.manager.store;
    let state = known(store, &id).await?;
    let mut view = views::conversation(store, &id, &state, running.words(&id)).await;
    view.last_entry = Some(state.issued.entry.0);
    Ok(Json(view))
}

/// A conversation's sessions, newest first.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/sessions", operation_id = "list_sessions",
    responses((status = 200, body = Sessions))
)]
pub async fn sessions(State(store): State<Store>, Named(id): Named) -> Reply<Sessions> {
    let bound = known(&store, &id).await?.session;
    let past = store.past_sessions(&id).filter(|past| bound.as_ref().is_none_or(|bound| bound.id != past.id));
    let sessions = tokio_stream::iter(bound.clone())
        .chain(past)
        .take(LARGEST_PAGE)
        .map(|session| views::session(&session, Words::default()));
    Ok(Json(Sessions { sessions: sessions.collect().await }))
}

/// What was said, oldest first.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/transcript", operation_id = "get_transcript",
    params(Stretch),
    responses((status = 200, body = Transcript))
)]
pub async fn transcript(
    State(running): State<Running>,
    Named(id): Named,
    query: Result<Query<Stretch>, QueryRejection>,
) -> Reply<Transcript> {
    let Query(Stretch { after, before, limit, html }) = query?;
    let (store, words) = (running.manager.store.clone(), running.words(&id));
    known(&store, &id).await?;
    off_the_workers(move || {
        let (first, last) =
            (after.unwrap_or(0).saturating_add(1), before.map_or(u64::MAX, |before| before.saturating_sub(1)));
        let direction = if before.is_some() { Direction::Backwards } else { Direction::Forwards };
        let entries =
            (first <= last).then(|| blocking(store.transcript(&id, EntryId(first)..=EntryId(last), direction)));
        let entries = entries.into_iter().flatten().map(|entry| views::entry(&entry, html, words));
        let (mut entries, more) = page(limit, entries, |entry| entry.text.len());
        let next = entries.last().filter(|_| more).map(|last| last.seq);
        if before.is_some() {
            entries.reverse();
        }
        Ok(Json(Transcript { entries, next }))
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// How far back to look; 30 if it is left out.
    days: Option<u16>,
}

impl Period {
    pub fn since(&self) -> (u16, Timestamp) {
        let days = self.days.unwrap_or(30);
        (days, Timestamp::now().checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or(Timestamp::MIN))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Usage {
    days: u16,
    rows: Vec<UsageRow>,
    by_day: BTreeMap<String, views::Totals>,
    total: views::Totals,
}

#[derive(Serialize, ToSchema)]
pub struct UsageRow {
    conversation: String,
    provider: String,
    model: String,
    #[serde(flatten)]
    totals: views::Totals,
}

/// Turns, tokens, cost and time, by conversation and model.
#[utoipa::path(
    get, path = "/api/v1/usage", operation_id = "get_usage",
    params(Period),
    responses((status = 200, body = Usage))
)]
pub async fn usage(
    State(Running { manager, .. }): State<Running>,
    query: Result<Query<Period>, QueryRejection>,
) -> Reply<Usage> {
    let (days, since) = query?.since();
    let sum = move || {
        let (mut rows, mut total) = (BTreeMap::<_, Totals>::new(), Totals::default());
        let (mut by_day, zone) = (BTreeMap::<_, Totals>::new(), manager.config().chats.rules.timezone.clone());
        for (id, row) in blocking(manager.store.ledger(since)) {
            *by_day.entry(zone.to_datetime(row.ended_at).date().to_string()).or_default() += row.totals;
            *rows.entry((id, row.provider, row.model)).or_default() += row.totals;
            total += row.totals;
        }
        let row = |((id, provider, model), totals): ((ConversationId, _, _), _)| UsageRow {
            conversation: id.to_string(),
            provider,
            model,
            totals: views::totals(&totals),
        };
        let by_day = by_day.into_iter().map(|(day, totals)| (day, views::totals(&totals))).collect();
        Ok(Json(Usage { days, rows: rows.into_iter().map(row).collect(), by_day, total: views::totals(&total) }))
    };
    off_the_workers(sum).await
}

#[derive(Serialize, ToSchema)]
pub struct ToolOutput {
    /// It is null while the tool runs, and if its runtime never said.
    text: Option<String>,
    /// Its middle has been left out.
    cut: bool,
}

/// What a tool call printed.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/transcript/{seq}/output", operation_id = "get_tool_output",
    responses((status = 200, body = ToolOutput))
)]
pub async fn tool_output(
    State(store): State<Store>,
    Named(id): Named,
    Path((_, seq)): Path<(String, EntryId)>,
) -> Reply<ToolOutput> {
    let call =
        store.transcript(&id, seq..=seq, Direction::Forwards).next().await.filter(|entry| entry.role == Role::Tool);
    let call = call.ok_or_else(|| Problem::not_found("there is no tool call of that number"))?;
    let kept = store.tool_output(&id, seq).await;
    let cut = kept.as_ref().is_some_and(|output| output.cut);
    let text = kept.map(|output| output.text).or(call.exchange.map(|exchange| exchange.result));
    Ok(Json(ToolOutput { text, cut }))
}
