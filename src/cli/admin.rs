//! `pair`, `backup`, `restore`, `repair` and `erase`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use threadline_channels::Loose;

use super::client::Client;
use super::output::print;
use super::{inspect, prompt};
use crate::config::Config;
use crate::disk::{Disk, RealDisk};
use crate::model::ConversationId;
use crate::paths;
use crate::store::{self, REPORT, backup};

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
    let file = &dunce::canonicalize(file).or_else(|_| std::path::absolute(file))?;
    let draft = file.with_added_extension(format!("{:08x}.part", fastrand::u32(..)));
    let repaired_before = store::set_aside_folders(&client.data_dir);
    let fetch = async {
        let mut out = paths::create_private(&draft)?;
        let mut response = client.download(&["backup"], &[("file", file.display().to_string())]).await?;
        while let Some(chunk) = response.chunk().await? {
            out.write_all(&chunk)?;
        }
        out.sync_all()?;
        let counts = backup::verify(&draft)?;
        std::fs::rename(&draft, file)?;
        file.parent().map(|folder| RealDisk.sync_folder(folder)).transpose()?;
        anyhow::Ok(counts)
    };
    let counts = fetch.await.inspect_err(|_| drop(std::fs::remove_file(&draft)));
    let (conversations, attachments) =
        counts.with_context(|| format!("no backup was written to {}", file.display()))?;
    print(&format!("Wrote {} (conversations: {conversations}, attachments: {attachments}).", file.display()))?;
    print(
        "It leaves out the config, .env, the API token, the workspaces, and the agents' own sessions and logins, such as ~/.claude.",
    )?;
    print_repairs(&client.data_dir, &repaired_before).map(drop)
}

pub async fn restore(file: &Path, config: &Config, force: bool) -> anyhow::Result<()> {
    let (conversations, attachments) = backup::verify(file)?;
    let (data_dir, database) = (&config.data_dir, config.store.database.as_ref());
    let store::Restored { aside, paired } = store::restore(file, data_dir, database, force).await?;
    aside.iter().try_for_each(|aside| print(&format!("What was there is now in {}.", aside.display())))?;
    if !paired.is_empty() {
        print("These are paired, as at the backup. `pair revoke` any who have been shut out since:")?;
        paired.iter().try_for_each(|guest| print(&format!("  {}:{}  {}", guest.channel, guest.id, guest.name)))?;
    }
    print(&format!(
        "Restored into {} (conversations: {conversations}, attachments: {attachments}).",
        database.map_or(data_dir.display().to_string(), ToString::to_string)
    ))
}

pub async fn erase(client: &Client, id: &ConversationId, yes: bool) -> anyhow::Result<()> {
    let route = ["conversations", id.as_str()];
    client.get(&route, &[]).await?;
    ensure!(yes || prompt::confirm(&format!("Erase all of {id}, for good?"), "--yes")?, "nothing was erased");
    let erased = client.send(Method::DELETE, &route, &Value::Null).await?;
    print(&match erased["wiped"] == true {
        _ if erased["in_database"] == true => format!(
            "Erased {id}. The database's own files, replicas and backups may hold its text until they are rewritten."
        ),
        true => format!("Erased {id}. No file of the store holds its text any more."),
        false => format!(
            "Erased {id}. Its text stays in the store's files until they have been rewritten: by the next start at the latest, if the disk has room."
        ),
    })?;
    let elsewhere = erased["last_backup_elsewhere"]
        .as_str()
        .map(|at| format!("backups that were downloaded or moved, the last made on {}", &at[..at.len().min(10)]));
    let copies = erased["copies"].items().iter().filter_map(|path| path.given()).chain(elsewhere);
    print("These may still hold it:")?;
    copies
        .chain(["the platform's history, and the agent's own session files".into()])
        .try_for_each(|copy| print(&format!("  {copy}")))
}

/// Opening the store already repairs some damage, so this looks at what has been set aside since before that.
pub async fn repair(config: Config) -> anyhow::Result<()> {
    let (data_dir, before) = (config.data_dir.clone(), store::set_aside_folders(&config.data_dir));
    Client::with_store(config, async |client| client.send(Method::POST, &["repair"], &Value::Null).await.map(drop))
        .await?;
    if print_repairs(&data_dir, &before)? {
        Ok(())
    } else {
        print("Every record was read, and no new damage was found.")
    }
}

/// Those that are not among `before`. Returns whether there are any.
fn print_repairs(data_dir: &Path, before: &[PathBuf]) -> anyhow::Result<bool> {
    let repairs: Vec<_> =
        store::set_aside_folders(data_dir).into_iter().filter(|folder| !before.contains(folder)).collect();
    for folder in &repairs {
        let report = std::fs::read_to_string(folder.join(REPORT))?;
        print(&format!("{report}What was damaged is kept in {}.", folder.display()))?;
    }
    Ok(!repairs.is_empty())
}
