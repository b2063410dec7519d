//! Snapshots of a workspace, as git trees.
//!
//! They have an index and objects of their own, in a folder for each day inside the repository's `.git`. So no ref
//! leads to them, no push takes them along, and pruning is the removal of a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::git::{Changes, DIFF, NO_REPOSITORY, NOT_IGNORED, QUIET_GIT};
use super::machine::{Machine, Ran, quote};
use crate::config::Config;
use crate::model::{NoSnapshot, Restoration, Snapshot, Tally};

const PRUNED: i32 = 4;
const DAYS_KEPT: u32 = 7;
/// A new file over this size would hold up the turn while it is copied, in blocks of 512 bytes.
const LARGEST_NEW_FILE: u32 = 20_480;
const MOST_LEFT_OUT: usize = 50;
const LARGEST_LISTING: usize = 32 << 20;
/// The turn waits for it.
const TIME_FOR_A_SNAPSHOT: Duration = Duration::from_secs(20);
const SUBMODULE: &str = "160000";

/// A file's mode and the id of its contents. `None` if it is not there.
type Version = Option<(String, String)>;

pub struct Snapshots<'a> {
    pub machine: Machine,
    pub config: &'a Config,
    pub workspace: &'a Path,
}

impl Snapshots<'_> {
    /// Runs `script` with `$store`, an index in `$scratch`, and the workspace's pathspecs as its arguments.
    async fn run(&self, script: &str, input: &[u8], limit: usize) -> Result<Ran, NoSnapshot> {
        let Self { machine, config, workspace } = self;
        let excluded = machine.private_pathspecs(config, workspace).ok_or(NoSnapshot::NoRepository)?;
        let script = format!(
            r#"{QUIET_GIT}
cd {} && own=$(git rev-parse --absolute-git-dir) && {NOT_IGNORED} || exit {NO_REPOSITORY}
store=$own/threadline-snapshots
mkdir -p "$store" && scratch=$(mktemp -d "$store/.XXXXXX") && trap 'rm -rf "$scratch"' EXIT PIPE || exit
export GIT_INDEX_FILE="$scratch/index"
set -- .{excluded}
{script}"#,
            quote(workspace)
        );
        let ran =
            machine.run(config, &machine.confined(config, script), input, limit).await.map_err(NoSnapshot::Failed)?;
        match ran.code {
            None | Some(0) => Ok(ran),
            Some(NO_REPOSITORY) => Err(NoSnapshot::NoRepository),
            Some(PRUNED) => Err(NoSnapshot::Pruned),
            Some(_) => Err(NoSnapshot::Failed(ran.complaint)),
        }
    }

    /// The same, with every day's objects in reach, and the two trees as `$a` and `$b`.
    async fn read(&self, [a, b]: [&Snapshot; 2], script: &str, input: &[u8], limit: usize) -> Result<Ran, NoSnapshot> {
        let script = format!(
            r#"export GIT_OBJECT_DIRECTORY="$scratch/objects"
mkdir -p "$scratch/objects/info" && printf '%s\n' "$store"/*/objects >"$scratch/objects/info/alternates" || exit
a={} b={}
git cat-file -e "$a" && git cat-file -e "$b" || exit {PRUNED}
{script}"#,
            quote(&a.tree),
            quote(&b.tree)
        );
        self.run(&script, input, limit).await
    }

    pub async fn take(&self) -> Result<Snapshot, NoSnapshot> {
        // The two walks through the folder run side by side, and a third is needed only for new files.
// `git add` ends with 1 for a file that it cannot read, and with more if it cannot write.
        let script = format!(
            r#"today=$store/$(date +%Y%m%d)
[ -s "$today/objects/info/alternates" ] || {{
    find "$store" -mindepth 1 -maxdepth 1 -mtime +{} -exec rm -rf {{}} +
    mkdir -p "$today/objects/info" && (cd "$(git rev-parse --git-path objects)" && pwd) >>"$today/objects/info/alternates" || exit
}}
cp -p "$today/index" "$GIT_INDEX_FILE" 2>/dev/null || [ ! -e "$own/index" ] || cp -p "$own/index" "$GIT_INDEX_FILE" || exit
export GIT_OBJECT_DIRECTORY="$today/objects"
git ls-files -z --others --exclude-standard -- "$@" >"$scratch/new" &
git add --update -- "$@" 2>/dev/null && whole=yes || whole=
wait $! || whole=
: >"$scratch/large"
if [ -s "$scratch/new" ]; then
    xargs -0 printf './%s\0' <"$scratch/new" |
        xargs -0 sh -c 'find "$@" -prune -type f -size +{LARGEST_NEW_FILE} -exec wc -c {{}} \;' sh >"$scratch/large"
    [ $(tr -cd '\0' <"$scratch/new" | wc -c) = $(wc -l <"$scratch/large") ] || whole=
fi
while read -r _ name; do set -- "$@" ":(exclude,literal)$name"; done <"$scratch/large"
[ "$whole" ] || git add --all --ignore-errors -- "$@" 2>"$scratch/errors" || [ $? = 1 ] || {{ tail -1 "$scratch/errors" >&2; exit 1; }}
git write-tree && mv "$GIT_INDEX_FILE" "$today/index" || exit
git rev-parse --quiet --verify HEAD || echo
cat "$scratch/large""#,
            DAYS_KEPT - 1
        );
        let ran = tokio::time::timeout(TIME_FOR_A_SNAPSHOT, self.run(&script, &[], LARGEST_LISTING)).await;
        let output = ran.map_err(|_| NoSnapshot::Failed("it took too long".into()))??.output;
        let output = String::from_utf8_lossy(&output);
        let mut lines = output.lines();
        let (tree, head) = (lines.next().unwrap_or_default().into(), lines.next().unwrap_or_default().into());
        let large = |line: &str| {
            line.trim_start().split_once(" ./").map(|(size, name)| (name.into(), size.parse().unwrap_or(0)))
        };
        Ok(Snapshot { tree, head, left_out: lines.filter_map(large).take(MOST_LEFT_OUT).collect() })
    }

    /// Takes another snapshot, and counts how it differs from `before`.
    pub async fn compare(&self, before: &Snapshot) -> Result<(Snapshot, Tally), NoSnapshot> {
        let (after, mut tally) = (self.take().await?, Tally::default());
        if after.tree != before.tree {
            let script = r#"git diff-tree -r -M --relative --numstat "$a" "$b" -- "$@""#;
            for line in
                String::from_utf8_lossy(&self.read([before, &after], script, &[], LARGEST_LISTING).await?.output)
                    .lines()
            {
                let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
                let (added, removed) = (counts.next().unwrap_or(0), counts.next().unwrap_or(0));
                tally = Tally { files: tally.files + 1, added: tally.added + added, removed: tally.removed + removed };
            }
        }
        // Another chat may have worked in another part of the repository.
        let tree = if tally.files == 0 { before.tree.clone() } else { after.tree };
        Ok((Snapshot { tree, ..after }, tally))
    }

    pub async fn changes(&self, between: [&Snapshot; 2], path: &str, limit: usize) -> Result<Changes, NoSnapshot> {
        let script = format!(r#"shift; {DIFF} "$a" "$b" -- {} "$@""#, quote(format!(":(literal)./{path}")));
        Ok(Changes::read(self.config, &self.read(between, &script, &[], limit).await?))
    }

    /// Each file that differs, as it is in the first and in the second.
    async fn differences(&self, between: [&Snapshot; 2]) -> Result<BTreeMap<PathBuf, [Version; 2]>, NoSnapshot> {
        let script = r#"git diff-tree -r -z --no-renames --relative "$a" "$b" -- "$@""#;
        let ran = self.read(between, script, &[], LARGEST_LISTING).await?;
        ran.code.ok_or(NoSnapshot::Failed("too many files differ".into()))?;
        let fields: Vec<_> = ran.output.split(|byte| *byte == 0).collect();
        let read = |[about, path]: &[&[u8]; 2]| {
            let about: Vec<_> = str::from_utf8(about).ok()?.trim_start_matches(':').split(' ').collect();
            let version = |side: usize| Some((about.get(side)?.to_string(), about.get(side + 2)?.to_string()));
            Some((
                OsStr::from_bytes(path).into(),
                [0, 1].map(|side| version(side).filter(|(mode, _)| mode != "000000")),
            ))
        };
        Ok(fields.as_chunks().0.iter().filter_map(read).collect())
    }

    /// Those of `paths` that git ignored when `snapshot` was taken. They may have been there all along.
    async fn ignored_in(&self, snapshot: &Snapshot, paths: &[u8]) -> Result<BTreeSet<PathBuf>, NoSnapshot> {
        let script = r#"tree=$scratch/tree; here=$tree/$(git rev-parse --show-prefix)
git read-tree "$a" && mkdir -p "$here" || exit
git ls-files -z ':(top,glob)**/.gitignore' | git checkout-index -z --stdin --prefix="$tree/" || exit
git -C "$here" --git-dir="$own" --work-tree="$tree" check-ignore --no-index -z --stdin || [ $? = 1 ]"#;
        let ran = self.read([snapshot; 2], script, paths, LARGEST_LISTING).await?;
        let paths = ran.output.split(|byte| *byte == 0).filter_map(|path| path.strip_prefix(b"./"));
        Ok(paths.map(|path| OsStr::from_bytes(path).into()).collect())
    }

    /// Changes each file that is still as in `from` to what it is in `to`.
    pub async fn restore(&self, from: &Snapshot, to: &Snapshot) -> Result<Restoration, NoSnapshot> {
        let (now, mut wanted) = (self.take().await?, self.differences([from, to]).await?);
        let since = self.differences([from, &now]).await?;
        let new = wanted.iter().filter(|(_, [_, target])| target.is_none()).map(|(path, _)| ("./", path.as_path()));
        let mut unseen = self.ignored_in(to, &tagged(new)).await?;
        unseen.extend(to.left_out.iter().map(|(name, _)| name.into()));

        let large = |one: &Snapshot| one.left_out.iter().cloned().collect::<BTreeSet<_>>();
        let mut out_of_reach: BTreeSet<PathBuf> =
            (&large(from) ^ &large(to)).into_iter().map(|(name, _)| name.into()).collect();
        let is_repository = |versions: &[Version; 2]| versions.iter().flatten().any(|(mode, _)| mode == SUBMODULE);
        let beyond = wanted.extract_if(.., |path, versions| unseen.contains(path) || is_repository(versions));
        out_of_reach.extend(beyond.map(|(path, _)| path));
        let changed_since = |path: &PathBuf, [_, target]: &mut [Version; 2]| {
            since.get(path).is_some_and(|[_, present]| present != target)
        };
        let kept = names(wanted.extract_if(.., changed_since).map(|(path, _)| path));

        self.write(to, wanted.iter().filter(|(path, _)| !since.contains_key(*path)).collect()).await?;
        let still_differs = self.differences([to, &self.take().await?]).await?;
        let failed = wanted.extract_if(.., |path, _| still_differs.contains_key(path));
        out_of_reach.extend(failed.map(|(path, _)| path));
        Ok(Restoration {
            restored: wanted.len(),
            kept,
            out_of_reach: names(out_of_reach),
            head_moved: from.head != to.head,
        })
    }

    /// Nothing is touched unless all contents can be had. A file that stays is written in place, to keep its rights.
    async fn write(&self, to: &Snapshot, files: Vec<(&PathBuf, &[Version; 2])>) -> Result<(), NoSnapshot> {
        let (mut steps, mut folders) = (Vec::new(), BTreeSet::new());
        for (path, versions) in files {
            match versions {
                [Some((mode, _)), Some((same, _))] if mode == same && mode.starts_with("100") => {
                    steps.push(("w", path.as_path()))
                }
                [present, target] => {
                    steps.extend(
                        present
                            .iter()
                            .map(|_| ("r", path.as_path()))
                            .chain(target.iter().map(|_| ("c", path.as_path()))),
                    );
                    folders
                        .extend(path.ancestors().skip(1).filter(|folder| target.is_none() && *folder != Path::new("")));
                }
            }
        }
        let script = r#"cat >"$scratch/steps" && git read-tree "$a" || exit
export tree="$scratch/tree/$(git rev-parse --show-prefix)"
steps() { xargs -0 -r sh -c 'for step do case $step in '"$1"'*) printf "./%s\0" "${step#?}" ;; esac; done' sh <"$scratch/steps"; }
steps '[wc]' | git checkout-index -z --stdin --prefix="$scratch/tree/" || exit
steps r | xargs -0 -r rm -f
steps d | xargs -0 -r rmdir
steps w | xargs -0 -r sh -c 'for file do cat "$tree$file" >"$file"; done' sh
steps c | git checkout-index -z --stdin || steps c | xargs -0 -r -n 1 git -c core.hooksPath=/dev/null -c core.fsmonitor=false checkout-index
true"#;
        let steps = tagged(steps.into_iter().chain(folders.into_iter().rev().map(|folder| ("d", folder))));
        self.read([to; 2], script, &steps, LARGEST_LISTING).await.map(drop)
    }
}

/// For `xargs -0`, since a name can hold any other byte.
fn tagged<'p>(paths: impl Iterator<Item = (&'static str, &'p Path)>) -> Vec<u8> {
    paths.flat_map(|(tag, path)| [tag.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// As many as a notice can say something of.
fn names(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let all: Vec<_> = paths.into_iter().collect();
    all.iter().take(1000).map(|path| path.to_string_lossy().into()).collect()
}
