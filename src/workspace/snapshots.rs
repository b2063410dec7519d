//! Snapshots of a workspace, as git trees.
//!
//! They have an index and objects of their own, in a folder for each day inside the repository's `.git`. So no ref
//! leads to them, no push takes them along, and pruning is the removal of a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::git::{Changes, DIFF, NO_REPOSITORY, NOT_IGNORED, QUIET_GIT};
use super::machine::{Machine, Ran, quote};
use crate::config::Config;
use crate::model::{NoSnapshot, Restoration, Snapshot, Tally};
use crate::platform::files::path_from_bytes;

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

type Differences = BTreeMap<PathBuf, [Version; 2]>;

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
common=$own; [ ! -f "$own/commondir" ] || common=$(cd "$own" && cd "$(cat commondir)" && pwd) || exit
store=$common/threadline-snapshots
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

    /// Before a turn. It follows what has come to be tracked or ignored since the last one.
    pub async fn take(&self) -> Result<Snapshot, NoSnapshot> {
        let is_stale = r#"[ "$own/index" -nt "$kept.seeded" ] || [ .gitignore -nt "$kept.seeded" ] || [ "$common/info/exclude" -nt "$kept.seeded" ]"#;
        self.take_unless(is_stale).await
    }

    /// Of the files that the last one covered, and new ones. A file that a turn has ignored must not seem deleted.
    async fn take_again(&self) -> Result<Snapshot, NoSnapshot> {
        self.take_unless("false").await
    }

    /// It goes on from the last snapshot's index, unless the test `is_stale` passes.
    async fn take_unless(&self, is_stale: &str) -> Result<Snapshot, NoSnapshot> {
        // The two walks through the folder run side by side. A third is needed only if something has to be left out.
        // `git add` ends with 1 for a file that it cannot read, and with more if it cannot write.
        let script = format!(
            r#"today=$store/$(date +%Y%m%d); kept=$today/index-${{own##*/}}
[ -s "$today/objects/info/alternates" ] || {{
    find "$store" -mindepth 1 -maxdepth 1 -mtime +{} -exec rm -rf {{}} +
    mkdir -p "$today/objects/info" && printf '%s\n' "$common/objects" >>"$today/objects/info/alternates" || exit
}}
if {is_stale} || ! cp -p "$kept" "$GIT_INDEX_FILE" 2>/dev/null; then
    echo >"$kept.seeded" && {{ [ ! -e "$own/index" ] || cp -p "$own/index" "$GIT_INDEX_FILE"; }} || exit
fi
export GIT_OBJECT_DIRECTORY="$today/objects"
date +%s
git ls-files -z --others --exclude-standard -- "$@" >"$scratch/new" &
git add --update -- "$@" 2>/dev/null && whole=yes || whole=
wait $! || whole=
: >"$scratch/out"
if [ -s "$scratch/new" ]; then
    xargs -0 printf './%s\0' <"$scratch/new" | xargs -0 sh -c 'find "$@" -prune \( -type d -exec echo 0 {{}} \; \
        -o -type f -size +{LARGEST_NEW_FILE} -exec wc -c {{}} \; -o -type f ! -perm -044 -print \)' sh >"$scratch/found"
    grep '^\./' "$scratch/found" >>"$today/private"; grep -v '^\./' "$scratch/found" >"$scratch/out"
    if [ ! -s "$scratch/out" ]; then git update-index -z --add --replace --stdin <"$scratch/new" 2>/dev/null || whole=
    else [ $(tr -cd '\0' <"$scratch/new" | wc -c) = $(wc -l <"$scratch/out") ] || whole=; fi
fi
while read -r _ name; do set -- "$@" ":(exclude,literal)$name"; done <"$scratch/out"
[ "$whole" ] || git add --all --ignore-errors -- "$@" 2>"$scratch/errors" || [ $? = 1 ] || {{ tail -1 "$scratch/errors" >&2; exit 1; }}
git write-tree && mv "$GIT_INDEX_FILE" "$kept" || exit
git rev-parse --quiet --verify HEAD || echo
cat "$scratch/out""#,
            DAYS_KEPT - 1
        );
        let ran = tokio::time::timeout(TIME_FOR_A_SNAPSHOT, self.run(&script, &[], LARGEST_LISTING)).await;
        let output = ran.map_err(|_| NoSnapshot::Failed("it took too long".into()))??.output;
        let output = String::from_utf8_lossy(&output);
        let mut lines = output.lines();
        let [second, tree, head] = [(); 3].map(|()| lines.next().unwrap_or_default().to_owned());
        let sized = |line: &str| {
            line.trim_start().split_once(" ./").map(|(size, name)| (name.into(), size.parse().unwrap_or(0)))
        };
        Ok(Snapshot {
            tree,
            head,
            second: second.parse().unwrap_or(0),
            left_out: lines.filter_map(sized).take(MOST_LEFT_OUT).collect(),
        })
    }

    /// Takes another snapshot, and counts how it differs from `before`.
    pub async fn compare(&self, before: &Snapshot) -> Result<(Snapshot, Tally), NoSnapshot> {
        let (after, mut tally) = (self.take_again().await?, Tally::default());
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
        let same = Snapshot { tree: before.tree.clone(), second: before.second, ..after.clone() };
        Ok((if tally.files == 0 { same } else { after }, tally))
    }

    pub async fn changes(&self, between: [&Snapshot; 2], path: &str, limit: usize) -> Result<Changes, NoSnapshot> {
        let script = format!(r#"shift; {DIFF} "$a" "$b" -- {} "$@""#, quote(format!(":(literal)./{path}")));
        Ok(Changes::read(self.config, &self.read(between, &script, &[], limit).await?))
    }

    /// Each file that differs, as it is in the first and in the second.
    async fn differences(&self, between: [&Snapshot; 2]) -> Result<Differences, NoSnapshot> {
        let script = r#"git diff-tree -r -z --no-renames --relative "$a" "$b" -- "$@""#;
        let ran = self.read(between, script, &[], LARGEST_LISTING).await?;
        ran.code.ok_or(NoSnapshot::Failed("too many files differ".into()))?;
        let fields: Vec<_> = ran.output.split(|byte| *byte == 0).collect();
        let read = |[about, path]: &[&[u8]; 2]| {
            let about: Vec<_> = str::from_utf8(about).ok()?.trim_start_matches(':').split(' ').collect();
            let version = |side: usize| Some((about.get(side)?.to_string(), about.get(side + 2)?.to_string()));
            Some((path_from_bytes(path), [0, 1].map(|side| version(side).filter(|(mode, _)| mode != "000000"))))
        };
        Ok(fields.as_chunks().0.iter().filter_map(read).collect())
    }

    /// Those of `paths` that may have been there out of `snapshot`'s sight: git ignored them, or they are older than it.
    async fn unseen_by(&self, snapshot: &Snapshot, paths: &[u8]) -> Result<[BTreeSet<PathBuf>; 2], NoSnapshot> {
        // Where a file system keeps no time of birth, that of the last change stands in.
        let script = format!(
            r#"tree=$scratch/tree; here=$tree/$(git rev-parse --show-prefix)
cat >"$scratch/paths" && git read-tree "$a" && mkdir -p "$here" || exit
git ls-files -z ':(top,glob)**/.gitignore' | git checkout-index -z --stdin --prefix="$tree/" || exit
git -C "$here" --git-dir="$own" --work-tree="$tree" check-ignore --no-index -z --stdin <"$scratch/paths" || [ $? = 1 ] || exit
xargs -0 -r sh -c 'for file do
    times=$(stat -c "%W %Y" "$file" || stat -f "%B %m" "$file") 2>/dev/null || continue
    born=${{times% *}}; [ "$born" -gt 0 ] 2>/dev/null || born=${{times#* }}
    [ "$born" -ge {} ] || printf "old%s\0" "$file"
done' sh <"$scratch/paths""#,
            snapshot.second
        );
        let ran = self.read([snapshot; 2], &script, paths, LARGEST_LISTING).await?;
        let with = |tag: &str| {
            let paths = ran.output.split(|byte| *byte == 0).filter_map(|path| path.strip_prefix(tag.as_bytes()));
            paths.map(path_from_bytes).collect()
        };
        Ok(["./", "old./"].map(with))
    }

    /// The files that must not be removed, though `to` lacks them, since that could take the only copy.
    async fn not_to_remove(&self, to: &Snapshot, wanted: &Differences) -> Result<BTreeSet<PathBuf>, NoSnapshot> {
        let new = wanted.iter().filter(|(_, [_, target])| target.is_none());
        let [ignored, old] = self.unseen_by(to, &tagged(new.clone().map(|(path, _)| ("./", path.as_path())))).await?;
        let returning: BTreeSet<_> = wanted.values().filter_map(|[_, target]| Some(&target.as_ref()?.1)).collect();
        let is_unseen = |(path, [present, _]): &(&PathBuf, &[Version; 2])| {
            // A file that has only been renamed comes back under its old name.
            let moved_in =
                old.contains(*path) && present.as_ref().is_none_or(|(_, contents)| !returning.contains(contents));
            moved_in || ignored.contains(*path) || to.left_out.iter().any(|(name, _)| path.starts_with(name))
        };
        Ok(new.filter(is_unseen).map(|(path, _)| path.clone()).collect())
    }

    /// Changes each file that is still as in `from` to what it is in `to`.
    pub async fn restore(&self, from: &Snapshot, to: &Snapshot) -> Result<Restoration, NoSnapshot> {
        let (mut wanted, stamp) = (self.differences([from, to]).await?, format!(".stamp-{:x}", fastrand::u64(..)));
        let unseen = self.not_to_remove(to, &wanted).await?;
        let left_out = |one: &Snapshot| one.left_out.iter().cloned().collect::<BTreeSet<_>>();
        let mut out_of_reach: BTreeSet<PathBuf> =
            (&left_out(from) ^ &left_out(to)).into_iter().map(|(name, _)| name.into()).collect();
        let is_repository = |versions: &[Version; 2]| versions.iter().flatten().any(|(mode, _)| mode == SUBMODULE);
        let beyond = wanted.extract_if(.., |path, versions| unseen.contains(path) || is_repository(versions));
        out_of_reach.extend(beyond.map(|(path, _)| path));

        self.run(&format!(r#": >"$store/{stamp}""#), &[], 0).await?;
        let since = self.differences([from, &self.take_again().await?]).await?;
        self.write(to, wanted.iter().filter(|(path, _)| !since.contains_key(*path)).collect(), &stamp).await?;

        let still_differs = self.differences([to, &self.take_again().await?]).await?;
        let missed = wanted.extract_if(.., |path, _| still_differs.contains_key(path));
        let (failed, kept): (Vec<_>, Vec<_>) =
            missed.partition(|(path, [present, _])| still_differs[path][1] == *present);
        out_of_reach.extend(failed.into_iter().map(|(path, _)| path));
        let (kept, head_moved) = (names(kept.into_iter().map(|(path, _)| path)), from.head != to.head);
        Ok(Restoration { restored: wanted.len(), kept, out_of_reach: names(out_of_reach), head_moved })
    }

    /// Nothing is touched unless all contents can be had, and no file that is newer than `stamp` when its turn comes. A file
    /// that stays is written in place, to keep its rights.
    async fn write(&self, to: &Snapshot, files: Vec<(&PathBuf, &[Version; 2])>, stamp: &str) -> Result<(), NoSnapshot> {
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
steps r | xargs -0 -r sh -c 'find "$@" -prune ! -newer "$stamp" -exec rm -f {} \;' sh
steps d | xargs -0 -r rmdir
export copy='cat "$tree$1" >"$1"'
steps w | xargs -0 -r sh -c 'find "$@" -prune -type f ! -newer "$stamp" -exec sh -c "$copy" sh {} \;' sh
steps c | git checkout-index -z --stdin || steps c | xargs -0 -r -n 1 git -c core.hooksPath=/dev/null -c core.fsmonitor=false checkout-index
cat "$store"/*/private >"$scratch/private"
steps c | tr '\0' '\n' | grep -xFf "$scratch/private" | while IFS= read -r file; do [ -L "$file" ] || chmod go= "$file"; done
rm -f "$stamp""#;
        let script = format!("export stamp=\"$store/{stamp}\"\n{script}");
        let steps = tagged(steps.into_iter().chain(folders.into_iter().rev().map(|folder| ("d", folder))));
        self.read([to; 2], &script, &steps, LARGEST_LISTING).await.map(drop)
    }
}

/// For `xargs -0`, since a name can hold any other byte.
fn tagged<'p>(paths: impl Iterator<Item = (&'static str, &'p Path)>) -> Vec<u8> {
    paths.flat_map(|(tag, path)| [tag.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect()
}

/// As many as a notice can say something of.
fn names(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    paths.into_iter().take(1000).map(|path| path.to_string_lossy().into()).collect()
}
