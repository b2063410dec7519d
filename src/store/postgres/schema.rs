//! The two tables, and how a key fits into the index.

use sha2::{Digest, Sha256};

use crate::store::engine::Key;

/// The same number as in a data folder's `format`, since the records are the same.
pub(super) const FORMAT: i32 = 2;
/// An entry of a PostgreSQL index holds at most 2,704 bytes.
const LONGEST_KEY: usize = 2000;

/// The lock keeps two gateways that start at once from colliding.
pub(super) const CREATE: &str = "
    SELECT pg_advisory_xact_lock(hashtext('threadline'));
    CREATE TABLE IF NOT EXISTS threadline_records (key bytea PRIMARY KEY, long_key bytea, value bytea NOT NULL);
    CREATE TABLE IF NOT EXISTS threadline_leader (
        id integer PRIMARY KEY CHECK (id = 1),
        format integer NOT NULL,
        term bigint NOT NULL DEFAULT 0,
        holder text,
        expires timestamptz NOT NULL DEFAULT '-infinity',
        last_commit bigint NOT NULL DEFAULT 0
    );
    INSERT INTO threadline_leader (id, format) VALUES (1, 2) ON CONFLICT DO NOTHING";

/// The columns `key` and `long_key`.
pub(super) fn columns(key: &[u8]) -> (Key, Option<Key>) {
    match key.len() > LONGEST_KEY {
        true => ([&key[..LONGEST_KEY], &Sha256::digest(key)].concat(), Some(key.into())),
        false => (key.into(), None),
    }
}
