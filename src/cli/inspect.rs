//! The listings.

use serde_json::{Value, json};
use threadline_channels::Loose;

use super::client::Client;
use super::output::print;
use crate::config::Config;
use crate::manager::Stranded;
use crate::model::{ConversationId, snippet};

/// A value as a table shows it.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::String(_) | Value::Null => "-".into(),
        other => other.to_string(),
    }
}

pub(super) fn minute(time: &Value) -> String {
    cell(time).chars().take("2026-01-01T00:00".len()).collect::<String>().replace('T', " ")
}

pub(super) fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> anyhow::Result<()> {
    let rows: Vec<_> = [head.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        print(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end())
    })
}

async fn all_pages(client: &Client, route: &[&str], name: &str) -> anyhow::Result<Vec<Value>> {
    let (mut items, mut query) = (Vec::new(), Vec::new());
    loop {
        let mut page = client.get(route, &query).await?;
        items.append(page[name].as_array_mut().unwrap_or(&mut Vec::new()));
        if page["next"].is_null() {
            return Ok(items);
        }
        query = vec![("after", cell(&page["next"]))];
    }
}

pub async fn conversations(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let conversations = all_pages(client, &["conversations"], "conversations").await?;
    if as_json {
        return print(&format!("{:#}", json!({"conversations": conversations})));
    }
    let row = |view: &Value| {
        let (session, queued) = (&view["session"], view["queue"].as_array().map_or(0, Vec::len));
        let turn = view["turn"]["stage"].as_str().unwrap_or("idle").to_owned();
        [
            cell(&view["id"]),
            cell(&session["id"]),
            cell(&session["provider"]),
            turn,
            queued.to_string(),
            minute(&view["updated_at"]),
            cell(&session["title"]),
        ]
    };
    table(
        ["CONVERSATION", "SESSION", "PROVIDER", "TURN", "QUEUED", "UPDATED (UTC)", "TITLE"],
        conversations.iter().map(row),
    )
}

pub async fn transcript(client: &Client, id: &ConversationId, as_json: bool) -> anyhow::Result<()> {
    let entries = all_pages(client, &["conversations", id.as_str(), "transcript"], "entries").await?;
    if as_json {
        return print(&format!("{:#}", json!({"entries": entries})));
    }
    // Indented, so that no text can pass for an entry of its own.
    let line = |entry: &Value| {
        let sender = Some(&entry["sender"]).filter(|sender| sender.is_object() && sender["id"] != "api");
        let sender: String = sender
            .map(|sender| format!(" ({}, id {})", snippet(sender["name"].text(), 64), sender["id"].text()))
            .unwrap_or_default();
        format!(
            "{} {}{sender}: {}",
            minute(&entry["at"]),
            cell(&entry["role"]),
            cell(&entry["text"]).replace('\n', "\n    ")
        )
    };
    entries.iter().try_for_each(|entry| print(&line(entry)))
}

pub async fn usage(client: &Client, days: u16, as_json: bool) -> anyhow::Result<()> {
    let mut usage = client.get(&["usage"], &[("days", days.to_string())]).await?;
    if as_json {
        return print(&format!("{usage:#}"));
    }
    usage["total"]["conversation"] = format!("all, last {days} days").into();
    let row = |row: &Value| {
        let [id, provider, model, turns, input, output] =
            ["conversation", "provider", "model", "turns", "input_tokens", "output_tokens"].map(|key| cell(&row[key]));
        let cost = row["cost_usd"].as_f64().map_or("-".into(), |cost| format!("${cost:.4}"));
        [
            id,
            provider,
            model,
            turns,
            input,
            output,
            cost,
            format!("{:.1} s", row["duration_ms"].as_f64().unwrap_or(0.0) / 1000.0),
        ]
    };
    let rows = usage["rows"].as_array().into_iter().flatten().chain([&usage["total"]]);
    table(["CONVERSATION", "PROVIDER", "MODEL", "TURNS", "TOKENS IN", "TOKENS OUT", "COST", "TIME"], rows.map(row))
}

/// The items under `name`, with a column for each of `keys`.
fn listing<const N: usize>(body: &Value, name: &str, keys: [&str; N]) -> anyhow::Result<()> {
    let shown = |item: &Value, key| {
        if key == "at" {
            minute(&item[key])
        } else {
            snippet(&cell(&item[key]), if key == "detail" { usize::MAX } else { 200 })
        }
    };
    let head = keys.map(|key| if key == "at" { "AT (UTC)".into() } else { key.to_uppercase() });
    table(head.each_ref().map(String::as_str), body[name].items().iter().map(|item| keys.map(|key| shown(item, key))))
}

pub async fn audit(client: &Client, days: u16, as_json: bool) -> anyhow::Result<()> {
    let audit = client.get(&["audit"], &[("days", days.to_string())]).await?;
    if as_json {
        print(&format!("{audit:#}"))
    } else {
        listing(&audit, "audit", ["at", "by", "action", "conversation", "detail"])
    }
}

pub async fn pairing(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let pairing = client.get(&["pairing"], &[]).await?;
    if as_json {
        return print(&format!("{pairing:#}"));
    }
    print("Waiting; `pair CODE` lets one in")?;
    listing(&pairing, "waiting", ["code", "channel", "id", "at", "name"])?;
    print("\nPaired; `pair revoke ID` shuts one out")?;
    listing(&pairing, "paired", ["channel", "id", "at", "name"])
}

pub async fn drifts(config: Config) -> anyhow::Result<()> {
    let file: Vec<_> = config.path.iter().map(|path| ("file", path.display().to_string())).collect();
    if !config.has_store() {
        return print(&format!("\nThere is no store in {}, so nothing was compared.", config.data_dir.display()));
    }
    Client::with_store(config, async |client| print_drifts(&client.get(&["config", "drifts"], &file).await?)).await
}

fn print_drifts(drifts: &Value) -> anyhow::Result<()> {
    let stranded: Vec<Stranded> = serde_json::from_value(drifts["stranded"].clone()).unwrap_or_default();
    stranded.iter().try_for_each(|stranded| print(&format!("Warning    {stranded}")))?;
    if drifts["drifts"].items().is_empty() {
        return print("\nNo conversation would drift.");
    }
    print("\nThe next message in each of these would start a new session:")?;
    listing(drifts, "drifts", ["conversation", "changes"])
}
