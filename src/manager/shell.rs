//! The jobs of `/run` and `/commit`. They run as the chat's agent would: on its machine, and in its sandbox.

use std::sync::Arc;
use std::time::Duration;

use threadline_channels::LARGEST_FILE;

use super::browsing::{reach, stat};
use super::state::Manager;
use crate::config::Config;
use crate::model::{
    CommandEnd, CommitOffer, ConversationId, Event, FileNotice, FileProblem, Folder, JobResult, Notice, Permissions,
    ShellNotice, digest, last_lines, project_name, shown_output, snippet,
};
use crate::runtime::reading_commands::only_reads;
use crate::sync::lock;
use crate::workspace::sandbox::{Sandbox, invocation_in, misplaced_config};
use crate::workspace::{Machine, quote};

/// A command that takes longer is announced.
const QUICK: Duration = Duration::from_secs(3);
/// How much of the output the agent gets, in bytes.
const OUTPUT_FOR_AGENT: usize = 12_000;

fn unrun(end: CommandEnd) -> JobResult {
    JobResult::CommandEnded { end, output: String::new(), whole: None }
}

impl Manager {
    /// From here on `/stop` reaches it, even before it has started.
    pub(super) fn expect_command(&self, id: &ConversationId) {
        lock(&self.commands).insert(id.clone(), Default::default());
    }

    pub(super) fn stop_command(&self, id: &ConversationId) {
        lock(&self.commands).get(id).inspect(|stop| stop.cancel());
    }

    pub(super) async fn run_command(
        self: &Arc<Self>,
        id: &ConversationId,
        folder: &Folder,
        line: &str,
        level: Permissions,
    ) -> JobResult {
        let result = match level == Permissions::ReadOnly && !only_reads(line) {
            true => unrun(CommandEnd::ReadOnly),
            false => {
                // People type for bash, where there is one.
                let script = format!(r#"exec "$(command -v bash || echo sh)" -c {}"#, quote(line));
                self.run_script(id, folder, line, script, level).await
            }
        };
        lock(&self.commands).remove(id);
        result
    }

    pub(super) async fn commit(self: &Arc<Self>, id: &ConversationId, confirmed: CommitOffer) -> JobResult {
        let config = self.config();
        let (offer, summary) = show_commit(&config, id, confirmed.clone()).await;
        let CommitOffer { folder, message, .. } = &confirmed;
        let machine = config.providers.backend(&folder.provider).map(|backend| Machine::of(backend, Some(id)));
        let result = match machine.and_then(|machine| machine.commit_script(&config, &folder.path, message)) {
            Some(script) if offer == confirmed => {
                self.run_script(id, folder, "git commit", script, Permissions::All).await
            }
            _ => JobResult::CommitShown { offer, summary, again: true },
        };
        lock(&self.commands).remove(id);
        result
    }

    async fn run_script(
        self: &Arc<Self>,
        id: &ConversationId,
        folder: &Folder,
        line: &str,
        script: String,
        level: Permissions,
    ) -> JobResult {
        let (config, stop) = (self.config(), lock(&self.commands).get(id).cloned().unwrap_or_default());
        let (machine, script) = match as_the_agent(&config, id, folder, script, level).await {
            _ if stop.is_cancelled() => return unrun(CommandEnd::Stopped),
            Ok(prepared) => prepared,
            Err(why) => return unrun(CommandEnd::Failed(why)),
        };
        let mut running = std::pin::pin!(machine.run_for_person(&config, &script, &stop));
        let (end, output) = match tokio::time::timeout(QUICK, &mut running).await {
            Ok(ended) => ended,
            Err(_) => {
                self.post(id, Event::Notify(ShellNotice::StillRunning { line: snippet(line, 80) }.into(), Vec::new()));
                running.await
            }
        };
        let name = config.secrets.redact("output.txt".into());
        let whole = match shown_output(&output).len() < output.len() {
            true => self.store.save_attachment(id, name, output.as_bytes().into()).await.ok(),
            false => None,
        };
        JobResult::CommandEnded { end, output: last_lines(&output, OUTPUT_FOR_AGENT).into(), whole }
    }
}

async fn as_the_agent(
    config: &Config,
    id: &ConversationId,
    folder: &Folder,
    script: String,
    level: Permissions,
) -> Result<(Machine, String), String> {
    let machine = reach(config, id, folder).await?;
    let backend = config.providers.backend(&folder.provider).ok_or("the config no longer has its provider")?;
    if let Some(why) = backend.sandbox.then(|| misplaced_config(config, &folder.path)).flatten() {
        return Err(why);
    }
    let protected = (level == Permissions::ReadOnly).then(|| folder.path.clone()).into_iter().collect();
    let sandbox = backend.sandbox.then(|| Sandbox::new(config, None, protected));
    let invocation = invocation_in(sandbox.as_ref(), backend, &[machine.shell_program(), "-c".into(), script]);
    // The default workspace is made by whatever uses it first.
    let make = if folder.path == backend.workspace { "mkdir -p" } else { ":" };
    Ok((machine, format!("{make} {0}; cd {0} || exit; {invocation}", quote(&folder.path))))
}

/// `offer` with the digest of what would be committed now, and what the chat is shown of that.
pub(super) async fn show_commit(config: &Config, id: &ConversationId, offer: CommitOffer) -> (CommitOffer, Notice) {
    let look = async {
        let (machine, path) = (reach(config, id, &offer.folder).await?, &offer.folder.path);
        Ok(machine.status(config, path).await.zip(machine.changes(config, path, (None, ""), LARGEST_FILE).await?))
    };
    let (digest, notice) = match look.await {
        Ok(Some((status, changes))) if !changes.summary.is_empty() => {
            let (lines, totals, more) = stat(&changes);
            let stat = lines.into_iter().chain(more.then(|| " …".into())).chain([totals]).collect();
            let (project, message) = (project_name(&offer.folder.path), offer.message.clone());
            let branch = status.branch.split(" [").next().unwrap_or_default().to_owned();
            (
                digest(&[&branch, &changes.summary, &changes.patch]),
                ShellNotice::WouldCommit { project, branch, message, stat }.into(),
            )
        }
        Ok(found) => (String::new(), FileNotice::NoChanges { repository: found.is_some() }.into()),
        Err(why) => {
            (String::new(), FileNotice::Problem { problem: FileProblem::Failed { name: "git".into(), why } }.into())
        }
    };
    (CommitOffer { digest, ..offer }, notice)
}
