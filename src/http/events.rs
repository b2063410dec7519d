//! A conversation as server-sent events: `entry` for each line of the transcript, `state` when the turn moves on.

use std::convert::Infallible;

use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::Stream;
use serde::Deserialize;
use serde_json::json;

use super::{Named, Problem, Running, views};
use crate::conversation::Activity;
use crate::id::ConversationId;
use crate::manager::{Feed, Subscription};
use crate::text::Words;

#[derive(Deserialize)]
pub struct Start {
    after: Option<u64>,
}

struct Follower {
    running: Running,
    id: ConversationId,
    subscription: Subscription,
    last_entry: u64,
    last_state: Option<Feed>,
}

pub async fn stream(
    State(running): State<Running>,
    Named(id): Named,
    headers: HeaderMap,
    query: Result<Query<Start>, QueryRejection>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Problem> {
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.trim().parse().ok()));
    let resumed =
        resumed.map(|id| id.ok_or_else(|| Problem::invalid("Last-Event-ID should be an event's id"))).transpose()?;
    let subscription = running.manager.subscribe(&id);
    let now = subscription.feed.borrow().last_entry;
    let last_entry = resumed.or(query?.after).map_or(now, |after: u64| after.min(now));
    let follower = Follower { running, id, subscription, last_entry, last_state: None };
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
                && let Some(entry) =
                    self.running.store.transcript(&self.id, self.last_entry + 1, feed.last_entry).next()
            {
                self.last_entry = entry.seq;
                return Some(
                    Event::default().event("entry").id(entry.seq.to_string()).data(views::entry(&entry).to_string()),
                );
            }
            if self.last_state.as_ref() != Some(&feed) {
                let Feed { turn, pending, progress, last_entry } = self.last_state.insert(feed);
                let asking = progress.as_ref().is_some_and(|progress| progress.activity == Activity::WaitingForPerson);
                let activity = progress.as_ref().map(|progress| Words::default().activity(&progress.activity));
                let text = progress
                    .as_ref()
                    .map(|progress| self.running.manager.config().secrets.redact(progress.text.clone()));
                let state = json!({
                    "turn": turn,
                    "pending": pending,
                    "last_entry": last_entry,
                    "activity": activity,
                    "waits_for_reply": asking,
                    "text": text,
                });
                return Some(Event::default().event("state").data(state.to_string()));
            }
            self.subscription.feed.changed().await.ok()?;
        }
    }
}
