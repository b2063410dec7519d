//! Receives by `/sync`, from a stored cursor.

use std::convert::Infallible;
use std::time::Duration;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Account, Matrix};
use super::events::is_for;
use super::invites::{self, Invites};
use crate::hook::since_epoch;
use crate::inbound::{Closed, Health, Inbound, Sink};
use crate::json::Loose;
use crate::outbound::SendError;
use crate::pauses::after_pauses;
use crate::socket::Attempts;
use crate::storage::record;

const POLL: Duration = Duration::from_secs(30);
/// While something waits that no event will announce.
const SHORT_POLL: Duration = Duration::from_secs(1);
const POLL_MARGIN: Duration = Duration::from_secs(30);
/// A key can arrive after its message, above all from another server.
const KEY_WAIT_SECONDS: u64 = 10;
/// A cursor that only other people's talk has moved is stored this seldom.
const SECONDS_BETWEEN_IDLE_WRITES: f64 = 60.0;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    since: Option<String>,
    invites: Invites,
    /// Events whose keys have not come, and those behind them in their rooms.
    waiting: Vec<Arrived>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Arrived {
    room: String,
    event: Value,
    /// In seconds since 1970.
    at: u64,
}

impl Matrix {
    pub(super) async fn receive(&self, sink: &dyn Sink) -> Result<Infallible, Closed> {
        let mut attempts = Attempts::new();
        let account = attempts.until_it_works(sink, || self.account()).await;
        // It is the user's and not the login's, so that a new token goes on where a revoked one stopped.
        let name = format!("{}/progress", account.user);
        let (mut progress, mut poll): (Progress, _) =
            (self.stored.get(&name).await.unwrap_or_default(), Duration::ZERO);
        loop {
            // Nothing is confirmed until the next cursor is used, so a round that fails is simply made again.
            let (mut next, mut batch) = match self.round(account, progress.clone(), poll, sink).await {
                Ok(round) => round,
                Err(error) => {
                    attempts.failed(error.cause(), sink).await;
                    poll = Duration::ZERO;
                    continue;
                }
            };
            let groups = sink.groups();
            // A group stays one when all but one person have left it.
            batch.iter_mut().for_each(|inbound| inbound.in_group |= groups.contains(&inbound.address.chat));
            let matters = batch.iter().any(|inbound| inbound.concerns_bot(&groups)) || progress.since.is_none();
            sink.accept(batch).await?;
            let joins_soon = self.follow(&mut next.invites, sink).await;
            let changed = next.invites != progress.invites || next.waiting != progress.waiting;
            if matters
                || changed
                || next.since != progress.since && self.api.pauses.is_due("cursor", SECONDS_BETWEEN_IDLE_WRITES)
            {
                self.stored.write(vec![record(&name, &next)]).await?;
            }
            sink.health(Health::Connected(account.user.clone()));
            poll = if joins_soon || !next.waiting.is_empty() { SHORT_POLL } else { POLL };
            progress = next;
        }
    }

    async fn round(
        &self,
        account: &Account,
        mut progress: Progress,
        poll: Duration,
        sink: &dyn Sink,
    ) -> Result<(Progress, Vec<Inbound>), SendError> {
        let sync = after_pauses(|| self.sync(progress.since.as_deref(), poll)).await?;
        if let Ok(crypto) = &account.crypto {
            crypto.receive(&self.api, &sync).await?;
        }
        invites::note(&mut progress.invites, &sync["rooms"], &account.user, sink).await;
        for room in sync["rooms"]["leave"].as_object().into_iter().flat_map(|rooms| rooms.keys()) {
            self.forget_room(room);
            sink.setup_changed();
        }
        for (room, news) in sync["rooms"]["join"].as_object().into_iter().flatten() {
            // The first sync holds what was said before the bot was set up.
            let Some(since) = &progress.since else { continue };
            let events = self.events_since(room, since, &news["timeline"]).await?;
            let changes_room = |event: &Value| ["m.room.member", "m.room.encryption"].contains(&event["type"].text());
            if events.iter().chain(news["state"]["events"].items()).any(changes_room) {
                self.forget_room(room);
            }
            if events.iter().any(|event| event["state_key"] == account.user) {
                sink.setup_changed();
            }
            let (first, at) = (first_for(&account.user, &events), since_epoch().as_secs());
            let wanted = events.into_iter().skip(first).filter(|event| is_for(&account.user, event));
            progress.waiting.extend(wanted.map(|event| Arrived { room: room.clone(), event, at }));
        }
        progress.since =
            Some(sync["next_batch"].given().ok_or(SendError::NotSent("the homeserver gave no cursor".into()))?);
        let batch = self.read_what_is_ready(account, &mut progress.waiting).await?;
        Ok((progress, batch))
    }

    async fn sync(&self, since: Option<&str>, poll: Duration) -> Result<Value, SendError> {
        let none = json!({"types": []});
        let timeline = json!({"limit": if since.is_some() { 50 } else { 1 }});
        let room = json!({"timeline": timeline, "state": {"lazy_load_members": true}, "ephemeral": none, "account_data": none});
        let filter = json!({"presence": none, "account_data": none, "room": room}).to_string();
        let request = self.api.request(Method::GET, "client/v3", &["sync"]).timeout(poll + POLL_MARGIN);
        self.api
            .send(
                "sync",
                request
                    .query(&[("filter", filter), ("timeout", poll.as_millis().to_string())])
                    .query(&[("since", since)]),
            )
            .await
    }

    /// A timeline that is `limited` lacks its beginning.
    async fn events_since(&self, room: &str, since: &str, timeline: &Value) -> Result<Vec<Value>, SendError> {
        let (mut events, mut from) = (Vec::new(), (timeline["limited"] == true).then(|| since.to_owned()));
        while let Some(start) = from.take() {
            let query = [("dir", "f"), ("from", &start), ("to", timeline["prev_batch"].text()), ("limit", "100")];
            match self.api.get(&["rooms", room, "messages"], &query).await {
                Err(SendError::Permanent(why)) => {
                    tracing::warn!("some of what was sent in {room} while the gateway was away is lost: {why}")
                }
                page => {
                    let page = page?;
                    events.extend_from_slice(page["chunk"].items());
                    from = page["end"].given().filter(|end| *end != start);
                }
            }
        }
        events.extend_from_slice(timeline["events"].items());
        Ok(events)
    }

    async fn read_what_is_ready(
        &self,
        account: &Account,
        waiting: &mut Vec<Arrived>,
    ) -> Result<Vec<Inbound>, SendError> {
        let mut batch = Vec::new();
        for arrived in std::mem::take(waiting) {
            let is_behind = waiting.iter().any(|earlier| earlier.room == arrived.room);
            let decrypted = if is_behind { None } else { self.decrypted(&arrived.room, &arrived.event).await? };
            let key_may_come =
                account.crypto.is_ok() && since_epoch().as_secs().abs_diff(arrived.at) < KEY_WAIT_SECONDS;
            if is_behind || decrypted.is_none() && key_may_come {
                waiting.push(arrived);
                continue;
            }
            let Some(event) = Some(decrypted.unwrap_or(arrived.event)).filter(|event| is_for(&account.user, event))
            else {
                continue;
            };
            match self.read(&arrived.room, &event).await {
                Err(SendError::Permanent(why)) => tracing::warn!("a message in {} cannot be read: {why}", arrived.room),
                inbound => batch.extend(inbound?),
            }
        }
        Ok(batch)
    }
}

/// A room that has just been joined comes with older talk. What was said after the invitation was meant for the bot.
fn first_for(me: &str, events: &[Value]) -> usize {
    let begins = |event: &Value| {
        let before = event["unsigned"]["prev_content"]["membership"].text();
        event["type"] == "m.room.member"
            && event["state_key"] == me
            && match event["content"]["membership"].text() {
                "join" => !["invite", "join"].contains(&before),
                membership => membership == "invite",
            }
    };
    events.iter().rposition(begins).unwrap_or(0)
}
