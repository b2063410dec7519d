//! Who leads. One row of the database says so, by the database's own clock.
//!
//! Each leader has a term of its own, and every commit names it. So a leader that has been replaced cannot commit,
//! whatever it believes.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::Client;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_postgres::Error;
use tokio_postgres::error::SqlState;

use super::connections::{Connections, Request, Work};
use super::schema;
use crate::lease_file;
use crate::platform::process::clock;

/// A leader gives up this long before the database would let another take over. Its agents end in that time.
const TIME_FOR_AGENTS_TO_END: Duration = Duration::from_secs(3);
const RENEW_EVERY: Duration = Duration::from_millis(500);
pub(super) const TIMEOUT: Duration = Duration::from_secs(2);

/// Asks to lead.
pub(super) struct Claim {
    pub holder: String,
    pub length: Duration,
}

pub(super) enum Verdict {
    /// `replaced` is a leader that did not hand over.
    Leads {
        term: i64,
        last_commit: i64,
        replaced: Option<String>,
    },
    LedBy(String),
    OtherFormat(i32),
}

impl Request for Claim {
    type Output = Verdict;

    async fn make(&self, client: &Client) -> Result<Verdict, Error> {
        let look = "SELECT format, term, holder, expires < clock_timestamp() FROM threadline_leader WHERE id = 1";
        let row = match client.query_one(look, &[]).await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                client.batch_execute(schema::CREATE).await?;
                tracing::warn!("the database had no store, so an empty one has been made");
                client.query_one(look, &[]).await?
            }
            row => row?,
        };
        let (format, term, holder): (i32, i64, Option<String>) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        if format != schema::FORMAT {
            return Ok(Verdict::OtherFormat(format));
        }
        let take = "UPDATE threadline_leader
            SET term = $4, holder = $2, expires = clock_timestamp() + make_interval(secs => $3)
            WHERE id = 1 AND term = $1 AND expires < clock_timestamp() RETURNING last_commit";
        // By chance, since a replica that has missed a claim would count to the same number again.
        let next = fastrand::i64(1..1 << 62);
        let taken = match row.try_get(3)? {
            true => client.query_opt(take, &[&term, &self.holder, &self.length.as_secs_f64(), &next]).await?,
            false => None,
        };
        Ok(match taken {
            Some(row) => Verdict::Leads { term: next, last_commit: row.try_get(0)?, replaced: holder },
            None => {
                Verdict::LedBy(holder.map_or("another gateway".into(), |holder| format!("the gateway on {holder}")))
            }
        })
    }
}

pub(super) struct Lease {
    pub term: i64,
    length: Duration,
    /// Until when this gateway may act, by [`clock`], or why it may not any more.
    end: watch::Sender<Result<Duration, String>>,
    file: File,
}

impl Lease {
    /// `asked_at` is a time before the database began to count.
    pub fn keep(term: i64, length: Duration, asked_at: Duration, file: File, connections: Connections) -> Arc<Self> {
        let lease = Arc::new(Self { term, length, end: watch::Sender::new(Ok(Duration::MAX)), file });
        lease.extend(asked_at);
        let kept = Arc::clone(&lease);
        tokio::spawn(async move {
            tokio::select! {
                _ = kept.ended() => {}
                () = kept.keep_renewing(&connections) => {}
            }
        });
        lease
    }

    async fn keep_renewing(&self, connections: &Connections) {
        let mut has_failed = false;
        loop {
            sleep(if has_failed { RENEW_EVERY / 4 } else { RENEW_EVERY }).await;
            let asked_at = clock();
            let renewed = connections.attempt(TIMEOUT, &Renewal(self)).await;
            // One connection that has broken is no outage.
            let is_outage = std::mem::replace(&mut has_failed, renewed.is_err()) || clock() > asked_at + TIMEOUT;
            connections.note(Work::Renewal, renewed.as_ref().err().filter(|_| is_outage).map(ToString::to_string));
            match renewed {
                Ok(true) => self.extend(asked_at),
                Ok(false) => self.end("another gateway has taken over"),
                Err(_) => {}
            }
        }
    }

    /// A lease that has ended stays so, since the reapers have acted on that.
    fn extend(&self, asked_at: Duration) {
        if self.is_held() {
            let end = asked_at + self.length - TIME_FOR_AGENTS_TO_END;
            self.end.send_modify(|held| held.iter_mut().for_each(|held| *held = end));
            if let Err(error) = lease_file::write(&self.file, end) {
                self.end(&format!("the file `lease` cannot be written: {error}"));
            }
        }
    }

    pub fn end(&self, why: &str) {
        self.end.send_if_modified(|end| end.is_ok() && std::mem::replace(end, Err(why.into())).is_ok());
    }

    pub fn is_held(&self) -> bool {
        let lapsed = self.end.borrow().as_ref().is_ok_and(|end| *end <= clock());
        if lapsed {
            self.end("its lease could not be renewed in time");
        }
        self.end.borrow().is_ok()
    }

    /// Returns why.
    pub async fn ended(&self) -> String {
        let mut ends = self.end.subscribe();
        loop {
            self.is_held();
            let end = ends.borrow_and_update().clone();
            match end {
                Ok(end) => drop(timeout(end.saturating_sub(clock()), ends.changed()).await),
                Err(why) => return why,
            }
        }
    }

    /// Lets another gateway lead at once. If that fails, the lease runs out instead.
    pub async fn hand_over(&self, connections: &Connections) {
        self.end("it has handed over");
        let _ = connections.attempt(TIMEOUT, &Handover(self.term)).await;
    }
}

/// Its output is whether the term still lasts.
struct Renewal<'l>(&'l Lease);

impl Request for Renewal<'_> {
    type Output = bool;

    async fn make(&self, client: &Client) -> Result<bool, Error> {
        let renew = "UPDATE threadline_leader SET expires = clock_timestamp() + make_interval(secs => $2)
            WHERE id = 1 AND term = $1";
        let renew = client.prepare_cached(renew).await?;
        Ok(client.execute(&renew, &[&self.0.term, &self.0.length.as_secs_f64()]).await? == 1)
    }
}

struct Handover(i64);

impl Request for Handover {
    type Output = u64;

    async fn make(&self, client: &Client) -> Result<u64, Error> {
        // The new term shuts out a commit or a renewal that is still on its way.
        let end = "UPDATE threadline_leader SET term = term + 1, holder = NULL, expires = '-infinity'
            WHERE id = 1 AND term = $1";
        client.execute(end, &[&self.0]).await
    }
}
