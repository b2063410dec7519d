//! Messages that wait for a channel that the config no longer has.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tokio_stream::StreamExt;
use utoipa::ToSchema;

use crate::config::Config;
use crate::store::Store;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Stranded {
    pub channel: String,
    pub messages: usize,
}

impl fmt::Display for Stranded {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { channel, messages }, one) = (self, self.messages == 1);
        let what = if one { "1 message waits".into() } else { format!("{messages} messages wait") };
        write!(out, "{what} for the channel {channel}, and cannot be sent until there is a [channels.{channel}] again")
    }
}

pub async fn stranded(store: &Store, config: &Config) -> Vec<Stranded> {
    let (mut outbox, mut counts) = (store.outbox(), BTreeMap::new());
    while let Some((id, _)) = outbox.next().await {
        if !config.channels.contains_key(id.channel()) {
            *counts.entry(id.channel().to_owned()).or_default() += 1;
        }
    }
    counts.into_iter().map(|(channel, messages)| Stranded { channel, messages }).collect()
}

pub async fn log_stranded(store: &Store, config: &Config) {
    stranded(store, config).await.iter().for_each(|stranded| tracing::warn!("{stranded}"));
}
