//! Saving an attachment, which has to be on the drive before any record refers to it.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::handle::Store;
use crate::disk::{self, Disk, Room};
use crate::files;
use crate::model::{Attachment, ConversationId, Redacted};

impl Store {
    /// Its name on disk is new, whatever `name` is.
    pub async fn save_attachment(
        &self,
        id: &ConversationId,
        name: Redacted<String>,
        bytes: Vec<u8>,
    ) -> io::Result<Attachment> {
        let (attachment, folder) = (files::new_attachment(id, &name, &bytes), Arc::clone(&self.folder));
        let path = files::root(&folder.path).join(&attachment.file);
        let save = move || {
            let room = Room::at(&folder.path);
            if room.free < room.reserve() / 2 + bytes.len() as u64 {
                return Err(io::Error::new(io::ErrorKind::StorageFull, "the gateway's disk has no room for it"));
            }
            let sync = folder.options.sync.load(Ordering::Relaxed);
            write(&*folder.options.disk, &path, &bytes, sync).inspect_err(|_| drop(std::fs::remove_file(&path)))
        };
        tokio::task::spawn_blocking(save).await?.map(|()| attachment)
    }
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
