//! The embedded store: JSON records in one sled tree, behind a journal. No other module names sled.

pub mod backup;
mod batch;
mod engine;
mod failure;
mod folder;
mod handle;
mod journal;
mod keys;
mod migrations;
mod people;
mod reads;
mod records;
mod removal;
mod restore;
mod tree;

use std::path::Path;

pub use self::batch::Batch;
pub use self::engine::Direction;
pub use self::folder::is_in_use;
use self::folder::{Format, OpenError};
pub use self::handle::{Store, blocking, count};
pub use self::migrations::BACKUP_BEFORE;
pub use self::people::Payer;
pub use self::records::Seen;
pub use self::removal::Cutoffs;
pub use self::restore::{Restored, restore};

impl Store {
    /// A store of an earlier format is migrated first.
    pub async fn open(data_dir: &Path) -> Result<Self, OpenError> {
        let (store, format) = Self::open_as_it_is(data_dir).await?;
        if format != Format::Two {
            migrations::migrate(&store, data_dir, format).await?;
        }
        Ok(store)
    }
}
