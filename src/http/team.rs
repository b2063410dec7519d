//! The routes for running a team.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::{Reader, Running};
use super::problem::{Problem, Reply};
use super::read::Period;
use super::views;
use crate::model::{Choice, ConversationId, Grouping, Notice, TeamNotice, UsageRow, WEB};
use crate::text::speaker;

pub async fn usage(
    State(running): State<Running>,
    Path(by): Path<String>,
    query: Result<Query<Period>, QueryRejection>,
) -> Reply {
    let by = Grouping::named(&by).ok_or_else(|| Problem::not_found("usage is by person, project or model"))?;
    let (days, since) = query?.since();
    let rows: Vec<_> =
        running.manager.usage_by(WEB, since, &[by]).await.into_iter().flat_map(|(_, rows)| rows).collect();
    let view = |UsageRow { key, name, totals, estimated }: &UsageRow| {
        let mut row = views::totals(totals);
        (row[by.name()], row["estimated_turns"]) = (key.as_str().into(), (*estimated).into());
        if by == Grouping::Person {
            row["name"] = name.as_str().into();
        }
        row
    };
    let total = views::totals(&rows.iter().map(|row| row.totals).sum());
    Ok(Json(json!({"days": days, "rows": rows.iter().map(view).collect::<Value>(), "total": total})))
}

#[derive(Deserialize)]
pub struct Who {
    person: String,
}

pub async fn why(State(running): State<Running>, reader: Reader, query: Result<Query<Who>, QueryRejection>) -> Reply {
    let typed = Some(query?.0.person)
        .filter(|typed| !typed.trim().is_empty())
        .ok_or_else(|| Problem::invalid("`person` is empty"))?;
    let notice = running.manager.why(WEB, &typed).await;
    let text = reader.words_of_gateway(&running).notice(&Notice::from(notice.clone()));
    let TeamNotice::Why { who, rank, traces } = notice else { return Err(Problem::not_found(text)) };
    let messages = traces.iter().map(
        |(_, trace)| json!({"at": trace.at, "conversation": trace.chat, "fate": trace.fate, "times": trace.times}),
    );
    Ok(Json(json!({"id": who.person_id(), "rank": rank, "messages": messages.collect::<Value>(), "text": text})))
}

pub async fn overview(State(running): State<Running>) -> Json<Value> {
    let overview = running.manager.overview(WEB).await;
    let work = overview.running.iter().map(|one| {
        let person = speaker(one.actor.principal());
        json!({
            "conversation": one.chat,
            "person": person,
            "project": one.project,
            "seconds": one.seconds,
            "requests": one.requests,
            "commands_only": one.commands_only,
        })
    });
    let troubles = |all: &[(String, String)]| {
        all.iter().map(|(name, error)| json!({"name": name, "error": error})).collect::<Value>()
    };
    let counts = |all: &[(ConversationId, usize)]| {
        all.iter().map(|(chat, count)| json!({"conversation": chat, "messages": count})).collect::<Value>()
    };
    Json(json!({
        "version": overview.version,
        "drained": overview.drained,
        "running": work.collect::<Value>(),
        "channels": troubles(&overview.channels),
        "providers": troubles(&overview.providers),
        "queued": counts(&overview.queued),
        "undelivered": counts(&overview.undelivered),
    }))
}

pub async fn drain(State(running): State<Running>) -> Json<Value> {
    running.manager.set_drained(true).await;
    overview(State(running)).await
}

pub async fn resume(State(running): State<Running>) -> Json<Value> {
    running.manager.set_drained(false).await;
    overview(State(running)).await
}
