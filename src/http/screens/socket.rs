//! A tab's socket. It says which conversations have changed, and streams the text of the one that the tab shows.
//!
//! It is a WebSocket, since a browser has only six other connections to one host, for all of its tabs.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::future::OptionFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use threadline_channels::to_html;
use tokio::sync::Semaphore;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::time::{interval, sleep, timeout};

use crate::http::auth::Caller;
use crate::http::extract::{Reader, Running};
use crate::http::problem::Problem;
use crate::manager::Subscription;
use crate::model::ConversationId;
use crate::{descriptors, rendering};

/// The page takes a longer silence for a lost connection, and answers each beat.
const HEARTBEAT: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(75);
/// What happens meanwhile goes out in one message.
const SPACING: Duration = Duration::from_millis(40);
const LARGEST_MESSAGE: usize = 4 << 10;
const MOST_SOCKETS: usize = 200;

static ROOM: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(MOST_SOCKETS.min(descriptors::share() / 4)));

/// What a tab says after each message, and when it turns to another chat.
#[derive(Deserialize)]
struct Tab {
    shows: Option<String>,
    /// It is in front of someone.
    looking: bool,
    /// The `sent` of the last message that it got, in microseconds since the socket opened.
    /// An answer can arrive after news that the tab has not seen.
    #[serde(default)]
    heard: u64,
}

pub async fn open(
    State(running): State<Running>,
    Extension(caller): Extension<Caller>,
    reader: Reader,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Problem> {
    let full =
        |_| Problem(StatusCode::SERVICE_UNAVAILABLE, "too_many_tabs", "too many tabs are open; close some".into());
    let (place, changes) = (ROOM.try_acquire().map_err(full)?, running.manager.news.changed.subscribe());
    let upgrade =
        upgrade.max_message_size(LARGEST_MESSAGE).max_frame_size(LARGEST_MESSAGE).read_buffer_size(LARGEST_MESSAGE);
    Ok(upgrade.on_upgrade(async move |socket| {
        let logged_out = OptionFuture::from(caller.login().map(|login| running.logins.clone().ended(login.into())));
        tokio::select! {
            _ = serve(&running, reader, socket, changes) => {}
            Some(()) = logged_out => {}
        }
        drop(place);
    }))
}

async fn serve(
    running: &Running,
    reader: Reader,
    mut socket: WebSocket,
    mut changes: Receiver<ConversationId>,
) -> Option<()> {
    let opened_at = Instant::now();
    let (mut shown, mut beat, mut heard_at) = (None::<(ConversationId, Subscription)>, interval(HEARTBEAT), opened_at);
    loop {
        let moved_on = OptionFuture::from(shown.as_mut().map(|(_, subscription)| subscription.feed.changed()));
        let mut news = tokio::select! {
            message = socket.recv() => {
                heard_at = Instant::now();
                let Message::Text(text) = message?.ok()? else { continue };
                let Tab { shows, looking, heard } = serde_json::from_str(&text).ok()?;
                if looking {
                    let seen_until = opened_at + Duration::from_micros(heard).min(heard_at - opened_at);
                    running.looked_at.send_modify(|at| *at = seen_until.max(*at));
                }
                let wanted = shows.and_then(|id| id.parse::<ConversationId>().ok());
                if wanted.as_ref() == shown.as_ref().map(|(id, _)| id) {
                    continue;
                }
                shown = OptionFuture::from(wanted.map(async |id| (id.clone(), running.manager.subscribe(&id).await))).await;
                json!({})
            }
            first = changes.recv() => json!({"changed": changed(first.ok(), &mut changes)}),
            Some(Ok(())) = moved_on => json!({}),
            _ = beat.tick() => (heard_at.elapsed() < LONGEST_SILENCE).then(|| json!({}))?,
        };
        news["sent"] = json!(opened_at.elapsed().as_micros() as u64);
        if let Some((id, subscription)) = &mut shown {
            news["progress"] = progress(running, reader, id, subscription).await;
        }
        timeout(LONGEST_SILENCE, socket.send(Message::text(news.to_string()))).await.ok()?.ok()?;
        sleep(SPACING).await;
    }
}

/// The ids of all that have changed, or `"all"` if some have been missed.
fn changed(first: Option<ConversationId>, changes: &mut Receiver<ConversationId>) -> Value {
    let (mut missed, mut ids) = (first.is_none(), BTreeSet::from_iter(first));
    for _ in 0..changes.len() {
        match changes.try_recv() {
            Ok(id) => drop(ids.insert(id)),
            Err(TryRecvError::Lagged(_)) => missed = true,
            Err(_) => break,
        }
    }
    if missed { "all".into() } else { json!(ids.iter().map(ConversationId::root).collect::<BTreeSet<_>>()) }
}

async fn progress(running: &Running, reader: Reader, id: &ConversationId, subscription: &mut Subscription) -> Value {
    let feed = subscription.feed.borrow_and_update().clone();
    let Some(progress) = feed.progress else { return Value::Null };
    let text = running.manager.config().secrets.redact_cut_off(if progress.is_recorded { "" } else { &progress.text });
    json!({
        "conversation": id,
        "turn": progress.turn,
        "last_entry": feed.last_entry,
        "activity": reader.words(running, id).activity(&progress.activity),
        "html": rendering::render(&text, to_html).await,
    })
}
