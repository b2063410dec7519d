//! The list of chats, newest first.

use axum::body::Bytes;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_stream::StreamExt;

use crate::http::auth::Caller;
use crate::http::extract::{Named, Reader, Running, parse};
use crate::http::problem::{Reply, off_the_workers};
use crate::http::read::known;
use crate::http::views;
use crate::model::{self, ConversationId, Entry, EntryId, Role, WEB, clip, snippet};
use crate::store::{Batch, Direction, blocking};

const PAGE: usize = 30;
const LONGEST_LIST: usize = 3000;
/// How many entries are looked through for a chat's last line.
const LAST_LINE_REACH: usize = 30;
const LINE_CHARS: usize = 100;

#[derive(Deserialize)]
pub struct Listing {
    #[serde(default)]
    q: String,
    #[serde(default)]
    all_channels: bool,
    /// The time and the id of the last chat on the page before.
    before: Option<Timestamp>,
    #[serde(default)]
    before_id: String,
    /// How many rows are wanted, if more than a page.
    #[serde(default)]
    limit: usize,
}

fn is_said(entry: &Entry) -> bool {
    matches!(entry.role, Role::User | Role::Assistant | Role::Unfinished | Role::Notice)
}

async fn row(running: &Running, caller: &Caller, reader: Reader, id: &ConversationId, state: &model::State) -> Value {
    let store = &running.manager.store;
    let last = store.transcript(id, .., Direction::Backwards).take(LAST_LINE_REACH).filter(is_said).next().await;
    let (name, read) = (views::name(store, id, state).await, store.read_up_to(id).await);
    // Other channels are read there. What was never opened here is news only if it came after the login.
    let since = caller.login().and_then(|login| running.logins.get(login)).map(|login| login.at);
    let is_unread = |last: &Entry| {
        id.channel() == WEB && last.role != Role::User && read.map_or(Some(last.at) > since, |read| read < last.seq)
    };
    json!({
        "id": id,
        "name": name,
        "updated_at": state.updated_at,
        "last_line": last.as_ref().map(|last| snippet(&clip(&reader.words(running, id).body(&last.body), 1000).replace(['*', '`', '#'], ""), LINE_CHARS)),
        "unread": last.as_ref().is_some_and(is_unread),
    })
}

pub async fn list(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    query: Result<Query<Listing>, QueryRejection>,
) -> Reply {
    let Query(Listing { q, all_channels, before, before_id, limit }) = query?;
    let (words, prefix) = (q.trim().to_lowercase(), if all_channels { String::new() } else { format!("{WEB}:") });
    let end = (before.unwrap_or(Timestamp::MAX), ConversationId::stored(&before_id));
    off_the_workers(move || {
        let (store, runtime) = (&running.manager.store, tokio::runtime::Handle::current());
        let all = blocking(store.conversations(Some(&ConversationId::stored(&prefix))));
        let all = all.take_while(|(id, _)| id.as_str().starts_with(&prefix)).filter(|(id, _)| id.task().is_none());
        let mut order: Vec<_> = all.map(|(id, state)| (state.updated_at, id)).filter(|place| *place < end).collect();
        order.sort_unstable();
        let has_words = |text: &str| text.to_lowercase().contains(&words);
        let newest_first =
            order.into_iter().rev().filter_map(|(at, id)| Some((at, runtime.block_on(store.state(&id))?, id)));
        let mut found = newest_first.filter(|(_, state, id)| {
            has_words(id.as_str())
                || has_words(&state.name)
                || blocking(store.transcript(id, .., Direction::Backwards))
                    .any(|entry| has_words(&reader.words(&running, id).body(&entry.body)))
        });
        let page: Vec<_> = found.by_ref().take(limit.clamp(PAGE, LONGEST_LIST)).collect();
        let next = found.next().and(page.last()).map(|(at, _, id)| json!({"before": at, "before_id": id}));
        let rows = page.iter().map(|(_, state, id)| runtime.block_on(row(&running, &caller, reader, id, state)));
        Ok(Json(json!({"rows": rows.collect::<Value>(), "next": next})))
    })
    .await
}

pub async fn one(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Named(id): Named,
) -> Reply {
    let state = known(&running.manager.store, &id).await?;
    Ok(Json(row(&running, &caller, reader, &id, &state).await))
}

#[derive(Deserialize)]
struct Mark {
    entry: EntryId,
}

pub async fn mark_read(State(running): State<Running>, Named(id): Named, body: Bytes) -> Reply {
    let (store, Mark { entry }, mut batch) = (&running.manager.store, parse(&body)?, Batch::default());
    let entry = entry.min(known(store, &id).await?.issued.entry);
    if store.read_up_to(&id).await < Some(entry) {
        batch.read_up_to(&id, entry);
        running.storing(store.commit(batch)).await?;
        let _ = running.manager.news.changed.send(id);
    }
    Ok(Json(json!({})))
}
