//! Puts a backup in place of the store.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use tokio_stream::StreamExt;

use super::backup::{Line, lines};
use super::batch::Batch;
use super::damage::{SET_ASIDE, set_aside_folders};
use super::engine::Direction;
use super::folder::API_TOKEN;
use super::handle::Store;
use super::keys::Kind;
use super::leadership::Candidate;
use super::postgres::Database;
use super::{attachments, folder, migrations};
use crate::disk::{self, Disk, RealDisk};
use crate::model::{Audited, Guest};
use crate::{files, paths};

/// The start of the name of a folder in the data folder.
pub(super) const BEFORE_RESTORE: &str = "before-restore-";
/// The folder in which the new store is made.
pub(super) const STAGING: &str = "restoring";
/// In the folder of what was there before, a backup of what the database held.
const DATABASE_BEFORE: &str = "database.jsonl";
/// Few, since any of them may be an attachment of 20 MB.
const RECORDS_IN_FLIGHT: usize = 32;
/// What makes up a store in the data folder. Only format 1 has the last one.
const PARTS: [&str; 4] = ["store", "attachments", "format", "seal"];

pub struct Restored {
    /// Where what was there has gone.
    pub aside: Option<PathBuf>,
    pub paired: Vec<Guest>,
}

/// Puts a verified backup into `database`, or with none, into `data_dir`.
pub async fn restore(
    file: &Path,
    data_dir: &Path,
    database: Option<&Database>,
    force: bool,
) -> anyhow::Result<Restored> {
    let lock = folder::lock(data_dir)?;
    let Some(database) = database else { return replace(file, data_dir, None, force).await };
    let leader = Candidate::in_locked_folder(data_dir, lock, database)?.take_lease().await?;
    let restored = tokio::select! {
        restored = replace(file, data_dir, Some(&leader), force) => restored,
        why = leader.lost_lead() => Err(anyhow!("the restore was cut off, because {why}")),
    };
    leader.hand_over().await;
    restored
}

async fn replace(file: &Path, data_dir: &Path, database: Option<&Store>, force: bool) -> anyhow::Result<Restored> {
    let parts = if database.is_some() { &PARTS[..1] } else { &PARTS };
    let in_folder = parts.iter().any(|part| data_dir.join(part).exists());
    let in_database = match database {
        Some(store) => store.scan(.., Direction::Forwards).next().await.is_some(),
        None => false,
    };
    let place = if in_database { "the database".into() } else { data_dir.display().to_string() };
    let occupied = in_folder || in_database;
    ensure!(force || !occupied, "{place} already has a store; --force moves that aside and restores the backup");

    let staging = data_dir.join(STAGING);
    let aside =
        occupied.then(|| data_dir.join(format!("{BEFORE_RESTORE}{}", Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"))));
    let _ = fs::remove_dir_all(&staging);
    let prepare = async {
        let staged = fill(&staging, file).await?;
        aside.iter().try_for_each(fs::create_dir)?;
        if let Some((store, aside)) = database.zip(aside.as_ref()).filter(|_| in_database) {
            let out = paths::create_private(&aside.join(DATABASE_BEFORE))?;
            store.back_up(io::BufWriter::new(out.try_clone()?)).await?;
            out.sync_all()?;
        }
        if let Some(store) = database {
            copy(&staged, store).await?;
        }
        anyhow::Ok(staged.paired().await)
    };
    let paired = prepare.await.inspect_err(|_| drop(fs::remove_dir_all(&staging)));
    let paired = paired.with_context(|| format!("cannot restore into {place}, which is as it was"))?;
    if let Some(aside) = aside.as_ref().filter(|_| in_folder) {
        move_parts(data_dir, aside)?;
    }
    match database {
        Some(_) => folder::mark_for_database(data_dir)?,
        None => move_parts(&staging, data_dir)?,
    }
    for folder in set_aside_folders(&staging) {
        disk::make_folder(&RealDisk, &data_dir.join(SET_ASIDE))?;
        let _ = fs::rename(&folder, data_dir.join(SET_ASIDE).join(folder.file_name().unwrap_or_default()));
    }
    fs::remove_dir_all(staging)?;
    Ok(Restored { aside, paired })
}

/// Puts all that `staged` holds in place of what is in the database. The API token stays.
async fn copy(staged: &Store, database: &Store) -> anyhow::Result<()> {
    let postgres = database.postgres.as_ref().context("the store is in no database")?;
    let in_folder = || Some(fs::read_to_string(database.folder.path.join(API_TOKEN)).ok()?.trim().to_owned());
    let token = database.get(&[Kind::ApiToken as u8]).await.or_else(in_folder).filter(|token| !token.is_empty());
    let token =
        token.map(|token| serde_json::to_vec(&token)).transpose()?.map(|token| (vec![Kind::ApiToken as u8], token));
    let (records, root) = (staged.engine.export().await?, files::root(&staged.folder.path));
    let attachments =
        files::all(&staged.folder.path)?.into_iter().flat_map(move |file| match fs::read(root.join(&file.path)) {
            Ok(bytes) => attachments::records_of(&file.path, file.saved, &bytes).map(Ok).into(),
            Err(error) => vec![Err(error)],
        });
    let (sender, all) = tokio::sync::mpsc::channel(RECORDS_IN_FLIGHT);
    tokio::task::spawn_blocking(move || {
        records.chain(attachments).chain(token.map(Ok)).try_for_each(|record| sender.blocking_send(record).ok())
    });
    postgres.replace_all(all).await
}

/// Makes a new store in `staging`.
async fn fill(staging: &Path, file: &Path) -> anyhow::Result<Store> {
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
                File::options()
                    .write(true)
                    .open(file)?
                    .set_modified(UNIX_EPOCH + Duration::from_secs(saved.min(u32::MAX.into())))?;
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
    store.settle().await?;
    Ok(store)
}

fn move_parts(from: &Path, to: &Path) -> io::Result<()> {
    PARTS
        .iter()
        .filter(|part| from.join(part).exists())
        .try_for_each(|part| fs::rename(from.join(part), to.join(part)))?;
    RealDisk.sync_folder(to)
}
