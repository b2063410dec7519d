//! Lending a session to a terminal. That holds a lock on a file, so its end is noticed however it comes, and a
//! restart of the gateway changes nothing.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::state::Manager;
use crate::model::{
    Choice, ConversationId, Event, Failure, JobResult, Session, SessionNotice, TurnNotice, Verdict, digest,
};
use crate::runtime::terminal_sessions::TerminalSessions;
use crate::text::Words;

pub fn terminal_lock(data_dir: &Path, id: &ConversationId) -> io::Result<File> {
    std::fs::create_dir_all(data_dir.join("terminals"))?;
    crate::paths::lock_file(&data_dir.join("terminals").join(digest(&[id.as_str()])))
}

impl Manager {
    /// Returns the session once no process of the gateway's has it. The caller holds the lock.
    pub async fn lend(self: &Arc<Self>, id: &ConversationId) -> Result<Session, String> {
        let (config, words) = (self.config(), Words::default());
        let bound = async || {
            let session = self.store.state(id).await.and_then(|state| state.session);
            session.ok_or_else(|| words.notice(&SessionNotice::NoSessionYet.into()))
        };
        let session = bound().await?;
        let backend = config
            .providers
            .backend(&session.provider)
            .filter(|backend| Some(backend.kind) == Choice::named(&session.identity.kind));
        let terminal = backend
            .and_then(|backend| TerminalSessions::of(backend))
            .ok_or("only a session of Claude Code or Codex on this machine opens in a terminal")?;
        let receipt =
            self.submit(id, Event::Attach, None).await.ok().flatten().ok_or("the gateway is shutting down")?;
        if receipt.verdict == Verdict::Invalid {
            return Err(config.chats_on(id.channel()).words.reply(&receipt.reply).unwrap_or_default());
        }
        if !self.runtimes.vacate(id).await {
            return Err(
                "another chat's turn is running in the process that has this session; try again when it has ended"
                    .into(),
            );
        }
        let session = bound().await?;
        super::browsing::reach(&config, id, &session.folder()).await?;
        match session.runtime_id.as_ref().is_some_and(|runtime_id| terminal.is_open(runtime_id)) {
            true => Err(words.notice(&TurnNotice::failed(&session.provider, Failure::OpenElsewhere).into())),
            false => Ok(session),
        }
    }

    pub(super) async fn terminal_closed(&self, id: &ConversationId) -> JobResult {
        let (file, (closed, heard)) = (terminal_lock(&self.config().data_dir, id), oneshot::channel());
        std::thread::spawn(move || closed.send(file.and_then(|file| file.lock_shared())));
        let _ = heard.await;
        JobResult::TerminalClosed
    }
}
