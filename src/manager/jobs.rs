//! Runs a conversation's jobs beside its actor, and reports back.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use threadline_channels::{FileKind, RemoteFile, SendError, backoff};

use super::browsing::{self, reach};
use super::state::Manager;
use super::transcribe::transcribe;
use crate::files::{self};
use crate::model::{
    Attachment, ConversationId, Event, Fetched, FileProblem, Folder, FolderJob, Job, JobResult, MAX_FILES,
    PendingDownloads, snippet,
};

const ATTEMPTS: u32 = 3;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Each holds a whole file in memory.
pub(super) const MAX_DOWNLOADS: usize = 8;

enum Piece {
    File(Attachment),
    Words(String),
}

impl Manager {
    pub(super) async fn run_job(self: &Arc<Self>, id: &ConversationId, job: Job) {
        if matches!(job, Job::Run(..) | Job::InOrder(_, FolderJob::Commit(_))) {
            self.expect_command(id);
        }
        match job {
            Job::AnswerHook { ticket, reply } => return self.answer_hook(&ticket, reply),
            Job::StopCommand => return self.stop_command(id),
            Job::OpenAhead(opening) => return self.runtimes.open_ahead(id, opening, &self.config()),
            Job::Forward(forward) => return self.forward(id, forward).await,
            Job::InOrder(folder, job) => return self.run_in_order(id, folder, job),
            _ => {}
        }
        let (manager, id) = (Arc::clone(self), id.clone());
        tokio::spawn(async move {
            let done = match job {
                Job::Forward(_) | Job::InOrder(..) | Job::StopCommand | Job::OpenAhead(_) | Job::AnswerHook { .. } => {
                    return;
                }
                Job::Catalogue(provider, purpose) => JobResult::Catalogue {
                    found: manager.runtimes.catalogue(&manager.config(), &provider).await,
                    provider,
                    purpose,
                },
                Job::Team(job, by) => return manager.run_team_job(&id, job, &by).await,
                Job::Run(folder, line, level) => manager.run_command(&id, &folder, &line, level).await,
                Job::Pictures(folder, targets) => return manager.send_pictures(&id, &folder, targets).await,
                Job::Pair { action, by } => {
                    JobResult::Say(manager.pair_command(id.channel(), action, &by).await.into())
                }
                Job::Fetch(draft, downloads) => JobResult::Fetched(draft, manager.fetch(&id, downloads).await),
                Job::Get { folder, typed, call } => {
                    JobResult::Got { file: manager.copy_out(&id, &folder, &typed).await, call }
                }
                Job::Diff(job) => manager.diff(&id, &job).await.unwrap_or_else(JobResult::Say),
                Job::List(folder, typed) => {
                    JobResult::Say(browsing::list(&manager.config(), &id, &folder, &typed).await.into())
                }

                Job::AwaitTerminal => manager.terminal_closed(&id).await,
            };
            manager.post(&id, Event::JobDone(done));
        });
    }

    async fn fetch(
        &self,
        id: &ConversationId,
        PendingDownloads { files, mut quoted_files, quote, mut unread }: PendingDownloads,
    ) -> Fetched {
        let mut fetched = Fetched { all_files_failed: !files.is_empty(), ..Fetched::default() };
        if let Some(message) = quote {
            match with_retries(|| async {
                self.delivery.open_channel(id.channel()).await.channel.quoted(&message).await
            })
            .await
            {
                Ok(quote) if quote.text.is_some() => {
                    fetched.quote.extend(quote.text);
                    quoted_files.extend(quote.files);
                    unread |= quote.unread;
                }
                _ => fetched.problems.push(FileProblem::QuoteUnread),
            }
        }
        fetched.problems.extend(unread.then_some(FileProblem::PartUnread));
        fetched.problems.extend((files.len() + quoted_files.len() > MAX_FILES).then_some(FileProblem::TooMany));
        for (index, file) in files.iter().chain(&quoted_files).take(MAX_FILES).enumerate() {
            let (piece, own) = (self.fetch_file(id, file).await, index < files.len());
            fetched.all_files_failed &= !own || piece.is_err();
            match piece {
                Ok(Piece::File(attachment)) => fetched.attachments.push(attachment),
                Ok(Piece::Words(words)) if own => fetched.heard.push(words),
                Ok(Piece::Words(words)) => fetched.quote.push(words),
                Err(problem) => fetched.problems.push(problem),
            }
        }
        fetched
    }

    async fn fetch_file(&self, id: &ConversationId, file: &RemoteFile) -> Result<Piece, FileProblem> {
        if let Some(words) = &file.transcript {
            return Ok(Piece::Words(words.clone()));
        }
        let config = self.config();
        let (unnamed, transcription) = match file.kind {
            FileKind::Voice => ("voice.ogg", Some(config.transcription.as_ref().ok_or(FileProblem::NoTranscription)?)),
            FileKind::Image => ("photo", None),
            FileKind::Video => ("video.mp4", None),
            _ => ("file", None),
        };
        let safe_name = |name: &Option<String>| files::safe_name(name.as_deref().unwrap_or(unnamed));
        let _permit = self.downloads.acquire().await;
        let download = with_retries(|| async {
            self.delivery.open_channel(id.channel()).await.channel.download_named(file).await
        })
        .await
        .map_err(|error| FileProblem::Failed { name: safe_name(&file.name), why: error.cause() })?;
        let name = safe_name(&download.name);
        let failed = |why| FileProblem::Failed { name: name.clone(), why };
        let bytes = download.bytes.ok_or_else(|| FileProblem::TooLarge { name: name.clone() })?;
        match transcription {
            Some(endpoint) => match transcribe(endpoint, &name, bytes).await.map_err(failed)? {
                words if words.is_empty() => Err(FileProblem::NothingHeard),
                words => Ok(Piece::Words(words)),
            },
            None => self
                .store
                .save_attachment(id, config.secrets.redact(name.clone()), bytes)
                .await
                .map(Piece::File)
                .map_err(|error| failed(error.to_string())),
        }
    }

    async fn send_pictures(self: &Arc<Self>, id: &ConversationId, folder: &Folder, targets: Vec<String>) {
        // A link's target is a URL, so a space in it may be `%20`.
        let path_of = |target: &str| {
            Url::from_directory_path(&folder.path)
                .ok()?
                .join(target.trim_start_matches("sandbox:"))
                .ok()?
                .to_file_path()
                .ok()
        };
        for path in targets.iter().filter_map(|target| path_of(target)) {
            let typed = path.strip_prefix(&folder.path).unwrap_or(&path).to_string_lossy();
            self.post(id, Event::JobDone(JobResult::Got { file: self.copy_out(id, folder, &typed).await, call: None }));
        }
    }

    /// The outbox gets a copy, so that what is sent is what was checked.
    async fn copy_out(&self, id: &ConversationId, folder: &Folder, typed: &str) -> Result<Attachment, FileProblem> {
        let config = self.config();
        let failed = |why| FileProblem::Failed { name: snippet(typed, 200), why };
        let bytes =
            reach(&config, id, folder).await.map_err(failed)?.read_shareable(&config, &folder.path, typed).await?;
        let name = config.secrets.redact(files::own_name(typed));
        let saved = self.store.save_attachment(id, name.clone(), bytes).await;
        Ok(Attachment { name: name.into_inner(), ..saved.map_err(|error| failed(error.to_string()))? })
    }
}

/// A person waits, and so do their later messages, so it gives up soon.
async fn with_retries<T, F: Future<Output = Result<T, SendError>>>(request: impl Fn() -> F) -> Result<T, SendError> {
    for attempt in 1..ATTEMPTS {
        match request().await {
            Err(SendError::RetryAfter(pause)) => tokio::time::sleep(pause.min(LONGEST_PAUSE)).await,
            Err(SendError::NotSent(_) | SendError::MaybeSent(_)) => tokio::time::sleep(backoff(attempt + 1)).await,
            outcome => return outcome,
        }
    }
    request().await
}
