//! Brings a store of an earlier format up to today's, in place.
//!
//! First it writes a backup that the earlier release can restore. Then it marks the folder as being migrated, which
//! that release refuses to open. Each commit holds converted records along with the last key among them, so a migration
//! that is interrupted goes on from there, and converts no record twice.

mod format1;
pub mod from_format1;

use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::Direction;
use super::folder::{Format, OpenError};
use super::handle::Store;
use super::keys;
use super::keys::Kind;
use crate::paths;

const RECORDS_PER_COMMIT: usize = 500;
const BYTES_PER_COMMIT: usize = 1 << 20;
/// In the data folder.
pub const BACKUP_BEFORE: &str = "before-format-2.jsonl";

/// Returns once the store has today's format.
pub(super) async fn migrate(store: &Store, data_dir: &Path, found: Format) -> Result<(), OpenError> {
    let failed = |error| OpenError::Migration(data_dir.into(), error);
    if found == Format::One {
        keep_backup(store, data_dir).await.and_then(|()| Format::OneToTwo.mark(data_dir)).map_err(failed)?;
    }
    while convert_some(store).await.map_err(failed)? {}
    store.engine.sync().await.and_then(|()| Format::Two.mark(data_dir)).map_err(failed)?;
    // Any command that opens the store gets here, and most of them keep no log.
    let backup = data_dir.join(BACKUP_BEFORE);
    eprintln!("The store was upgraded to format 2. To go back, restore {} with the earlier release.", backup.display());
    Ok(())
}

async fn keep_backup(store: &Store, data_dir: &Path) -> io::Result<()> {
    let (file, draft) = (data_dir.join(BACKUP_BEFORE), data_dir.join(BACKUP_BEFORE).with_added_extension("part"));
    let out = Arc::new(paths::create_private(&draft)?);
    let written =
        store.write_backup(1, data_dir, io::BufWriter::new(Arc::clone(&out))).await.and_then(|()| out.sync_all());
    written.and_then(|()| std::fs::rename(&draft, file)).inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

/// Returns `false` once no record is left.
async fn convert_some(store: &Store) -> io::Result<bool> {
    let cursor = vec![Kind::MigratedTo as u8];
    let start = store.get::<Vec<u8>>(&cursor).await.map_or(Bound::Unbounded, Bound::Excluded);
    let (mut batch, mut last, mut bytes) = (Batch::default(), None, 0);
    let mut records = store.scan((start, Bound::Unbounded), Direction::Forwards).take(RECORDS_PER_COMMIT);
    while let Some((key, value)) = records.next().await {
        let unreadable = |error: serde_json::Error| {
            io::Error::other(format!(
                "a record of {} cannot be read ({:?})",
                keys::conversation(&key),
                error.classify()
            ))
        };
        batch
            .changes
            .extend(from_format1::record(&key, &value).map_err(unreadable)?.map(|new| (key.to_vec(), Some(new))));
        (last, bytes) = (Some(key.to_vec()), bytes + value.len());
        if bytes > BYTES_PER_COMMIT {
            break;
        }
    }
    let Some(last) = last else { return Ok(false) };
    batch.set(cursor, Some(last));
    store.commit(batch).await;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ConversationId, EntryId};
    use crate::store::backup;
    use crate::store::tree::copy_of;

    async fn format_1_store() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores/1/data.tar.gz");
        let tar = std::process::Command::new("tar")
            .args(["--strip-components=1", "-xzf", archive])
            .current_dir(&folder)
            .status();
        assert!(tar.unwrap().success());
        // The fixture is smaller than one commit of the migration, so its first entry is stored many times over.
        let (store, _) = Store::open_as_it_is(folder.path()).await.unwrap();
        let (_, entry) = store.all(Kind::Entry).next().await.unwrap();
        let key = |seq| keys::numbered(Kind::Entry, &ConversationId::stored("web:long"), EntryId(seq));
        store.engine.commit((1..=1200).map(|seq| (key(seq), Some(entry.to_vec()))).collect()).await;
        store.engine.sync().await.unwrap();
        copy_of(folder.path())
    }

    async fn records(store: &Store) -> Vec<(Vec<u8>, Vec<u8>)> {
        let kept = store.scan(.., Direction::Forwards).filter(|(key, _)| key[0] != Kind::Commits as u8);
        kept.collect().await
    }

    #[tokio::test]
    async fn a_migration_that_is_cut_off_after_any_commit_ends_as_a_whole_one_does() {
        let released = format_1_store().await;
        let whole = copy_of(released.path());
        let expected = records(&Store::open(whole.path()).await.unwrap()).await;
        assert_eq!(backup::verify(&whole.path().join(BACKUP_BEFORE)).unwrap(), (4, 1));

        let (store, _) = Store::open_as_it_is(released.path()).await.unwrap();
        keep_backup(&store, released.path()).await.unwrap();
        let mut cuts = vec![copy_of(released.path())];
        Format::OneToTwo.mark(released.path()).unwrap();
        cuts.push(copy_of(released.path()));
        while convert_some(&store).await.unwrap() {
            store.engine.sync().await.unwrap();
            cuts.push(copy_of(released.path()));
        }
        assert_eq!(cuts.len(), 5);
        for cut in cuts {
            assert!(records(&Store::open(cut.path()).await.unwrap()).await == expected);
            let kept = std::fs::read_to_string(cut.path().join(BACKUP_BEFORE)).unwrap();
            assert!(kept.contains(r#""version":1"#) && kept.contains(r#""sender""#) && !kept.contains(r#""actor""#));
        }
    }
}
