//! Messages and mail from scripts. They take the same path as a chat's.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::auth::Caller;
use super::extract::{Named, Reader, Running, parse};
use super::problem::{Problem, Reply};
use super::views::{Reason, Receipt};
use super::{offers, views};
use crate::manager::DedupKey;
use crate::model::{
    Actor, Choice, CommandNotice, ConversationId, Event, Input, MAX_FILES, Mail, MailOrigin, Mode, Settings, Source,
    TurnId, Verdict, asks_to_stop, snippet,
};
use crate::text::Words;
use axum::Extension;

const LONGEST_KEY: usize = 255;
/// It goes on an agent's command line.
const LARGEST_SCHEMA: usize = 64 << 10;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MessageBody {
    text: String,
    mode: Option<Mode>,
    /// With the mode `steer`, the turn that the message is meant for.
    #[schema(value_type = Option<u64>)]
    expected_turn: Option<Value>,
    settings: Option<SettingsBody>,
    /// A JSON Schema for the answer.
    #[schema(value_type = Option<Object>)]
    output_schema: Option<serde_json::Map<String, Value>>,
    /// The ids of uploads.
    #[serde(default)]
    attachments: Vec<String>,
    /// `text` is a button's command, so an option among several is ticked and not yet the answer.
    #[serde(default)]
    pressed: bool,
    #[serde(default)]
    by_hand: bool,
    /// Its writer has seen no open question, so it answers none.
    #[serde(default)]
    not_an_answer: bool,
    /// What the page's button was made for.
    offer: Option<String>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SettingsBody {
    provider: Option<String>,
    model: Option<String>,
    workspace: Option<String>,
    permissions: Option<String>,
    on_busy: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MailBody {
    text: String,
    from: Option<String>,
    trigger_turn: Option<bool>,
}

fn choice<C: Choice>(key: &str, typed: Option<String>) -> Result<Option<C>, Problem> {
    let wrong = || Problem::invalid(format!("settings.{key} should be one of: {}", C::names().join(", ")));
    typed.map(|typed| C::named(&typed).ok_or_else(wrong)).transpose()
}

/// Sends a message or a command. The verdict comes at once, before any agent work.
#[utoipa::path(
    post, path = "/api/v1/conversations/{id}/messages", operation_id = "send_message",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat gets the first reply.")),
    request_body = MessageBody,
    responses((status = 200, body = Receipt))
)]
pub async fn message(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    Named(id): Named,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Receipt> {
    let body = body?;
    let MessageBody {
        text,
        mode,
        expected_turn,
        settings,
        output_schema,
        attachments: ids,
        pressed,
        by_hand,
        not_an_answer,
        offer,
    } = parse(&body)?;
    let SettingsBody { provider, model, workspace, permissions, on_busy } = settings.unwrap_or_default();
    let settings = Settings {
        provider,
        model,
        workspace,
        permissions: choice("permissions", permissions)?,
        on_busy: choice("on_busy", on_busy)?,
    };
    let output_schema = output_schema.map(Value::Object);
    if output_schema.as_ref().is_some_and(|schema| schema.to_string().len() > LARGEST_SCHEMA) {
        return Err(Problem::invalid("output_schema is over 64 KB"));
    }
    if expected_turn.is_some() && mode != Some(Mode::Steer) {
        return Err(Problem::invalid("expected_turn goes with the mode `steer`"));
    }
    // Quoted or not. Turns count from 1, so anything else matches none.
    let expected_turn =
        expected_turn.map(|turn| turn.as_u64().or_else(|| turn.as_str()?.trim().parse().ok()).unwrap_or(0)).map(TurnId);
    if ids.len() > MAX_FILES {
        return Err(Problem::invalid(format!("a message takes at most {MAX_FILES} attachments")));
    }
    let mut attachments = Vec::new();
    for file in ids {
        let found = running.manager.store.attachment(&id, &file).await;
        attachments
            .push(found.ok_or_else(|| Problem::invalid("an attachment was not uploaded to this conversation"))?.0);
    }
    let source = if pressed { Source::Button(String::new()) } else { Source::Api };
    let input = Input {
        by_hand,
        may_answer: !not_an_answer,
        mode,
        expected_turn,
        settings,
        output_schema,
        attachments,
        source,
        ..Input::new(caller.actor(), text)
    };
    let (dedup, words) = (dedup("message", &headers, &body)?, reader.words(&running, &id));
    if let Some(offer) = offer
        && !offers::is_open(&running.manager.store, &offer).await
    {
        // A repeat gets its first reply, though that press has spent the button.
        let key = dedup.as_ref().map_or("", |dedup| &dedup.key);
        if running.manager.store.seen(&id, key).await.is_none() {
            let reply = words.notice(&CommandNotice::StaleButton.into());
            return Ok(Json(Receipt {
                verdict: "not_submitted",
                reason: Some(Reason::TooLate),
                reply: Some(reply),
                ..Receipt::default()
            }));
        }
    }
    submit(&running, &id, Event::Input(input), dedup, words).await
}

/// Leaves mail for a conversation's next turn.
#[utoipa::path(
    post, path = "/api/v1/conversations/{id}/mail", operation_id = "send_mail",
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat gets the first reply.")),
    request_body = MailBody,
    responses((status = 200, body = Receipt))
)]
pub async fn mail(
    State(running): State<Running>,
    Named(id): Named,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Receipt> {
    let body = body?;
    let MailBody { text, from, trigger_turn } = parse(&body)?;
    // A secret that has been cut in two could no longer be recognised.
    let from = from
        .map(|from| snippet(&running.manager.config().secrets.filter(from), 100))
        .filter(|from| !from.is_empty())
        .unwrap_or("a script".into());
    let origin = MailOrigin { folder: None, from, schedule: None, trigger_turn: trigger_turn.unwrap_or(false) };
    let mail = Mail { text, actor: Actor::Operator, origin };
    submit(&running, &id, Event::Mail(mail), dedup("mail", &headers, &body)?, running.words(&id)).await
}

fn dedup(route: &str, headers: &HeaderMap, body: &[u8]) -> Result<Option<DedupKey>, Problem> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().map(|key| key.trim_matches('"')).filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
    let key = key.ok_or_else(|| Problem::invalid("Idempotency-Key is 1 to 255 ASCII characters"))?;
    // FNV-1a, since the digest is stored and std's hashers may change between releases.
    let canonical = parse::<Value>(body)?.to_string();
    let digest = canonical
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    Ok(Some(DedupKey { key: format!("{route}/{key}"), digest: Some(digest), route: None }))
}

async fn submit(
    running: &Running,
    id: &ConversationId,
    event: Event,
    dedup: Option<DedupKey>,
    words: Words,
) -> Reply<Receipt> {
    if !running.manager.can_reach(id).await {
        return Err(Problem::not_found(format!(
            "{id} is no chat of a configured channel; web:<name> makes a new conversation"
        )));
    }
    // The agent may be what is filling the disk.
    let stops = matches!(&event, Event::Input(input) if asks_to_stop(&input.text));
    let work = async { running.manager.submit(id, event, dedup).await };
    match if stops { running.manager.store.unless_stalled(work).await? } else { running.storing(work).await? } {
        Ok(Some(receipt)) if receipt.verdict == Verdict::Invalid => {
            Err(Problem::invalid(words.reply(&receipt.reply).unwrap_or_default()))
        }
        Ok(Some(receipt)) => Ok(Json(views::receipt(&receipt, words))),
        Ok(None) => Err(Problem::invalid("this Idempotency-Key was used for another request")),
        Err(_) => Err(Problem::stopping()),
    }
}
