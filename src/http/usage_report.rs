//! Usage in every grouping from one pass over the ledger, so that all of its totals agree.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::Running;
use super::problem::{Problem, Reply, off_the_workers};
use super::read::Period;
use super::views;
use crate::manager::{Manager, group_of};
use crate::model::{Choice, Grouping, LedgerRow, Totals, csv_text};
use crate::store::blocking;

/// Each group of a grouping, by its key, with its name.
type Groups = BTreeMap<String, (String, Totals)>;

/// It blocks.
fn rows(manager: &Manager, since: Timestamp) -> impl Iterator<Item = ([(&'static str, String, String); 5], LedgerRow)> {
    let zone = manager.config().chats.rules.timezone.clone();
    blocking(manager.store.ledger(since)).map(move |(id, row)| {
        let group = |by: Grouping| {
            let (key, name) = group_of(by, &id, &row);
            (by.name(), key, name)
        };
        let day = ("day", zone.to_datetime(row.ended_at).date().to_string(), String::new());
        let conversation = ("conversation", id.root().to_string(), String::new());
        ([day, group(Grouping::Person), conversation, group(Grouping::Project), group(Grouping::Model)], row)
    })
}

#[derive(Serialize, ToSchema)]
pub struct UsageReport {
    days: u16,
    first_day: String,
    last_day: String,
    /// Under `day`, `person`, `conversation`, `project` and `model`.
    by: BTreeMap<String, Vec<ReportRow>>,
    total: views::Totals,
}

#[derive(Serialize, ToSchema)]
pub struct ReportRow {
    key: String,
    name: String,
    #[serde(flatten)]
    totals: views::Totals,
}

/// Usage in every grouping at once.
#[utoipa::path(
    get, path = "/api/v1/usage-report", operation_id = "get_usage_report",
    params(Period),
    responses((status = 200, body = UsageReport))
)]
pub async fn as_json(
    State(Running { manager, .. }): State<Running>,
    query: Result<Query<Period>, QueryRejection>,
) -> Reply<UsageReport> {
    let (days, since) = query?.since();
    off_the_workers(move || {
        let (mut groupings, mut total) = (BTreeMap::<_, Groups>::new(), Totals::default());
        for (groups, row) in rows(&manager, since) {
            total += row.totals;
            for (by, key, name) in groups {
                let group = groupings.entry(by).or_default().entry(key).or_default();
                group.0 = name;
                group.1 += row.totals;
            }
        }
        let row = |(key, (name, totals))| ReportRow { key, name, totals: views::totals(&totals) };
        let by = groupings.into_iter().map(|(by, groups)| (by.into(), groups.into_iter().map(row).collect())).collect();
        let date = |time| manager.config().chats.rules.timezone.to_datetime(time).date().to_string();
        let (first_day, last_day) = (date(since), date(Timestamp::now()));
        Ok(Json(UsageReport { days, first_day, last_day, by, total: views::totals(&total) }))
    })
    .await
}

/// Usage for a spreadsheet.
///
/// A row for each day, person, conversation, project and model that go together, so a spreadsheet can sum any of them.
#[utoipa::path(
    get, path = "/api/v1/usage-report.csv", operation_id = "get_usage_csv",
    params(Period),
    responses((status = 200, body = String, content_type = "text/csv"))
)]
pub async fn as_csv(
    State(Running { manager, .. }): State<Running>,
    query: Result<Query<Period>, QueryRejection>,
) -> Result<impl IntoResponse, Problem> {
    let (_, since) = query?.since();
    let write = move || {
        let mut sums = BTreeMap::<_, Totals>::new();
        for ([day, person, conversation, project, model], row) in rows(&manager, since) {
            *sums.entry([day.1, person.1, person.2, conversation.1, project.1, model.1]).or_default() += row.totals;
        }
        let line = |(texts, Totals { turns, millis, usage }): ([String; 6], Totals)| {
            let (texts, cost) =
                (texts.map(|text| csv_text(&text)).join(","), usage.cost_usd.map(|cost| cost.to_string()));
            format!(
                "{texts},{turns},{},{},{},{millis}\r\n",
                usage.input_tokens,
                usage.output_tokens,
                cost.unwrap_or_default()
            )
        };
        // Without the mark, Excel would garble Chinese names.
        let head = "\u{feff}day,person,name,conversation,project,model,turns,input_tokens,output_tokens,cost_usd,duration_ms\r\n";
        [head.into()].into_iter().chain(sums.into_iter().map(line)).collect::<String>()
    };
    let headers = [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, "attachment; filename=usage.csv")];
    Ok((headers, tokio::task::spawn_blocking(write).await.map_err(Problem::internal)?))
}
