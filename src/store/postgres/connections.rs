//! The pool of connections, and requests that are made again until the database answers.

use std::collections::BTreeMap;
use std::time::Duration;

use deadpool_postgres::{Client, Manager, Pool, PoolError};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::Database;
use super::tls;

/// The readers, the writer and the lease never wait for one another's connection.
const POOL_SIZE: usize = 8;
const FIRST_TIMEOUT: Duration = Duration::from_secs(3);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const RETRY_EVERY: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("{why}")]
pub struct Failure {
    pub why: String,
    /// It is about the login, the database's name or its rights, so waiting will not help.
    pub is_lasting: bool,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_lasting = error.code().is_some_and(|code| ["28", "3D", "3F", "42"].contains(&&code.code()[..2]));
        let why = match error.as_db_error() {
            Some(refusal) => refusal.message().into(),
            None => format!("{:#}", anyhow::Error::new(error)),
        };
        Self { why, is_lasting }
    }
}

impl Failure {
    pub(super) fn passing(why: impl ToString) -> Self {
        Self { why: why.to_string(), is_lasting: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    Commit,
    Renewal,
    Read,
}

#[derive(Clone)]
pub(super) struct Connections {
    pub pool: Pool,
    /// Why each kind of work is failing just now.
    pub failing: watch::Sender<BTreeMap<Work, String>>,
}

impl Connections {
    pub fn to(database: &Database) -> Result<Self, String> {
        let tls = MakeRustlsConnect::new(tls::config(&database.trust)?);
        let pool = Pool::builder(Manager::new((*database.connection).clone(), tls)).max_size(POOL_SIZE).build();
        Ok(Self { pool: pool.map_err(|error| error.to_string())?, failing: watch::Sender::default() })
    }

    pub async fn take(&self) -> Result<Client, Failure> {
        match timeout(FIRST_TIMEOUT, self.pool.get()).await {
            Ok(Ok(client)) => Ok(client),
            Ok(Err(PoolError::Backend(error))) => Err(error.into()),
            Ok(Err(error)) => Err(Failure::passing(error)),
            Err(_) => Err(Failure::passing("no connection in time")),
        }
    }

    pub async fn attempt<T>(&self, limit: Duration, request: &impl Request<Output = T>) -> Result<T, Failure> {
        let client = self.take().await?;
        let outcome = match timeout(limit, request.make(&client)).await {
            Ok(outcome) => outcome.map_err(Failure::from),
            Err(_) => Err(Failure::passing("no answer in time")),
        };
        if outcome.is_err() {
            // The idle connections have most likely gone the same way, and each would cost a timeout to find out.
            drop(Client::take(client));
            self.pool.retain(|_, _| false);
        }
        outcome
    }

    /// Makes `request` until it succeeds.
    pub async fn persist<T>(&self, work: Work, request: &impl Request<Output = T>) -> T {
        let (mut limit, mut has_failed) = (FIRST_TIMEOUT, false);
        loop {
            let began = tokio::time::Instant::now();
            match self.attempt(limit, request).await {
                Ok(done) => {
                    self.note(work, None);
                    return done;
                }
                // One connection that has broken is no outage.
                Err(_) if !has_failed => has_failed = true,
                Err(failure) => {
                    self.note(work, Some(failure.why));
                    tokio::time::sleep(RETRY_EVERY).await;
                }
            }
            // A large request on a slow line has to get through in the end.
            if began.elapsed() >= limit {
                limit = LONGEST_TIMEOUT.min(2 * limit);
            }
        }
    }

    pub fn note(&self, work: Work, why: Option<String>) {
        self.failing.send_if_modified(|failing| match why {
            Some(why) => failing.insert(work, why).is_none(),
            None => failing.remove(&work).is_some(),
        });
    }
}

/// Something to ask of the database, which may be asked again.
pub(super) trait Request: Sync {
    type Output;

    fn make(&self, client: &Client) -> impl Future<Output = Result<Self::Output, tokio_postgres::Error>> + Send;
}
