//! Reads. All that wait go in one query, so a crowd of chats costs few round trips.

use std::ops::Bound;
use std::sync::Arc;

use deadpool_postgres::Client;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_postgres::Error;

use super::connections::{Connections, Request, Work};
use super::schema;
use crate::store::engine::{Direction, Key, KeyRange, Page};

const QUERIES_AT_ONCE: usize = 3;
const RANGES_PER_QUERY: usize = 256;
/// A page ends with the record that takes it past `$5` bytes. Lengths are known without reading the values.
const RANGES: &str = "
    SELECT asked.place, coalesce(found.long_key, found.key), found.value, found.through > $5::bigint
    FROM unnest($1::bytea[], $2::bytea[], $3::bigint[], $4::bigint[]) WITH ORDINALITY asked (low, high, forwards, backwards, place),
    LATERAL (
        (SELECT *, sum(octet_length(value)) OVER (ORDER BY key ROWS UNBOUNDED PRECEDING) through FROM threadline_records
         WHERE key >= low AND key < high ORDER BY key LIMIT forwards)
        UNION ALL
        (SELECT *, sum(octet_length(value)) OVER (ORDER BY key DESC ROWS UNBOUNDED PRECEDING) FROM threadline_records
         WHERE key >= low AND key < high ORDER BY key DESC LIMIT backwards)
    ) found
    WHERE found.through - octet_length(found.value) <= $5";
const PAGE_BYTES: i64 = 1 << 20;

pub(super) struct Range {
    low: Key,
    /// The first key beyond the range.
    high: Key,
    direction: Direction,
    limit: usize,
}

pub(super) type Read = (Range, oneshot::Sender<Page>);

impl Range {
    pub fn new((low, high): &KeyRange, direction: Direction, limit: usize) -> Self {
        let (at, after) = (|key| schema::columns(key).0, |key| [schema::columns(key).0, vec![0]].concat());
        let low = match low {
            Bound::Included(key) => at(key),
            Bound::Excluded(key) => after(key),
            Bound::Unbounded => Vec::new(),
        };
        let high = match high {
            Bound::Included(key) => after(key),
            Bound::Excluded(key) => at(key),
            // Every key begins with a letter.
            Bound::Unbounded => vec![0xff],
        };
        Self { low, high, direction, limit }
    }
}

struct Ranges(Vec<Range>);

impl Request for Ranges {
    type Output = Vec<Page>;

    async fn make(&self, client: &Client) -> Result<Vec<Page>, Error> {
        let (lows, highs): (Vec<_>, Vec<_>) = self.0.iter().map(|range| (&range.low[..], &range.high[..])).unzip();
        let [forwards, backwards] = [Direction::Forwards, Direction::Backwards].map(|direction| {
            self.0
                .iter()
                .map(|range| if range.direction == direction { range.limit as i64 } else { 0 })
                .collect::<Vec<_>>()
        });
        let query = client.prepare_cached(RANGES).await?;
        let mut found: Vec<_> = self.0.iter().map(|_| (Vec::new(), false)).collect();
        for row in client.query(&query, &[&lows, &highs, &forwards, &backwards, &PAGE_BYTES]).await? {
            let (records, is_full) = &mut found[row.try_get::<_, i64>(0)? as usize - 1];
            records.push((row.try_get::<_, Key>(1)?, row.try_get(2)?));
            *is_full |= row.try_get::<_, bool>(3)?;
        }
        let page = |((mut records, is_full), range): ((Vec<(Key, _)>, bool), &Range)| {
            // SQL promises no order for the whole, and sorting what is in order costs next to nothing.
            records.sort_by_cached_key(|(key, _)| schema::columns(key).0);
            if range.direction == Direction::Backwards {
                records.reverse();
            }
            let reached =
                records.last().filter(|_| is_full || records.len() == range.limit).map(|(key, _)| key.clone());
            Page { records, reached }
        };
        Ok(found.into_iter().zip(&self.0).map(page).collect())
    }
}

pub(super) async fn run(mut reads: mpsc::UnboundedReceiver<Read>, connections: Connections) {
    let queries = Arc::new(Semaphore::new(QUERIES_AT_ONCE));
    while let Ok(query) = Arc::clone(&queries).acquire_owned().await {
        let mut waiting = Vec::new();
        if reads.recv_many(&mut waiting, RANGES_PER_QUERY).await == 0 {
            return;
        }
        let ((ranges, callers), connections): ((_, Vec<_>), _) = (waiting.into_iter().unzip(), connections.clone());
        tokio::spawn(async move {
            let pages = connections.persist(Work::Read, &Ranges(ranges)).await;
            callers.into_iter().zip(pages).for_each(|(caller, page)| drop(caller.send(page)));
            drop(query);
        });
    }
}
