//! A workspace's changes, and the conversations' worktrees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::machine::{Machine, Ran, quote};
use super::sandbox::Sandbox;
use crate::config::{Config, Kind};
use crate::model::{GitStatus, OF_TASK, repository_of, snippet};
use crate::sync::lock;

pub(super) const NO_REPOSITORY: i32 = 3;
const LARGEST_STATUS: usize = 8 << 20;
/// A folder that the repository around it ignores is no part of that.
pub(super) const NOT_IGNORED: &str = "{ [ -e .git ] || ! git check-ignore --quiet .; }";
/// A script's line after which git runs no hooks and no monitor.
pub(super) const QUIET_GIT: &str = r#"git() { command git -c core.fsmonitor=false -c core.quotePath=false -c core.hooksPath=/dev/null -c core.splitIndex=false -c core.safecrlf=false -c index.skipHash=true "$@"; }"#;
pub(super) const DIFF: &str = "git diff --no-ext-diff --no-textconv --no-color --submodule=short --relative --src-prefix=a/ --dst-prefix=b/ --stat=60 --patch";
/// The worktrees that are being made or removed, since a removal must not overtake the making of the same one.
static BUSY_WORKTREES: Mutex<BTreeMap<PathBuf, Weak<tokio::sync::Mutex<()>>>> = Mutex::new(BTreeMap::new());

async fn lock_worktree(worktree: &Path) -> tokio::sync::OwnedMutexGuard<()> {
    let own = {
        let mut busy = lock(&BUSY_WORKTREES);
        busy.retain(|_, mutex| mutex.strong_count() > 0);
        let own = busy.get(worktree).and_then(Weak::upgrade).unwrap_or_default();
        busy.insert(worktree.into(), Arc::downgrade(&own));
        own
    };
    own.lock_owned().await
}

#[derive(Default)]
pub struct Changes {
    pub summary: String,
    pub patch: String,
    /// The patch was longer than the limit.
    pub cut: bool,
}

impl Changes {
    /// From the output of [`DIFF`].
    pub(super) fn read(config: &Config, ran: &Ran) -> Self {
        let text = config.secrets.redact(String::from_utf8_lossy(&ran.output).into_owned());
        let (summary, patch) = text.split_once("\n\n").unwrap_or((&text, ""));
        Self { summary: summary.into(), patch: patch.into(), cut: ran.code.is_none() }
    }
}

impl Machine {
    /// A repository's hooks and filters are programs, which its agent can write.
    pub(super) fn confined(&self, config: &Config, script: String) -> String {
        match self.sandboxed {
            true => Sandbox::new(config, None, Vec::new()).invocation(
                Kind::Acp,
                &BTreeMap::new(),
                &["sh".into(), "-c".into(), script],
            ),
            false => script,
        }
    }

    /// The words that keep git off the gateway's own files. `None` if the whole workspace is the gateway's.
    pub(super) fn private_pathspecs(&self, config: &Config, workspace: &Path) -> Option<String> {
        let private: Vec<_> = config.private_paths().collect();
        let inside = private.iter().filter_map(|path| path.strip_prefix(workspace).ok());
        let excluded = inside.map(|path| format!(" {}", quote(format!(":(exclude,literal){}", path.display()))));
        (self.is_remote() || !private.iter().any(|path| workspace.starts_with(path))).then(|| excluded.collect())
    }

    /// The commit where the workspace's branch parted from `revision`, if that is one.
    pub async fn merge_base(
        &self,
        config: &Config,
        workspace: &Path,
        revision: &str,
    ) -> Result<Option<String>, String> {
        let script = format!("cd {} && git merge-base --end-of-options {} HEAD", quote(workspace), quote(revision));
        let ran = self.run(config, &self.confined(config, script), &[], 100).await?;
        Ok((ran.code == Some(0)).then(|| String::from_utf8_lossy(&ran.output).trim().into()))
    }

    /// All that is not committed, new files included, or with a `base`, all since that commit. `path` narrows it down.
    /// `None` outside a repository.
    pub async fn changes(
        &self,
        config: &Config,
        workspace: &Path,
        (base, path): (Option<&str>, &str),
        limit: usize,
    ) -> Result<Option<Changes>, String> {
        let Some(excluded) = self.private_pathspecs(config, workspace) else { return Ok(None) };
        let (base, path) = (quote(base.unwrap_or("HEAD")), quote(format!(":(literal)./{path}")));
        // New files are announced in a copy of the index, so the real one stays as it is.
        let script = format!(
            r#"command -v git >/dev/null || {{ echo 'git is not installed' >&2; exit 1; }}
            cd {} && index=$(git rev-parse --git-path index) || exit {NO_REPOSITORY}
            scratch=$(mktemp -d) && trap 'rm -r "$scratch"' EXIT PIPE || exit
            cp -p "$index" "$scratch/index" 2>/dev/null
            export GIT_INDEX_FILE="$scratch/index"
            {QUIET_GIT}
            base=$(git rev-parse --quiet --verify {base} || git hash-object -t tree /dev/null)
            git add --intent-to-add --ignore-errors . 2>/dev/null
            {DIFF} "$base" -- {path}{excluded}"#,
            quote(workspace),
        );
        let ran = self.run(config, &self.confined(config, script), &[], limit).await?;
        match ran.code {
            Some(NO_REPOSITORY) => Ok(None),
            None | Some(0) => Ok(Some(Changes::read(config, &ran))),
            Some(_) => Err(ran.complaint),
        }
    }

    /// `None` outside a repository.
    pub async fn status(&self, config: &Config, workspace: &Path) -> Option<GitStatus> {
        let script = format!(
            "{QUIET_GIT}\ncd {} && {NOT_IGNORED} && git --no-optional-locks status --porcelain --branch --untracked-files=all -- .{}",
            quote(workspace),
            self.private_pathspecs(config, workspace)?
        );
        let ran = self.run(config, &self.confined(config, script), &[], LARGEST_STATUS).await.ok()?;
        let listing = String::from_utf8_lossy(&ran.output);
        let heading = listing.lines().next()?.strip_prefix("## ")?.trim_start_matches("No commits yet on ");
        let branch = match heading.split_once("...") {
            Some((name, upstream)) => format!("{name}{}", upstream.find(" [").map_or("", |at| &upstream[at..])),
            None => heading.into(),
        };
        Some(GitStatus { branch: snippet(&branch, 200), uncommitted: listing.lines().count() - 1 })
    }

    /// Commits all that `changes` shows. If a hook refuses, the index is as it was.
    pub fn commit_script(&self, config: &Config, workspace: &Path, message: &str) -> Option<String> {
        // What is staged elsewhere stays out, except in a merge, which is committed whole.
        Some(format!(
            r#"set -- .{}
marked=$(git diff -z --name-only --relative --diff-filter=U | xargs -0 -r grep -ls -e '^<<<<<<< ' --)
[ -z "$marked" ] || {{ printf 'These still have conflict markers:\n%s\n' "$marked"; exit 1; }}
index=$(git rev-parse --git-path index) && scratch=$(mktemp -d "$index.XXXXXX") && scratch=$(cd "$scratch" && pwd) || exit
trap 'rm -r "$scratch"' EXIT; trap exit TERM
cp -p "$index" "$scratch/index" 2>/dev/null
(
    export GIT_INDEX_FILE="$scratch/index"
    git add --all -- "$@" || [ $? = 1 ] || exit
    if ! git rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
        [ -z "$(git rev-parse --show-prefix)" ] || git reset --quiet -- ':(top)' ':(exclude).' || exit
        shift; for private do git reset --quiet -- ":(literal)${{private#*)}}" || exit; done
    fi
    git commit --message={}
) && git reset --quiet -- "$@""#,
            self.private_pathspecs(config, workspace)?,
            quote(message)
        ))
    }

    /// Does nothing for a folder that is no worktree of the gateway's. Its branch is named after it, and outlives it.
    pub async fn make_worktree(&self, config: &Config, worktree: &Path) -> Result<(), String> {
        let Some(repository) = repository_of(worktree) else { return Ok(()) };
        let name = worktree.file_name().unwrap_or_default().to_string_lossy();
        // A task's branch begins where its chat's is.
        let [branch, start] = [&*name, name.rsplit_once(OF_TASK).map_or(&*name, |(chat, _)| chat)]
            .map(|name| quote(format!("threadline/{name}")));
        let _alone = lock_worktree(worktree).await;
        if !self.is_remote() && worktree.join(".git").exists() {
            return Ok(());
        }
        // Inside the sandbox, a folder beside the config cannot be made.
        if let Some(all) = worktree.parent().filter(|_| self.sandboxed) {
            std::fs::create_dir_all(all).map_err(|error| format!("cannot make {}: {error}", all.display()))?;
        }
        let (repository, worktree) = (quote(repository), quote(worktree));
        // git keeps its list of worktrees under no lock, so one `add` can trip over another that has only just begun.
        let script = format!(
            r#"[ -e {worktree}/.git ] && exit
            cd {repository} && [ -e .git ] && git rev-parse --quiet --verify HEAD >/dev/null ||
                {{ echo 'for a worktree, the workspace must be the top of a git repository that has a commit' >&2; exit 1; }}
            git rev-parse --quiet --verify refs/heads/{branch} >/dev/null || git branch {branch} {start} 2>/dev/null || git branch {branch}
            add() {{ git worktree add --quiet --force {worktree} {branch}; }}
            add || {{ [ ! -e {worktree}/.git ] && sleep 1 && add; }}"#
        );
        self.perform(config, &self.confined(config, script), &[]).await.map(drop)
    }

    /// Only if nothing would be lost: no change, no new or ignored file, and no commit off a branch.
    pub async fn remove_worktree(&self, config: &Config, worktree: &Path) -> Result<(), String> {
        let script = format!(
            r#"cd {0} && [ -f .git ] && git symbolic-ref --quiet HEAD >/dev/null || exit
            changes=$(git status --porcelain --ignored --untracked-files=normal) && [ -z "$changes" ] && git worktree remove {0}"#,
            quote(worktree)
        );
        let _alone = lock_worktree(worktree).await;
        self.perform(config, &self.confined(config, script), &[]).await.map(drop)
    }
}
