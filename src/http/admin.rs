//! How the gateway itself is doing.

use axum::Json;
use axum::extract::{Path, State};
use jiff::Timestamp;
use serde_json::{Value, json};
use threadline_channels::{Health, LARGEST_FILE};
use tokio_stream::StreamExt;

use super::extract::{Named, Running};
use super::problem::{Problem, Reply};
use crate::manager::{DedupKey, stranded};
use crate::model::{
    Choice, ConversationId, Event, Language, MAX_MESSAGE_CHARS, Outgoing, OutgoingId, Post, QueueNotice, WEB, clip,
};
use crate::store::Direction;
use crate::text::Words;

const UNDELIVERED_LISTED: usize = 200;

pub async fn gateway(State(running): State<Running>) -> Json<Value> {
    let config = running.manager.config();
    let (provider, menu) = (config.provider_on(WEB), |language| Words::new(language).menu());
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "language": config.chats.words.language.name(),
        "provider": provider.name,
        "provider_kind": provider.identity.kind,
        "largest_file": LARGEST_FILE,
        "longest_message": MAX_MESSAGE_CHARS,
        "commands": {"en": menu(Language::English), "zh": menu(Language::Chinese)},
    }))
}

pub async fn channels(State(running): State<Running>) -> Json<Value> {
    let healths = running.manager.conditions();
    let channels = healths.iter().map(|(name, condition)| {
        let mut view = match &condition.health {
            Some(Health::Connected(account)) => json!({"name": name, "state": "connected", "account": account}),
            Some(Health::Down(why)) => json!({"name": name, "state": "down", "error": why}),
            _ => json!({"name": name, "state": "connecting"}),
        };
        for (name, error) in [("last_error", &condition.last_error), ("send_error", &condition.send_error)] {
            view[name] = error.as_ref().map(|(at, text)| json!({"at": at, "text": text})).into();
        }
        view["problems"] = json!(condition.problems);
        view
    });
    Json(json!({"channels": channels.collect::<Value>()}))
}

pub async fn agents(State(running): State<Running>) -> Json<Value> {
    Json(json!({"agents": running.manager.runtimes.processes(), "max": running.manager.config().pool.max_processes}))
}

/// What a platform has refused, and then what waits for a channel that is gone.
pub async fn undelivered(State(running): State<Running>) -> Json<Value> {
    let (store, config) = (&running.manager.store, running.manager.config());
    let view = |id: &ConversationId, number: OutgoingId, outgoing: &Outgoing, at: Timestamp, reason: &str| {
        let text = match outgoing {
            Outgoing::Post(Post { body, .. }) | Outgoing::Revise { body, .. } => running.words(id).body(body),
            Outgoing::File(file) => file.name.as_str().into(),
            Outgoing::React { .. } => running.words(id).notice(&QueueNotice::Steered.into()).into(),
            Outgoing::RemoveButtons { message } => message.into(),
        };
        json!({"conversation": id.as_str(), "number": number, "at": at, "reason": reason, "text": clip(&text, 300)})
    };
    let refused = store.set_aside().map(|(id, number, item)| view(&id, number, &item.outgoing, item.at, &item.reason));
    let mut items: Vec<_> = refused.take(UNDELIVERED_LISTED).collect().await;
    let mut waiting =
        store.outbox().filter(|(id, _)| !config.channels.contains_key(id.channel())).take(UNDELIVERED_LISTED);
    while let Some((id, number)) = waiting.next().await {
        let Some((_, outgoing)) = store.next_outgoing(&id, number, number).await else { continue };
        let newest = store.transcript(&id, .., Direction::Backwards).next().await;
        items.push(view(
            &id,
            number,
            &outgoing,
            newest.map_or_else(Timestamp::now, |entry| entry.at),
            &no_channel(&id),
        ));
    }
    Json(json!({"undelivered": items, "stranded": stranded(store, &config).await}))
}

fn no_channel(id: &ConversationId) -> String {
    format!("there is no [channels.{}] in the config; once there is, this is sent", id.channel())
}

pub async fn resend(
    State(running): State<Running>,
    Named(id): Named,
    Path((_, number)): Path<(String, OutgoingId)>,
) -> Reply {
    let waits = running.manager.store.next_outgoing(&id, number, number).await.is_some();
    if waits && !running.manager.config().channels.contains_key(id.channel()) {
        return Err(Problem::invalid(no_channel(&id)));
    }
    let item = running.manager.store.set_aside().filter(|item| (&item.0, item.1) == (&id, number)).next().await;
    let (.., item) = item.ok_or_else(|| Problem::not_found("nothing of that number is set aside"))?;
    let dedup = DedupKey { key: format!("resend/{number}"), digest: None, route: None };
    running
        .manager
        .submit(&id, Event::Resend(number, item.outgoing), Some(dedup))
        .await
        .map_err(|_| Problem::stopping())?;
    Ok(Json(json!({})))
}
