//! The store: typed reads, and one atomic commit, over an engine that holds JSON records.

mod attachments;
pub mod backup;
mod batch;
mod channels;
mod damage;
mod embedded;
mod engine;
mod erasure;
mod failure;
mod folder;
mod handle;
mod json;
mod keys;
mod leadership;
mod migrations;
mod page;
mod people;
mod postgres;
mod reads;
mod records;
mod removal;
mod restore;
mod salvage;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

pub use self::batch::Batch;
pub use self::damage::{Damage, REPORT, set_aside_folders};
pub use self::engine::Direction;
pub use self::erasure::Copies;
use self::folder::Format;
pub use self::folder::{API_TOKEN, OpenError, is_in_use};
pub use self::handle::{Store, blocking, count};
pub use self::leadership::Candidate;
pub use self::people::Payer;
pub use self::postgres::Database;
pub use self::records::Seen;
pub use self::removal::Cutoffs;
pub use self::restore::{Restored, restore};
use crate::disk::RealDisk;

impl Store {
    /// A store of an earlier format is migrated first, and an erasure that was cut off is finished.
    pub async fn open(data_dir: &Path) -> Result<Self, OpenError> {
        let ((lock, format), failed) = (folder::claim(data_dir)?, |error| OpenError::Io(data_dir.into(), error));
        let store = match format {
            Format::One => migrations::migrate(data_dir, lock)
                .await
                .map_err(|error| OpenError::Migration(data_dir.into(), error))?,
            Format::Two => Self::open_on(Arc::new(RealDisk), data_dir, lock).await.map_err(failed)?,
        };
        migrations::remove_format_1(data_dir).map_err(failed)?;
        let store = store.salted().await.map_err(failed)?;
        store.finish_erasures().await.map_err(failed)?;
        Ok(store)
    }
}
