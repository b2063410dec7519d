//! Brings a store of format 1 up to today's.
//!
//! First it writes a backup that the earlier release can restore. Then it copies the records, converted, into today's
//! files beside the old ones. Only then does the marker change, so a migration that is interrupted starts over, and the
//! earlier release can open the folder until the end.

mod format1;
mod format1_files;
mod from_format1;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use self::format1_files::OldStore;
pub(super) use self::format1_files::remove as remove_format_1;
use super::batch::Batch;
use super::engine::{Change, Key, LOST};
use super::folder::Format;
use super::handle::{RECORDS, Store};
use super::{backup, embedded};
use crate::disk::RealDisk;
use crate::{paths, stderr};

/// In the data folder.
pub const BACKUP_BEFORE: &str = "before-format-2.jsonl";

pub(super) async fn migrate(data_dir: &Path, lock: File) -> io::Result<Store> {
    let old = OldStore::open(data_dir)?;
    embedded::clear(&data_dir.join(RECORDS))?;
    keep_backup(&old, data_dir)?;
    let store = Store::open_on(Arc::new(RealDisk), data_dir, lock).await?;
    let mut batch = Batch::default();
    for record in old.records() {
        let (key, value) = record?;
        batch.changes.extend(convert(&store, key, value));
        store.commit_if_large(&mut batch).await?;
    }
    store.commit_or_fail(batch).await?;
    let damaged = old.keep_if_damaged(&store.folder.options.damage)?;
    Format::Two.mark(data_dir)?;
    let backup = data_dir.join(BACKUP_BEFORE);
    stderr::write(match damaged {
        true => "The store was damaged, and what could be read of it was upgraded to format 2.\n".into(),
        false => format!(
            "The store was upgraded to format 2. To go back, restore {} with the earlier release.\n",
            backup.display()
        ),
    });
    Ok(store)
}

fn keep_backup(old: &OldStore, data_dir: &Path) -> io::Result<()> {
    let (file, draft) = (data_dir.join(BACKUP_BEFORE), data_dir.join(BACKUP_BEFORE).with_added_extension("part"));
    let written = paths::create_private(&draft).and_then(|out| {
        backup::write_lines(1, old.records(), Some(data_dir), io::BufWriter::new(&out))?;
        out.sync_all()
    });
    written.and_then(|()| fs::rename(&draft, file)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// A record of format 1 as today's. One that cannot be read is set aside.
pub(super) fn convert(store: &Store, key: Key, value: Vec<u8>) -> Option<Change> {
    let converted = match from_format1::record(&key, &value) {
        _ if key == format1_files::COMMITS => return None,
        Ok(converted) => converted.unwrap_or(value),
        Err(_) => {
            store.folder.options.damage.keep_record(&key, &value);
            LOST.into()
        }
    };
    Some((key, Some(converted)))
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;
    use crate::store::engine::{Direction, Record};

    fn format_1_store() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores/1/data.tar.gz");
        let mut tar = std::process::Command::new("tar");
        assert!(tar.args(["--strip-components=1", "-xzf", archive]).current_dir(&folder).status().unwrap().success());
        folder
    }

    async fn opened(folder: &Path) -> (Vec<Record>, usize) {
        let store = Store::open(folder).await.unwrap();
        (store.scan(.., Direction::Forwards).collect().await, store.damage_so_far().await.len())
    }

    #[tokio::test]
    async fn a_migration_that_is_cut_off_anywhere_ends_as_a_whole_one_does() {
        let whole = format_1_store();
        let expected = opened(whole.path()).await;
        assert!(expected.0.len() > 50 && expected.1 == 0 && !whole.path().join("store/db").exists());
        assert_eq!(backup::verify(&whole.path().join(BACKUP_BEFORE)).unwrap(), (4, 1));

        let journal = fs::read(whole.path().join("store/journal-000001")).unwrap();
        for (written, marked) in [(0, false), (journal.len() / 2, false), (journal.len(), false), (journal.len(), true)]
        {
            let cut = format_1_store();
            fs::write(cut.path().join("store/journal-000001"), &journal[..written]).unwrap();
            fs::write(cut.path().join(BACKUP_BEFORE).with_added_extension("part"), "{").unwrap();
            marked.then(|| Format::Two.mark(cut.path()).unwrap());
            assert!(opened(cut.path()).await == expected && !cut.path().join("store/db").exists(), "{written}");
        }
    }

    #[tokio::test]
    async fn zeros_after_the_old_journal_are_no_damage_and_real_damage_is_reported() {
        let (whole, zeros, damaged) = (format_1_store(), format_1_store(), format_1_store());
        for journal in ["store/journal-a", "store/journal-b"].map(|name| zeros.path().join(name)) {
            fs::write(&journal, [fs::read(&journal).unwrap(), vec![0; 4096]].concat()).unwrap();
        }
        assert!(opened(zeros.path()).await == opened(whole.path()).await);

        for (file, text) in
            [("store/conf", "segment_size: 52?288\nuse_compression: false\nversion: 0.34\n????"), ("format", "")]
        {
            let mendable = format_1_store();
            fs::write(mendable.path().join(file), text).unwrap();
            assert!(opened(mendable.path()).await == opened(whole.path()).await, "{file}");
        }

        File::options().write(true).open(damaged.path().join("store/db")).unwrap().set_len(300).unwrap();
        ["a", "b"]
            .iter()
            .for_each(|name| fs::write(damaged.path().join(format!("store/journal-{name}")), "?".repeat(99)).unwrap());
        assert_eq!(opened(damaged.path()).await.1, 1);
        assert!(crate::store::damage::set_aside_folders(damaged.path())[0].join("journal-a").exists());
    }
}
