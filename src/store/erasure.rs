//! Erasing a conversation. It takes many commits, so a record notes how far it has come, and a start finishes it.

use std::io;
use std::path::PathBuf;

use jiff::Timestamp;
use tokio_stream::StreamExt;

use super::batch::Batch;
use super::damage::set_aside_folders;
use super::engine::{Key, Record};
use super::handle::{Scan, Store};
use super::keys::{self, Kind};
use super::migrations::BACKUP_BEFORE;
use super::records::{Erasure, Seen, Stored};
use super::removal::Removal;
use super::restore::{BEFORE_RESTORE, STAGING};
use crate::model::ConversationId;

/// What an erasure does not reach.
pub struct Copies {
    /// The backups that are still where they were written, and the folders with earlier or damaged stores.
    pub paths: Vec<PathBuf>,
    /// When a backup last went to a place that is not known, or has been moved from its place since.
    pub last_backup_elsewhere: Option<Timestamp>,
}

impl Store {
    async fn erasures(&self, among: Scan<Record>, stage: Erasure) -> Vec<Key> {
        let erasures = self.decoded(among, |key, stage: Erasure| (key.to_vec(), stage));
        erasures.filter(|(_, found)| *found == stage).map(|(key, _)| key).collect().await
    }

    /// Follows a commit with `Write::Erase`. Nothing new of the conversation may be stored until it returns.
    ///
    /// Seen ids stay, or a redelivered message would run again. So does the day's count against the budgets.
    pub async fn remove_erased(&self, id: &ConversationId) {
        use Kind::{Card, Copy, Draft, Entry, Ledger, Outbox, PartsSent, Session, ToolOutput, Undelivered};
        // A commit of a send that was cut off may still be on its way.
        self.responds().await;
        let mut removal = Removal::new(self);
        for kind in [Outbox, Draft, Card, PartsSent, Session, Entry, ToolOutput, Undelivered, Copy] {
            removal.add(self.owned_by(kind, id.as_str())).await;
        }
        removal.add(self.all(Ledger).filter(|(key, _)| keys::ledger_conversation(key) == *id)).await;
        // The reply to an API request can quote the conversation.
        let mut seen =
            self.decoded(self.owned_by(Kind::Seen, id.as_str()), |key, seen| (key.to_vec(), Seen::from_record(seen)));
        while let Some((key, mut seen)) = seen.next().await {
            if seen.answered.as_mut().is_some_and(|(_, receipt)| receipt.reply.drain(..).len() > 0) {
                removal.batch.put(key, seen);
                removal.commit_if_full().await;
            }
        }
        if id.task().is_none() {
            self.remove_attachments(id, &mut removal).await;
        }
        for key in self.erasures(self.owned_by(Kind::Erasure, id.as_str()), Erasure::Removing).await {
            removal.batch.set(key, Some(Erasure::Wiping));
        }
        removal.finish().await;
    }

    /// Returns once no file of the live store holds what has been erased.
    pub async fn wipe_erased(&self) -> io::Result<()> {
        let waiting = self.erasures(self.all(Kind::Erasure), Erasure::Wiping).await;
        if !waiting.is_empty() {
            self.engine.wipe_removed().await?;
            self.commit(Batch { changes: waiting.into_iter().map(|key| (key, None)).collect(), unstorable: None })
                .await;
        }
        Ok(())
    }

    pub(super) async fn finish_erasures(&self) -> io::Result<()> {
        for key in self.erasures(self.all(Kind::Erasure), Erasure::Removing).await {
            self.fail_if_stalled(self.remove_erased(&keys::conversation(&key))).await?;
        }
        // The engine logs a failure, and tries again.
        let _ = self.unless_stalled(self.wipe_erased()).await;
        Ok(())
    }

    /// `file` is empty for a backup that was downloaded.
    pub async fn note_backup(&self, file: &str) {
        let mut batch = Batch::default();
        batch.set(keys::named(Kind::Backup, file, ""), Some(Timestamp::now()));
        // A full disk must not stand in the way of a backup.
        let _ = self.commit_or_fail(batch).await;
    }

    pub async fn copies(&self) -> Copies {
        let backups = self.decoded(self.all(Kind::Backup), |key, at: Timestamp| (PathBuf::from(keys::name(key)), at));
        let (here, gone): (Vec<_>, Vec<_>) =
            backups.collect::<Vec<_>>().await.into_iter().partition(|(file, _)| file.exists());
        let entries = std::fs::read_dir(&self.folder.path).into_iter().flatten().flatten();
        let earlier = entries.filter(|entry| {
            [BACKUP_BEFORE, BEFORE_RESTORE, STAGING]
                .iter()
                .any(|name| entry.file_name().to_string_lossy().starts_with(name))
        });
        let paths = here.into_iter().map(|(file, _)| file).chain(earlier.map(|entry| entry.path()));
        Copies {
            paths: paths.chain(set_aside_folders(&self.folder.path)).collect(),
            last_backup_elsewhere: gone.into_iter().map(|(_, at)| at).max(),
        }
    }
}
