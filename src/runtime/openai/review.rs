//! The workspace's uncommitted changes, for a model that has no tools to read them with.

use std::path::Path;
use std::process::Stdio;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::conversation::Failure;

/// At most about two thirds of `budget` tokens.
pub async fn changes(workspace: &Path, budget: usize) -> Result<String, Failure> {
    let limit = 2 * budget;
    let diff = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative"];
    let mut changes =
        git(workspace, &[&diff[..], &["--cached"]].concat(), limit).await? + &git(workspace, &diff, limit).await?;
    let untracked = git(workspace, &["ls-files", "--others", "--exclude-standard"], limit).await?;
    if !untracked.is_empty() {
        changes += &format!("\nNew files, not shown:\n{untracked}");
    }
    if changes.len() > limit {
        changes.truncate(changes.floor_char_boundary(limit));
        changes += "\n[The rest is cut off. Say so in the review.]";
    }
    if changes.is_empty() { Err(Failure::NothingToReview) } else { Ok(format!("The changes:\n{changes}")) }
}

/// The start of what git prints; nothing, outside a repository.
async fn git(workspace: &Path, arguments: &[&str], limit: usize) -> Result<String, Failure> {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false", "-C"]).arg(workspace).args(arguments);
    // A repository's own config can make git run programs, and those must not see the gateway's secrets.
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "HOME"));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut child = command.spawn().map_err(|_| Failure::Missing("git".into()))?;
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout
            .take(limit as u64 + 1)
            .read_to_end(&mut output)
            .await
            .map_err(|error| Failure::CannotStart(error.to_string()))?;
    }
    Ok(String::from_utf8_lossy(&output).into_owned())
}
