//! A conversation as server-sent events: `entry` for each line of the transcript, `state` when the turn moves on.

use std::convert::Infallible;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use threadline_channels::to_html;
use utoipa::{IntoParams, ToSchema};

use super::extract::{Named, Running};
use super::problem::Problem;
use super::views;
use crate::manager::{Feed, Subscription};
use crate::model::{Activity, Choice, ConversationId, EntryId, Id};
use crate::rendering;
use crate::store::Direction;
use crate::text::{Words, is_markdown};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Start {
    /// The `seq` of the last entry that the caller has.
    #[param(value_type = Option<u64>)]
    after: Option<EntryId>,
    #[serde(default)]
    html: bool,
    language: Option<String>,
}

/// The data of a `state` event.
#[derive(Serialize, ToSchema)]
pub struct TurnState {
    turn: Option<u64>,
    /// The inputs that have not been answered yet.
    pending: Vec<u64>,
    last_entry: u64,
    activity: Option<String>,
    waits_for_reply: bool,
    /// The answer so far.
    text: Option<String>,
    html: Option<String>,
}

struct Follower {
    running: Running,
    id: ConversationId,
    subscription: Subscription,
    html: bool,
    words: Words,
    last_entry: EntryId,
    last_state: Option<Feed>,
}

/// Server-sent events: `entry` holds an `Entry`, and `state` a `TurnState`.
#[utoipa::path(
    get, path = "/api/v1/conversations/{id}/events", operation_id = "follow_events",
    params(Start),
    responses((status = 200, body = String, content_type = "text/event-stream"))
)]
pub async fn stream(
    State(running): State<Running>,
    Named(id): Named,
    headers: HeaderMap,
    query: Result<Query<Start>, QueryRejection>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Problem> {
    let resumed =
        headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.trim().parse().ok().map(EntryId)));
    let resumed =
        resumed.map(|id| id.ok_or_else(|| Problem::invalid("Last-Event-ID should be an event's id"))).transpose()?;
    let subscription = running.manager.subscribe(&id).await;
    let now = subscription.feed.borrow().last_entry;
    let Query(Start { after, html, language }) = query?;
    let words = Words::new(language.and_then(|name| Choice::named(&name)).unwrap_or_default());
    let last_entry = resumed.or(after).map_or(now, |after| after.min(now));
    let follower = Follower { running, id, subscription, html, words, last_entry, last_state: None };
    let events =
        futures_util::stream::unfold(follower, async |mut follower| Some((Ok(follower.next().await?), follower)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

impl Follower {
    /// A slow reader misses states, never entries, and costs no memory. A state follows the entries that led to it.
    async fn next(&mut self) -> Option<Event> {
        loop {
            let feed = self.subscription.feed.borrow_and_update().clone();
            if self.last_entry < feed.last_entry
                && let Some(entry) = self
                    .running
                    .manager
                    .store
                    .transcript(&self.id, self.last_entry.next()..=feed.last_entry, Direction::Forwards)
                    .next()
                    .await
            {
                self.last_entry = entry.seq;
                let mut view = views::entry(&entry, false, self.running.words(&self.id));
                if self.html && is_markdown(&entry.body) {
                    view.html = Some(rendering::render(&view.text, to_html).await);
                }
                return Event::default().event("entry").id(entry.seq.to_string()).json_data(view).ok();
            }
            if self.last_state.as_ref() != Some(&feed) {
                let Feed { turn, pending, progress, last_entry } = self.last_state.insert(feed);
                let asking = progress.as_ref().is_some_and(|progress| progress.activity == Activity::WaitingForPerson);
                let activity = progress.as_ref().map(|progress| self.words.activity(&progress.activity));
                let text = progress
                    .as_ref()
                    .map(|progress| self.running.manager.config().secrets.filter(progress.text.clone()));
                let html = match &text {
                    Some(text) if self.html => Some(rendering::render(text, to_html).await),
                    _ => None,
                };
                let (turn, pending) = (turn.map(|turn| turn.0), pending.iter().map(|input| input.0).collect());
                let state = TurnState {
                    turn,
                    pending,
                    last_entry: last_entry.0,
                    activity,
                    waits_for_reply: asking,
                    text,
                    html,
                };
                return Event::default().event("state").json_data(state).ok();
            }
            // Each state is rendered whole, so they are spaced out.
            if self.html && feed.progress.is_some_and(|progress| !progress.text.is_empty()) {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
            self.subscription.feed.changed().await.ok()?;
        }
    }
}
