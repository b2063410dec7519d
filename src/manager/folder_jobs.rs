//! The jobs that read or write a whole folder. A conversation's run one after the other, so that no snapshot sees half
//! of an undo, and no turn begins before the last one's changes have been counted.

use std::sync::Arc;

use super::browsing::snapshots;
use super::shell::show_commit;
use super::state::Manager;
use crate::model::{ConversationId, Event, Folder, FolderJob, JobResult};
use crate::sync::lock;
use crate::workspace::Machine;

impl Manager {
    pub(super) fn run_in_order(self: &Arc<Self>, id: &ConversationId, folder: Folder, job: FolderJob) {
        let (mut latest, manager, own_id) = (lock(&self.folder_jobs), Arc::clone(self), id.clone());
        latest.retain(|_, job| !job.is_finished());
        let earlier = latest.remove(id);
        let running = tokio::spawn(async move {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            if let Some(done) = run(&manager, &own_id, &folder, job).await {
                manager.post(&own_id, Event::JobDone(done));
            }
        });
        latest.insert(id.clone(), running);
    }
}

async fn run(manager: &Arc<Manager>, id: &ConversationId, folder: &Folder, job: FolderJob) -> Option<JobResult> {
    let config = &*manager.config();
    let snapshots = async || snapshots(config, id, folder).await;
    Some(match job {
        FolderJob::Snapshot(turn) => JobResult::Snapshot(turn, async { snapshots().await?.take().await }.await),
        FolderJob::Compare(turn, before) => {
            JobResult::Compared(turn, async { snapshots().await?.compare(&before).await }.await)
        }
        FolderJob::Restore { turn, from, to } => {
            JobResult::Restored(turn, async { snapshots().await?.restore(&from, &to).await }.await)
        }
        FolderJob::ShowCommit(offer) => {
            let (offer, summary) = show_commit(config, id, offer).await;
            JobResult::CommitShown { offer, summary, again: false }
        }
        FolderJob::Commit(offer) => manager.commit(id, offer).await,
        FolderJob::RemoveWorktree => {
            let _ = Machine::of(config.providers.backend(&folder.provider)?, Some(id))
                .remove_worktree(config, &folder.path)
                .await;
            return None;
        }
    })
}
