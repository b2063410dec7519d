//! What a channel keeps across restarts.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;

use crate::inbound::Closed;

/// Named texts that belong to one channel, such as cursors and keys.
#[async_trait]
pub trait Storage: Send + Sync {
    /// The names that begin with `prefix`, in order, each with its text.
    async fn read(&self, prefix: &str) -> Vec<(String, String)>;

    /// Returns once all of `changes` are on disk. `None` removes a name.
    async fn write(&self, changes: Vec<(String, Option<String>)>) -> Result<(), Closed>;
}

pub(crate) type Changes = Vec<(String, Option<String>)>;

/// A channel's storage. One that is only being checked or set up has none, and keeps nothing.
#[derive(Clone, Default)]
pub(crate) struct Stored(Arc<OnceLock<Arc<dyn Storage>>>);

impl Stored {
    pub fn attach(&self, storage: Arc<dyn Storage>) {
        self.0.get_or_init(|| storage);
    }

    pub fn is_attached(&self) -> bool {
        self.0.get().is_some()
    }

    /// The names come without `prefix`.
    pub async fn under(&self, prefix: &str) -> Vec<(String, String)> {
        let Some(storage) = self.0.get() else { return Vec::new() };
        let records = storage.read(prefix).await.into_iter();
        records.filter_map(|(name, text)| Some((name.strip_prefix(prefix)?.to_owned(), text))).collect()
    }

    pub async fn get<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        let (_, text) = self.under(name).await.into_iter().find(|(rest, _)| rest.is_empty())?;
        serde_json::from_str(&text).ok()
    }

    pub async fn write(&self, changes: Changes) -> Result<(), Closed> {
        match self.0.get() {
            Some(storage) if !changes.is_empty() => storage.write(changes).await,
            _ => Ok(()),
        }
    }
}

pub(crate) fn record(name: impl Into<String>, value: &impl serde::Serialize) -> (String, Option<String>) {
    (name.into(), Some(serde_json::json!(value).to_string()))
}
