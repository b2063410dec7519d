//! The embedded store: JSON records in one sled tree, behind a journal. No other module names sled.

pub mod backup;
mod batch;
mod failure;
mod folder;
mod handle;
mod journal;
mod keys;
mod people;
mod reads;
mod records;
mod removal;
mod tree;

pub use self::batch::Batch;
pub use self::folder::is_in_use;
pub use self::handle::Store;
pub use self::people::Payer;
pub use self::records::{Guest, Seen};
pub use self::removal::Cutoffs;
