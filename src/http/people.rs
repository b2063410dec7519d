//! The people who have access: listing them, removing one, and topping up their budget.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Caller;
use super::extract::{Reader, Running};
use super::problem::{Problem, Reply};
use super::views::Said;
use crate::model::{Colleague, ConversationId, Holder, Notice, PeopleAction, Rank, TeamNotice, WEB};

#[derive(Serialize, ToSchema)]
pub struct People {
    people: Vec<Person>,
}

#[derive(Serialize, ToSchema)]
pub struct Person {
    /// The channel, a colon and the id.
    person: String,
    name: String,
    rank: Rank,
    used_at: Option<Timestamp>,
    has_budget: bool,
}

/// The people who have access.
#[utoipa::path(get, path = "/api/v1/people", operation_id = "list_people", responses((status = 200, body = People)))]
pub async fn list(State(Running { manager, .. }): State<Running>) -> Json<People> {
    let (config, now) = (manager.config(), Timestamp::now());
    let mut people = Vec::new();
    for (Colleague { id, name, rank, last_use }, channel) in manager.colleagues(WEB).await {
        let roster = manager.roster(&config, &channel).await;
        let has_budget = config.chats_on(&channel).rules.budgets.of(&Holder::Person(id.clone()), &roster).has_limits();
        let used_at = last_use.and_then(|age| now.checked_sub(age).ok());
        people.push(Person { person: format!("{channel}:{id}"), name, rank, used_at, has_budget });
    }
    Json(People { people })
}

async fn act(running: &Running, caller: &Caller, reader: Reader, action: PeopleAction) -> Reply<Said> {
    let (from, by) = (ConversationId::stored(&format!("{WEB}:")), caller.actor());
    let manager = std::sync::Arc::clone(&running.manager);
    // In a task of its own, so that what has begun also ends.
    let work = async { tokio::spawn(async move { manager.people(&from, action, &by).await }).await };
    let notice =
        running.storing(work).await?.map_err(Problem::internal)?.map_or_else(|notice| notice, |(notice, _)| notice);
    let reply = reader.words_of_gateway(running).notice(&notice);
    match notice {
        Notice::Team(TeamNotice::Removed { .. } | TeamNotice::ToppedUp { .. }) => Ok(Json(Said { reply })),
        _ => Err(Problem::invalid(reply)),
    }
}

/// Ends someone's access.
#[utoipa::path(
    delete, path = "/api/v1/people/{person}", operation_id = "remove_person",
    responses((status = 200, body = Said))
)]
pub async fn remove(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Path(whom): Path<String>,
) -> Reply<Said> {
    act(&running, &caller, reader, PeopleAction::Remove { whom, confirmed: true }).await
}

/// Adds to someone's budget.
#[utoipa::path(
    post, path = "/api/v1/people/{person}/top-ups", operation_id = "top_up",
    responses((status = 200, body = Said))
)]
pub async fn top_up(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Path(whom): Path<String>,
) -> Reply<Said> {
    act(&running, &caller, reader, PeopleAction::TopUp(Holder::Person(whom), None)).await
}
