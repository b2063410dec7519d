//! The people who have access: listing them, removing one, and topping up their budget.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::auth::Caller;
use super::extract::{Reader, Running};
use super::problem::{Problem, Reply};
use crate::model::{Colleague, ConversationId, Holder, Notice, PeopleAction, TeamNotice, WEB};

pub async fn list(State(Running { manager, .. }): State<Running>) -> Json<Value> {
    let (config, now) = (manager.config(), jiff::Timestamp::now());
    let mut people = Vec::new();
    for (Colleague { id, name, rank, last_use }, channel) in manager.colleagues(WEB).await {
        let roster = manager.roster(&config, &channel).await;
        let has_budget = config.chats_on(&channel).rules.budgets.of(&Holder::Person(id.clone()), &roster).has_limits();
        people.push(json!({
            "person": format!("{channel}:{id}"),
            "name": name,
            "rank": rank,
            "used_at": last_use.and_then(|age| now.checked_sub(age).ok()),
            "has_budget": has_budget,
        }));
    }
    Json(json!({"people": people}))
}

async fn act(running: &Running, caller: &Caller, reader: Reader, action: PeopleAction) -> Reply {
    let (from, by) = (ConversationId::stored(&format!("{WEB}:")), caller.actor());
    let manager = std::sync::Arc::clone(&running.manager);
    // In a task of its own, so that what has begun also ends.
    let work = async { tokio::spawn(async move { manager.people(&from, action, &by).await }).await };
    let notice =
        running.storing(work).await?.map_err(Problem::internal)?.map_or_else(|notice| notice, |(notice, _)| notice);
    let reply = reader.words_of_gateway(running).notice(&notice);
    match notice {
        Notice::Team(TeamNotice::Removed { .. } | TeamNotice::ToppedUp { .. }) => Ok(Json(json!({"reply": reply}))),
        _ => Err(Problem::invalid(reply)),
    }
}

pub async fn remove(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Path(whom): Path<String>,
) -> Reply {
    act(&running, &caller, reader, PeopleAction::Remove { whom, confirmed: true }).await
}

pub async fn top_up(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Path(whom): Path<String>,
) -> Reply {
    act(&running, &caller, reader, PeopleAction::TopUp(Holder::Person(whom), None)).await
}
