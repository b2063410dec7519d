//! Puts a backup in place of the store.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use super::backup::{Line, lines};
use super::batch::Batch;
use super::damage::{SET_ASIDE, set_aside_folders};
use super::handle::Store;
use super::keys::Kind;
use super::{attachments, folder, migrations};
use crate::disk::{self, Disk, RealDisk};
use crate::files;
use crate::model::{Audited, Guest};

/// The start of the name of a folder in the data folder.
pub(super) const BEFORE_RESTORE: &str = "before-restore-";
/// The folder in which the new store is made.
pub(super) const STAGING: &str = "restoring";
/// What makes up a store in the data folder. Only format 1 has the last one.
const PARTS: [&str; 4] = ["store", "attachments", "format", "seal"];

pub struct Restored {
    /// Where what was there has gone.
    pub aside: Option<PathBuf>,
    pub paired: Vec<Guest>,
}

/// Puts a verified backup into `data_dir`.
pub async fn restore(file: &Path, data_dir: &Path, force: bool) -> anyhow::Result<Restored> {
    let (_lock, occupied) = (folder::lock(data_dir)?, PARTS.iter().any(|part| data_dir.join(part).exists()));
    ensure!(
        force || !occupied,
        "{} already has a store; --force moves that aside and restores the backup",
        data_dir.display()
    );
    let staging = data_dir.join(STAGING);
    let _ = fs::remove_dir_all(&staging);
    let paired = fill(&staging, file).await.inspect_err(|_| drop(fs::remove_dir_all(&staging)));
    let paired = paired.with_context(|| format!("cannot restore into {}, which is as it was", data_dir.display()))?;
    let aside =
        occupied.then(|| data_dir.join(format!("{BEFORE_RESTORE}{}", Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"))));
    if let Some(aside) = &aside {
        fs::create_dir(aside)?;
        move_parts(data_dir, aside)?;
    }
    move_parts(&staging, data_dir)?;
    for folder in set_aside_folders(&staging) {
        disk::make_folder(&RealDisk, &data_dir.join(SET_ASIDE))?;
        let _ = fs::rename(&folder, data_dir.join(SET_ASIDE).join(folder.file_name().unwrap_or_default()));
    }
    fs::remove_dir_all(staging)?;
    Ok(Restored { aside, paired })
}

/// Makes a new store in `staging`, and returns who is paired in it.
async fn fill(staging: &Path, file: &Path) -> anyhow::Result<Vec<Guest>> {
    let (store, mut batch) = (Store::open_new(staging).await?, Batch::default());
    let mut of_format_1 = false;
    for line in lines(file)? {
        match line? {
            Line::Record { key, value } => match BASE64_STANDARD.decode(key)? {
                // Outbox numbers will be given out a second time, so the new store keeps its own salt.
                key if key == [Kind::Salt as u8] || key == [Kind::Outline as u8] => {}
                key if of_format_1 => batch.changes.extend(migrations::convert(&store, key, value.get().into())),
                key => batch.changes.push((key, Some(value.get().into()))),
            },
            Line::Removed { key } => batch.changes.push((BASE64_STANDARD.decode(key)?, None)),
            Line::File { path, saved, base64 } => {
                let file = files::root(staging).join(path);
                attachments::write(&RealDisk, &file, &BASE64_STANDARD.decode(base64)?, true)?;
                File::open(file)?.set_modified(UNIX_EPOCH + Duration::from_secs(saved.min(u32::MAX.into())))?;
            }
            Line::ThreadlineBackup { version, .. } => of_format_1 = version == 1,
            Line::Sha256(_) => {}
        }
        store.commit_if_large(&mut batch).await?;
    }
    store.commit_or_fail(batch).await?;
    let (mut batch, by) = (Batch::default(), "the command line".into());
    // By chance, since the same backup may be restored twice.
    batch.set(vec![Kind::RequestFloor as u8], Some(store.request_floor().await.0 + 1000 * fastrand::u64(10..1000)));
    batch.audit(&Audited {
        at: Timestamp::now(),
        by,
        action: "restored".into(),
        detail: file.display().to_string(),
        conversation: None,
    });
    store.commit_or_fail(batch).await?;
    let paired = store.paired().await;
    store.settle().await?;
    Ok(paired)
}

fn move_parts(from: &Path, to: &Path) -> io::Result<()> {
    PARTS
        .iter()
        .filter(|part| from.join(part).exists())
        .try_for_each(|part| fs::rename(from.join(part), to.join(part)))?;
    RealDisk.sync_folder(to)
}
