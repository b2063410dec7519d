//! The jobs that look into a chat's folder: `/diff` and `/ls`.

use threadline_channels::LARGEST_FILE;

use super::state::Manager;
use crate::config::Config;
use crate::model::{ConversationId, FileNotice, FileProblem, Folder, JobResult, first_word, snippet};
use crate::workspace::{Changes, Machine};

const PATCH: &str = "changes.diff";
const FILES_LISTED: usize = 30;
const NAMES_LISTED: usize = 100;
/// Longer changes to one file come as a file, in bytes.
const HUNKS_SHOWN: usize = 12_000;

/// Where `folder` is. A worktree that is not there is checked out.
pub(super) async fn reach(config: &Config, folder: &Folder) -> Result<Machine, String> {
    let backend = config.providers.backend(&folder.provider).ok_or("the config no longer has its provider")?;
    let machine = Machine::of(backend);
    if backend.is_worktree(&folder.path) {
        machine.make_worktree(config, &backend.workspace, &folder.path).await?;
    }
    Ok(machine)
}

fn failed(name: &str, why: String) -> FileNotice {
    FileNotice::Problem { problem: FileProblem::Failed { name: snippet(name, 200), why } }
}

pub(super) async fn list(config: &Config, folder: &Folder, typed: &str) -> FileNotice {
    match async { reach(config, folder).await?.list(config, &folder.path, typed).await }.await {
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

impl Manager {
    pub(super) async fn diff(&self, id: &ConversationId, folder: &Folder, what: &str) -> JobResult {
        self.compare(id, folder, what).await.unwrap_or_else(|why| JobResult::Say(failed(PATCH, why).into()))
    }

    async fn compare(&self, id: &ConversationId, folder: &Folder, what: &str) -> Result<JobResult, String> {
        let (config, (first, rest)) = (self.config(), first_word(what));
        let machine = reach(&config, folder).await?;
        let commit = if first.is_empty() { None } else { machine.merge_base(&config, &folder.path, first).await? };
        let (base, path) = if commit.is_some() { (first, rest) } else { ("", what) };
        let say = |notice: FileNotice| Ok(JobResult::Say(notice.into()));
        let Some(Changes { summary, patch, cut }) =
            machine.changes(&config, &folder.path, (commit.as_deref(), path), LARGEST_FILE).await?
        else {
            return say(FileNotice::NoChanges { repository: false });
        };
        // The last line of git's `stat` has the totals.
        let (lines, totals) = summary.trim_end().rsplit_once('\n').unwrap_or(("", &summary));
        let paths: Vec<_> = patch.lines().filter_map(path_in_header).take(FILES_LISTED).map(String::from).collect();
        let changes = |too_large| FileNotice::Changes {
            files: lines.lines().take(FILES_LISTED).map(String::from).collect(),
            more: lines.lines().nth(FILES_LISTED).is_some(),
            totals: totals.into(),
            too_large,
            base: base.into(),
            paths: paths.clone(),
        };
        let (what, is_one_file) = (snippet(what, 200), !path.is_empty() && lines.lines().count() == 1);
        match patch.find("\n@@") {
            _ if cut => say(changes(Some(FileProblem::TooLarge { name: PATCH.into() }))),
            Some(at) if is_one_file && patch.len() <= HUNKS_SHOWN => {
                say(FileNotice::Hunks { path: paths.first().cloned().unwrap_or(what), hunks: patch[at + 1..].into() })
            }
            _ if !patch.is_empty() => {
                let saved =
                    self.store.save_attachment(id, config.secrets.redact(PATCH.into()), patch.as_bytes().into()).await;
                Ok(JobResult::Diffed {
                    summary: changes(None).into(),
                    patch: saved.map_err(|error| error.to_string())?,
                })
            }
            _ if what.is_empty() => say(FileNotice::NoChanges { repository: true }),
            _ if path.is_empty() || machine.is_remote() || folder.path.join(path).exists() => {
                say(FileNotice::NothingDiffers { what })
            }
            _ => say(FileNotice::NoSuchRevision { what }),
        }
    }
}

/// A header names its file twice, which tells the name from spaces in it. That of a renamed file is passed over.
fn path_in_header(line: &str) -> Option<&str> {
    let both = line.strip_prefix("diff --git a/")?;
    let path = both.get(..both.len().checked_sub(" b/".len())? / 2)?;
    (both[path.len()..].strip_prefix(" b/")? == path).then_some(path)
}
