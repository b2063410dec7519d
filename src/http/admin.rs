//! How the gateway itself is doing.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use jiff::Timestamp;
use serde::Serialize;
use threadline_channels::{Health, LARGEST_FILE};
use tokio_stream::StreamExt;
use utoipa::ToSchema;

use super::extract::{Named, Running};
use super::problem::{Problem, Reply};
use super::views::Done;
use crate::manager::{DedupKey, Stranded, stranded};
use crate::model::{
    Choice, ConversationId, Event, Language, MAX_MESSAGE_CHARS, Outgoing, OutgoingId, Post, QueueNotice, WEB, clip,
};
use crate::runtime::ProcessView;
use crate::store::Direction;
use crate::text::Words;

const UNDELIVERED_LISTED: usize = 200;

#[derive(Serialize, ToSchema)]
pub struct Gateway {
    version: &'static str,
    language: &'static str,
    provider: String,
    provider_kind: String,
    /// In bytes.
    largest_file: usize,
    /// In characters.
    longest_message: usize,
    /// By language, each command's name and what it does.
    commands: BTreeMap<String, Vec<[String; 2]>>,
}

/// The version, default provider, limits and commands.
#[utoipa::path(get, path = "/api/v1/gateway", operation_id = "get_gateway", responses((status = 200, body = Gateway)))]
pub async fn gateway(State(running): State<Running>) -> Json<Gateway> {
    let config = running.manager.config();
    let menu = |language| Words::new(language).menu().into_iter().map(Into::into).collect();
    let provider = config.provider_on(WEB);
    Json(Gateway {
        version: env!("CARGO_PKG_VERSION"),
        language: config.chats.words.language.name(),
        provider: provider.name.clone(),
        provider_kind: provider.identity.kind.clone(),
        largest_file: LARGEST_FILE,
        longest_message: MAX_MESSAGE_CHARS,
        commands: [("en".into(), menu(Language::English)), ("zh".into(), menu(Language::Chinese))].into(),
    })
}

#[derive(Serialize, ToSchema)]
pub struct Channels {
    channels: Vec<Channel>,
}

#[derive(Serialize, ToSchema)]
pub struct Channel {
    name: String,
    /// `connecting`, `connected` or `down`.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    last_error: Option<DatedError>,
    send_error: Option<DatedError>,
    /// What is wrong with its set-up on the platform.
    problems: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct DatedError {
    at: Timestamp,
    text: String,
}

/// Each channel's state.
#[utoipa::path(
    get, path = "/api/v1/channels", operation_id = "list_channels",
    responses((status = 200, body = Channels))
)]
pub async fn channels(State(running): State<Running>) -> Json<Channels> {
    let channels = running.manager.conditions().into_iter().map(|(name, condition)| {
        let (state, account, error) = match condition.health {
            Some(Health::Connected(account)) => ("connected", Some(account), None),
            Some(Health::Down(why)) => ("down", None, Some(why)),
            _ => ("connecting", None, None),
        };
        let [last_error, send_error] =
            [condition.last_error, condition.send_error].map(|error| error.map(|(at, text)| DatedError { at, text }));
        Channel { name, state, account, error, last_error, send_error, problems: condition.problems }
    });
    Json(Channels { channels: channels.collect() })
}

#[derive(Serialize, ToSchema)]
pub struct Agents {
    agents: Vec<ProcessView>,
    max: usize,
}

/// The agents' processes.
#[utoipa::path(get, path = "/api/v1/agents", operation_id = "list_agents", responses((status = 200, body = Agents)))]
pub async fn agents(State(running): State<Running>) -> Json<Agents> {
    Json(Agents { agents: running.manager.runtimes.processes(), max: running.manager.config().pool.max_processes })
}

#[derive(Serialize, ToSchema)]
pub struct Undelivered {
    undelivered: Vec<UndeliveredMessage>,
    stranded: Vec<Stranded>,
}

#[derive(Serialize, ToSchema)]
pub struct UndeliveredMessage {
    conversation: String,
    number: u64,
    at: Timestamp,
    reason: String,
    text: String,
}

/// What a platform has refused, and then what waits for a channel that is gone.
#[utoipa::path(
    get, path = "/api/v1/undelivered", operation_id = "list_undelivered",
    responses((status = 200, body = Undelivered))
)]
pub async fn undelivered(State(running): State<Running>) -> Json<Undelivered> {
    let (store, config) = (&running.manager.store, running.manager.config());
    let view = |id: &ConversationId, number: OutgoingId, outgoing: &Outgoing, at: Timestamp, reason: &str| {
        let text = match outgoing {
            Outgoing::Post(Post { body, .. }) | Outgoing::Revise { body, .. } => running.words(id).body(body),
            Outgoing::File(file) => file.name.as_str().into(),
            Outgoing::React { .. } => running.words(id).notice(&QueueNotice::Steered.into()).into(),
            Outgoing::RemoveButtons { message } => message.into(),
        };
        UndeliveredMessage {
            conversation: id.to_string(),
            number: number.0,
            at,
            reason: reason.into(),
            text: clip(&text, 300),
        }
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
    Json(Undelivered { undelivered: items, stranded: stranded(store, &config).await })
}

fn no_channel(id: &ConversationId) -> String {
    format!("there is no [channels.{}] in the config; once there is, this is sent", id.channel())
}

/// Sends a refused message again.
#[utoipa::path(
    post, path = "/api/v1/conversations/{id}/undelivered/{number}/retry", operation_id = "resend",
    responses((status = 200, body = Done))
)]
pub async fn resend(
    State(running): State<Running>,
    Named(id): Named,
    Path((_, number)): Path<(String, OutgoingId)>,
) -> Reply<Done> {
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
    Ok(Json(Done {}))
}
