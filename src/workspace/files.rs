//! Files out of a workspace, and into a remote one.

use std::path::{Path, PathBuf};

use same_file::Handle;
use threadline_channels::LARGEST_FILE;
use tokio::io::AsyncReadExt;

use super::machine::{Machine, quote};
use crate::config::Config;
use crate::model::{FileProblem, snippet};
use crate::{descriptors, files, paths};

/// In the remote side's home folder.
pub const REMOTE_ATTACHMENTS: &str = ".threadline/attachments";
const NOT_INSIDE: i32 = 3;

impl Machine {
    /// The file that `typed` names, if it lies inside `workspace` and is nothing of the gateway's own.
    pub async fn read_shareable(&self, config: &Config, workspace: &Path, typed: &str) -> Result<Vec<u8>, FileProblem> {
        let name = snippet(typed, 200);
        let bytes = match self.is_remote() {
            true => self.read_remote(config, workspace, typed, &name).await?,
            false => read_here(config, workspace, typed, &name).await?,
        };
        match bytes.len() {
            0 => Err(FileProblem::Empty { name }),
            length if length > LARGEST_FILE => Err(FileProblem::TooLarge { name }),
            _ if config.secrets.found_in(&String::from_utf8_lossy(&bytes)) => Err(FileProblem::Private { name }),
            _ => Ok(bytes),
        }
    }

    async fn read_remote(
        &self,
        config: &Config,
        workspace: &Path,
        typed: &str,
        name: &str,
    ) -> Result<Vec<u8>, FileProblem> {
        // The remote side may be this machine, under another name.
        let private: String =
            config.private_paths().map(|path| format!("{0} | {0}/*) exit {NOT_INSIDE} ;; ", quote(path))).collect();
        let script = format!(
            r#"cd {} && file=$(realpath -- {}) && [ -f "$file" ] || exit {NOT_INSIDE}
            case $file in {private}"$(pwd -P)"/*) exec cat "$file" ;; *) exit {NOT_INSIDE} ;; esac"#,
            quote(workspace),
            quote(typed),
        );
        let ran = self
            .run(config, &script, &[], LARGEST_FILE)
            .await
            .map_err(|why| FileProblem::Failed { name: name.into(), why })?;
        match ran.code {
            None | Some(0) => Ok(ran.output),
            Some(NOT_INSIDE) => Err(FileProblem::NotInWorkspace { name: name.into() }),
            Some(_) => Err(FileProblem::Failed { name: name.into(), why: ran.complaint }),
        }
    }

    /// The folder that `typed` names inside `workspace`, from there, and what is in it. Folders end in a slash.
    pub async fn list(
        &self,
        config: &Config,
        workspace: &Path,
        typed: &str,
    ) -> Result<Option<(String, Vec<String>)>, String> {
        let private: String =
            config.private_paths().map(|path| format!("{}/*) exit {NOT_INSIDE} ;; ", quote(path))).collect();
        let script = format!(
            r#"cd {} && top=$(pwd -P) && cd {} && here=$(pwd -P)/ || exit {NOT_INSIDE}
            case $here in {private}"$top"/*) printf '%s\n' "${{here#"$top"/}}"; exec ls -1Ap ;; *) exit {NOT_INSIDE} ;; esac"#,
            quote(workspace),
            quote(workspace.join(typed)),
        );
        let ran = self.run(config, &script, &[], LARGEST_FILE).await?;
        let mut lines = String::from_utf8_lossy(&ran.output).lines().map(String::from).collect::<Vec<_>>().into_iter();
        match ran.code {
            None | Some(0) => Ok(lines.next().map(|folder| (folder, lines.collect()))),
            Some(NOT_INSIDE) => Ok(None),
            Some(_) => Err(ran.complaint),
        }
    }

    /// Copies an attachment there, and returns where it is. Old ones go meanwhile.
    pub async fn upload(&self, config: &Config, file: &Path) -> Result<PathBuf, String> {
        let bytes = descriptors::wait_for_one(|| tokio::fs::read(file)).await.map_err(|error| error.to_string())?;
        let copy = quote(file.strip_prefix(files::root(&config.data_dir)).map_err(|error| error.to_string())?);
        let days = config.retention.attachments.as_hours() / 24;
        let script = format!(
            r#"umask 077 && all="$HOME"/{REMOTE_ATTACHMENTS} && copy="$all"/{copy} && mkdir -p "${{copy%/*}}" || exit
            find "$all" -type f -mtime +{days} -exec rm {{}} +
            cat >"$copy" && printf %s "$copy""#
        );
        Ok(String::from_utf8_lossy(&self.perform(config, &script, &bytes).await?).into_owned().into())
    }
}

async fn read_here(config: &Config, workspace: &Path, typed: &str, name: &str) -> Result<Vec<u8>, FileProblem> {
    let failed = |error: std::io::Error| FileProblem::Failed { name: name.into(), why: error.to_string() };
    let real = dunce::canonicalize(paths::expand(workspace, typed)).ok().filter(|real| real.starts_with(workspace));
    if real.as_ref().is_some_and(|real| real.is_dir()) {
        return Err(FileProblem::IsFolder { name: name.into() });
    }
    let real = real.filter(|real| real.is_file()).ok_or_else(|| FileProblem::NotInWorkspace { name: name.into() })?;
    let file = descriptors::wait_for_one(|| tokio::fs::File::open(&real)).await.map_err(failed)?;
    // A hard link has no path in common with its original.
    let opened = Handle::from_file(file.try_clone().await.map_err(failed)?.into_std().await).map_err(failed)?;
    let is_opened = |private: &Path| Handle::from_path(private).is_ok_and(|private| private == opened);
    if config.private_paths().any(|private| real.starts_with(&private) || is_opened(&private)) {
        return Err(FileProblem::Private { name: name.into() });
    }
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes).await.map_err(failed)?;
    Ok(bytes)
}
