//! `timezone`, `[budgets]`, `[retention]`, `[store]` and `[log]`.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::tz::TimeZone;

use super::table::{Read, Table};
use crate::model::{Budget, Budgets, Secrets};
use crate::store::Database;

pub(super) const BUDGET_KEYS: &[&str] = &["turns", "tokens", "cost_usd", "period"];
pub(super) const RETENTION_KEYS: &[&str] =
    &["transcript_days", "attachment_days", "seen_days", "usage_days", "audit_days"];
pub(super) const STORE_KEYS: &[&str] = &["sync", "url", "lease_seconds"];
pub(super) const LOG_KEYS: &[&str] = &["format", "level", "message_text"];
const LEVELS: [&str; 4] = ["error", "warn", "info", "debug"];

#[derive(Clone, Copy)]
pub struct Retention {
    pub transcript: SignedDuration,
    pub attachments: SignedDuration,
    pub seen: SignedDuration,
    pub usage: SignedDuration,
    pub audit: SignedDuration,
}

#[derive(Clone)]
pub struct Storage {
    pub sync: bool,
    /// `None` keeps the store in the data folder.
    pub database: Option<Database>,
}

#[derive(Clone, Copy)]
pub struct Log {
    pub json: bool,
    pub level: &'static str,
    pub message_text: bool,
}

pub(super) fn timezone(top: &Table<'_>) -> Read<TimeZone> {
    let Some(name) = top.text("timezone")? else { return Ok(TimeZone::system()) };
    TimeZone::get(&name.replace(' ', "_"))
        .map_err(|_| top.mistake("timezone", "should be a zone that this machine knows, as Europe/Berlin or UTC"))
}

pub(super) fn budgets(table: &Table<'_>) -> Read<Budgets> {
    table.only(&["person", "admin", "people", "conversation"])?;
    let budget = |table: &Table<'_>, more_keys: &[&str]| {
        table.only(&[BUDGET_KEYS, more_keys].concat())?;
        let count = |key| table.number(key, 1..=1_000_000_000_000);
        let (cost_usd, period) = (table.number("cost_usd", 0.0001..=1e9)?, table.choice("period")?.unwrap_or_default());
        Ok(Budget { turns: count("turns")?, tokens: count("tokens")?, cost_usd, period })
    };
    let named = |(name, table): (String, Table<'_>)| {
        let id = table.text("id")?.unwrap_or(name).trim().to_lowercase();
        if id.starts_with('@') {
            return Err(table.mistake("id", "should be the id that /people shows, and no username"));
        }
        Ok((id, budget(&table, &["id"])?))
    };
    Ok(Budgets {
        person: budget(&table.table("person")?, &[])?,
        admin: table.has("admin").then(|| budget(&table.table("admin")?, &[])).transpose()?,
        people: table.named_tables("people")?.into_iter().map(named).collect::<Read<_>>()?,
        conversation: budget(&table.table("conversation")?, &[])?,
    })
}

pub(super) fn retention(table: &Table<'_>) -> Read<Retention> {
    table.only(RETENTION_KEYS)?;
    let days = |key, default| {
        let days: f64 = table.number(key, 0.00001..=36_500.0)?.unwrap_or(default);
        Ok(SignedDuration::from_secs_f64(days * 86_400.0))
    };
    Ok(Retention {
        transcript: days("transcript_days", 365.0)?,
        attachments: days("attachment_days", 90.0)?,
        seen: days("seen_days", 7.0)?,
        usage: days("usage_days", 400.0)?,
        audit: days("audit_days", 400.0)?,
    })
}

pub(super) fn storage(table: &Table<'_>, secrets: &mut Secrets) -> Read<Storage> {
    table.only(STORE_KEYS)?;
    let lease = Duration::from_secs(table.number("lease_seconds", 5..=600)?.unwrap_or(8));
    let parse = |url: String| {
        Database::parse(&url, &table.resolve("."), lease, secrets).map_err(|why| table.mistake("url", why))
    };
    Ok(Storage { sync: table.flag("sync")?.unwrap_or(true), database: table.text("url")?.map(parse).transpose()? })
}

pub(super) fn log(table: &Table<'_>) -> Read<Log> {
    table.only(LOG_KEYS)?;
    Ok(Log {
        json: table.one_of("format", &["text", "json"])? == Some(1),
        level: table.one_of("level", &LEVELS)?.map_or("info", |place| LEVELS[place]),
        message_text: table.flag("message_text")?.unwrap_or(false),
    })
}
