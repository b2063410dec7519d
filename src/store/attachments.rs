//! Attachments. Each is stored before any record refers to it.
//!
//! Agents read them as files in the data folder. With a database, those files are copies that are fetched when needed.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{SystemTime, UNIX_EPOCH};

use tokio_stream::StreamExt;

use super::batch::Batch;
use super::engine::{Direction, Key, Record};
use super::handle::{DataFolder, Scan, Store};
use super::keys::{self, Kind};
use super::removal::Removal;
use crate::disk::{self, Disk, Room};
use crate::model::{Attachment, ConversationId, Redacted};
use crate::sync::lock;
use crate::{descriptors, files};

impl Store {
    /// Its name on disk is new, whatever `name` is.
    pub async fn save_attachment(
        &self,
        id: &ConversationId,
        name: Redacted<String>,
        bytes: Vec<u8>,
    ) -> io::Result<Attachment> {
        let (attachment, bytes) = (files::new_attachment(id, &name, &bytes), Arc::new(bytes));
        let sync = !self.is_in_database() && self.folder.options.sync.load(Ordering::Relaxed);
        self.write_file(&attachment.file, &bytes, sync).await?;
        if self.is_in_database() {
            let records = records_of(&attachment.file, SystemTime::now(), &bytes);
            self.commit(Batch { changes: records.map(|(key, value)| (key, Some(value))).into(), unstorable: None })
                .await;
        }
        Ok(attachment)
    }

    async fn write_file(&self, file: &Path, bytes: &Arc<Vec<u8>>, sync: bool) -> io::Result<()> {
        let save = || {
            let (folder, file, bytes) = (Arc::clone(&self.folder), file.to_owned(), Arc::clone(bytes));
            async move { tokio::task::spawn_blocking(move || save(&folder, &file, &bytes, sync)).await? }
        };
        descriptors::wait_for_one(save).await
    }

    /// `file` is relative to the root of all attachments.
    pub async fn read_attachment(&self, file: &Path) -> io::Result<Vec<u8>> {
        if !self.is_in_database() {
            return descriptors::wait_for_one(|| tokio::fs::read(files::root(&self.folder.path).join(file))).await;
        }
        let value = self.engine.get(&key(Kind::File, file)).await.unwrap_or_default();
        Ok(saved_and_bytes(&value).ok_or(io::ErrorKind::NotFound)?.1.into())
    }

    /// The attachment that has this name on disk, with its contents.
    pub async fn attachment(&self, id: &ConversationId, on_disk: &str) -> Option<(Attachment, Vec<u8>)> {
        let (_, name) = on_disk.split_once('-').filter(|_| !on_disk.contains('/'))?;
        let file = files::folder(id).join(on_disk);
        let bytes = self.read_attachment(&file).await.ok()?;
        Some((Attachment::new(name.into(), file, &bytes), bytes))
    }

    /// Returns once the conversation's attachments are files here, as its agent may have been told they are.
    pub async fn fetch_attachments(&self, id: &ConversationId) {
        if !self.is_in_database() || lock(&self.folder.fetched).contains(&files::folder(id)) {
            return;
        }
        let mut listed = self.files_in(&files::folder(id));
        while let Some(file) = listed.next().await.map(|(key, _)| PathBuf::from(keys::name(&key))) {
            let fetch = async { self.write_file(&file, &Arc::new(self.read_attachment(&file).await?), false).await };
            if !files::root(&self.folder.path).join(&file).exists()
                && let Err(error) = fetch.await
            {
                return tracing::error!("the attachment {} could not be fetched: {error}", file.display());
            }
        }
        lock(&self.folder.fetched).insert(files::folder(id));
    }

    fn files_in(&self, folder: &Path) -> Scan<Record> {
        let start = [&[Kind::FileSaved as u8], folder.to_string_lossy().as_bytes(), b"/"].concat();
        self.scan(start.clone()..[start, vec![0xff]].concat(), Direction::Forwards)
    }

    pub(super) async fn remove_attachments(&self, id: &ConversationId, removal: &mut Removal<'_>) {
        let _ = tokio::fs::remove_dir_all(files::root(&self.folder.path).join(files::folder(id))).await;
        remove_records(self.files_in(&files::folder(id)), removal).await;
    }

    /// Returns how many it removed. The folders `in_use` keep all of theirs.
    pub async fn remove_attachments_before(&self, cutoff: SystemTime, in_use: HashSet<PathBuf>) -> usize {
        let is_kept = move |file: &Path| file.parent().is_none_or(|folder| in_use.contains(folder));
        let root = files::root(&self.folder.path);
        let remove_file = move |file: &Path| {
            let removed = std::fs::remove_file(root.join(file)).is_ok();
            // It goes only once it is empty.
            let _ = file.parent().map(|folder| std::fs::remove_dir(root.join(folder)));
            removed
        };
        if !self.is_in_database() {
            let data_dir = self.folder.path.clone();
            let remove = move || {
                let all = files::all(&data_dir).unwrap_or_default();
                all.iter().filter(|file| file.saved < cutoff && !is_kept(&file.path) && remove_file(&file.path)).count()
            };
            return tokio::task::spawn_blocking(remove).await.unwrap_or(0);
        }
        let old = self.all(Kind::FileSaved).filter(move |(key, saved)| {
            let is_old = saved_and_bytes(saved).is_some_and(|(saved, _)| saved < seconds(cutoff));
            is_old && !is_kept(keys::name(key).as_ref())
        });
        let old = old.map(move |record| (remove_file(keys::name(&record.0).as_ref()), record).1);
        let mut removal = Removal::new(self);
        let removed = remove_records(Box::pin(old), &mut removal).await;
        removal.finish().await;
        removed
    }
}

/// `listed` are records of the kind `FileSaved`. Returns how many there were.
async fn remove_records(mut listed: Scan<Record>, removal: &mut Removal<'_>) -> usize {
    let mut count = 0;
    while let Some((listing, _)) = listed.next().await {
        removal.batch.changes.extend([(key(Kind::File, keys::name(&listing).as_ref()), None), (listing, None)]);
        removal.commit_if_full().await;
        count += 1;
    }
    count
}

fn key(kind: Kind, file: &Path) -> Key {
    let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
    keys::named(kind, &parts.join("/"), "")
}

pub(super) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// How a database holds an attachment.
pub(super) fn records_of(file: &Path, saved: SystemTime, bytes: &[u8]) -> [Record; 2] {
    let saved = seconds(saved).to_be_bytes();
    [(key(Kind::File, file), [&saved, bytes].concat()), (key(Kind::FileSaved, file), saved.into())]
}

/// Takes the value of either of those records apart.
pub(super) fn saved_and_bytes(value: &[u8]) -> Option<(u64, &[u8])> {
    value.split_first_chunk().map(|(saved, bytes)| (u64::from_be_bytes(*saved), bytes))
}

fn save(folder: &DataFolder, file: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
    let (path, room) = (files::root(&folder.path).join(file), Room::at(&folder.path));
    if room.free < room.reserve() / 2 + bytes.len() as u64 {
        return Err(io::Error::new(io::ErrorKind::StorageFull, "the gateway's disk has no room for it"));
    }
    write(&*folder.options.disk, &path, bytes, sync).inspect_err(|_| drop(std::fs::remove_file(&path)))
}

/// `path` is in a conversation's folder, under the root of all attachments.
pub(super) fn write(disk: &dyn Disk, path: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let file = disk::create(path)?;
    disk.write(&file, bytes, 0)?;
    if !sync {
        return Ok(());
    }
    disk.sync(&file)?;
    // A folder that exists may have been made by a save that has not synced it yet, or never did.
    path.ancestors().skip(1).take(3).try_for_each(|folder| disk.sync_folder(folder))
}
