//! Opening the store in a database that several gateways may name, and leading there.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::batch::Batch;
use super::folder::{self, OpenError};
use super::handle::{DataFolder, RECORDS, Store};
use super::keys::Kind;
use super::postgres::{Database, Standby};
use crate::disk::RealDisk;
use crate::files;

/// A gateway that has its own data folder, and may come to lead.
pub struct Candidate {
    data_dir: PathBuf,
    lock: File,
    standby: Standby,
}

impl Candidate {
    pub fn new(data_dir: &Path, database: &Database) -> Result<Self, OpenError> {
        let lock = folder::lock(data_dir)?;
        // Or every conversation in it would seem to be gone.
        if data_dir.join(RECORDS).exists() {
            return Err(OpenError::NotMoved(data_dir.into()));
        }
        folder::mark_for_database(data_dir).map_err(|error| OpenError::Io(data_dir.into(), error))?;
        // These are copies, and another leader may erase their originals.
        let _ = std::fs::remove_dir_all(files::root(data_dir));
        Self::in_locked_folder(data_dir, lock, database)
    }

    pub(super) fn in_locked_folder(data_dir: &Path, lock: File, database: &Database) -> Result<Self, OpenError> {
        Ok(Self { data_dir: data_dir.into(), lock, standby: Standby::new(database)? })
    }

    /// Asks once. It writes no record.
    pub(super) async fn take_lease(&self) -> Result<Store, OpenError> {
        let lock = self.lock.try_clone().map_err(|error| OpenError::Io(self.data_dir.clone(), error))?;
        let postgres = Arc::new(self.standby.try_to_lead(&self.data_dir).await?);
        let folder = Arc::new(DataFolder::new(Arc::new(RealDisk), &self.data_dir, lock));
        Ok(Store { engine: postgres.clone(), postgres: Some(postgres), folder, salt: 0 })
    }

    /// Asks once.
    pub async fn try_to_lead(&self) -> Result<Store, OpenError> {
        let store = self.take_lease().await?;
        let prepare = async {
            let store = store.clone().salted().await?;
            store.finish_erasures().await.map(|()| store)
        };
        let prepared =
            store.unless_stalled(prepare).await.unwrap_or_else(|trouble| Err(io::Error::other(trouble.to_string())));
        if prepared.is_err() {
            store.hand_over().await;
        }
        prepared.map_err(|error| OpenError::Unreachable("the database".into(), error.to_string()))
    }
}

impl Store {
    /// For a command. With a database, it fails while a gateway leads, and [`Self::hand_over`] has to follow.
    pub async fn open_briefly(data_dir: &Path, database: Option<&Database>) -> Result<Self, OpenError> {
        match database {
            Some(database) => Candidate::new(data_dir, database)?.try_to_lead().await,
            None => Self::open(data_dir).await,
        }
    }

    pub fn is_in_database(&self) -> bool {
        self.postgres.is_some()
    }

    /// A store in the data folder has no rival.
    pub fn leads(&self) -> bool {
        self.postgres.as_ref().is_none_or(|postgres| postgres.leads())
    }

    /// The leader before this one, if it did not hand over.
    pub fn replaced_leader(&self) -> Option<&str> {
        self.postgres.as_ref()?.replaced.as_deref()
    }

    /// Returns why. From then on nothing can be committed.
    pub async fn lost_lead(&self) -> String {
        match &self.postgres {
            Some(postgres) => postgres.lost_lead().await,
            None => std::future::pending().await,
        }
    }

    /// Lets a standby lead at once. Call it only once no agent is left.
    pub async fn hand_over(&self) {
        if let Some(postgres) = &self.postgres {
            postgres.hand_over().await;
        }
    }

    /// The API token that all of the database's gateways use. The first to lead makes it its `own`.
    pub async fn shared_token(&self, own: String) -> String {
        let key = vec![Kind::ApiToken as u8];
        if !self.is_in_database() {
            return own;
        }
        if let Some(token) = self.get(&key).await {
            return token;
        }
        let mut batch = Batch::default();
        batch.set(key, Some(&own));
        self.commit(batch).await;
        own
    }
}
