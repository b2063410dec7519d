//! Commits. All that wait go in one statement, which also checks that this gateway still leads.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use deadpool_postgres::Client;
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::Error;

use super::cache::Cache;
use super::connections::{Connections, Request, Work};
use super::lease::Lease;
use super::schema;
use crate::store::engine::{Change, Key};
use crate::sync::lock;

/// A group takes no further commit once it is this large.
const GROUP_BYTES: usize = 4 << 20;

/// The groups are numbered. So one that is sent again after a lost reply changes nothing, and neither does the first
/// attempt if it turns up late.
const COMMIT: &str = "
    WITH allowed AS (
        UPDATE threadline_leader SET last_commit = $2 WHERE id = 1 AND term = $1 AND last_commit = $2::bigint - 1 RETURNING 1
    ), removed AS (
        DELETE FROM threadline_records WHERE key = ANY($3) AND EXISTS (SELECT FROM allowed)
    ), written AS (
        INSERT INTO threadline_records (key, long_key, value)
        SELECT * FROM unnest($4::bytea[], $5::bytea[], $6::bytea[]) WHERE EXISTS (SELECT FROM allowed)
        ON CONFLICT (key) DO UPDATE SET value = excluded.value
    )
    SELECT FROM allowed";

pub(super) type Commit = (Vec<Change>, oneshot::Sender<()>);

struct Group {
    term: i64,
    number: i64,
    changes: BTreeMap<Key, Option<Vec<u8>>>,
}

impl Request for Group {
    /// Why this gateway may write no more.
    type Output = Result<(), &'static str>;

    async fn make(&self, client: &Client) -> Result<Self::Output, Error> {
        let (mut removed, mut keys, mut long_keys, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (key, value) in &self.changes {
            let (key, long_key) = schema::columns(key);
            match value {
                Some(value) => {
                    keys.push(key);
                    long_keys.push(long_key);
                    values.push(value.as_slice());
                }
                None => removed.push(key),
            }
        }
        let commit = client.prepare_cached(COMMIT).await?;
        if client.execute(&commit, &[&self.term, &self.number, &removed, &keys, &long_keys, &values]).await? == 1 {
            return Ok(Ok(()));
        }
        let row = client.query_one("SELECT term, last_commit FROM threadline_leader WHERE id = 1", &[]).await?;
        Ok(match (row.try_get::<_, i64>(0)? == self.term, row.try_get::<_, i64>(1)? == self.number) {
            (true, true) => Ok(()),
            (true, false) => Err("the database has lost commits that it had confirmed"),
            (false, _) => Err("another gateway has taken over"),
        })
    }
}

/// Ends with the lease. A commit that waits then is never answered.
pub(super) async fn run(
    mut commits: mpsc::UnboundedReceiver<Commit>,
    mut last_commit: i64,
    connections: Connections,
    lease: Arc<Lease>,
    cache: Arc<Mutex<Cache>>,
) {
    while let Some(first) = commits.recv().await {
        let mut group = Group { term: lease.term, number: last_commit + 1, changes: BTreeMap::new() };
        let (mut callers, mut bytes, mut next) = (Vec::new(), 0, Some(first));
        while let Some((changes, caller)) = next {
            bytes += changes.iter().map(|(key, value)| key.len() + value.as_ref().map_or(0, Vec::len)).sum::<usize>();
            group.changes.extend(changes);
            callers.push(caller);
            next = (bytes < GROUP_BYTES).then(|| commits.try_recv().ok()).flatten();
        }
        if !group.changes.is_empty() {
            tokio::select! {
                biased;
                _ = lease.ended() => return,
                outcome = connections.persist(Work::Commit, &group) => outcome.unwrap_or_else(|why| lease.end(why)),
            }
            last_commit = group.number;
        }
        // The callers would go on to act, and after a freeze that may be another gateway's business by now.
        if !lease.is_held() {
            return;
        }
        let mut cache = lock(&cache);
        group.changes.into_iter().for_each(|(key, value)| cache.committed(key, value));
        callers.into_iter().for_each(|caller| _ = caller.send(()));
    }
}
