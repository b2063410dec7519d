//! `usage --by`, `why` and `drain`.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use threadline_channels::Loose;

use super::client::Client;
use super::inspect::{cell, table};
use super::output::print;
use crate::model::{csv_text, snippet};

const LOOK_EVERY: Duration = Duration::from_millis(250);

pub async fn usage(client: &Client, days: u16, by: &str, as_json: bool, as_csv: bool) -> anyhow::Result<()> {
    let mut usage = client.get(&["usage", by], &[("days", days.to_string())]).await?;
    let texts = |row: &Value| [by, "name"].map(|key| snippet(row[key].text(), 100));
    if as_json {
        return print(&format!("{usage:#}"));
    }
    if as_csv {
        let numbers = ["turns", "input_tokens", "output_tokens", "cost_usd", "duration_ms", "estimated_turns"];
        print(&[&[by, "name"][..], &numbers].concat().join(","))?;
        return usage["rows"].items().iter().try_for_each(|row| {
            let numbers = numbers.map(|key| row[key].as_number().map(ToString::to_string).unwrap_or_default());
            print(&[&texts(row).map(|text| csv_text(&text))[..], &numbers].concat().join(","))
        });
    }
    usage["total"][by] = format!("all, last {days} days").into();
    let row = |row: &Value| {
        let [turns, input, output] = ["turns", "input_tokens", "output_tokens"].map(|key| cell(&row[key]));
        let what = Some(texts(row).join(" ").trim().to_owned()).filter(|what| !what.is_empty());
        let cost = row["cost_usd"].as_f64().map_or("-".into(), |cost| format!("${cost:.4}"));
        [what.unwrap_or("(not recorded)".into()), turns, input, output, cost]
    };
    table(
        [&by.to_uppercase(), "TURNS", "TOKENS IN", "TOKENS OUT", "COST"],
        usage["rows"].items().iter().chain([&usage["total"]]).map(row),
    )
}

pub async fn why(client: &Client, person: String, as_json: bool) -> anyhow::Result<()> {
    let why = client.get(&["why"], &[("person", person)]).await?;
    if as_json { print(&format!("{why:#}")) } else { print(why["text"].text()) }
}

pub async fn drain(client: &Client, cancel: bool) -> anyhow::Result<()> {
    client.send(if cancel { Method::DELETE } else { Method::POST }, &["drain"], &Value::Null).await?;
    if cancel {
        return print("Turns start again.");
    }
    print("No new turn starts, and new messages wait. A restart ends that, and so does `threadline drain --cancel`.")?;
    let mut shown = None;
    loop {
        // The pause also lets a turn be stored that was starting just then.
        tokio::time::sleep(LOOK_EVERY).await;
        let overview = client.get(&["overview"], &[]).await?;
        anyhow::ensure!(overview["drained"] == true, "the drain has been cancelled");
        let line = |one: &Value| {
            let waits = if one["requests"] == 0 { "" } else { ", which waits for an approval" };
            format!("Waiting for {} ({}){waits}", one["conversation"].text(), one["person"].text())
        };
        let (left, awaited): (Vec<_>, Vec<_>) =
            overview["running"].items().iter().partition(|one| one["commands_only"] == true);
        let lines: Vec<_> = awaited.into_iter().map(line).collect();
        if lines.is_empty() {
            for one in left {
                print(&format!("Background commands in {} will end with the gateway.", one["conversation"].text()))?;
            }
            return print("No turn runs any more. The gateway can be stopped.");
        }
        if shown.replace(lines.clone()).as_ref() != Some(&lines) {
            print(&lines.join("\n"))?;
        }
    }
}
