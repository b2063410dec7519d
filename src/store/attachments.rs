//! Saving an attachment, which has to be on the drive before any record refers to it.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::handle::{DataFolder, Store};
use crate::disk::{self, Disk, Room};
use crate::model::{Attachment, ConversationId, Redacted};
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
        let save = || {
            let (folder, file, bytes) = (Arc::clone(&self.folder), attachment.file.clone(), Arc::clone(&bytes));
            async { tokio::task::spawn_blocking(move || save(&folder, &file, &bytes)).await? }
        };
        descriptors::wait_for_one(save).await?;
        Ok(attachment)
    }
}

fn save(folder: &DataFolder, file: &Path, bytes: &[u8]) -> io::Result<()> {
    let (path, room) = (files::root(&folder.path).join(file), Room::at(&folder.path));
    if room.free < room.reserve() / 2 + bytes.len() as u64 {
        return Err(io::Error::new(io::ErrorKind::StorageFull, "the gateway's disk has no room for it"));
    }
    let sync = folder.options.sync.load(Ordering::Relaxed);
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
