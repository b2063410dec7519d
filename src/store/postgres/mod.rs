//! The PostgreSQL engine. Several gateways may name one database, and the one that holds the lease has the engine.

mod address;
mod cache;
mod connections;
mod lease;
mod reader;
mod schema;
mod tls;
mod writer;

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use deadpool_postgres::Client;
use futures_util::StreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::Row;

pub use self::address::Database;
use self::cache::Cache;
use self::connections::{Connections, Failure};
use self::lease::{Claim, Lease, Verdict};
use self::reader::Range;
use super::engine::{Change, Direction, Engine, Export, KeyRange, Page, Record};
use super::folder::OpenError;
use crate::lease_file;
use crate::model::StoreTrouble;
use crate::platform::process::{clock, host_name};
use crate::sync::lock;

/// A gateway's connection to the database, before it leads.
pub(super) struct Standby {
    database: Database,
    connections: Connections,
}

pub(super) struct Postgres {
    connections: Connections,
    lease: Arc<Lease>,
    /// The leader before this one, if it did not hand over.
    pub replaced: Option<String>,
    cache: Arc<Mutex<Cache>>,
    commits: mpsc::UnboundedSender<writer::Commit>,
    reads: mpsc::UnboundedSender<reader::Read>,
}

impl Standby {
    pub fn new(database: &Database) -> Result<Self, OpenError> {
        let connections = Connections::to(database).map_err(|why| OpenError::Refused(database.to_string(), why))?;
        Ok(Self { database: database.clone(), connections })
    }

    pub async fn try_to_lead(&self, data_dir: &Path) -> Result<Postgres, OpenError> {
        let (Self { database, connections }, asked_at) = (self, clock());
        let mut options = File::options();
        let file = options.write(true).create(true).truncate(false).open(lease_file::path(data_dir));
        let file = file.map_err(|error| OpenError::Io(data_dir.into(), error))?;
        let host = host_name();
        let claim = Claim { holder: format!("{host} (process {})", std::process::id()), length: database.lease };
        let (term, last_commit, replaced) = match connections.attempt(lease::TIMEOUT, &claim).await {
            Ok(Verdict::Leads { term, last_commit, replaced }) => (term, last_commit, replaced),
            Ok(Verdict::LedBy(holder)) => return Err(OpenError::Led(holder)),
            Ok(Verdict::OtherFormat(format)) => {
                let why = format!("it has format {format}; use the version of threadline that wrote it");
                return Err(OpenError::Refused(database.to_string(), why));
            }
            Err(Failure { why, is_lasting: true }) => return Err(OpenError::Refused(database.to_string(), why)),
            Err(Failure { why, .. }) => return Err(OpenError::Unreachable(database.to_string(), why)),
        };
        // What failed in an earlier term must not count against this one.
        let connections = Connections { failing: Default::default(), ..connections.clone() };
        let (lease, cache) = (Lease::keep(term, database.lease, asked_at, file, connections.clone()), Arc::default());
        let ((commits, to_write), (reads, to_read)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        tokio::spawn(writer::run(to_write, last_commit, connections.clone(), Arc::clone(&lease), Arc::clone(&cache)));
        tokio::spawn(reader::run(to_read, connections.clone()));
        Ok(Postgres { connections, lease, replaced, cache, commits, reads })
    }
}

impl Postgres {
    pub fn leads(&self) -> bool {
        self.lease.is_held()
    }

    /// Returns why.
    pub async fn lost_lead(&self) -> String {
        self.lease.ended().await
    }

    pub async fn hand_over(&self) {
        self.lease.hand_over(&self.connections).await;
    }

    /// Puts `records` in place of all that there are, or changes nothing. Only a handover may follow.
    pub async fn replace_all(&self, mut records: mpsc::Receiver<io::Result<Record>>) -> anyhow::Result<()> {
        let mut client = self.connections.take().await?;
        let (transaction, mut waiting) = (client.transaction().await?, Vec::new());
        transaction.execute("DELETE FROM threadline_records", &[]).await?;
        let insert = "INSERT INTO threadline_records SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bytea[])";
        while records.recv_many(&mut waiting, usize::MAX).await > 0 {
            let columns = waiting.drain(..).map(|record| record.map(|(key, value)| (schema::columns(&key), value)));
            let ((keys, long_keys), values): ((Vec<_>, Vec<_>), Vec<_>) = columns.collect::<io::Result<_>>()?;
            transaction.execute(insert, &[&keys, &long_keys, &values]).await?;
        }
        // This comes last, since it keeps the lease from being renewed until the commit.
        let check = "UPDATE threadline_leader SET last_commit = last_commit + 1 WHERE id = 1 AND term = $1";
        anyhow::ensure!(transaction.execute(check, &[&self.lease.term]).await? == 1, "a gateway has taken over");
        Ok(transaction.commit().await?)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.lease.end("the store is closed");
    }
}

/// A gateway that no longer leads waits here until it has started over.
async fn reply<T>(reply: oneshot::Receiver<T>) -> T {
    match reply.await {
        Ok(reply) => reply,
        Err(_) => std::future::pending().await,
    }
}

#[async_trait]
impl Engine for Postgres {
    async fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let (known, generation) = {
            let mut cache = lock(&self.cache);
            (cache.get(key), cache.generation)
        };
        if let Some(known) = known {
            return known;
        }
        let only = (Bound::Included(key.into()), Bound::Included(key.into()));
        let value = self.page(&only, Direction::Forwards, 1).await.records.pop().map(|(_, value)| value);
        lock(&self.cache).read(generation, key, value.as_deref());
        value
    }

    async fn page(&self, keys: &KeyRange, direction: Direction, limit: usize) -> Page {
        let (caller, page) = oneshot::channel();
        let _ = self.reads.send((Range::new(keys, direction, limit), caller));
        reply(page).await
    }

    async fn commit(&self, changes: Vec<Change>) {
        let (caller, stored) = oneshot::channel();
        let _ = self.commits.send((changes, caller));
        reply(stored).await;
    }

    async fn export(&self) -> io::Result<Export> {
        // It leaves the pool, since a backup that is cut off leaves rows unread.
        let client = Client::take(self.connections.take().await.map_err(io::Error::other)?);
        let all = "SELECT coalesce(long_key, key), value FROM threadline_records ORDER BY key";
        let rows = client.query_raw(all, std::iter::empty::<i32>()).await.map_err(io::Error::other)?;
        let (mut rows, runtime) = (Box::pin(rows), tokio::runtime::Handle::current());
        let record = |row: Row| Ok((row.try_get(0)?, row.try_get(1)?));
        Ok(Box::new(std::iter::from_fn(move || {
            let _open = &client;
            Some(runtime.block_on(rows.next())?.and_then(record).map_err(io::Error::other))
        })))
    }

    async fn settle(&self) -> io::Result<()> {
        self.commit(Vec::new()).await;
        Ok(())
    }

    /// The database frees the space in its own time.
    async fn wipe_removed(&self) -> io::Result<()> {
        Ok(())
    }

    /// The database checks its own files.
    async fn check(&self) -> io::Result<()> {
        Ok(())
    }

    fn trouble(&self) -> Option<StoreTrouble> {
        let failing = self.connections.failing.borrow().values().next().cloned();
        let why = failing.or_else(|| (!self.leads()).then(|| "this gateway no longer leads".into()))?;
        Some(StoreTrouble::NoDatabase { why })
    }

    async fn stalled(&self) -> StoreTrouble {
        let mut failing = self.connections.failing.subscribe();
        let why = tokio::select! {
            Ok(failing) = failing.wait_for(|failing| !failing.is_empty()) => failing.values().next().cloned(),
            why = self.lease.ended() => Some(why),
        };
        StoreTrouble::NoDatabase { why: why.unwrap_or_default() }
    }
}
