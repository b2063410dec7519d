//! The jobs that look into a chat's folder: `/diff` and `/ls`.

use threadline_channels::LARGEST_FILE;

use super::state::Manager;
use crate::config::Config;
use crate::model::{
    ChangeNotice, CommandNotice, ConversationId, DiffJob, FileNotice, FileProblem, Folder, JobResult, MAX_BUTTON_BYTES,
    NoSnapshot, Notice, TurnId, first_word, snippet,
};
use crate::workspace::{Changes, Machine, Snapshots, patch};

const PATCH: &str = "changes.diff";
const FILES_LISTED: usize = 30;
/// In bytes. A button also holds `/for #99 /diff --page 999.99`.
const LONGEST_PAGED: usize = MAX_BUTTON_BYTES - 29;
const NAMES_LISTED: usize = 100;

/// Where `folder` is. A worktree that is not there is checked out.
pub(super) async fn reach(config: &Config, id: &ConversationId, folder: &Folder) -> Result<Machine, String> {
    let backend = config.providers.backend(&folder.provider).ok_or("the config no longer has its provider")?;
    let machine = Machine::of(backend, Some(id));
    machine.make_worktree(config, &folder.path).await?;
    Ok(machine)
}

pub(super) async fn snapshots<'a>(
    config: &'a Config,
    id: &ConversationId,
    folder: &'a Folder,
) -> Result<Snapshots<'a>, NoSnapshot> {
    Ok(Snapshots {
        machine: reach(config, id, folder).await.map_err(NoSnapshot::Failed)?,
        config,
        workspace: &folder.path,
    })
}

fn failed(name: &str, why: String) -> FileNotice {
    FileNotice::Problem { problem: FileProblem::Failed { name: snippet(name, 200), why } }
}

pub(super) async fn list(config: &Config, id: &ConversationId, folder: &Folder, typed: &str) -> FileNotice {
    match async { reach(config, id, folder).await?.list(config, &folder.path, typed).await }.await {
        Ok(Some((folder, mut names))) => {
            names.retain(|name| name != ".git/");
            names.sort_by_cached_key(|name| (!name.ends_with('/'), name.starts_with('.'), name.to_lowercase()));
            let more = names.split_off(names.len().min(NAMES_LISTED)).len();
            FileNotice::Listing { folder, names, more }
        }
        Ok(None) => FileNotice::NoSuchFolder { typed: snippet(typed, 200) },
        Err(why) => failed(&format!("./{typed}"), why),
    }
}

/// Changes that have been found. They are never empty.
pub struct Comparison {
    /// What `/diff` is given to show them again.
    pub what: String,
    /// The branch or commit that they are against, unless that is the last commit.
    pub base: String,
    pub turn: Option<TurnId>,
    /// They are only those under a path.
    narrowed: bool,
    pub changes: Changes,
}

/// An error is all that there is to say.
pub(super) async fn compare(
    config: &Config,
    id: &ConversationId,
    DiffJob { folder, request, turn }: &DiffJob,
) -> Result<Comparison, Notice> {
    let unreadable = |why| failed(PATCH, why);
    let machine = reach(config, id, folder).await.map_err(unreadable)?;
    let (what, base, path, changes) = match turn.as_ref().zip(request.of_turn()) {
        Some(((turn, before, after), (_, path))) => {
            let changes =
                async { snapshots(config, id, folder).await?.changes([before, after], path, LARGEST_FILE).await };
            let changes = changes.await.map_err(|why| ChangeNotice::NoChangesOfTurn { why: Some(why) })?;
            // Its buttons stay with this turn when another has run.
            (format!("turn #{turn} {path}").trim_end().into(), "", path, changes)
        }
        None => {
            let (first, rest) = first_word(&request.what);
            let commit = if first.is_empty() {
                None
            } else {
                machine.merge_base(config, &folder.path, first).await.map_err(unreadable)?
            };
            let (base, path) = if commit.is_some() { (first, rest) } else { ("", &*request.what) };
            let changes = machine.changes(config, &folder.path, (commit.as_deref(), path), LARGEST_FILE).await;
            (
                request.what.clone(),
                base,
                path,
                changes.map_err(unreadable)?.ok_or(FileNotice::NoChanges { repository: false })?,
            )
        }
    };
    if patch::files(&changes.patch).is_empty() {
        let what = snippet(&request.what, 200);
        return Err(match what.is_empty() {
            true => FileNotice::NoChanges { repository: true },
            false if path.is_empty() || machine.is_remote() || folder.path.join(path).exists() => {
                FileNotice::NothingDiffers { what }
            }
            false => FileNotice::NoSuchRevision { what },
        }
        .into());
    }
    Ok(Comparison {
        what,
        base: base.into(),
        turn: turn.as_ref().map(|(turn, ..)| *turn),
        narrowed: !path.is_empty(),
        changes,
    })
}

impl Manager {
    /// An error is all that there is to say.
    pub(super) async fn diff(&self, id: &ConversationId, job: &DiffJob) -> Result<JobResult, Notice> {
        let config = self.config();
        let Comparison { what, base, turn, narrowed, changes } = compare(&config, id, job).await?;
        let files = patch::files(&changes.patch);
        // Pages are of no use if what was typed is too long for their buttons.
        let can_page = what.len() <= LONGEST_PAGED;
        let only_file = (narrowed && files.len() == 1 && (can_page || files[0].pages().len() == 1)).then_some((1, 1));
        if let Some(page) = job.request.page.or(only_file) {
            return Ok(JobResult::Say(page_of(&files, page, what).ok_or(CommandNotice::StaleButton)?.into()));
        }
        let (lines, totals, more) = stat(&changes);
        let summary = Notice::from(FileNotice::Changes {
            files: lines,
            more,
            totals,
            too_large: changes.cut.then(|| FileProblem::TooLarge { name: PATCH.into() }),
            base,
            paths: files.iter().take(FILES_LISTED).map(|file| file.path.into()).collect(),
            what,
            of_turn: turn.is_some(),
        });
        if changes.cut || turn.is_some() && can_page {
            return Ok(JobResult::Say(summary));
        }
        let saved =
            self.store.save_attachment(id, config.secrets.redact(PATCH.into()), changes.patch.as_bytes().into()).await;
        Ok(JobResult::Diffed { summary, patch: saved.map_err(|error| failed(PATCH, error.to_string()))? })
    }
}

/// The first lines of git's `stat`, its totals, and whether it has more.
pub(super) fn stat(Changes { summary, .. }: &Changes) -> (Vec<String>, String, bool) {
    let (lines, totals) = summary.trim_end().rsplit_once('\n').unwrap_or(("", summary));
    (
        lines.lines().take(FILES_LISTED).map(String::from).collect(),
        totals.into(),
        lines.lines().nth(FILES_LISTED).is_some(),
    )
}

/// The pages run on from one file into the next.
fn page_of(files: &[patch::File], (file, page): (u32, u32), what: String) -> Option<FileNotice> {
    let at = |file: u32| files.get((file as usize).checked_sub(1)?);
    let (shown, pages) = (at(file)?, at(file)?.pages());
    let (hunks, count) = (pages.get(page as usize - 1)?.clone(), pages.len() as u32);
    let previous = if page > 1 {
        Some((file, page - 1))
    } else {
        at(file - 1).map(|earlier| (file - 1, earlier.pages().len() as u32))
    };
    let next = if page < count { Some((file, page + 1)) } else { at(file + 1).map(|_| (file + 1, 1)) };
    Some(FileNotice::Hunks { path: shown.path.into(), hunks, what, page: (page, count), previous, next })
}
