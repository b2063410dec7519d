//! The routes for running a team.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Reader, Running};
use super::problem::{Problem, Reply};
use super::read::Period;
use super::views;
use crate::model::{Choice, ConversationId, Grouping, MessageFate, Notice, Rank, TeamNotice, Trace, UsageRow, WEB};
use crate::text::speaker;

#[derive(Serialize, ToSchema)]
pub struct GroupedUsage {
    days: u16,
    rows: Vec<GroupUsage>,
    total: views::Totals,
}

/// It has the one field that the usage is grouped by, and a person has a `name` too.
#[derive(Serialize, ToSchema)]
pub struct GroupUsage {
    #[serde(skip_serializing_if = "Option::is_none")]
    person: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    /// The turns whose tokens were estimated.
    estimated_turns: u64,
    #[serde(flatten)]
    totals: views::Totals,
}

/// Usage by person, project or model.
#[utoipa::path(
    get, path = "/api/v1/usage/{by}", operation_id = "get_usage_by",
    params(Period),
    responses((status = 200, body = GroupedUsage))
)]
pub async fn usage(
    State(running): State<Running>,
    Path(by): Path<String>,
    query: Result<Query<Period>, QueryRejection>,
) -> Reply<GroupedUsage> {
    let by = Grouping::named(&by).ok_or_else(|| Problem::not_found("usage is by person, project or model"))?;
    let (days, since) = query?.since();
    let rows: Vec<_> =
        running.manager.usage_by(WEB, since, &[by]).await.into_iter().flat_map(|(_, rows)| rows).collect();
    let view = |UsageRow { key, name, totals, estimated }: &UsageRow| {
        let only_by = |grouping, text: &String| (by == grouping).then(|| text.clone());
        GroupUsage {
            person: only_by(Grouping::Person, key),
            name: only_by(Grouping::Person, name),
            project: only_by(Grouping::Project, key),
            model: only_by(Grouping::Model, key),
            estimated_turns: *estimated,
            totals: views::totals(totals),
        }
    };
    let total = views::totals(&rows.iter().map(|row| row.totals).sum());
    Ok(Json(GroupedUsage { days, rows: rows.iter().map(view).collect(), total }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Who {
    person: String,
}

#[derive(Serialize, ToSchema)]
pub struct Why {
    id: Option<String>,
    rank: Rank,
    messages: Vec<TracedMessage>,
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct TracedMessage {
    at: Timestamp,
    conversation: String,
    fate: MessageFate,
    times: u32,
}

/// What became of someone's recent messages.
#[utoipa::path(get, path = "/api/v1/why", operation_id = "why", params(Who), responses((status = 200, body = Why)))]
pub async fn why(
    State(running): State<Running>,
    reader: Reader,
    query: Result<Query<Who>, QueryRejection>,
) -> Reply<Why> {
    let typed = Some(query?.0.person)
        .filter(|typed| !typed.trim().is_empty())
        .ok_or_else(|| Problem::invalid("`person` is empty"))?;
    let notice = running.manager.why(WEB, &typed).await;
    let text = reader.words_of_gateway(&running).notice(&Notice::from(notice.clone()));
    let TeamNotice::Why { who, rank, traces } = notice else { return Err(Problem::not_found(text)) };
    let message =
        |(_, Trace { at, chat, fate, times, .. })| TracedMessage { at, conversation: chat.to_string(), fate, times };
    Ok(Json(Why {
        id: who.person_id().map(Into::into),
        rank,
        messages: traces.into_iter().map(message).collect(),
        text,
    }))
}

#[derive(Serialize, ToSchema)]
pub struct Overview {
    version: String,
    drained: bool,
    running: Vec<RunningTurn>,
    channels: Vec<Trouble>,
    providers: Vec<Trouble>,
    queued: Vec<MessageCount>,
    undelivered: Vec<MessageCount>,
}

#[derive(Serialize, ToSchema)]
pub struct RunningTurn {
    conversation: String,
    person: String,
    project: String,
    seconds: i64,
    requests: usize,
    commands_only: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Trouble {
    name: String,
    error: String,
}

#[derive(Serialize, ToSchema)]
pub struct MessageCount {
    conversation: String,
    messages: usize,
}

/// What runs, waits and fails.
#[utoipa::path(
    get, path = "/api/v1/overview", operation_id = "get_overview",
    responses((status = 200, body = Overview))
)]
pub async fn overview(State(running): State<Running>) -> Json<Overview> {
    let overview = running.manager.overview(WEB).await;
    let work = overview.running.into_iter().map(|one| RunningTurn {
        conversation: one.chat.to_string(),
        person: speaker(one.actor.principal()),
        project: one.project,
        seconds: one.seconds,
        requests: one.requests,
        commands_only: one.commands_only,
    });
    let troubles = |all: Vec<_>| all.into_iter().map(|(name, error)| Trouble { name, error }).collect();
    let counts = |all: Vec<(ConversationId, usize)>| {
        all.into_iter().map(|(chat, messages)| MessageCount { conversation: chat.to_string(), messages }).collect()
    };
    Json(Overview {
        version: overview.version,
        drained: overview.drained,
        running: work.collect(),
        channels: troubles(overview.channels),
        providers: troubles(overview.providers),
        queued: counts(overview.queued),
        undelivered: counts(overview.undelivered),
    })
}

/// Holds new turns back.
#[utoipa::path(post, path = "/api/v1/drain", operation_id = "drain", responses((status = 200, body = Overview)))]
pub async fn drain(State(running): State<Running>) -> Json<Overview> {
    running.manager.set_drained(true).await;
    overview(State(running)).await
}

/// Lets turns start again.
#[utoipa::path(delete, path = "/api/v1/drain", operation_id = "end_drain", responses((status = 200, body = Overview)))]
pub async fn resume(State(running): State<Running>) -> Json<Overview> {
    running.manager.set_drained(false).await;
    overview(State(running)).await
}
