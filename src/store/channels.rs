//! What each channel's adapter keeps in the store.

use std::sync::Arc;

use async_trait::async_trait;
use threadline_channels::{Closed, Storage};
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::Direction;
use super::handle::Store;
use super::keys::{self, Kind};

struct OfChannel {
    store: Store,
    channel: String,
}

impl Store {
    pub fn of_channel(&self, channel: &str) -> Arc<dyn Storage> {
        Arc::new(OfChannel { store: self.clone(), channel: channel.into() })
    }
}

#[async_trait]
impl Storage for OfChannel {
    async fn read(&self, prefix: &str) -> Vec<(String, String)> {
        let records =
            self.store.scan(keys::beginning_with(Kind::OfChannel, &self.channel, prefix), Direction::Forwards);
        self.store.decoded(records, |key, text| (keys::tail(key), text)).collect().await
    }

    async fn write(&self, changes: Vec<(String, Option<String>)>) -> Result<(), Closed> {
        let mut batch = Batch::default();
        for (name, text) in changes {
            batch.set(keys::named(Kind::OfChannel, &self.channel, &name), text);
        }
        self.store.unless_stalled(self.store.commit(batch)).await.map_err(|_| Closed)
    }
}
