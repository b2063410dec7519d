//! `pair`, `backup`, `restore` and `erase`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::client::Client;
use super::output::print;
use super::{inspect, prompt};
use crate::model::ConversationId;
use crate::paths;
use crate::store::{BACKUP_BEFORE, backup};

pub async fn pair(client: &Client, words: &[String], as_json: bool) -> anyhow::Result<()> {
    let words: Vec<_> = words.iter().map(|word| word.to_lowercase()).collect();
    let (action, whom) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["list"] => return inspect::pairing(client, as_json).await,
        [action @ ("approve" | "deny" | "revoke"), whom] => (action, whom),
        [code] => ("approve", code),
        _ => bail!("write `pair CODE`, `pair deny CODE` or `pair revoke ID`"),
    };
    print(client.send(Method::POST, &["pairing"], &json!({"action": action, "whom": whom})).await?["reply"].text())
}

/// An earlier backup of that name is replaced only by a whole one.
pub async fn back_up(client: &Client, file: &Path) -> anyhow::Result<()> {
    ensure!(!file.exists() || backup::is_one(file), "{} exists, and is no backup; name another file", file.display());
    ensure!(file != Path::new("-"), "a backup goes to a file; GET /api/v1/backup streams one");
    let file = &file.canonicalize().unwrap_or(file.into());
    let draft = file.with_added_extension(format!("{:08x}.part", fastrand::u32(..)));
    let fetch = async {
        let (mut response, mut out) = (client.download(&["backup"]).await?, paths::create_private(&draft)?);
        while let Some(chunk) = response.chunk().await? {
            out.write_all(&chunk)?;
        }
        out.sync_all()?;
        let counts = backup::verify(&draft)?;
        std::fs::rename(&draft, file)?;
        anyhow::Ok(counts)
    };
    let counts = fetch.await.inspect_err(|_| drop(std::fs::remove_file(&draft)));
    let (conversations, attachments) =
        counts.with_context(|| format!("no backup was written to {}", file.display()))?;
    print(&format!("Wrote {} (conversations: {conversations}, attachments: {attachments}).", file.display()))
}

pub async fn restore(file: &Path, data_dir: &Path, force: bool) -> anyhow::Result<()> {
    let (conversations, attachments) = backup::verify(file)?;
    let crate::store::Restored { aside, paired } = crate::store::restore(file, data_dir, force).await?;
    aside.iter().try_for_each(|aside| {
        print(&format!("What was there is now in {}. Delete that when it is no longer needed.", aside.display()))
    })?;
    if !paired.is_empty() {
        print("These are paired, as at the backup. `pair revoke` any who have been shut out since:")?;
        paired.iter().try_for_each(|guest| print(&format!("  {}:{}  {}", guest.channel, guest.id, guest.name)))?;
    }
    print(&format!(
        "Restored into {} (conversations: {conversations}, attachments: {attachments}).",
        data_dir.display()
    ))
}

pub async fn erase(client: &Client, id: &ConversationId, yes: bool) -> anyhow::Result<()> {
    let route = ["conversations", id.as_str()];
    client.get(&route, &[]).await?;
    ensure!(yes || prompt::confirm(&format!("Erase all of {id}, for good?"), "--yes")?, "nothing was erased");
    client.send(Method::DELETE, &route, &Value::Null).await?;
    print(&format!(
        "Erased {id}. The platform, the agent, backups ({BACKUP_BEFORE} in the data folder is one) and before-restore folders keep their own copies."
    ))
}
