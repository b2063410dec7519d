//! Callbacks that come while the gateway is stopping or reopening the channel. WeCom never sends one again.

use serde_json::Value;

use super::message;
use crate::hook::since_epoch;
use crate::inbound::{Closed, Sink};
use crate::storage::{Stored, record};

const PREFIX: &str = "unread/";

pub(super) async fn keep(stored: &Stored, mut frames: Vec<Value>) {
    frames.retain(|frame| message::read(frame, "").is_some());
    let now = since_epoch().as_nanos();
    let changes = frames.iter().enumerate().map(|(index, frame)| record(format!("{PREFIX}{now}/{index:06}"), frame));
    if stored.write(changes.collect()).await.is_err() {
        tracing::error!(
            "{} messages from WeCom came while the gateway could store nothing, and are lost",
            frames.len()
        );
    }
}

pub(super) async fn hand_on(stored: &Stored, bot_name: &str, sink: &dyn Sink) -> Result<(), Closed> {
    let kept = stored.under(PREFIX).await;
    let frames = kept.iter().filter_map(|(_, frame)| serde_json::from_str(frame).ok());
    sink.accept(frames.filter_map(|frame| message::read(&frame, bot_name)).collect()).await?;
    stored.write(kept.iter().map(|(name, _)| (format!("{PREFIX}{name}"), None)).collect()).await
}
